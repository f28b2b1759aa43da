"""Runs the benchmarks beside the peers, and prints the table of docs/benchmarks.md.

It installs the peers under target/, builds Ballroom, and hands each row to its driver. A driver
generates its input from a seed, runs the sides in turn, and fails unless their answers agree.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

HERE = Path(__file__).resolve().parent
PEERS = harness.ROOT / "target" / "peers"
Line = dict[str, Any]


@dataclass(frozen=True)
class Driver:
    """A script beside this one, and what it imports. "." is our own Python package."""

    name: str
    packages: tuple[str, ...]
    needs_data: bool = False
    # For a driver of quality figures, which are no rows of the table: its name and arguments.
    quality: tuple[str, ...] = ()

    @property
    def rows(self) -> list[str]:
        return list(self.quality[:1] or importlib.import_module(self.name).SPEED_ROWS)


KUZUS = ("networkit", "kuzu", "ladybug")
DRIVERS = [
    Driver("files", KUZUS),
    Driver("store", KUZUS),
    Driver("queries", (*KUZUS, "grafeo")),
    Driver("python", (*KUZUS, "grafeo", "pyarrow", ".")),
    Driver("communities", ("networkit",)),
    Driver("hgt", ("torch", "torch-geometric")),
    Driver("skipgram", ("gensim", "scikit-learn"), needs_data=True),
    Driver("mixture", ("scikit-learn",)),
    Driver("nearest", ("usearch", "pyarrow")),
    Driver("quality", ("scikit-learn",), needs_data=True, quality=("Quality of embeddings",)),
    Driver("links", (), needs_data=True, quality=("Quality of links", "auc")),
]


def install(drivers: list[Driver], options: argparse.Namespace) -> Path:
    """A Python that has what the drivers import."""
    packages = {package for driver in drivers for package in driver.packages}
    if options.grafeo_python != sys.executable:
        packages.discard("grafeo")
    if "grafeo" in packages and sys.version_info < (3, 12):
        raise SystemExit("Grafeo needs Python 3.12: run this with one, or give --grafeo-python")
    python = PEERS / "bin" / "python"
    if not python.exists():
        venv.create(PEERS, with_pip=True)
    if packages:
        pip = [python, "-m", "pip", "install", "--quiet", "--constraint", HERE / "peers.txt"]
        subprocess.run([*map(str, pip), *sorted(packages)], cwd=harness.ROOT, check=True)
    return python


def drive(driver: Driver, options: argparse.Namespace) -> tuple[list[Line], bool]:
    """The rows of the table that a driver prints, and whether it succeeded."""
    command = [options.python, HERE / f"{driver.name}.py", *driver.quality[1:]]
    command += ["--shell", options.shell, "--threads", str(options.threads)]
    if not driver.quality:
        command += ["--binary", options.binary, "--only", *options.only]
        if options.grafeo_python != sys.executable:
            command += ["--grafeo-python", options.grafeo_python]
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for text in process.stdout or ():
            print(text, end="", file=sys.stdout if driver.quality else sys.stderr, flush=True)
            lines += [] if driver.quality else [json.loads(text)]
    return [line for line in lines if "sides" in line], process.returncode == 0


def rounded(number: float) -> str:
    """Two figures, or all those before the point."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{rounded(seconds / size)} {unit}"


def table(lines: list[Line]) -> str:
    """Markdown, in which a row that loses or misses its target stands out."""
    head = ["Work", "Ballroom", "Fastest peer", "Speed-up", "Target", "Peak MB", "Notes"]
    rows = [head, ["---"] * len(head)]
    for line in lines:
        ours, peer = line["sides"]["Ballroom"], line["sides"][line["peer"]]
        ratio, target = f"{rounded(line['ratio'])}x", line["target"]
        memory = [f"{side['megabytes']:,}" for side in (ours, peer) if side["megabytes"]]
        rows.append(
            [
                line["row"],
                duration(ours["seconds"]),
                f"{line['peer']}: {duration(peer['seconds'])}",
                f"**{ratio}**" if line["ratio"] < (target or 1) else ratio,
                f"{target:g}x" if target else "",
                " / ".join(memory),
                line["note"],
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("names", nargs="*", help="parts of the names of the rows to run")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    parser.add_argument("--speed", action="store_true", help="leave out the quality figures")
    parser.add_argument("--python", type=Path, help="one that has the peers already")
    options = parser.parse_args()
    options.only = options.names or options.only
    drivers = [driver for driver in DRIVERS if not (options.speed and driver.quality)]
    drivers = [driver for driver in drivers if harness.is_wanted(options, *driver.rows)]
    if not drivers:
        parser.error("no row has such a name; --list prints them")
    if options.list:
        rows = (row for driver in drivers for row in driver.rows)
        return print("\n".join(row for row in rows if harness.is_wanted(options, row)))
    if "BALLROOM_DATA" not in os.environ:
        for driver in (driver for driver in drivers if driver.needs_data):
            print(f"skipped without BALLROOM_DATA: {', '.join(driver.rows)}", file=sys.stderr)
        drivers = [driver for driver in drivers if not driver.needs_data]

    options.python = options.python or install(drivers, options)
    options.binary = options.binary or harness.build()
    options.shell = options.shell or harness.build_shell()
    results = {driver.name: drive(driver, options) for driver in drivers}
    if lines := [line for some, _ in results.values() for line in some]:
        print(table(lines))
    if failed := [name for name, (_, succeeded) in results.items() if not succeeded]:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
