"""Times CSV import, Parquet export and Parquet import beside Ladybug and Kuzu.

Each step is a process of its own, timed from start to exit, less the time that the same program takes
to do nothing. `--binary` is the shell.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import inputs

TABLES = [
    "CREATE NODE TABLE P (id INT64 PRIMARY KEY, age INT64, city STRING)",
    "CREATE REL TABLE K (FROM P TO P, ts INT64)",
]


def steps(graph: inputs.Graph, folder: Path) -> dict[str, tuple[str, list[str]]]:
    """The database and the statements of each step, which every side understands."""
    nodes, edges = folder / "nodes.parquet", folder / "edges.parquet"
    csv = [
        f"COPY P FROM '{graph.nodes}' (header = true)",
        f"COPY K FROM '{graph.edges}' (header = true)",
    ]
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
        "CSV import": ("csv", [*TABLES, *csv, "CHECKPOINT"]),
        "Parquet export": ("csv", export),
        "Parquet import": ("parquet", [*TABLES, *parquet, "CHECKPOINT"]),
    }


def run_peer(name: str, database: str, threads: str, *statements: str) -> None:
    """The peer's side of one step."""
    peer = importlib.import_module(name)
    connection = peer.Connection(peer.Database(database, max_num_threads=int(threads)))
    for statement in statements:
        connection.execute(statement)


def megabytes_on_disk(path: Path) -> float:
    """The size of a file or a folder."""
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return sum(file.stat().st_size for file in files) / 2**20


def measure(
    side: str, graph: inputs.Graph, arguments: argparse.Namespace
) -> dict[str, dict[str, float]]:
    """Runs every step once on one side."""
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        for step, (name, statements) in steps(graph, Path(scratch)).items():
            database, threads = Path(scratch) / name, str(arguments.threads)
            command: list[str | Path]
            if side == "ballroom":
                script = "; ".join(statements)
                command = [arguments.binary, database, "--threads", threads, "-c", script]
            else:
                command = [sys.executable, __file__, "peer", side, database, threads, *statements]
            start = time.perf_counter()
            run = harness.run(command, arguments.threads)
            figures[step] = {
                "seconds": time.perf_counter() - start,
                "peak_mb": run.megabytes,
                "disk_mb": megabytes_on_disk(database),
            }
    idle = figures.pop("start")["seconds"]
    return {step: {**it, "seconds": it["seconds"] - idle} for step, it in figures.items()}


def main() -> None:
    """Prints the medians of each step and side."""
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("--peers", nargs="*", default=["ladybug", "kuzu"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.binary is None:
        subprocess.run(["cargo", "build", "--release"], cwd=harness.ROOT, check=True)
        arguments.binary = harness.ROOT / "target/release/ballroom"
    graph = inputs.lfr(arguments.scale)
    for side in ["ballroom", *arguments.peers]:
        runs = [measure(side, graph, arguments) for _ in range(arguments.repeats)]
        for step, names in runs[0].items():
            medians = {
                name: round(statistics.median(run[step][name] for run in runs), 3) for name in names
            }
            harness.report(step, arguments.threads, side=side, nodes=graph.node_count, **medians)


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        run_peer(*sys.argv[2:])
    else:
        main()
