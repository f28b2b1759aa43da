"""Generates the main benchmark graph once and keeps it.

It is NetworKit's LFR graph: mean degree 20, communities of 50 to 1,000 nodes, mixing 0.3, with
ids and edges shuffled. Each node has an age and a city, and each edge a timestamp.
"""

import argparse
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

NODES = 500_000
CITIES = 1_000
# Timestamps are seconds since 1970, spread evenly over the ten years from 2015.
FIRST_SECOND = 1_420_070_400
SECONDS = 3_650 * 86_400


@dataclass(frozen=True)
class Graph:
    """The files of one generated graph. Drivers may keep databases in its folder too."""

    folder: Path
    node_count: int

    @property
    def nodes(self) -> Path:
        """A CSV file with the header `id,age,city`. Ids run from 0, in order."""
        return self.folder / "nodes.csv"

    @property
    def edges(self) -> Path:
        """A CSV file with the header `source,target,ts`. No pair is linked twice."""
        return self.folder / "edges.csv"

    @property
    def pairs(self) -> Path:
        """The same edges as pairs of little-endian 32-bit ids."""
        return self.folder / "pairs.bin"

    def statements(self, timed: bool = False) -> list[str]:
        """What makes and fills the tables P and K. Kuzu's dialect is the same, unless `timed`."""
        return [
            *tables(timed),
            *(
                f"COPY {table} FROM {json.dumps(str(file))} (header = true)"
                for table, file in {"P": self.nodes, "K": self.edges}.items()
            ),
        ]


def tables(timed: bool = False) -> list[str]:
    """The declarations of P and K. The edges are valid at their timestamps if `timed`."""
    return [
        "CREATE NODE TABLE P (id INT64 PRIMARY KEY, age INT64, city STRING)",
        "CREATE REL TABLE K (FROM P TO P, ts INT64)" + " VALID AT ts" * timed,
    ]


def cache() -> Path:
    """Where inputs are kept: BALLROOM_BENCH_DATA, or else under target/."""
    return Path(os.environ.get("BALLROOM_BENCH_DATA", harness.ROOT / "target" / "bench-data"))


def lfr(scale: float = 1.0, seed: int = 1) -> Graph:
    """The graph with `scale` times 500,000 nodes, generated unless it is already kept."""
    count = round(NODES * scale)
    if count < 2_000:
        raise ValueError("the scale must give at least 2,000 nodes")
    graph = Graph(cache() / f"lfr-{count}-{seed}", count)
    if not graph.folder.exists():
        cache().mkdir(parents=True, exist_ok=True)
        # An interrupted run must leave nothing that looks finished.
        with tempfile.TemporaryDirectory(dir=cache()) as scratch:
            draft = Graph(Path(scratch) / "graph", count)
            draft.folder.mkdir()
            generate(draft, seed)
            draft.folder.rename(graph.folder)
    return graph


def generate(graph: Graph, seed: int) -> None:
    """Writes the files of `graph`."""
    import networkit
    import numpy

    # With more threads the graph would depend on their scheduling.
    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)
    networkit.setSeed(seed, False)
    count = graph.node_count
    generator = networkit.generators.LFRGenerator(count)
    generator.generatePowerlawDegreeSequence(20, 200, -2)
    generator.generatePowerlawCommunitySizeSequence(50, 1_000, -1)
    generator.setMu(0.3)
    pairs = numpy.fromiter(generator.generate().iterEdges(), dtype=("<u4", 2))
    networkit.setNumberOfThreads(threads)

    random = numpy.random.default_rng(seed)
    pairs = random.permutation(count).astype("<u4")[pairs][random.permutation(len(pairs))]
    pairs.tofile(graph.pairs)
    ages, cities = random.integers(18, 81, count), random.integers(0, CITIES, count)
    write(graph.nodes, "id,age,city", "{},{},city{}\n", numpy.arange(count), ages, cities)
    times = FIRST_SECOND + random.integers(0, SECONDS, len(pairs))
    write(graph.edges, "source,target,ts", "{},{},{}\n", pairs[:, 0], pairs[:, 1], times)


def write(path: Path, header: str, line: str, *columns: Any) -> None:
    """Writes arrays as the columns of a CSV file."""
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(map(line.format, *(column.tolist() for column in columns)))


def add_scale(parser: argparse.ArgumentParser) -> None:
    """Adds the option whose value `lfr` takes."""
    parser.add_argument("--scale", type=float, default=1.0, help="1 gives 500,000 nodes")


if __name__ == "__main__":
    command_line = argparse.ArgumentParser(description=__doc__)
    add_scale(command_line)
    print(lfr(command_line.parse_args().scale).folder)
