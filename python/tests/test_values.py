import collections
import decimal
import enum
import math
import uuid
from datetime import date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy
import pytest

import ballroom

UTC, OSLO = timezone.utc, ZoneInfo("Europe/Oslo")
PROPERTIES = [
    True,
    -(2**63),
    0.1,
    math.inf,
    "",
    "naïve \0 𝄞",
    date(1, 1, 1),
    time(1, 2, 3, 4),
    time(1, 2, 3, tzinfo=timezone(timedelta(hours=-5))),
    datetime(2020, 2, 29, 1, 2, 3, 4),
    datetime(1960, 2, 29, 1, 2, 3, 4, UTC),
    datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=5, minutes=30))),
    datetime(2020, 10, 25, 2, 30, tzinfo=OSLO),
    datetime(2020, 10, 25, 2, 30, tzinfo=OSLO, fold=1),
    timedelta(days=3, microseconds=1),
    timedelta(microseconds=-1),
    ballroom.Duration(months=14, days=-1, seconds=5, nanoseconds=7),
    [1, None, "a", [2.5]],
]


def echo(db, value):
    return db.execute("RETURN $x", {"x": value}).fetchone()[0]


@pytest.mark.parametrize("value", PROPERTIES, ids=repr)
def test_a_property_comes_back_as_it_was(db, value):
    db.execute("CREATE ({x: $x})", {"x": value})
    assert repr(db.execute("MATCH (n) RETURN n.x").fetchall()) == repr([(value,)])


def test_values_mean_the_same_on_both_sides(db):
    literals = {
        "duration('PT-1H')": timedelta(hours=-1),
        "duration('P30D')": timedelta(days=30),
        "datetime('2020-01-01T00:00Z')": datetime(2020, 1, 1, tzinfo=UTC),
        "datetime('2020-07-01T00:00[Europe/Oslo]')": datetime(2020, 7, 1, tzinfo=OSLO),
        "{a: [{b: 1, c: null}, {c: 2}]}": {"a": [{"b": 1, "c": None}, {"c": 2}]},
    }
    for literal, value in literals.items():
        row = db.execute(f"RETURN {literal}, toString([{literal}] = [$x])", {"x": value}).fetchone()
        assert row[0] == value == echo(db, value)
        assert row[1] == (None if isinstance(value, dict) else "true")


class Colour(str, enum.Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (numpy.int32(7), 7),
        (numpy.bool_(True), True),
        (numpy.float32(0.5), 0.5),
        (numpy.float64(0.1), 0.1),
        (numpy.str_("a"), "a"),
        (numpy.datetime64("2020-01-31"), date(2020, 1, 31)),
        (numpy.datetime64("2020-01-31T10:00", "ns"), datetime(2020, 1, 31, 10)),
        (numpy.datetime64("NaT"), None),
        (numpy.timedelta64(2, "h"), timedelta(hours=2)),
        (numpy.array(3), 3),
        (numpy.arange(4)[::2], [0, 2]),
        (numpy.array([0.1]), [0.1]),
        (numpy.arange(4, dtype="f4")[::-2], [3.0, 1.0]),
        (numpy.arange(4, dtype=">f4").reshape(2, 2).T, [[0.0, 2.0], [1.0, 3.0]]),
        (numpy.ma.array([1, 2], mask=[0, 1], dtype="f4"), [1.0, None]),
        ((1, range(2), {3}), [1, [0, 1], [3]]),
        (collections.ChainMap({"a": 1}), {"a": 1}),
        (decimal.Decimal("1.5"), 1.5),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (Colour.RED, "red"),
    ],
    ids=repr,
)
def test_other_types_are_read_as_ours(db, given, expected):
    assert repr(echo(db, given)) == repr(expected)


def test_what_is_no_value_is_refused(db):
    loop = []
    loop.append(loop)
    for value in (2**63, "\ud800", b"x", 1j, numpy.complex64(1), object(), {1: 2}, loop):
        with pytest.raises((ballroom.DataError, ballroom.LimitError)):
            echo(db, value)
    with pytest.raises(ballroom.DataTypeError, match="dict"):
        db.execute("RETURN 1", [1])
    with pytest.raises(ballroom.ArgumentError, match="toString"):
        db.execute("RETURN date({year: -5})").fetchall()


def test_nodes_edges_and_paths_go_both_ways(papers):
    query = "MATCH path = (a {id: 'a'})-[e]->(b) RETURN a, e, b, path"
    a, edge, b, path = papers.execute(query).fetchone()
    assert (a.labels, a.key, a["pages"], a["words"]) == (("Paper",), "a", 1, [1.0, 0.0])
    assert (edge.type, edge.source, edge.target, edge["weight"]) == ("CITES", a.id, b.id, 0.5)
    assert path == ballroom.Path((a, b), (edge,))
    assert [echo(papers, it) for it in (a, edge, path)] == [a, edge, path]
    cited = papers.execute("MATCH (a)-->(b) WHERE a = $a RETURN b.id", {"a": a})
    assert cited.fetchall() == [("b",)]


@pytest.mark.parametrize("stray", [2**32 + 10**6, 2**40, -1, 5])
@pytest.mark.parametrize(
    "statement",
    [
        "RETURN $n, $n.id, labels($n)",
        "RETURN $e, $e.weight, startNode($e)",
        "WITH $n AS n MATCH (n)--(m) RETURN m",
        "WITH $n AS n MATCH (p:Paper) CREATE (n)-[:OTHER]->(p)",
        "UNWIND [$n, $n] AS n SET n.pages = 1",
        "WITH $e AS e DELETE e",
    ],
)
def test_an_element_of_another_database_is_an_error(papers, statement, stray):
    given = {"n": ballroom.Node(stray, (), {}), "e": ballroom.Edge(stray, "", 0, 0, {})}
    with pytest.raises(ballroom.DeletedError):
        papers.execute(statement, given)
