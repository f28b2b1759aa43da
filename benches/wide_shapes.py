"""The graphs of wide.py. All have nodes `P(id, age, city, note)` and edges `K(ts)`, and no loops."""

import csv
import gzip
import itertools
import os
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

Pairs = list[tuple[int, int]]
EDGE_TYPES = 300


def scattered(size: int) -> Pairs:
    """Five edges a node, four of them inside its block of fifty."""
    generator, nodes = random.Random(0), max(size // 5, 20)
    pairs = []
    for edge in range(size):
        source = edge % nodes
        near = source - source % 50 + generator.randrange(50)
        target = near % nodes if generator.random() < 0.8 else generator.randrange(nodes)
        pairs.append((source, target if target != source else (source + 1) % nodes))
    return pairs


def hub(size: int) -> Pairs:
    """Node 0 has every edge but a few, half of them each way. The few close triangles."""
    spokes = [(0, leaf) if leaf % 2 else (leaf, 0) for leaf in range(1, size)]
    return spokes + [(leaf, leaf + 1) for leaf in range(1, size - 1, 100)]


def chain(size: int) -> Pairs:
    return list(itertools.pairwise(range(size)))


def isolated(size: int) -> Pairs:
    return [*scattered(200), (size - 2, size - 1)]


def web(size: int) -> Pairs:
    """The first links of web-notredame, whose pages are numbered as they were crawled."""
    path = Path(os.environ["BALLROOM_DATA"]) / "web-notredame" / "edges-LINKS_TO.csv.gz"
    with gzip.open(path, "rt") as file:
        rows = itertools.islice(csv.reader(file), 1, size + 1)
        return [(int(source), int(target)) for source, target in rows if source != target]


@dataclass(frozen=True)
class Shape:
    """A kind of graph, whose size is about its number of edges, or of nodes if that is greater."""

    name: str
    pairs: Callable[[int], Pairs] = scattered
    has_string_keys: bool = False
    note_words: int = 3
    edge_types: int = 1
    is_declared: bool = True
    # What changes the loaded graph, once.
    changes: tuple[str, ...] = ()
    # What Ballroom runs before each case, in a transaction. A peer runs it once, with the load.
    delta: tuple[str, ...] = ()

    def key(self, number: int) -> int | str:
        return f"user-{number}@example.org" if self.has_string_keys else number

    def types(self) -> list[str]:
        return ["K", *(f"K{number}" for number in range(1, self.edge_types))]

    def write(self, size: int, folder: Path) -> int:
        """Writes nodes.csv and a file for each edge type, and gives the number of nodes."""
        generator, pairs = random.Random(1), self.pairs(size)
        count = max(map(max, pairs)) + 1
        words = [f"w{word}" for word in range(5_000)]

        def node(number: int) -> tuple[object, ...]:
            note = " ".join(generator.choices(words, k=self.note_words))
            return self.key(number), 18 + number * 7 % 60, f"city{generator.randrange(100)}", note

        write_csv(folder / "nodes.csv", "id,age,city,note", map(node, range(count)))
        edges = [(self.key(a), self.key(b), generator.randrange(size)) for a, b in pairs]
        write_csv(folder / "edges.csv", "source,target,ts", edges)
        for first, name in enumerate(self.types()):
            write_csv(folder / f"{name}.csv", "source,target,ts", edges[first :: self.edge_types])
        return count

    def load(self, is_peer: bool) -> list[str]:
        """The statements that make the graph. Peers always declare their tables."""
        if not self.is_declared and not is_peer:
            return [
                (
                    "LOAD CSV WITH HEADERS FROM '$DATA/nodes.csv' AS r CREATE "
                    "(:P {id: toInteger(r.id), age: toInteger(r.age), city: r.city, note: r.note})"
                ),
                (
                    "LOAD CSV WITH HEADERS FROM '$DATA/K.csv' AS r "
                    "MATCH (a:P {id: toInteger(r.source)}), (b:P {id: toInteger(r.target)}) "
                    "CREATE (a)-[:K {ts: toInteger(r.ts)}]->(b)"
                ),
            ]
        validity = "" if is_peer else "VALID AT ts"
        statements = [
            "CREATE NODE TABLE P (id $KEY PRIMARY KEY, age INT64, city STRING, note STRING)",
            "COPY P FROM '$DATA/nodes.csv' (header = true)",
        ]
        for name in self.types():
            statements.append(f"CREATE REL TABLE {name} (FROM P TO P, ts INT64) {validity}")
            statements.append(f"COPY {name} FROM '$DATA/{name}.csv' (header = true)")
        return [*statements, *self.changes, *(self.delta if is_peer else ())]


def write_csv(path: Path, header: str, rows: Iterable[tuple[object, ...]]) -> None:
    with path.open("w") as file:
        print(header, file=file)
        csv.writer(file, lineterminator="\n").writerows(rows)


SHAPES = [
    Shape("plain"),
    Shape("real", web),
    Shape("hub", hub),
    Shape("chain", chain),
    Shape("isolated", isolated),
    Shape("types", edge_types=EDGE_TYPES),
    Shape("strings", has_string_keys=True),
    Shape("text", lambda size: scattered(size // 4), note_words=400),
    Shape("undeclared", is_declared=False),
    Shape(
        "deleted",
        changes=(
            "MATCH (a:P)-[e:K]->() WHERE a.id > 10 AND a.id % 2 = 0 DELETE e",
            "MATCH (a:P)<-[e:K]-() WHERE a.id > 10 AND a.id % 2 = 0 DELETE e",
            "MATCH (a:P) WHERE a.id > 10 AND a.id % 2 = 0 DETACH DELETE a",
            # Too few to have the table rewritten.
            "MATCH ()-[e:K]->() WHERE e.ts % 10 = 0 DELETE e",
        ),
    ),
    Shape(
        "delta",
        delta=(
            "MATCH (a:P)-[e:K]->(b:P) WHERE e.ts % 2 = 0 CREATE (b)-[:K {ts: e.ts + 1}]->(a)",
            "MATCH (a:P) WHERE a.id % 2 = 0 SET a.age = 99 - a.age",
        ),
    ),
]
