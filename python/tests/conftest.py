import subprocess
import sys
import textwrap

import pytest

import ballroom


@pytest.fixture
def db():
    with ballroom.connect() as connection:
        yield connection


@pytest.fixture
def papers(db):
    db.execute_script("""
        CREATE NODE TABLE Paper (id STRING PRIMARY KEY, pages INT64, words FLOAT[2]);
        CREATE REL TABLE CITES (FROM Paper TO Paper, weight DOUBLE);
        CREATE (a:Paper {id: 'a', pages: 1, words: [1, 0]}), (b:Paper {id: 'b', words: [0.5, 2]}),
               (c:Paper {id: 'c', pages: 3}),
               (a)-[:CITES {weight: 0.5}]->(b), (b)-[:CITES {weight: 2}]->(c);
    """)
    return db


@pytest.fixture
def python(tmp_path):
    """Runs a program in a process of its own, and gives what it printed. A hang is a failure."""

    def run(*parts):
        program = "\n".join(["import ballroom", *map(textwrap.dedent, parts)])
        command = [sys.executable, "-c", program]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=False, timeout=200
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run
