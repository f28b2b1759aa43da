"""Frames, arrays and graphs of other libraries, in and out."""

from datetime import date, datetime, timedelta, timezone

import networkx
import numpy
import pandas
import polars
import pyarrow
import pytest

import ballroom

COLUMNS = {
    "id": ["007", "7", "NA"],
    "n": [2**60 + 1, None, 3],
    "x": [0.5, 1.0, None],
    "flag": [True, None, False],
    "day": [date(2020, 1, 31), None, date(1900, 1, 1)],
    "at": [datetime(2020, 1, 31, 1, 2, 3, 4, timezone.utc), None, None],
    "span": [timedelta(hours=1), None, timedelta(0)],
    "tags": [["a", ""], [], None],
}
ROWS = list(zip(*COLUMNS.values(), strict=True))
READ = f"MATCH (t:T) RETURN {', '.join(f't.{it} AS {it}' for it in COLUMNS)} ORDER BY id"


@pytest.mark.parametrize(
    "data",
    [
        pyarrow.table(COLUMNS),
        pyarrow.Table.from_batches(pyarrow.table(COLUMNS).to_batches(max_chunksize=1)),
        polars.DataFrame(COLUMNS),
        pandas.DataFrame({**COLUMNS, "n": pandas.array(COLUMNS["n"])}).set_index("id"),
        COLUMNS,
        [dict(zip(COLUMNS, row, strict=True)) for row in ROWS],
    ],
    ids=["arrow", "chunks", "polars", "pandas", "columns", "dicts"],
)
def test_every_kind_of_table_loads_alike(db, data):
    assert db.copy_from("T", data).counts["nodes_created"] == 3
    assert db.execute(READ).fetchall() == ROWS


def test_every_kind_of_table_comes_out(db):
    db.copy_from("T", iter(ROWS), columns=list(COLUMNS))
    result = db.execute(READ)
    assert result.to_arrow().to_pydict() == COLUMNS
    assert result.to_polars().rows() == ROWS
    frame = result.to_pandas()
    assert frame["n"][0] == 2**60 + 1 and frame["span"][0] == timedelta(hours=1)
    assert list(frame.columns) == list(COLUMNS)
    for empty in (db.execute("MATCH (t:T) WHERE false RETURN t.id AS id"), db.execute("CREATE ()")):
        for table in (empty.to_arrow(), empty.to_pandas(), empty.to_polars()):
            assert table.shape == (0, len(empty.columns))


def test_vectors_elements_and_mixtures_come_out(papers):
    result = papers.execute("""
        MATCH (p:Paper) OPTIONAL MATCH path = (p)-[e]->()
        RETURN p.words AS words, p, e, path, [{n: p.pages}] AS maps,
               coalesce(p.pages, p.id) AS mixed ORDER BY p.id""")
    table = result.to_arrow()
    table.validate(full=True)
    assert table["words"].type == pyarrow.list_(pyarrow.float32(), 2)
    assert table["words"].to_pylist() == [[1, 0], [0.5, 2], None]
    assert [node["properties"]["id"] for node in table["p"].to_pylist()] == ["a", "b", "c"]
    assert table["path"][0].as_py()["edges"] == [table["e"][0].as_py()]
    assert table["maps"].to_pylist() == [[{"n": 1}], [{"n": None}], [{"n": 3}]]
    assert result.to_polars()["e"].struct.field("type").to_list() == ["CITES", "CITES", None]
    frame = result.to_pandas()
    assert (list(frame["mixed"]), frame["p"][1].key) == ([1, "b", 3], "b")


def test_copy_takes_its_options_as_keywords(papers, tmp_path):
    edges = pandas.DataFrame({"by": ["a", "b"], "of": ["c", "z"], "year": [2001, 2002]})
    options = {"from_": "Paper", "to": "Paper", "valid_at": "year"}
    with pytest.raises(ballroom.Error, match=r"row 2.*'z'"):
        papers.copy_from("LIKES", edges, **options)
    papers.copy_from("LIKES", edges, missing="create", **options)
    (tmp_path / "more.csv").write_text("by,of,year\nc,a,2000\n")
    papers.copy_from("LIKES", tmp_path / "more.csv", **{"from": "Paper"})
    early = papers.execute("MATCH (a)-[:LIKES]->(b) AS OF 2001 RETURN a.id, b.id ORDER BY a.id")
    assert early.fetchall() == [("a", "c"), ("c", "a")]
    with pytest.raises(ballroom.ArgumentError, match="did you mean `missing`"):
        papers.copy_from("LIKES", edges, mising="skip")


@pytest.mark.parametrize(
    "data",
    [
        7,
        [(1, 2)],
        {"a": [1], "b": [1, 2]},
        pandas.DataFrame(),
        pandas.DataFrame([[1, 2]], columns=["a", "a"]),
        pyarrow.table({"id": [1, 1]}),
        pyarrow.table({"id": [b"\xff"]}),
        {"id": "ab"},
        polars.Series([1]),
    ],
)
def test_a_bad_table_changes_nothing(db, data):
    with pytest.raises(ballroom.DataError):
        db.copy_from("T", data)
    assert len(db.execute("CALL show_tables()")) == 0


def test_categories_mixtures_and_empty_frames_load(db):
    db.copy_from("E", pandas.DataFrame({"id": numpy.arange(0)}))
    db.copy_from("E", pandas.DataFrame({"id": [1, 2], "kind": pandas.Categorical(["x", None])}))
    db.copy_from("E", pandas.DataFrame({"id": [3, 4], "any": [1, "one"]}))
    db.copy_from("E", polars.DataFrame({"id": [5], "kind": [None], "none": [[]]}).lazy())
    db.copy_from("E", [])
    db.copy_from("F", {"id": [1, 2], "n": [2**60 + 1, 0.5]})
    assert db.execute("MATCH (f:F) RETURN f.n").fetchall() == [(2**60 + 1,), (0.5,)]
    rows = db.execute("MATCH (e:E) RETURN e.id, e.kind, e.any ORDER BY e.id").fetchall()
    assert rows == [
        (1, "x", None),
        (2, None, None),
        (3, None, 1),
        (4, None, "one"),
        (5, None, None),
    ]


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("frame", [dict, polars.DataFrame, pandas.DataFrame])
def test_a_matrix_goes_in_and_comes_out(db, frame, dtype, is_declared):
    matrix = numpy.random.default_rng(0).normal(size=(3_000, 32)).astype(dtype)
    if is_declared:
        db.execute("CREATE NODE TABLE V (id INT64 PRIMARY KEY, v FLOAT[32])")
    column = list(matrix) if frame is pandas.DataFrame else matrix
    db.copy_from("V", frame({"id": numpy.arange(3_000), "v": column}))
    keys, found = db.vectors("V", "v")
    assert (keys.dtype, found.dtype) == (numpy.int64, numpy.float32)
    assert (keys == numpy.arange(3_000)).all() and (found == matrix.astype("float32")).all()


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_nearest_agrees_with_numpy(db, metric):
    random = numpy.random.default_rng(0)
    matrix, queries = random.normal(size=(200, 8)).astype("f4"), random.normal(size=(8, 5)).T
    db.copy_from("V", {"id": [f"v{row}" for row in range(200)], "v": matrix})
    lengths = numpy.outer(*(numpy.linalg.norm(it, axis=1) for it in (queries, matrix)))
    gains = {
        "cosine": queries @ matrix.T / lengths,
        "dot": queries @ matrix.T,
        "euclidean": -numpy.linalg.norm(queries[:, None] - matrix, axis=2),
    }[metric]
    best = numpy.argsort(-gains)[:, :3]
    keys, scores = db.nearest("v", queries, top=3, metric=metric)
    assert keys.tolist() == [[f"v{row}" for row in rows] for rows in best]
    assert numpy.allclose(scores, abs(numpy.take_along_axis(gains, best, 1)), atol=1e-5)
    assert list(db.nearest("v", list(queries[0]), 3, metric=metric)[0]) == list(keys[0])
    assert db.nearest("v", queries, top=500)[0].shape == (5, 200)
    assert len(db.nearest("v", queries[:0])[0]) == 0


@pytest.mark.parametrize(
    ("queries", "options"),
    [([1, 2, 3], {}), ([[1, 2], [1]], {}), ([], {}), ([numpy.nan, 1], {}), ([[[1, 2]]], {})]
    + [([1, 2], options) for options in ({"top": -1}, {"metric": "l1"}, {"label": "Papr"})],
)
def test_a_bad_search_is_refused(papers, queries, options):
    with pytest.raises((ballroom.DataError, ballroom.CatalogError)):
        papers.nearest("words", queries, **options)


def test_direct_reads_see_a_transaction(papers):
    with papers.transaction() as tx:
        tx.execute("CREATE (:Paper {id: 'd', words: $v})", {"v": numpy.ones(2, "float32")})
        assert list(tx.vectors("Paper", "words")[0]) == ["a", "b", "d"]
        assert list(papers.vectors("Paper", "words")[0]) == ["a", "b"]
    papers.execute("CALL communities({store: 'c'})")
    stored = papers.execute("MATCH (p:Paper) RETURN p.id, p.c").fetchall()
    assert list(zip(*papers.communities("Paper", "c"), strict=True)) == stored


def test_an_open_node_is_known_by_its_property_id(db):
    db.execute("CREATE (:Doc {id: 'x', v: [1, 0]})-[:R]->(:Doc {id: 'y', v: [0, 1]})")
    assert list(db.vectors("Doc", "v")[0]) == ["x", "y"] == list(db.nearest("v", [2, 1])[0])
    assert list(db.to_networkx().edges()) == [("x", "y")]


def test_networkx_goes_in_and_comes_out(db):
    club = networkx.karate_club_graph()
    club.add_node(99, club="none")
    db.from_networkx(club, nodes="Member", edges="KNOWS")
    back = db.to_networkx(directed=False, multigraph=False)
    assert dict(back.nodes(data="club")) == dict(club.nodes(data="club"))
    assert networkx.to_numpy_array(back).tolist() == networkx.to_numpy_array(club).tolist()
    db.execute("CREATE SUBGRAPH strong AS (:Member)-[k:KNOWS WHERE k.weight > 5]->(:Member)")
    assert len(db.to_networkx("strong").edges) == sum(w > 5 for *_, w in club.edges(data="weight"))
    pair = db.execute("MATCH ({id: 0})-[e]->({id: 1}) RETURN e").to_networkx()
    assert list(pair.edges(data=True)) == [(0, 1, {"weight": 4, "_type": "KNOWS"})]
    with pytest.raises(ballroom.ArgumentError, match="relabel"):
        db.from_networkx(networkx.grid_2d_graph(2, 2))


def test_each_library_is_optional(python):
    lines = python("""
        import sys
        assert not {"numpy", "pandas", "polars", "pyarrow", "networkx"} & set(sys.modules)
        sys.modules["pyarrow"] = None
        import pandas, polars
        db = ballroom.connect()
        db.copy_from("T", pandas.DataFrame({"id": [1, 2], "x": [0.5, None]}))
        db.copy_from("T", polars.DataFrame({"id": [3]}))
        result = db.execute("MATCH (t:T) RETURN t.id AS id, t.x IS NULL AS lacks")
        print(result.to_polars().rows(), result.to_pandas()["id"].tolist())
        try:
            result.to_arrow()
        except ImportError as error:
            print(error)
    """)
    assert lines[0] == "[(1, False), (2, True), (3, True)] [1, 2, 3]"
    assert "pip install pyarrow" in lines[1]
