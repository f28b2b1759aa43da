"""Replays real graphs edge by edge with maintained communities, beside igraph's warm start."""

import csv
import gzip
import json
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import harness
import igraph
import numpy as np
from numpy.typing import NDArray

Edges: TypeAlias = NDArray[np.uint32]

DELETED = np.uint32(1 << 31)
TIMED = ["bitcoin-otc", "icews", "dblp", "primary-school"]
REPLAYS = [f"{name}/{mode}" for name in TIMED for mode in ["growing", "sliding"]]
REPLAYS.append("web-notredame/churn")


@dataclass(frozen=True)
class Stream:
    """The edges that are there at first, and the changes that follow."""

    first: Edges
    changes: Edges

    def run(self, binary: Path, batch: int, samples: int, threads: int) -> dict[str, Any]:
        """What replay.rs measures."""
        with tempfile.NamedTemporaryFile() as file:
            for edges in [self.first, self.changes]:
                file.write(edges.astype("<u4").tobytes())
            file.flush()
            arguments = [file.name, str(len(self.first)), str(batch), str(samples)]
            (line,) = harness.run([binary, "replay", *arguments], threads).lines
        return line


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
    return np.array(ends, dtype=np.uint32).reshape(-1, 2)


def exchange(added: Edges, deleted: Edges) -> Edges:
    """Insertions and deletions in turn."""
    return np.hstack([added, deleted[:, :1] | DELETED, deleted[:, 1:]]).reshape(-1, 2)


def make_stream(replay: str) -> Stream:
    name, mode = replay.split("/")
    edges = read_edges(name)
    tenth = len(edges) // 10
    if mode == "growing":
        return Stream(edges[:tenth], edges[tenth:])
    if mode == "sliding":
        return Stream(edges[:tenth], exchange(edges[tenth:], edges[:-tenth]))
    edges = np.random.default_rng(0).permutation(edges)
    return Stream(edges[:-tenth], exchange(edges[-tenth:], edges[:tenth]))


def graphs(stream: Stream, batch: int) -> Iterator[tuple[Edges, igraph.Graph]]:
    """The nodes that have edges and their graph, at first and after each commit."""
    edges = np.vstack([stream.first, stream.changes])
    signs = np.where(edges[:, 0] & DELETED, -1, 1)
    ends = np.sort(edges & ~DELETED).astype(np.uint64)
    keys, places = np.unique(ends[:, 0] << 32 | ends[:, 1], return_inverse=True)
    pairs = np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.uint32)
    for end in range(len(stream.first), len(edges) + batch, batch):
        weights = np.bincount(places[:end], signs[:end], len(keys))
        nodes, local = np.unique(pairs[weights > 0], return_inverse=True)
        attributes = {"weight": weights[weights > 0].tolist()}
        yield nodes, igraph.Graph(len(nodes), local.reshape(-1, 2), edge_attrs=attributes)


def warm_start_renamed(stream: Stream, batch: int) -> float:
    """The mean share of nodes whose id changes when Leiden restarts from its last result."""
    random.seed(0)
    former: dict[int, int] = {}
    shares = []
    for numbers, graph in graphs(stream, batch):
        nodes = numbers.tolist()
        start = np.unique([former.get(node, -1 - node) for node in nodes], return_inverse=True)[1]
        found = graph.community_leiden("modularity", "weight", initial_membership=start.tolist())
        labels = dict(zip(nodes, found.membership, strict=True))
        overlaps = Counter((former[node], labels[node]) for node in nodes if node in former)
        kept, taken_ids, taken_labels = 0, set(), set()
        for (before, after), count in overlaps.most_common():
            if before not in taken_ids and after not in taken_labels:
                kept += count
                taken_ids.add(before)
                taken_labels.add(after)
        if overlaps:
            shares.append(1 - kept / overlaps.total())
        former = labels
    return float(np.mean(shares))


def planted(edges: int, changes: int) -> Stream:
    """Groups of 200 nodes of mean degree 20 that keep 70% of their edges, then random edges."""
    generator, nodes = np.random.default_rng(0), edges // 10
    pairs = generator.integers(nodes, size=(edges, 2), dtype=np.uint32)
    inner = pairs[: edges * 7 // 10]
    inner[:, 1] = inner[:, 0] // 200 * 200 + inner[:, 1] % 200
    shuffled = generator.permutation(nodes).astype(np.uint32)[pairs]
    return Stream(shuffled, generator.integers(nodes, size=(changes, 2), dtype=np.uint32))


def time_commits(binary: Path, edges: int, batch: int, threads: int) -> None:
    """Adds random edges until the graph has grown by a tenth, or by 500,000."""
    line = planted(edges, min(edges // 10, 500_000)).run(binary, batch, 0, threads)
    times = {f"{key}_ms": round(1000 * line[key], 4) for key in ["median", "mean", "worst"]}
    harness.report("replay", threads, edges=edges, batch=batch, **times)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--replay", choices=REPLAYS, action="append", help="only this one")
    parser.add_argument("--commits", type=int, default=100, help="in the comparison with igraph")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--planted", type=int, metavar="EDGES", help="only time commits")
    parser.add_argument("--batch", type=int, default=1000, help="edges per timed commit")
    options = parser.parse_args()
    binary = options.binary or harness.build()
    if options.planted:
        time_commits(binary, options.planted, options.batch, options.threads)
        return
    for replay in options.replay or REPLAYS:
        stream = make_stream(replay)
        batch = -(-len(stream.changes) // options.commits)
        batched, single = (
            stream.run(binary, size, options.samples, options.threads) for size in [batch, 1]
        )
        harness.report(
            "replay",
            options.threads,
            replay=replay,
            batch=batch,
            worst_gap=round(min(batched["gaps"]), 4),
            renamed=round(batched["renamed"], 4),
            peer_renamed=round(warm_start_renamed(stream, batch), 4),
            single_worst_gap=round(min(single["gaps"]), 4),
            **{f"single_{key}_us": round(1e6 * single[key], 1) for key in ["median", "mean"]},
            single_worst_ms=round(1000 * single["worst"], 1),
        )


if __name__ == "__main__":
    main()
