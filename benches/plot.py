"""Times `describe_communities` and `plot`, and the frames of the page in Chromium, with no GPU."""

import shutil
import statistics
import tempfile
from pathlib import Path

import harness
import inputs

MAP_NODES = 50_000
# Each frame is one step of a drag or a zoom, and ends when its pixels can be read back.
FRAMES = """async ([gesture, count]) => {
    const map = document.getElementById("map");
    const times = [];
    for (let step = 0; step < count; step++) {
        let start;
        requestAnimationFrame(() => (start = performance.now()));
        const key = step % 2 ? "ArrowLeft" : "ArrowRight";
        const at = { clientX: 900, clientY: 450, deltaY: step < count / 2 ? -25 : 25 };
        map.dispatchEvent(
            gesture === "pan" ? new KeyboardEvent("keydown", { key }) : new WheelEvent("wheel", at));
        await new Promise(requestAnimationFrame);
        for (const canvas of map.querySelectorAll("canvas:not([hidden])")) {
            canvas.getContext("2d").getImageData(0, 0, 1, 1);
        }
        times.push(performance.now() - start);
    }
    return times;
}"""


def frames(page: Path, ratio: int) -> dict[str, float]:
    """The median and the 95th percentile of the milliseconds for a frame."""
    from playwright.sync_api import sync_playwright

    figures = {}
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        tab = browser.new_page(viewport={"width": 1440, "height": 900}, device_scale_factor=ratio)
        tab.goto(page.as_uri())
        for gesture in ["pan", "zoom"]:
            times = tab.evaluate(FRAMES, [gesture, 140])
            figures[f"{gesture}_median"] = round(statistics.median(times), 1)
            figures[f"{gesture}_95"] = round(statistics.quantiles(times, n=20)[-1], 1)
    return figures


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    shell = options.shell or harness.build_shell()
    with tempfile.TemporaryDirectory() as name:
        folder, page = Path(name), Path(name) / "map.html"

        def run(database: str, text: str) -> None:
            harness.run(
                [shell, folder / database, "--format", "jsonl", "-c", text], options.threads
            )

        def time(row: str, database: str, call: str) -> None:
            if harness.is_wanted(options, row):
                [seconds] = harness.timed(1, lambda: run(database, call))
                harness.report(row, options.threads, seconds=round(seconds, 2))

        found = ["CALL communities({store: 'found'})"]
        run("large", ";".join(inputs.lfr().statements(timed=True) + found))
        run("large", "ALTER TABLE P ADD five INT64; MATCH (p:P) SET p.five = p.id / 5")
        describe = "CALL describe_communities('{}') YIELD size RETURN count(size)"
        time("describe 500k nodes", "large", describe.format("found"))
        time("describe 100k groups", "large", describe.format("five"))
        time("plot a sample of 500k nodes", "large", f"CALL plot({{file: '{page}'}})")

        embed = ["CALL embed({method: 'propagate', store: 'z'})"]
        run("map", ";".join(inputs.lfr(MAP_NODES / inputs.NODES).statements() + found + embed))
        time("plot 50k vectors", "map", f"CALL plot({{file: '{page}', embedding: 'z'}})")
        time("plot 50k nodes", "map", f"CALL plot({{file: '{page}'}})")
        if page.exists():
            megabytes = round(page.stat().st_size / 1e6, 1)
            for ratio in [1, 2]:
                figures = frames(page, ratio)
                row = f"frames at {ratio}x"
                harness.report(row, options.threads, file_megabytes=megabytes, **figures)


if __name__ == "__main__":
    main()
