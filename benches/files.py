"""Times CSV import, Parquet export and Parquet import beside Ladybug and Kuzu.

Each step is a process of its own, timed from start to exit, less the time that the same program takes
to do nothing.
"""

import argparse
import importlib
import json
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import harness
import inputs

TARGETS = {"CSV import": 2, "Parquet export": None, "Parquet import": None}
SPEED_ROWS = list(TARGETS)
CHECKSUM = (
    "MATCH (a:P)-[k:K]->(b:P) RETURN count(*) AS edges, sum(k.ts % 1000) AS times,"
    " sum(a.age * b.id) AS products, sum(size(a.city)) AS letters"
)


@dataclass(frozen=True)
class Step:
    """What one process took, and left on the disk."""

    seconds: float
    megabytes: float
    disk: float


def steps(graph: inputs.Graph, folder: Path) -> dict[str, tuple[str, list[str]]]:
    """The database and the statements of each step, which every side understands."""
    nodes, edges = folder / "nodes.parquet", folder / "edges.parquet"
    export = [
        f"COPY (MATCH (p:P) RETURN p.id AS id, p.age AS age, p.city AS city) TO '{nodes}'",
        (
            "COPY (MATCH (a:P)-[k:K]->(b:P) RETURN a.id AS source, b.id AS target, k.ts AS ts) "
            f"TO '{edges}'"
        ),
    ]
    parquet = [f"COPY P FROM '{nodes}'", f"COPY K FROM '{edges}'"]
    return {
        "start": ("empty", ["CHECKPOINT"]),
        "CSV import": ("csv", [*graph.statements(), "CHECKPOINT"]),
        "Parquet export": ("csv", export),
        "Parquet import": ("parquet", [*inputs.tables(), *parquet, "CHECKPOINT"]),
    }


def run_peer(name: str, database: str, threads: str, *statements: str) -> None:
    """The peer's side of one step."""
    peer = importlib.import_module(name)
    connection = peer.Connection(peer.Database(database, max_num_threads=int(threads)))
    for statement in statements:
        result = connection.execute(statement)
        if statement == CHECKSUM:
            print(
                json.dumps(
                    dict(zip(result.get_column_names(), map(int, result.get_next()), strict=True))
                )
            )


def megabytes_on_disk(path: Path) -> float:
    """The size of a file or a folder."""
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return sum(file.stat().st_size for file in files) / 2**20


def run(
    side: str, database: Path, statements: list[str], options: argparse.Namespace
) -> harness.Run:
    """Runs statements in a new process of one side."""
    command: list[str | Path]
    if side == "ballroom":
        command = [options.shell, database, "--format", "jsonl", "-c", "; ".join(statements)]
    else:
        command = [
            sys.executable,
            __file__,
            "peer",
            side,
            database,
            str(options.threads),
            *statements,
        ]
    return harness.run(command, options.threads)


def measure(side: str, options: argparse.Namespace) -> tuple[dict[str, Step], set[str]]:
    """Runs every step once on one side, and gives the checksums of what it loaded."""
    taken, idle = {}, 0.0
    with tempfile.TemporaryDirectory(dir=inputs.cache()) as scratch:
        for step, (name, statements) in steps(inputs.lfr(options.scale), Path(scratch)).items():
            database, start = Path(scratch, name), time.perf_counter()
            megabytes = run(side, database, statements, options).megabytes
            seconds = time.perf_counter() - start - idle
            idle = idle or seconds
            taken[step] = Step(seconds, megabytes, megabytes_on_disk(database))
        checks = (
            run(side, Path(scratch, name), [CHECKSUM], options) for name in ("csv", "parquet")
        )
        return taken, {json.dumps(check.lines) for check in checks}


def main() -> None:
    """Prints the medians of each step."""
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("--peers", nargs="+", default=["ladybug", "kuzu"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    options.shell = options.shell or harness.build_shell()
    inputs.lfr(options.scale)
    runs = {
        side: [measure(side, options) for _ in range(options.repeats)]
        for side in ["ballroom", *options.peers]
    }
    checksums = {checksum for side in runs.values() for _, some in side for checksum in some}
    harness.require(len(checksums) == 1, "import", "every load holds the same graph")
    for row in (row for row in TARGETS if harness.is_wanted(options, row)):
        taken = {side: [steps[row] for steps, _ in repeats] for side, repeats in runs.items()}
        sides = {
            side: harness.Side(
                [it.seconds for it in steps], statistics.median(it.megabytes for it in steps)
            )
            for side, steps in taken.items()
        }
        ours, *theirs = (steps[0].disk for steps in taken.values())
        note = f"{ours:.0f} MB on disk, against {min(theirs):.0f}" if "import" in row else ""
        harness.compare(row, sides.pop("ballroom"), sides, TARGETS[row], note)


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        run_peer(*sys.argv[2:])
    else:
        main()
