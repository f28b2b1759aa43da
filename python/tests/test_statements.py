import pickle
import shutil
import subprocess
import sys

import pytest

import ballroom


def test_rows_are_tuples_and_are_fetched_once(papers):
    result = papers.execute("MATCH (p:Paper) RETURN p.id, p.pages AS pages ORDER BY p.id")
    assert (result.columns, len(result)) == (["p.id", "pages"], 3)
    assert result.fetchone() == ("a", 1)
    assert next(iter(result)) == ("b", None)
    assert result.fetchall() == [("c", 3)]
    assert (result.fetchone(), result.fetchmany(2)) == (None, [])
    assert result.to_dicts()[0] == {"p.id": "a", "pages": 1}


def test_counts_and_notices(papers):
    assert papers.execute("CREATE (:X), (:X)").counts["nodes_created"] == 2
    assert "Paper" in papers.execute("MATCH (p:Papr) RETURN p").notices[0]


def test_a_transaction_commits_or_rolls_back(db):
    def count(calls):
        return calls.execute("MATCH (n) RETURN count(n)").fetchone()[0]

    with db.transaction(read_only=True) as before, db.transaction() as tx:
        tx.execute("CREATE ()")
        with pytest.raises(ballroom.CalculationError):
            tx.execute("CREATE ({x: 1}) RETURN 1 / $zero", {"zero": 0})
        assert (count(tx), count(db)) == (1, 0)
        tx.commit()
        assert count(before) == 0
    with pytest.raises(KeyError), db.transaction() as tx:
        tx.execute("CREATE ()")
        raise KeyError
    with pytest.raises(ballroom.InterfaceError, match="transaction is closed"):
        tx.execute("RETURN 1")
    db.transaction().execute("CREATE ()")
    with pytest.raises(ballroom.ParameterError):
        db.executemany("CREATE ({x: $x})", [{"x": 1}, {}])
    assert count(db) == 1
    db.executemany("CREATE ({x: $x})", ({"x": x} for x in range(3)))
    assert count(db) == 4


def test_a_write_beside_ones_own_transaction_is_an_error(db):
    with db.transaction(), pytest.raises(ballroom.TransactionError):
        db.execute("CREATE ()")
    with pytest.raises(ballroom.TransactionError, match=r"transaction\(\)"):
        db.execute("BEGIN")


def test_closing_lets_go_of_the_folder(tmp_path, python):
    with ballroom.connect(tmp_path / "db") as db:
        kept = db.execute("CREATE (n:A {x: 1}) RETURN n")
        stream, tx = db.stream("UNWIND range(1, 100000) AS i RETURN i"), db.transaction()
        tx.execute("CREATE ()")
    for call in (lambda: db.execute("RETURN 1"), lambda: next(stream), tx.commit):
        with pytest.raises(ballroom.InterfaceError, match="closed"):
            call()
    assert kept.fetchone()[0]["x"] == 1
    assert python('print(ballroom.connect("db").execute("MATCH (n) RETURN n.x").fetchall())') == [
        "[(1,)]"
    ]


def test_connections_share_a_folder_with_no_other_process(tmp_path, python):
    first, second = ballroom.connect(tmp_path / "db"), ballroom.connect(f"{tmp_path}/db/../db")
    first.execute("CREATE ()")
    first.close()
    assert second.execute("CREATE () WITH 1 AS x MATCH (n) RETURN count(n)").fetchall() == [(2,)]
    with pytest.raises(AssertionError, match="already open for writing"):
        python('ballroom.connect("db")')
    del second
    python('ballroom.connect("db")')


def test_a_deleted_database_leaves_its_successor_alone(tmp_path):
    old = ballroom.connect(tmp_path / "db")
    old.execute_script("CREATE (:Old); CREATE (:Old)")
    shutil.rmtree(tmp_path / "db")
    with ballroom.connect(tmp_path / "db") as new:
        new.execute("CREATE (:New)")
    with pytest.raises(ballroom.StorageError, match="removed"):
        old.execute("CREATE (:Old)")
    old.close()
    with ballroom.connect(tmp_path / "db") as new:
        assert new.execute("MATCH (n) RETURN labels(n)").fetchall() == [(["New"],)]


def test_a_reader_follows_the_writer_and_creates_nothing(tmp_path):
    with pytest.raises(ballroom.StorageError):
        ballroom.connect(tmp_path / "db", read_only=True)
    assert not list(tmp_path.iterdir())
    with ballroom.connect(tmp_path) as db, ballroom.connect(tmp_path, read_only=True) as reader:
        db.execute("CREATE ()")
        assert reader.execute("MATCH (n) RETURN count(n)").fetchall() == [(1,)]
        with pytest.raises(ballroom.TransactionError):
            reader.copy_from("T", {"id": [1]})


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("RETRUN 1", ballroom.QuerySyntaxError),
        ("CALL refresh('nothing')", ballroom.CatalogError),
        ("RETURN $x", ballroom.ParameterError),
        ("CREATE (:Paper {id: 1})", ballroom.DataTypeError),
        ("CREATE (:Paper {id: 'a'})", ballroom.ConstraintError),
        ("CALL communities({resolution: -1})", ballroom.ArgumentError),
        ("COPY T FROM 'no-such-file.csv'", ballroom.FileError),
    ],
)
def test_each_kind_of_error_has_a_class(papers, statement, expected):
    with pytest.raises(expected) as caught:
        papers.execute(statement)
    assert isinstance(caught.value, ballroom.Error)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_error_has_its_place_in_characters(db):
    with pytest.raises(ballroom.QueryError) as caught:
        db.execute("WITH 1 AS total\nRETURN 'é', totl")
    assert (caught.value.line, caught.value.column) == (2, 13)
    assert str(caught.value).endswith("  RETURN 'é', totl\n              ^")
    assert "total" in caught.value.hint


def test_a_timeout_stops_a_statement():
    with ballroom.connect(timeout=0.05) as db, pytest.raises(ballroom.LimitError):
        db.execute("UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)")


def test_a_stream_gives_rows_before_its_end(db):
    endless = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN a, b"
    with db.stream(endless) as rows:
        assert (rows.columns, next(rows), next(rows)) == (["a", "b"], (1, 1), (1, 2))
    assert len(next(db.stream(endless).batches(5_000))) >= 5_000
    assert list(db.stream("UNWIND range(1, 9000) AS i RETURN i")) == [(i,) for i in range(1, 9001)]
    with pytest.raises(ballroom.CalculationError):
        list(db.stream("UNWIND [1, 0] AS i RETURN 1 / i"))


def test_progress_is_reported_and_can_cancel(papers):
    heard = []
    papers.copy_from("T", {"id": range(10)}, progress=heard.append)
    assert heard[-1] == ballroom.Progress("loading", 10, 10, None)
    with pytest.raises(ZeroDivisionError):
        papers.execute("CALL embed({store: 'z'})", progress=lambda _: 1 / 0)
    assert len(papers.execute("CALL show_results()")) == 0


def test_tables_show_text_as_text(db):
    text = "<script>alert(1)</script>\x1b[2J"
    result = db.execute("UNWIND range(1, 30) AS `<i>` RETURN `<i>`, $text AS text", {"text": text})
    page = result._repr_html_()
    assert "<script>" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert page.count("<tr>") == 21 and "the first 20 of 30 rows" in page
    assert repr(result).splitlines()[2] == r"1    <script>alert(1)</script>\x1b[2J"
    assert len(result.fetchall()) == 30
    assert repr(db.execute("CREATE ()")) == "1 node created"


def test_the_command_is_the_shell():
    def run(*arguments):
        command = [sys.executable, "-m", "ballroom", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run("--format", "jsonl", "-c", "RETURN 1 AS n").stdout == '{"n":1}\n'
    assert (run("-c", "RETRUN").returncode, run("--nothing").returncode) == (1, 2)
