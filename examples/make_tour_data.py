"""Writes the synthetic graph of the tour: papers on four subjects, and who wrote and cited them."""

import csv
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

SUBJECTS = {
    "astronomy": "comets orbits telescopes nebulae quasars eclipses galaxies moons pulsars planets",
    "baking": "sourdough ovens yeast crusts pastry flour loaves butter dough biscuits",
    "gardening": "compost seedlings hedges orchards mulch roses soil weeds bulbs greenhouses",
    "sailing": "keels tides rigging harbours anchors masts hulls regattas knots rudders",
}
TITLES = ["{}, {} and {}", "On {}, {} and {}", "{} and {} among {}", "Notes on {}, {} and {}"]
AUTHORS, PAPERS = 80, 240
STRAY_SHARE = 0.04  # How often an author or a citation comes from any subject.


def write(name: str, header: str, rows: Iterable[Sequence[str]]) -> None:
    with (Path(__file__).parent / "tour" / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def main() -> None:
    rng = random.Random(0)
    subjects = list(SUBJECTS)

    def pick(count: int, paper: int) -> int:
        """A number below `count`, mostly of the paper's subject. Subjects take turns."""
        if rng.random() < STRAY_SHARE:
            return rng.randrange(count)
        return rng.randrange(paper % len(subjects), count, len(subjects))

    papers, wrote, cites = [], [], []
    for paper in range(PAPERS):
        subject = subjects[paper % len(subjects)]
        day = f"{2020 + paper // 48}-{1 + paper % 48 // 4:02}-{1 + paper % 4 * 7:02}"
        title = rng.choice(TITLES).format(*rng.sample(SUBJECTS[subject].split(), 3))
        papers.append((f"p{paper}", title.capitalize(), day, subject))
        for author in sorted({pick(AUTHORS, paper) for _ in range(rng.randint(2, 4))}):
            wrote.append((f"a{author}", f"p{paper}", day))
        for cited in sorted({pick(paper, paper) for _ in range(3 if paper >= 12 else 0)}):
            cites.append((f"p{paper}", f"p{cited}", day))

    write("authors.csv", "id name", [(f"a{n}", f"Author {n}") for n in range(AUTHORS)])
    write("papers.csv", "id title published subject", papers)
    write("wrote.csv", "source target time", wrote)
    write("cites.csv", "source target time", cites)


if __name__ == "__main__":
    main()
