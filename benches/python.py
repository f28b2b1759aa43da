"""Times the Python package on the LFR graph beside Grafeo, Ladybug and Kuzu, and checks answers.

It imports `ballroom` as any program does, so the package must be installed or on PYTHONPATH.
"""

import argparse
import importlib
import json
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import harness
import inputs
import queries
from queries import Parameters, Query

COMMIT, EXPORT = "Durable commit of one edge, from Python", "5M edges to Arrow, from Python"
SHARED = ("Key lookup", "One hop", "1,000 edges by UNWIND")
PEERS = ("grafeo", "ladybug", "kuzu")


def rows(nodes: int) -> list[Query]:
    """Every row. Those that write come last."""
    lookup, hop, unwind = (
        replace(query, name=f"{query.name}, from Python")
        for query in queries.queries(nodes)
        if query.name in SHARED
    )
    generator = random.Random(0)
    edges = [{key: generator.randrange(nodes) for key in ("s", "d", "ts")} for _ in range(500)]
    export = "MATCH (a:P)-[e:K]->(b:P) RETURN a.id AS source, b.id AS target, e.ts AS ts"
    commit = (
        "MATCH (a:P {id: $s}), (b:P {id: $d}) CREATE (a)-[:K {ts: $ts}]->(b) RETURN count(*) AS n"
    )
    return [
        lookup,
        hop,
        Query(EXPORT, export, [{}] * 5, 2),
        Query(COMMIT, commit, edges, 2),
        unwind,
    ]


SPEED_ROWS = [query.name for query in rows(inputs.NODES)]
Prepare = Callable[[Query], Callable[[Parameters], Any]]


def ours(graph: inputs.Graph, folder: Path) -> Prepare:
    import ballroom

    db = ballroom.connect(folder)
    for statement in [*graph.statements(timed=True), "CHECKPOINT"]:
        db.execute(statement)

    def prepare(query: Query) -> Callable[[Parameters], Any]:
        if query.name == EXPORT:
            return lambda _: db.execute(query.text).to_arrow()
        return lambda given: db.execute(query.text, given).fetchall()

    return prepare


def kuzu(name: str, graph: inputs.Graph, folder: Path, threads: int) -> Prepare:
    """Kuzu or Ladybug, on a new database, since some rows write."""
    module = importlib.import_module(name)
    connection = module.Connection(module.Database(folder, max_num_threads=threads))
    for statement in [*graph.statements(), "CHECKPOINT"]:
        connection.execute(statement)
    # Preparing once is deprecated, but faster than handing it the text each time.
    warnings.simplefilter("ignore", DeprecationWarning)

    def prepare(query: Query) -> Callable[[Parameters], Any]:
        if query.name == EXPORT:
            return lambda _: connection.execute(query.text).get_as_arrow()
        prepared = connection.prepare(query.text, query.runs[0])
        return lambda given: connection.execute(prepared, given).get_all()

    return prepare


def digest(answer: Any) -> list[list[Any]]:
    """Rows as they are, and a table as sums that the order of its rows does not change."""
    if isinstance(answer, list):
        return [list(row) for row in answer]
    source, target, ts = (column.to_numpy() for column in answer.columns)
    return [[len(answer), int((source * 3 ^ target).sum()), int((target ^ ts).sum())]]


def be(name: str, graph: inputs.Graph, chosen: list[Query], threads: int) -> None:
    """Runs one side, and prints its times and answers."""
    with tempfile.TemporaryDirectory(dir=graph.folder) as scratch:
        if name == "ballroom":
            prepare = ours(graph, Path(scratch) / "db")
        elif name == "grafeo":
            prepare = queries.grafeo(graph)
        else:
            prepare = kuzu(name, graph, Path(scratch) / "db", threads)
        for query in (query for query in chosen if name in (*query.peers, "ballroom")):
            run, seconds, answers = prepare(query), [], []
            for parameters in query.runs:
                start = time.perf_counter()
                answer = run(parameters)
                seconds.append(time.perf_counter() - start)
                answers.append(digest(answer))
                del answer
            print(json.dumps({"name": query.name, "seconds": seconds, "answers": answers}))


def main() -> None:
    """Runs every side, fails if any two disagree, and prints a line for each row."""
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--be", help=argparse.SUPPRESS)
    options = parser.parse_args()
    graph = inputs.lfr(options.scale)
    chosen = [it for it in rows(graph.node_count) if harness.is_wanted(options, it.name)]
    if options.be:
        return be(options.be, graph, chosen, options.threads)
    run = harness.run([sys.executable, *sys.argv, "--be", "ballroom"], options.threads)
    queries.compare(chosen, run, options)


if __name__ == "__main__":
    main()
