"""Replays real graphs through the shell with maintained communities, beside igraph's warm start."""

import argparse
import csv
import gzip
import json
import os
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import harness
import igraph
import numpy as np
import polars
from numpy.typing import NDArray

Edges: TypeAlias = NDArray[np.int64]
Communities: TypeAlias = dict[int, int]

TIMED = ["bitcoin-otc", "icews", "dblp", "primary-school"]
REPLAYS = [f"{name}/{mode}" for name in TIMED for mode in ["growing", "sliding"]]
REPLAYS.append("web-notredame/churn")
SEEDS = (1, 2, 3)
START = "CALL communities('g', {store: 'c', maintain: true}) YIELD name RETURN name LIMIT 0"
MAINTAINED = "MATCH (n:N) WHERE n.c IS NOT NULL RETURN collect(n.id) AS nodes, collect(n.c) AS ids"
FRESH = (
    "CALL communities('g', {{seed: {}}}) YIELD node, community"
    " RETURN collect(node.id) AS nodes, collect(community) AS ids"
)


@dataclass(frozen=True)
class Stream:
    """Edges whose times are their positions, and how many of them are there at first."""

    edges: Edges
    first: int
    mode: str

    def ends(self, batch: int) -> list[int]:
        """How many edges have come at first, and after each commit."""
        return [*range(self.first, len(self.edges), batch), len(self.edges)]

    def graph(self, end: int) -> tuple[list[int], igraph.Graph]:
        """The nodes that have edges, and their graph, once `end` edges have come."""
        present = np.sort(self.edges[0 if self.mode == "growing" else end - self.first : end])
        keys, weights = np.unique(present[:, 0] << 32 | present[:, 1], return_counts=True)
        nodes, local = np.unique([keys >> 32, keys & 0xFFFFFFFF], return_inverse=True)
        pairs, attributes = local.reshape(2, -1).T, {"weight": weights.tolist()}
        return nodes.tolist(), igraph.Graph(len(nodes), pairs, edge_attrs=attributes)

    def setup(self, folder: Path) -> list[str]:
        nodes, edges = folder / "nodes.csv", folder / "edges.csv"
        sources, targets = self.edges[: self.first].T
        first = {"source": sources, "target": targets, "t": np.arange(self.first)}
        polars.DataFrame({"id": np.arange(self.edges.max() + 1)}).write_csv(nodes)
        polars.DataFrame(first).write_csv(edges)
        window = f" DURING LAST {self.first}" * (self.mode == "sliding")
        return [
            "CREATE NODE TABLE N (id INT64 PRIMARY KEY)",
            "CREATE REL TABLE E (FROM N TO N, t INT64) VALID AT t",
            f"COPY N FROM {json.dumps(str(nodes))} (header = true)",
            f"COPY E FROM {json.dumps(str(edges))} (header = true)",
            f"CREATE SUBGRAPH g AS (:N)-[:E]->(:N){window}",
        ]

    def commit(self, start: int, end: int) -> str:
        # One string is parsed far faster than a list is.
        numbers = " ".join(map(str, self.edges[start:end].ravel().tolist()))
        add = (
            f"WITH [n IN split('{numbers}', ' ') | toInteger(n)] AS ends"
            f" UNWIND range(0, {end - start - 1}) AS i"
            " WITH i, ends[2 * i] AS source, ends[2 * i + 1] AS target"
            " MATCH (a:N {id: source}), (b:N {id: target})"
            f" CREATE (a)-[:E {{t: {start} + i}}]->(b)"
        )
        if self.mode != "churn":
            return add
        oldest = f"e.t >= {start - self.first} AND e.t < {end - self.first}"
        return f"BEGIN; {add}; MATCH ()-[e:E]->() WHERE {oldest} DELETE e; COMMIT"


def read_edges(name: str) -> Edges:
    """A data set's edges in order of time, and otherwise of its files."""
    folder = Path(os.environ["BALLROOM_DATA"], name)
    rows: list[dict[str, str]] = []
    for table in json.loads((folder / "dataset.json").read_text())["edges"]:
        with gzip.open(folder / table["file"], "rt") as file:
            rows.extend(csv.DictReader(file))
    rows.sort(key=lambda row: row.get("time", ""))
    ids: dict[str, int] = {}
    ends = [ids.setdefault(row[end], len(ids)) for row in rows for end in ["source", "target"]]
    return np.array(ends, dtype=np.int64).reshape(-1, 2)


def make_stream(replay: str) -> Stream:
    name, mode = replay.split("/")
    edges = read_edges(name)
    tenth = len(edges) // 10
    if mode == "churn":
        return Stream(np.random.default_rng(0).permutation(edges), len(edges) - tenth, mode)
    return Stream(edges, tenth, mode)


def run(
    stream: Stream, ends: list[int], reads_all: bool, options: argparse.Namespace
) -> tuple[float, list[Communities]]:
    """The worst gap at the sampled points, and the communities there or after every commit."""
    points = range(1, options.samples + 1)
    sampled = {ends[(len(ends) - 1) * point // options.samples] for point in points}
    read = [end for end in ends if reads_all or end in sampled]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = [*stream.setup(folder), START]
        for start, end in pairwise([ends[0], *ends]):
            script += [stream.commit(start, end)] if start < end else []
            script += [MAINTAINED] if reads_all or end in sampled else []
            script += map(FRESH.format, SEEDS) if end in sampled else []
        (folder / "script").write_text(";\n".join(script))
        command = [options.shell, folder / "db", "--format", "jsonl", "-f", folder / "script"]
        lines = harness.run(command, options.threads).lines
    found = (dict(zip(line["nodes"], line["ids"], strict=True)) for line in lines)
    gaps, maintained = [], []
    for end in read:
        maintained.append(next(found))
        if end in sampled:
            gaps.append(gap(stream, end, maintained[-1], [next(found) for _ in SEEDS]))
    return round(min(gaps), 4), maintained


def gap(stream: Stream, end: int, maintained: Communities, fresh: list[Communities]) -> float:
    """How far modularity is above the median of the fresh searches."""
    nodes, graph = stream.graph(end)
    harness.require(sorted(maintained) == nodes, "replay", "the nodes with edges have communities")
    ours, *others = (
        igraph.VertexClustering(graph, numbered([each[node] for node in nodes]))
        for each in [maintained, *fresh]
    )
    inner = graph.subgraph_edges(np.flatnonzero(~np.array(ours.crossing())).tolist(), False)
    is_connected = len(inner.connected_components()) == len(ours)
    harness.require(is_connected, "replay", "every community is connected")
    own, *theirs = (graph.modularity(each, "weight") for each in [ours, *others])
    return float(own - statistics.median(theirs))


def numbered(ids: list[int]) -> list[int]:
    numbers: list[int] = np.unique(ids, return_inverse=True)[1].tolist()
    return numbers


def warm_starts(stream: Stream, ends: list[int]) -> Iterator[Communities]:
    """igraph's Leiden, started from its last result. The largest overlaps keep their ids."""
    random.seed(0)
    former: Communities = {}
    for end in ends:
        nodes, graph = stream.graph(end)
        start = numbered([former.get(node, -1 - node) for node in nodes])
        found = graph.community_leiden("modularity", "weight", initial_membership=start)
        labels = dict(zip(nodes, found.membership, strict=True))
        overlaps = Counter((former[node], labels[node]) for node in nodes if node in former)
        ids: dict[int, int] = {}
        taken = set()
        for (before, label), _ in overlaps.most_common():
            if before not in taken and label not in ids:
                ids[label] = before
                taken.add(before)
        former = {node: ids.get(label, end << 32 | label) for node, label in labels.items()}
        yield former


def renamed(series: Iterator[Communities] | list[Communities]) -> float:
    """The mean share of the nodes that stay through a commit and change their id."""
    shares = (
        statistics.fmean(before[node] != after[node] for node in before.keys() & after.keys())
        for before, after in pairwise(series)
    )
    return round(statistics.fmean(shares), 4)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--commits", type=int, default=100, help="in the comparison with igraph")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--single", action="store_true", help="commit each edge by itself")
    options = parser.parse_args()
    options.shell = options.shell or harness.build_shell()
    for replay in filter(lambda replay: harness.is_wanted(options, replay), REPLAYS):
        stream = make_stream(replay)
        batch = 1 if options.single else -((stream.first - len(stream.edges)) // options.commits)
        ends = stream.ends(batch)
        worst, maintained = run(stream, ends, not options.single, options)
        figures = {"worst_gap": worst}
        if not options.single:
            figures |= {"renamed": renamed(maintained), "peer": renamed(warm_starts(stream, ends))}
        harness.report("replay", options.threads, replay=replay, batch=batch, **figures)


if __name__ == "__main__":
    main()
