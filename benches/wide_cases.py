"""The statements of wide.py, each of which runs on every shape.

In a text, `$N` is the number of nodes, `$SIZE` the shape's size, `$KEY` the type of the key,
`key<x>` the key of node number x, `$DATA` the folder of the input and `$OUT` an empty one. `$rows`
is a real parameter, a list of maps. Where a shape has many edge types, a read follows them all.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Case:
    """One timed statement."""

    name: str
    text: str
    # The same for Kuzu and Ladybug: True if it is spelt alike, False if they cannot do it.
    peer: str | bool = True
    # Whether its time should not depend on the size. All others should grow in step with it.
    is_flat: bool = False
    writes: bool = False
    before: tuple[str, ...] = ()
    # Its rows are the answer, if the timed statement's own are not.
    check: str | None = None
    # The shapes on which it cannot run, or whose answer alone is far larger than the graph.
    skips: tuple[str, ...] = ()


def ours(name: str, text: str, *before: str, skips: tuple[str, ...] = ()) -> Case:
    return Case(name, text, peer=False, before=before, skips=skips)


NODES = "MATCH (a:P) RETURN count(*), sum(a.age)"
EDGES = "MATCH ()-[e:K]->() RETURN count(*), sum(e.ts)"
HOP = "MATCH (a:P)-[e:K]->(b:P)"
TWO_HOPS = "MATCH (a:P)-[:K]->(b:P)-[:K]->(c:P)"
TENTH = "UNWIND range(1, $N / 10) AS i"
NO_TABLE = ("undeclared",)
IN_TRANSACTION = ("delta",)

READS = [
    Case("key", "MATCH (a:P {id: key<7>}) RETURN a.age", is_flat=True, skips=NO_TABLE),
    Case("one hop", "MATCH (a:P {id: key<7>})-[:K]-(b:P) RETURN count(b.age)"),
    Case("first rows", f"{HOP} WITH a, b LIMIT 5 RETURN count(a.age + b.age)", is_flat=True),
    Case("count nodes", "MATCH (a:P) RETURN count(*)", is_flat=True),
    Case("count edges", "MATCH ()-[e:K]->() RETURN count(*)", is_flat=True),
    Case("sum nodes", NODES),
    Case("sum edges", EDGES),
    Case("window", f"{HOP} WHERE e.ts >= 10 AND e.ts < $SIZE / 4 RETURN count(*)"),
    ours("during", f"{HOP} DURING 10 TO $SIZE / 4 RETURN avg(b.age)", skips=NO_TABLE),
    Case("all rows", "MATCH (a:P) RETURN a.id, a.age, a.city"),
    Case("contains", "MATCH (a:P) WHERE a.note CONTAINS 'w123 ' RETURN count(*)"),
    Case("regex", "MATCH (a:P) WHERE a.note =~ '.*w12[0-3] .*' RETURN count(*)"),
    Case("string functions", "MATCH (a:P) RETURN max(size(toUpper(a.note) + a.city))"),
    Case("case", "MATCH (a:P) RETURN sum(CASE WHEN a.age > 40 THEN a.age ELSE 1 END)"),
    Case("math", f"{HOP} RETURN max(sqrt(abs(a.age - b.age)) + coalesce(e.ts, 0))"),
    Case("group", f"{HOP} RETURN a.city, count(*), avg(b.age)"),
    Case("group by two", f"{HOP} WITH a.city AS c, b.age AS y, count(*) AS n RETURN max(n)"),
    Case("group by key", f"{HOP} WITH b.id AS k, count(*) AS n RETURN max(n)"),
    Case("distinct text", "MATCH (a:P) RETURN count(DISTINCT a.note)"),
    Case("collect", f"{HOP} WITH a.id AS k, collect(b.age) AS l RETURN max(size(l))"),
    Case("sort numbers", f"{HOP} WITH e.ts AS t ORDER BY t LIMIT $SIZE RETURN count(*)"),
    Case("sort text", "MATCH (a:P) RETURN a.city ORDER BY a.city, a.note"),
    Case("top", "MATCH (a:P) RETURN a.note ORDER BY a.note DESC LIMIT 5"),
    Case("union", f"{HOP} RETURN a.city AS c UNION {HOP} RETURN b.city AS c"),
    Case("many keys", f"{TENTH} MATCH (a:P {{id: key<i>}}) RETURN sum(a.age)"),
    Case("join on text", "MATCH (a:P), (b:P) WHERE a.note = b.note RETURN count(*)"),
    Case("join on edges", f"{TENTH} MATCH ()-[e:K {{ts: i}}]->() RETURN count(*)"),
    Case(
        "in a list",
        "MATCH (a:P) WHERE a.age < 30 WITH collect(a.id) AS l "
        "MATCH (:P)-[:K]->(b:P) WHERE NOT b.id IN l RETURN count(*)",
    ),
    ours(
        "in a list of nodes",
        "MATCH (a:P) WHERE a.age < 30 WITH collect(a) AS l MATCH (b:P) WHERE b IN l RETURN count(*)",
    ),
    Case("optional", "MATCH (a:P) OPTIONAL MATCH (a)-[:K]->(b:P) RETURN count(*), sum(b.age)"),
    Case("exists", "MATCH (a:P) WHERE NOT EXISTS { MATCH (a)-[:K]->(:P) } RETURN count(*)"),
    Case("degrees", "MATCH (a:P) RETURN max(COUNT { MATCH (a)-[:K]->(:P) })"),
    Case("degrees of ends", f"{HOP} RETURN max(COUNT {{ MATCH (b)-[:K]->(:P) }})"),
    Case("ends with edges", f"{HOP} WHERE EXISTS {{ MATCH (b)-[:K]->(:P) }} RETURN count(*)"),
    ours("comprehension", "MATCH (a:P) RETURN max(size([(a)-[:K]->(b) | b.age]))"),
    ours(
        "subquery",
        "MATCH (a:P) CALL (a) { MATCH (a)-[e:K]->() RETURN e ORDER BY e.ts LIMIT 1 } "
        "RETURN sum(e.ts)",
    ),
    Case("two hops", f"{TWO_HOPS} RETURN count(*)"),
    Case("filtered two hops", f"{TWO_HOPS} WHERE a.age < 30 AND c.age > 60 RETURN count(*)"),
    Case("mutual", "MATCH (a:P)-[:K]->(b:P)-[:K]->(a) RETURN count(*)"),
    Case(
        "triangles",
        "MATCH (a:P)-[:K]-(b:P)-[:K]-(c:P)-[:K]-(a) WHERE a.id < b.id AND b.id < c.id "
        "RETURN count(*)",
    ),
    Case(
        "reach",
        "MATCH (a:P {id: key<1>})-[:K*1..30]->(b:P) WHERE a <> b RETURN count(DISTINCT b)",
        "MATCH (a:P {id: key<1>})-[:K* SHORTEST 1..30]->(b:P) RETURN count(*)",
    ),
    ours("component", "MATCH (a:P {id: key<1>})-[:K*]-(b:P) RETURN count(DISTINCT b)"),
    ours(
        "shortest path",
        "MATCH p = shortestPath((a:P {id: key<1>})-[:K*]-(b:P {id: key<$N - 1>})) RETURN length(p)",
    ),
    ours(
        "distances",
        "MATCH p = shortestPath((a:P {id: key<1>})-[:K*1..6]-(b:P)) RETURN sum(length(p))",
    ),
    Case("explain", f"EXPLAIN {TWO_HOPS} RETURN count(*)", peer=False, is_flat=True),
    ours("profile", f"PROFILE {HOP} RETURN sum(b.age)"),
    ours("show_tables", "CALL show_tables()"),
    ours("check", "CALL check()"),
]

NEW = "{id: key<$N + i>, age: i % 60, city: 'new', note: 'n'}"
SUBGRAPH = "CREATE SUBGRAPH young AS (a:P WHERE a.age < 50)-[:K]->(:P)"
WRITES = [
    Case("create one", "CREATE (:P {id: key<$N>, age: 1})", is_flat=True, check=NODES),
    Case("create nodes", f"UNWIND range(1, $N) AS i CREATE (:P {NEW})", check=NODES),
    Case(
        "create from a parameter",
        "UNWIND $rows AS r CREATE (:P {id: r.id, age: r.age, city: r.city})",
        check=NODES,
    ),
    Case("create edges", f"{HOP} WHERE e.ts % 4 = 0 CREATE (b)-[:K {{ts: 1}}]->(a)", check=EDGES),
    Case("merge nodes", f"{TENTH} MERGE (a:P {{id: key<$N - 50 + i>}})", check=NODES),
    ours("merge by text", f"{TENTH} MERGE (a:Tag {{name: toString(i)}})"),
    Case(
        "merge edges",
        f"MATCH (a:P {{id: key<0>}}) {TENTH} MATCH (b:P {{id: key<i>}}) MERGE (a)-[:K]->(b)",
        check=EDGES,
    ),
    Case("set", "MATCH (a:P) SET a.age = 5", check=NODES),
    Case("increment", "MATCH (a:P) SET a.age = a.age + 1", check=NODES),
    Case("set edges", f"{HOP} SET e.ts = a.age", check=EDGES),
    ours("remove", "MATCH (a:P) REMOVE a.city"),
    ours("label", "MATCH (a:P) WHERE a.age < 50 SET a:Young"),
    ours("foreach", f"FOREACH (i IN range(1, $N / 10) | CREATE (:P {NEW}))"),
    Case("delete edges", f"{HOP} WHERE e.ts % 2 = 0 DELETE e", check=EDGES),
    # Kuzu 0.11.3 leaves some of the edges behind, so only the nodes are compared.
    Case("detach delete", "MATCH (a:P) WHERE a.age < 40 DETACH DELETE a", check=NODES),
    Case("add column", "ALTER TABLE P ADD extra INT64", is_flat=True, check=NODES, skips=NO_TABLE),
    Case("drop column", "ALTER TABLE P DROP city", is_flat=True, check=NODES, skips=NO_TABLE),
    Case("drop table", "DROP TABLE K", is_flat=True, check=NODES),
    ours("set validity", "ALTER TABLE P SET VALID FROM age", skips=NO_TABLE),
    ours("create index", "CREATE INDEX ON P (note)", skips=NO_TABLE),
    ours("subgraph", "USE young MATCH (a)-[e]->(b) RETURN count(*)", SUBGRAPH),
    ours("checkpoint", "CHECKPOINT", "CREATE (:P {id: key<$N>})", skips=IN_TRANSACTION),
    ours("backup", "BACKUP TO '$OUT/backup'"),
    ours("export database", "EXPORT DATABASE '$OUT/export'"),
]


def files(extension: str, has_peer: bool) -> list[Case]:
    """Writing and reading one format."""
    path, header = f"'$OUT/rows.{extension}'", " (header = true)" * extension.startswith("csv")
    nodes = f"COPY (MATCH (a:P) RETURN a.id AS id, a.age AS age, a.note AS note) TO {path}{header}"
    table = "CREATE NODE TABLE Q (id $KEY PRIMARY KEY, age INT64, note STRING)"
    return [
        Case(
            f"write {extension}",
            f"COPY ({HOP} RETURN a.id, b.id, e.ts) TO {path}",
            has_peer,
            check=NODES,
        ),
        Case(
            f"read {extension}",
            f"COPY Q FROM {path}{header}",
            has_peer,
            before=(nodes, table),
            check="MATCH (a:Q) RETURN count(*), sum(a.age), max(a.note)",
        ),
    ]


FILES = [
    *files("csv", True),
    *files("csv.gz", False),
    *files("jsonl", False),
    *files("parquet", True),
    Case(
        "read edges",
        "COPY L FROM '$DATA/edges.csv' (header = true)",
        before=("CREATE REL TABLE L (FROM P TO P, ts INT64)",),
        check="MATCH ()-[e:L]->() RETURN count(*), sum(e.ts)",
        skips=(*NO_TABLE, "deleted"),
    ),
    Case(
        "load csv",
        "LOAD CSV WITH HEADERS FROM '$DATA/edges.csv' AS r RETURN sum(toInteger(r.ts))",
        "LOAD FROM '$DATA/edges.csv' (header = true) RETURN sum(ts)",
    ),
]

VECTORS = "CALL embed({method: 'propagate', dim: 16, store: 'z'})"
GROUPS = "CALL communities({store: 'c'})"
MAINTAINED = "CALL communities({store: 'c', maintain: true})"
ONE_EDGE = "MATCH (a:P {id: key<0>}), (b:P {id: key<9>}) CREATE (a)-[:K {ts: 1}]->(b)"
FEATURES = "features: ['age', 'city', 'note']"
PROCEDURES = [
    ours("leiden", GROUPS),
    ours("leiden with features", f"CALL communities({{{FEATURES}, store: 'c'}})"),
    ours("louvain", "CALL communities({method: 'louvain', features: ['age'], store: 'c'})"),
    ours(
        "kmeans", "CALL communities({embedding: 'z', method: 'kmeans', k: 8, store: 'c'})", VECTORS
    ),
    ours("dpmm", "CALL communities({embedding: 'z', store: 'c'})", VECTORS),
    ours("refresh", "CALL refresh('c')", GROUPS),
    Case("maintained edge", ONE_EDGE, False, is_flat=True, before=(MAINTAINED, ONE_EDGE)),
    ours("maintained deletion", "MATCH (a:P) WHERE a.age = 18 DETACH DELETE a", MAINTAINED),
    ours("community_events", "CALL community_events('c') YIELD size RETURN max(size)", MAINTAINED),
    ours(
        "evaluate_communities", "CALL evaluate_communities({community: 'c', truth: 'city'})", GROUPS
    ),
    ours(
        "describe_communities", "CALL describe_communities('c') YIELD size RETURN max(size)", GROUPS
    ),
    ours("plot", "CALL plot({file: '$OUT/map.html', color: 'c'})", GROUPS),
    ours("propagate", VECTORS),
    ours("propagate features", f"CALL embed({{method: 'propagate', {FEATURES}, store: 'z'}})"),
    *(
        ours(method, f"CALL embed({{method: '{method}', epochs: 1, dim: 16, store: 'z'}})")
        for method in ("node2vec", "csadw", "mgtcom")
    ),
    ours("evaluate_embedding", "CALL evaluate_embedding({embedding: 'z', truth: 'city'})", VECTORS),
    ours(
        "nearest",
        "MATCH (a:P {id: key<7>}) CALL nearest('z', a) YIELD score RETURN count(score)",
        VECTORS,
    ),
    *(
        ours(
            f"{method} walks",
            f"CALL walks({{method: '{method}', per_node: 1, length: 10}}) YIELD walk RETURN count(*)",
            skips=NO_TABLE if method in ("temporal", "ballroom") else (),
        )
        for method in ("node2vec", "temporal", "ballroom", "csadw")
    ),
    ours("predict_links", "CALL predict_links({type: 'K'}) YIELD score RETURN count(*)"),
    ours("evaluate_links", "CALL evaluate_links({type: 'K'})"),
    ours("evolve", "CALL evolve({type: 'K', rounds: 1, percent: 1, epochs: 1, dim: 16})"),
]

GROUPED = {
    "read": READS,
    "write": [replace(case, writes=True) for case in WRITES],
    "file": [replace(case, writes=True) for case in FILES],
    "call": [replace(case, writes=True, skips=case.skips + IN_TRANSACTION) for case in PROCEDURES],
}
CASES = [
    replace(case, name=f"{group} {case.name}") for group, cases in GROUPED.items() for case in cases
]
