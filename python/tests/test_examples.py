"""Runs the examples, and the `python` blocks of the README and the manual."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("name", ["events.py", "workers.py"])
def test_an_example_runs(name, tmp_path):
    command = [sys.executable, ROOT / "examples" / name]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_blocks_of_a_page_run_in_order(page, tmp_path, python):
    shutil.copytree(ROOT / "examples" / "tour", tmp_path / "tour")
    python(*BLOCK.findall(page.read_text()))
