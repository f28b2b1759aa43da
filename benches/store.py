"""Times opening and durable commits on the LFR graph, beside Ladybug and Kuzu."""

import argparse
import importlib
import json
import os
import random
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import harness
import inputs

NODES = "CREATE NODE TABLE P (id INT64 PRIMARY KEY, age INT64, city STRING)"
EDGES = "CREATE REL TABLE K (FROM P TO P, ts INT64)"
TIMED_EDGES = f"{EDGES} VALID AT ts"
# The same two as in store.rs.
POINT = "MATCH (a:P {id: $i})-[:K]->(b:P) RETURN count(b)"
COMMIT = "MATCH (a:P {id: $s}), (b:P {id: $d}) CREATE (a)-[:K {ts: $ts}]->(b)"
OPENS = 5
COMMITS = 1_000


def be_peer(name: str, job: str, folder: str, *arguments: str) -> None:
    """Does what store.rs does, and prints the same."""
    module = importlib.import_module(name)
    start = time.perf_counter()
    connection = module.Connection(module.Database(folder))
    if job == "run":
        for statement in [*arguments, "CHECKPOINT"]:
            connection.execute(statement)
    elif job == "open":
        [[answer]] = connection.execute(POINT, {"i": 7}).get_all()
        print(json.dumps({"seconds": time.perf_counter() - start, "answer": answer}))
    else:
        nodes, _, commits = map(int, arguments)
        generator = random.Random(0)
        edges = [
            {key: generator.randrange(nodes) for key in ("s", "d", "ts")} for _ in range(commits)
        ]
        # Preparing once is deprecated, but faster than handing it the text each time.
        warnings.simplefilter("ignore", DeprecationWarning)
        prepared = connection.prepare(COMMIT, edges[0])
        seconds = sorted(harness.timed(commits, lambda: connection.execute(prepared, edges.pop())))
        ranks = {"median": commits // 2, "p99": commits * 99 // 100, "worst": commits - 1}
        print(json.dumps({name: seconds[rank] for name, rank in ranks.items()}))


def milliseconds(figures: dict[str, float]) -> dict[str, float]:
    """Times in seconds, as they are reported."""
    return {f"{name}_ms": round(1_000 * seconds, 3) for name, seconds in figures.items()}


def open_often(side: list[Any], folder: Path, threads: int) -> dict[str, Any]:
    """Opens a database in several new processes, and asks each one question."""
    runs = [harness.run([*side, "open", folder], threads) for _ in range(OPENS)]
    median = statistics.median(run.lines[0]["seconds"] for run in runs)
    megabytes = round(max(run.megabytes for run in runs))
    answer = runs[0].lines[0]["answer"]
    return {**milliseconds({"median": median}), "megabytes": megabytes, "answer": answer}


def copies(graph: inputs.Graph) -> list[str]:
    """The statements that fill the two tables, in either dialect."""
    files = {"P": graph.nodes, "K": graph.edges}
    return [
        f"COPY {name} FROM {json.dumps(str(file))} (header = true)" for name, file in files.items()
    ]


def compare(ours: list[Any], scratch: Path, options: argparse.Namespace) -> None:
    """Opening and committing, on every side."""
    graph, threads = inputs.lfr(options.scale), options.threads
    peers = {peer: [sys.executable, __file__, "--be", peer] for peer in options.peers}
    opens, commits = {}, {}
    for name, side in {"ballroom": ours, **peers}.items():
        folder, edges = scratch / name, EDGES if name in peers else TIMED_EDGES
        harness.run([*side, "run", folder, NODES, edges, *copies(graph)], threads)
        os.sync()
        opens[name] = open_often(side, folder, threads)
        job: list[str | Path] = ["commit", folder, str(graph.node_count), "1", str(COMMITS)]
        commits[name] = milliseconds(harness.run([*side, *job], threads).lines[0])
    if len({figures.pop("answer") for figures in opens.values()}) > 1:
        raise SystemExit("the sides give different answers")
    harness.report("open and first query", threads, **opens)
    harness.report("commit one edge", threads, **commits)


def large(ours: list[Any], scratch: Path, options: argparse.Namespace) -> None:
    """Opening 50 million random edges between 5 million nodes."""
    nodes, edges = (str(round(size * options.scale)) for size in (5e6, 5e7))
    harness.run([*ours, "run", scratch, NODES, TIMED_EDGES], options.threads)
    harness.run([*ours, "fill", scratch, nodes, edges], options.threads)
    figures = open_often(ours, scratch, options.threads)
    harness.report("open a large graph", options.threads, edges=int(edges), **figures)


def long(ours: list[Any], scratch: Path, options: argparse.Namespace) -> None:
    """A million commits, in tenths."""
    graph, threads = inputs.lfr(options.scale), options.threads
    harness.run([*ours, "run", scratch, NODES, TIMED_EDGES, *copies(graph)], threads)
    commits = str(round(100_000 * options.scale))
    job: list[str | Path] = ["commit", scratch, str(graph.node_count), "10", commits]
    for tenth, figures in enumerate(harness.run([*ours, *job], threads).lines, 1):
        harness.report("many commits", threads, tenth=tenth, **milliseconds(figures))


def main() -> None:
    """Runs one of the three jobs."""
    if sys.argv[1:2] == ["--be"]:
        return be_peer(*sys.argv[2:])
    jobs = {job.__name__: job for job in (compare, large, long)}
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("job", nargs="?", choices=jobs, default="compare")
    parser.add_argument("--peers", nargs="*", default=["ladybug", "kuzu"])
    options = parser.parse_args()
    inputs.cache().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=inputs.cache()) as scratch:
        jobs[options.job]([options.binary or harness.build(), "store"], Path(scratch), options)


if __name__ == "__main__":
    main()
