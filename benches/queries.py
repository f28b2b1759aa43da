"""Times queries on the LFR graph beside Kuzu, Ladybug, Grafeo and NetworKit, and checks answers."""

import argparse
import csv
import importlib
import json
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import harness
import inputs

Parameters = dict[str, Any]
Rows = list[list[Any]]
Runner = Callable[[Parameters], Rows]

KUZUS = ("kuzu", "ladybug")
PEERS = (*KUZUS, "grafeo", "networkit")
TOP_3 = "ORDER BY n DESC, c LIMIT 3"


@dataclass(frozen=True)
class Query:
    """One row of the table. The first fifth of its runs warm up."""

    name: str
    text: str
    runs: list[Parameters]
    # The speed-up wanted on the fastest peer.
    target: float | None
    peers: tuple[str, ...] = KUZUS
    # The same question in Kuzu's dialect, where that differs.
    kuzu: str | None = None


def queries(nodes: int) -> list[Query]:
    """Every query, with the parameters of each run. The one that writes comes last."""
    generator = random.Random(0)

    def node() -> int:
        return generator.randrange(nodes)

    def starts() -> list[Parameters]:
        return [{"i": node()} for _ in range(1_000)]

    def windows() -> list[Parameters]:
        days = [generator.randrange(3_600) for _ in range(10)]
        seconds = [inputs.FIRST_SECOND + day * 86_400 for day in days]
        return [{"since": second, "until": second + 30 * 86_400} for second in seconds]

    def in_window(name: str, result: str, target: float) -> Iterator[Query]:
        edges = "MATCH (:P)-[e:K]->(b:P)"
        where = f"{edges} WHERE e.ts >= $since AND e.ts < $until RETURN {result}"
        yield Query(f"{name}, by WHERE", where, windows(), target)
        during = f"{edges} DURING $since TO $until RETURN {result}"
        yield Query(f"{name}, by DURING", during, windows(), target, kuzu=where)

    whole: list[Parameters] = [{}] * 3
    # Kuzu takes milliseconds over these once they are prepared, and would fill the run.
    point, start = ("ladybug", "grafeo"), "MATCH (a:P {id: $i})"
    shortest = "MATCH p = shortestPath((a:P {id: $i})-[:K*]-(b:P {id: $j})) RETURN length(p)"
    ends = [dict(zip("ij", generator.sample(range(nodes), 2), strict=True)) for _ in range(10)]
    return [
        Query("Key lookup", f"{start} RETURN a.age, a.city", starts(), 2, point),
        Query("One hop", f"{start}-[:K]->(b:P) RETURN b.id", starts(), 2, point),
        Query(
            "Two hops, distinct count",
            f"{start}-[:K]->(:P)-[:K]->(c:P) RETURN count(DISTINCT c.id)",
            starts(),
            5,
            point,
        ),
        Query(
            "Group nodes by city",
            f"MATCH (a:P) RETURN a.city AS c, count(*) AS n, avg(a.age) {TOP_3}",
            whole * 3,
            2,
        ),
        Query(
            "Group edges by city",
            f"MATCH (a:P)-[:K]->(b:P) RETURN a.city AS c, count(*) AS n, avg(b.age) {TOP_3}",
            whole,
            3,
        ),
        Query(
            "Group edges by target",
            f"MATCH (a:P)-[:K]->(b:P) RETURN b.id AS c, count(*) AS n {TOP_3}",
            whole,
            None,
        ),
        Query(
            "Count filtered two hops",
            "MATCH (a:P)-[:K]->(b:P)-[:K]->(c:P) WHERE a.age < 25 AND c.age > 70 RETURN count(*)",
            whole,
            3,
        ),
        Query(
            "Count all two hops", "MATCH (a:P)-[:K]->(b:P)-[:K]->(c:P) RETURN count(*)", whole, None
        ),
        Query(
            "The ten latest edges",
            "MATCH (:P)-[e:K]->(:P) RETURN e.ts AS ts ORDER BY ts DESC LIMIT 10",
            whole,
            None,
        ),
        *in_window("Count a 30-day window", "count(*)", 20),
        *in_window("Mean age in a 30-day window", "avg(b.age)", 5),
        Query(
            "Shortest path",
            shortest,
            ends,
            100,
            kuzu="MATCH p = (a:P {id: $i})-[:K* SHORTEST]-(b:P {id: $j}) RETURN length(p)",
        ),
        Query("Shortest path, beside a graph in memory", shortest, ends, None, ("networkit",)),
        Query(
            "Triangles",
            "MATCH (a:P)-[:K]-(b:P)-[:K]-(c:P)-[:K]-(a) WHERE a.id < b.id AND b.id < c.id "
            "RETURN count(*)",
            whole,
            2,
            ("networkit",),
        ),
        Query(
            "1,000 edges by UNWIND",
            "UNWIND $rows AS r MATCH (a:P {id: r.s}), (b:P {id: r.d}) "
            "CREATE (a)-[:K {ts: r.ts}]->(b) RETURN count(*)",
            [
                {"rows": [{"s": node(), "d": node(), "ts": node()} for _ in range(1_000)]}
                for _ in range(7)
            ],
            2,
            # Kuzu and Ladybug take seconds over this.
            ("grafeo",),
        ),
    ]


SPEED_ROWS = [query.name for query in queries(inputs.NODES)]


def kuzu(name: str, graph: inputs.Graph, threads: int) -> Callable[[Query], Runner]:
    """Kuzu or Ladybug, on a database that is loaded once and kept."""
    module = importlib.import_module(name)
    kept = graph.folder / f"queries-{module.__version__}.{name}"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=graph.folder) as scratch:
            draft = Path(scratch) / "db"
            with module.Database(draft) as database, module.Connection(database) as connection:
                for statement in [*graph.statements(), "CHECKPOINT"]:
                    connection.execute(statement)
            draft.rename(kept)
    connection = module.Connection(module.Database(kept, max_num_threads=threads))
    # Preparing once is deprecated, but faster than handing it the text each time.
    warnings.simplefilter("ignore", DeprecationWarning)

    def prepare(query: Query) -> Runner:
        prepared = connection.prepare(query.kuzu or query.text, query.runs[0])
        return lambda parameters: connection.execute(prepared, parameters).get_all()

    return prepare


def grafeo(graph: inputs.Graph) -> Callable[[Query], Runner]:
    """Grafeo, in memory."""
    database = importlib.import_module("grafeo").GrafeoDB()
    with graph.nodes.open() as file:
        rows = list(csv.reader(file))[1:]
    nodes = [{"id": int(key), "age": int(age), "city": city} for key, age, city in rows]
    ids = database.batch_create_nodes_with_props("P", nodes)
    database.create_property_index("id")
    with graph.edges.open() as file:
        next(file)
        while lines := file.readlines(1 << 22):
            # No query that it is given reads the timestamps.
            edges = [(ids[int(a)], ids[int(b)], "K") for a, b, _ in csv.reader(lines)]
            database.batch_create_edges(edges)

    def prepare(query: Query) -> Runner:
        return lambda given: [list(row.values()) for row in database.execute(query.text, given)]

    return prepare


def networkit(graph: inputs.Graph) -> Callable[[Query], Runner]:
    """NetworKit's own algorithms, on a graph that is in memory already."""
    import networkit
    import numpy

    pairs = numpy.fromfile(graph.pairs, dtype="<u4").astype("u8")
    held = networkit.Graph(graph.node_count)
    held.addEdges((pairs[::2].copy(), pairs[1::2].copy()))
    held.indexEdges()

    def shortest(given: Parameters) -> Rows:
        # A search that is run again with other ends gives wrong distances.
        search = networkit.distance.BidirectionalBFS(held, given["i"], given["j"], False)
        return [[int(search.run().getDistance())]]

    def triangles(_: Parameters) -> Rows:
        scores = networkit.sparsification.TriangleEdgeScore(held).run().scores()
        return [[int(sum(scores)) // 3]]

    return lambda query: triangles if query.name == "Triangles" else shortest


def run_peer(name: str, graph: inputs.Graph, chosen: list[Query], threads: int) -> None:
    """Does what queries.rs does, and prints the same."""
    if name in KUZUS:
        prepare = kuzu(name, graph, threads)
    else:
        prepare = grafeo(graph) if name == "grafeo" else networkit(graph)
    for query in (query for query in chosen if name in query.peers):
        run, seconds, answers = prepare(query), [], []
        for parameters in query.runs:
            start = time.perf_counter()
            answers.append(run(parameters))
            seconds.append(time.perf_counter() - start)
        print(json.dumps({"name": query.name, "seconds": seconds, "answers": answers}))


def run_ours(binary: Path, graph: inputs.Graph, chosen: list[Query], threads: int) -> harness.Run:
    """Loads a new database, and runs the queries on it."""
    setup = graph.statements(timed=True)
    with tempfile.TemporaryDirectory(dir=graph.folder) as scratch:
        script = Path(scratch) / "queries.json"
        script.write_text(json.dumps({"setup": setup, "queries": list(map(asdict, chosen))}))
        return harness.run([binary, "queries", Path(scratch) / "db", script], threads)


def comparable(answers: list[Rows]) -> list[Rows]:
    """The answers of each run, whatever the order of their rows and the last bits of a mean."""

    def rounded(row: list[Any]) -> list[Any]:
        return [round(value, 6) if isinstance(value, float) else value for value in row]

    return [sorted(map(rounded, rows)) for rows in answers]


def side(line: dict[str, Any], run: harness.Run) -> harness.Side:
    """The runs after the warm-up."""
    return harness.Side(line["seconds"][len(line["seconds"]) // 5 :], run.megabytes)


def main() -> None:
    """Runs every side, fails if any two disagree, and prints a line for each query."""
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--be", choices=PEERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    graph, threads = inputs.lfr(options.scale), options.threads
    chosen = [q for q in queries(graph.node_count) if harness.is_wanted(options, q.name)]
    if options.be:
        return run_peer(options.be, graph, chosen, threads)

    compare(chosen, run_ours(options.binary or harness.build(), graph, chosen, threads), options)


def compare(chosen: list[Query], ours: harness.Run, options: argparse.Namespace) -> None:
    """Runs this script again as each peer, and prints a line for each query."""
    theirs: dict[str, dict[str, harness.Side]] = {query.name: {} for query in chosen}
    answers = {line["name"]: comparable(line["answers"]) for line in ours.lines}
    for peer in (peer for peer in options.peers if any(peer in it.peers for it in chosen)):
        python = options.grafeo_python if peer == "grafeo" else sys.executable
        run = harness.run([python, *sys.argv, "--be", peer], options.threads)
        for line in run.lines:
            agrees = comparable(line["answers"]) == answers[line["name"]]
            harness.require(agrees, line["name"], f"{peer} gives the same answer")
            theirs[line["name"]][peer] = side(line, run)
    for query, line in zip(chosen, ours.lines, strict=True):
        if theirs[query.name]:
            harness.compare(query.name, side(line, ours), theirs[query.name], query.target)


if __name__ == "__main__":
    main()
