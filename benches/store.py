"""Times opening and durable commits on the LFR graph, beside Ladybug and Kuzu."""

import argparse
import importlib
import json
import os
import random
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import harness
import inputs

SPEED_ROWS = OPEN_ROW, COMMIT_ROW = "Open and first query", "Durable commit of one edge"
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


def open_often(side: list[Any], folder: Path, threads: int) -> tuple[harness.Side, int]:
    """Opens a database in several new processes, and gives the answer to one question."""
    runs = [harness.run([*side, "open", folder], threads) for _ in range(OPENS)]
    seconds = [run.lines[0]["seconds"] for run in runs]
    return harness.Side(seconds, max(run.megabytes for run in runs)), runs[0].lines[0]["answer"]


def compare(ours: list[Any], scratch: Path, options: argparse.Namespace) -> None:
    """Opening and committing, on every side."""
    graph, threads = inputs.lfr(options.scale), options.threads
    peers = {peer: [sys.executable, __file__, "--be", peer] for peer in options.peers}
    opens, commits, tails, answers = {}, {}, {}, set()
    for name, side in {"ballroom": ours, **peers}.items():
        folder = scratch / name
        harness.run([*side, "run", folder, *graph.statements(timed=name not in peers)], threads)
        os.sync()
        opens[name], answer = open_often(side, folder, threads)
        answers.add(answer)
        if harness.is_wanted(options, COMMIT_ROW):
            job: list[str | Path] = ["commit", folder, str(graph.node_count), "1", str(COMMITS)]
            run = harness.run([*side, *job], threads)
            commits[name] = harness.Side([run.lines[0]["median"]], run.megabytes)
            tails[name] = run.lines[0]["p99"]
    harness.require(len(answers) == 1, OPEN_ROW, "every side counts the same neighbours")
    if harness.is_wanted(options, OPEN_ROW):
        harness.compare(OPEN_ROW, opens.pop("ballroom"), opens, target=5)
    if commits:
        tail = f"99th percentile {1_000 * tails['ballroom']:.2f} ms"
        harness.compare(COMMIT_ROW, commits.pop("ballroom"), commits, target=2, note=tail)


def large(ours: list[Any], scratch: Path, options: argparse.Namespace) -> None:
    """Opening 50 million random edges between 5 million nodes."""
    nodes, edges = (str(round(size * options.scale)) for size in (5e6, 5e7))
    harness.run([*ours, "run", scratch, *inputs.tables(timed=True)], options.threads)
    harness.run([*ours, "fill", scratch, nodes, edges], options.threads)
    side, _ = open_often(ours, scratch, options.threads)
    figures = {**milliseconds({"median": side.median}), "megabytes": round(side.megabytes or 0)}
    harness.report("open a large graph", options.threads, edges=int(edges), **figures)


def long(ours: list[Any], scratch: Path, options: argparse.Namespace) -> None:
    """A million commits, in tenths."""
    graph, threads = inputs.lfr(options.scale), options.threads
    harness.run([*ours, "run", scratch, *graph.statements(timed=True)], threads)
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
