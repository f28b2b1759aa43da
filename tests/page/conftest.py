"""Makes pages with the built shell, and opens them in the Chromium on PATH."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
SHELL = Path(os.environ.get("BALLROOM_SHELL", ROOT / "target/release/ballroom")).resolve()
PATIENCE_MILLISECONDS = 30_000


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("there is no `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def shell(tmp_path):
    """Runs a script in the test's folder and database, and returns the rows that it prints."""

    def run(script, *options):
        (tmp_path / "script.cypher").write_text(script, encoding="utf-8")
        command = [SHELL, tmp_path / "db", "-f", tmp_path / "script.cypher", "--format", "jsonl"]
        done = subprocess.run(
            [*command, *options], capture_output=True, encoding="utf-8", check=False
        )
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.split("\n") if line]

    return run


@pytest.fixture
def plot(browser, shell):
    """Opens the page that a script ends by plotting. It must make no request and log nothing."""
    context = browser.new_context(reduced_motion="reduce", viewport={"width": 1200, "height": 800})
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    complaints = []

    def open_page(script):
        address = Path(shell(script)[-1]["file"]).as_uri()
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda it: it.url == address or complaints.append(it.url))
        page.goto(address)
        expect(page.locator("#legend-heading")).not_to_be_empty()
        return page

    yield open_page
    context.close()
    assert complaints == []
