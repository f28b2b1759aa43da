"""Measures link prediction and `evolve` through the shell, on the graphs in BALLROOM_DATA."""

import argparse
import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import harness
import inputs

FEATURES = {
    "cora": ["features"],
    "citeseer": ["features"],
    "facebook-pages": ["features"],
    "dblp": ["title"],
}
SEEDS = (0, 1, 2)
TOP = 1_000
SOURCES = 500
Rows = list[dict[str, Any]]
Figures = Iterator[dict[str, object]]


@dataclass(frozen=True)
class Database:
    """One loaded graph, with the edge type to predict."""

    command: list[str]
    edge_type: str
    features: list[str]

    def run(self, *statements: str) -> tuple[Rows, list[float]]:
        """The rows of a new process, and the seconds of each statement."""
        script = ";".join(statements)
        done = subprocess.run(
            [*self.command, "--timing"], input=script, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr[-2000:])
        times = re.findall(r"^Time: ([\d.]+) ms", done.stderr, re.MULTILINE)
        return list(map(json.loads, done.stdout.splitlines())), [float(t) / 1000 for t in times]

    def call(self, procedure: str, **options: object) -> tuple[Rows, float]:
        """The rows and seconds of a procedure, with the graph's own type and features."""
        options = {"type": self.edge_type, "features": self.features, **options}
        listed = ", ".join(f"{name}: {json.dumps(value)}" for name, value in options.items())
        rows, (seconds,) = self.run(f"CALL {procedure}({{{listed}}})")
        return rows, seconds


def load(arguments: argparse.Namespace, name: str, timed: bool = False) -> Database:
    """A data set or `lfr`, loaded unless it is kept. Its edges have times only if `timed`."""
    if name == "lfr":
        graph = inputs.lfr(arguments.scale)
        name, edge_type = graph.folder.name, "K"
        copies = [
            f"COPY P FROM '{graph.nodes}'",
            f"COPY K FROM '{graph.edges}' (from = 'P', to = 'P')",
        ]
    else:
        data = Path(os.environ["BALLROOM_DATA"]).resolve() / name
        tables = json.loads((data / "dataset.json").read_text())
        edge_type, validity = tables["edges"][0]["type"], ", valid_at = 'time'" * timed
        copies = [f"COPY {it['type']} FROM '{data / it['file']}'" for it in tables["nodes"]] + [
            f"COPY {it['type']} FROM '{data / it['file']}'"
            f" (from = '{it['from']}', to = '{it['to']}'{validity})"
            for it in tables["edges"]
        ]
    folder = inputs.cache() / f"links-{name}{'-timed' * timed}"
    inputs.cache().mkdir(parents=True, exist_ok=True)
    command = [arguments.shell, folder, "--format", "jsonl", "--threads", arguments.threads]
    database = Database(list(map(str, command)), edge_type, FEATURES.get(name, []))
    if not folder.exists() or not database.run("CALL show_tables()")[0]:
        database.run("BEGIN", *copies, "COMMIT")
    return database


def auc(arguments: argparse.Namespace, name: str) -> Figures:
    """The median AUC of each method on random splits."""
    database = load(arguments, name)
    for method in arguments.methods:
        runs = [database.call("evaluate_links", method=method, seed=seed) for seed in SEEDS]
        aucs = [round(rows[0]["auc"], 4) for rows, _ in runs]
        hits = statistics.median(rows[0]["hits"] for rows, _ in runs)
        yield {"method": method, "auc": statistics.median(aucs), "seeds": aucs, "hits": hits}


def future(arguments: argparse.Namespace, name: str) -> Figures:
    """The true future links among the best of each method and of two heuristics."""
    database = load(arguments, name, timed=True)
    hits = heuristic_hits(database)
    for method in arguments.methods:
        rows, _ = database.call("evaluate_links", method=method, split="time", top=TOP)
        hits[method] = rows[0]["hits"]
    yield dict(hits)


def heuristic_hits(database: Database) -> dict[str, int]:
    """Adamic-Adar and preferential attachment over all pairs, on `evaluate_links`' time split."""
    import numpy
    from scipy import sparse

    edges, _ = database.run(
        "MATCH (a)-[e]->(b) RETURN id(a) AS a, id(b) AS b, e.time AS time,"
        f" type(e) = '{database.edge_type}' AS wanted"
    )
    ids, ends = numpy.unique([[it["a"], it["b"]] for it in edges], return_inverse=True)
    ends = ends.reshape(-1, 2)
    wanted = numpy.array([it["wanted"] for it in edges])
    times = numpy.array([it["time"].removesuffix("Z") for it in edges], dtype="datetime64[us]")
    late = times >= numpy.sort(times[wanted])[-math.ceil(wanted.sum() / 10)]

    def matrix(chosen: Any) -> Any:
        a, b = ends[chosen & (ends[:, 0] != ends[:, 1])].T
        ones = sparse.csr_array((numpy.ones(len(a)), (a, b)), shape=(len(ids), len(ids)))
        return ((ones + ones.T) > 0).astype(float)

    graph, linked, coming = matrix(~late), matrix(wanted & ~late), matrix(wanted & late)
    degrees = graph.sum(axis=1)
    tables = ids >> 32
    sources, targets = (numpy.flatnonzero(tables == tables[end]) for end in ends[wanted][0])
    weighed = sparse.diags_array(1 / numpy.log(numpy.maximum(degrees, 2))) @ graph[:, targets]
    scorers: dict[str, Callable[[Any], Any]] = {
        "adamic_adar": lambda rows: (graph[rows] @ weighed).toarray(),
        "preferential_attachment": lambda rows: numpy.outer(degrees[rows], degrees[targets]),
    }
    hits = {}
    for name, scorer in scorers.items():
        best: list[tuple[float, int, int]] = []
        for rows in numpy.array_split(sources, math.ceil(len(sources) / 500)):
            scores = scorer(rows)
            scores[linked[rows][:, targets].nonzero()] = 0
            if sources[0] == targets[0]:
                scores[rows[:, None] >= targets] = 0
            at, to = (scores > (best[-1][0] if len(best) == TOP else 0)).nonzero()
            kept = numpy.argsort(-scores[at, to])[:TOP]
            best += zip(scores[at, to][kept], rows[at[kept]], targets[to[kept]], strict=True)
            best = sorted(best, reverse=True)[:TOP]
        hits[name] = sum(int(coming[a, b]) for _, a, b in best)
    return hits


def rounds(arguments: argparse.Namespace, name: str) -> Figures:
    """The published experiment, incrementally and recomputing everything in each round."""
    database = load(arguments, name)
    for features in (database.features, []):
        for percent in arguments.percents:
            options = {"features": features, "percent": percent, "preset": arguments.preset}
            for incremental in (True, False):
                rows, seconds = database.call("evolve", incremental=incremental, **options)
                yield {
                    **options,
                    "incremental": incremental,
                    "seconds": seconds,
                    "rounds": rows[4::5],
                }


def batch(arguments: argparse.Namespace, name: str) -> Figures:
    """The seconds of one more round that adds 0.1% of the edges."""
    database = load(arguments, name)
    _, first = database.call("evolve", percent=0.1, rounds=1)
    _, updated = database.call("evolve", percent=0.1, rounds=41)
    _, recomputed = database.call("evolve", percent=0.1, rounds=2, incremental=False)
    ours, plain = (updated - first) / 40, recomputed - first
    yield {"incremental": ours, "recomputed": plain, "speed_up": plain / ours}


def latency(arguments: argparse.Namespace, name: str) -> Figures:
    """The milliseconds of the top 10 for one node from a stored blend, at rest and after commits."""
    database = load(arguments, name)
    if "links" not in [row["name"] for row in database.run("CALL show_results()")[0]]:
        (stored,), seconds = database.call("predict_links", store="links")
        yield {"auc": stored["auc"], "training_seconds": seconds}
    query = (
        "MATCH (a:P {{id: {}}}) CALL predict_links({{model: 'links', source: a, top: 10}})"
        " YIELD target RETURN collect(target.id) AS targets"
    ).format
    link = "MATCH (b:P {{id: {}}}) MERGE (a:P {{id: {}}}) CREATE (a)-[:K]->(b)".format
    nodes = database.run("MATCH (n:P) RETURN count(*) AS nodes")[0][0]["nodes"]
    old, far = (random.Random(seed).sample(range(nodes), SOURCES) for seed in (0, 1))
    sources = {"edge": old, "node": list(range(nodes, nodes + SOURCES))}
    script = [query(node) for node in [0, *old]]
    for some in sources.values():
        for source, target in zip(some, far, strict=True):
            script += [link(target, source), query(source)]
    with tempfile.TemporaryDirectory() as folder:
        shell, original, *options = database.command
        copy = replace(database, command=[shell, f"{folder}/db", *options])
        shutil.copytree(original, f"{folder}/db")
        revised, (first, *later) = copy.run(*script)
        fresh, _ = copy.run(*(query(source) for some in sources.values() for source in some))
    assert all(len(row["targets"]) == 10 for row in revised)
    shared = [
        len({*a["targets"]} & {*b["targets"]})
        for a, b in zip(revised[1 + SOURCES :], fresh, strict=True)
    ]
    yield {"first_call_seconds": first}
    timed = later[:SOURCES] + later[SOURCES + 1 :: 2]
    for part, kind in enumerate(["nothing", *sources]):
        times = timed[part * SOURCES :][:SOURCES]
        yield {
            "after_a_new": kind,
            "median_ms": 1000 * statistics.median(times),
            "p99_ms": 1000 * statistics.quantiles(times, n=100)[-1],
            "of_10_as_if_prepared_again": statistics.fmean(
                ([10] * SOURCES + shared)[part * SOURCES :][:SOURCES]
            ),
        }


def memory(arguments: argparse.Namespace, name: str) -> Figures:
    """The peak memory of training a blend and ranking all candidates."""
    database, started = load(arguments, name), time.perf_counter()
    query = f"CALL predict_links({{top: {TOP}}}) YIELD score RETURN score"
    done = harness.run([*database.command, "-c", query], arguments.threads)
    assert len(done.lines) == TOP
    yield {"megabytes": done.megabytes, "seconds": time.perf_counter() - started}


ROWS = {
    "auc": (auc, ["cora", "citeseer", "facebook-pages", "email-eu-core", "bitcoin-otc"]),
    "future": (future, ["bitcoin-otc", "icews", "dblp"]),
    "rounds": (rounds, ["cora", "citeseer"]),
    "batch": (batch, ["facebook-pages"]),
    "latency": (latency, ["lfr"]),
    "memory": (memory, ["web-notredame"]),
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("row", choices=ROWS)
    parser.add_argument("graphs", nargs="*", help="data sets in place of the row's own")
    parser.add_argument("--methods", nargs="+", default=["blend", "csadw"])
    parser.add_argument("--percents", nargs="+", type=float, default=[3, 5, 10])
    parser.add_argument("--preset", choices=["paper"])
    inputs.add_scale(parser)
    arguments = parser.parse_args()
    arguments.shell = arguments.shell or harness.build_shell()
    measure, graphs = ROWS[arguments.row]
    for name in arguments.graphs or graphs:
        for figures in measure(arguments, name):
            harness.report(arguments.row, arguments.threads, graph=name, **figures)


if __name__ == "__main__":
    main()
