"""Makes docs/plot.png, from a synthetic stream of papers whose subjects arise, part and join.

It needs the built shell, `chromium` on PATH, Playwright and Pillow.
"""

import csv
import io
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

from make_tour_data import SUBJECTS, TITLES
from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
SHELL = os.environ.get("BALLROOM_SHELL", ROOT / "target/release/ballroom")
WORDS = SUBJECTS | {
    "beekeeping": "hives honey swarms queens pollen combs nectar drones",
    "brewing": "hops malt barley casks ales lagers kegs wort",
    "chess": "gambits endgames pawns bishops openings rooks knights sacrifices",
    "geology": "volcanoes basalt faults fossils glaciers strata quartz magma",
    "pottery": "kilns glazes clay porcelain wheels slips vases stoneware",
    "birds": "warblers nests migration herons plumage owls finches songs",
    "weaving": "looms yarns dyes tapestries wool shuttles linen twill",
}
MONTHS, PAPERS_A_MONTH, LABS = 48, 22, 14
# How often an author is of the paper's own lab, and how often of any subject.
LOYAL_SHARE, STRAY_SHARE = 0.85, 0.02
# The month in which a subject first appears, if it is not there from the start.
ARRIVALS = {"chess": 17, "pottery": 26, "weaving": 35}
# Two subjects, and the months in which they share their authors.
UNIONS = [("baking", "brewing", range(14)), ("gardening", "beekeeping", range(37, MONTHS))]

SCRIPT = """
CREATE NODE TABLE Author (name STRING PRIMARY KEY);
CREATE NODE TABLE Paper (id INT64 PRIMARY KEY, title STRING);
CREATE REL TABLE WROTE (FROM Author TO Paper, day DATE) VALID AT day;
CREATE SUBGRAPH recent AS (:Author)-[:WROTE]->(:Paper) DURING LAST duration('P18M');
"""


def write_month(folder: Path, month: int, rng: random.Random) -> str:
    """Writes a month's files, and returns the statements that load them in one commit."""
    subjects = [subject for subject in WORDS if ARRIVALS.get(subject, 0) <= month]
    day = f"{2021 + month // 12}-{1 + month % 12:02}-01"
    papers: list[tuple[object, ...]] = [("id", "title")]
    wrote: list[tuple[object, ...]] = [("source", "target", "day")]
    for subject in subjects:
        rank, words = list(WORDS).index(subject), WORDS[subject].split()
        circle = next((it[:2] for it in UNIONS if subject in it and month in it[2]), [subject])
        for _ in range(PAPERS_A_MONTH + 5 * (rank * 7 % 5)):
            paper = 10_000 * month + len(papers)
            title = rng.choice(TITLES).format(*rng.sample(words, 3))
            papers.append((paper, title.capitalize()))
            lab = rng.randrange(LABS)
            for _ in range(rng.randint(2, 5)):
                home = rng.choice(subjects if rng.random() < STRAY_SHARE else circle)
                team = lab if rng.random() < LOYAL_SHARE else rng.randrange(LABS)
                author = 30 * (LABS * list(WORDS).index(home) + team) + int(30 * rng.random() ** 2)
                wrote.append((f"Author {author}", paper, day))
    for name, rows in {"papers": papers, "wrote": wrote}.items():
        with (folder / f"{name}-{month}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return f"""BEGIN; COPY Paper FROM 'papers-{month}.csv';
        COPY WROTE FROM 'wrote-{month}.csv' (missing = 'create'); COMMIT;"""


def main() -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        months = [write_month(folder, month, rng) for month in range(MONTHS)]
        maintain = "CALL communities('recent', {store: 'field', maintain: true, resolution: 0.25});"
        script = "".join([SCRIPT, *months[:12], maintain, *months[12:], "CALL plot();"])
        (folder / "script.cypher").write_text(script)
        subprocess.run([SHELL, "-f", folder / "script.cypher"], check=True, capture_output=True)
        picture = Image.open(io.BytesIO(screenshot(folder / "map.html")))
    picture.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(
        ROOT / "docs/plot.png", optimize=True
    )


def screenshot(page: Path) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1280, "height": 820}, device_scale_factor=1.5)
        tab.goto(page.as_uri())
        return bytes(tab.screenshot())


if __name__ == "__main__":
    main()
