"""Threads, signals and forks. What could hang runs in a process of its own."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import ballroom

ENDLESS = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)"
PARALLEL = "UNWIND range(1, 100000) AS i RETURN sum(i % 2)"
CTRL_C = """
    import os, signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    db = ballroom.connect()

    def interrupted(call):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            call()
        except KeyboardInterrupt:
            print("interrupted", signal.set_wakeup_fd(-1), db.execute("RETURN 1").fetchall())
"""
FORK = f"""
    import os, sys, traceback
    PARALLEL = {PARALLEL!r}

    def in_child(work):
        sys.stdout.flush()
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
            return
        try:
            print(work())
        except ballroom.InterfaceError as error:
            print(error)
        sys.exit()
"""


def test_other_threads_run_during_a_call_and_can_interrupt_it(db):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(db.execute, ENDLESS)
        while not running.done():
            time.sleep(0.01)
            db.interrupt()
    assert isinstance(running.exception(), ballroom.CancelledError)


def test_threads_that_read_write_and_train_agree(tmp_path):
    def write(first):
        for a in range(first, first + 60, 3):
            db.copy_from("K", [(a, a + 1), (a + 1, a + 2), (a + 2, a)], columns="ab", **ends)

    def read():
        while True:
            query = "MATCH (a)-[:K]->(b) WHERE a.c = b.c RETURN count(*), count(DISTINCT a.c)"
            edges, communities = db.execute(query).fetchone()
            assert edges == 3 * communities
            if all(writer.done() for writer in writers):
                return db.execute(query).fetchone()

    def train():
        for _ in range(3):
            db.execute("CALL embed({method: 'node2vec', dim: 8, store: 'z'})")
            assert len(db.vectors("P", "z")[0]) % 3 == 0

    ends = {"from_": "P", "to": "P", "missing": "create"}
    with ballroom.connect(tmp_path, timeout=100) as db, ThreadPoolExecutor(5) as pool:
        write(0)
        db.execute("CALL communities({store: 'c', maintain: true})")
        writers = [pool.submit(write, first) for first in (100, 200)]
        jobs = [*writers, pool.submit(train), pool.submit(read), pool.submit(read)]
        assert [job.result() for job in jobs][-2:] == [(180, 60)] * 2


@pytest.mark.parametrize(
    "program",
    [
        f"interrupted(lambda: db.execute({ENDLESS!r}))",
        f"interrupted(lambda: list(db.stream({ENDLESS!r})))",
        # A statement that was quick before, and whose caller now only waits for other threads.
        """
        text = "UNWIND range(1, $n) AS a WITH a WHERE a > 3000 UNWIND range(1, $n) AS b RETURN sum(a % b)"
        for _ in range(20):
            db.execute(text, {"n": 1})
        interrupted(lambda: db.execute(text, {"n": 1000000}))
        """,
        """
        db.execute("UNWIND range(1, 300) AS i CREATE (:A)-[:K]->(:A)")
        interrupted(lambda: db.execute("CALL embed({epochs: 10000, store: 'z'})"))
        assert len(db.execute("CALL show_results()")) == 0
        """,
        """
        held = []
        holder = threading.Thread(target=lambda: held.append(db.transaction()))
        holder.start(), holder.join()
        interrupted(db.transaction)
        """,
    ],
    ids=["query", "stream", "once quick", "training", "waiting to write"],
)
def test_ctrl_c_interrupts(python, program):
    assert python(CTRL_C, program) == ["interrupted -1 [(1,)]"]


def test_asyncio_still_hears_signals(python):
    assert python(f"""
        import asyncio, os, signal, threading

        async def main():
            heard, db = asyncio.Event(), ballroom.connect(timeout=1)
            asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, heard.set)
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGUSR1]).start()
            try:
                db.execute({ENDLESS!r})
            except ballroom.LimitError:
                print(await heard.wait())

        asyncio.run(main())
    """) == ["True"]


def test_a_forked_child_works_or_is_told_why_not(python):
    lines = python(
        FORK,
        """
        from concurrent.futures import ThreadPoolExecutor
        db = ballroom.connect("db")
        db.execute("CREATE ()")
        reader = ballroom.connect("db", read_only=True)
        db.execute(PARALLEL)
        stream, tx = db.stream("UNWIND range(1, 100000) AS i RETURN i"), db.transaction()
        tx.execute("CREATE ()")

        def twice():
            reader.execute(PARALLEL)
            in_child(lambda: ballroom.connect().execute(PARALLEL))

        in_child(lambda: reader.execute(PARALLEL).to_arrow().to_pylist()[0].popitem()[1])
        in_child(lambda: list(ballroom.connect().stream(PARALLEL))[0][0])
        in_child(lambda: ThreadPoolExecutor().submit(reader.execute, PARALLEL).result().fetchone()[0])
        for work in (lambda: db.execute("CREATE ()"), tx.commit, lambda: next(stream), twice, db.close):
            in_child(work)
        tx.commit()
        print(len(list(stream)), db.execute("MATCH (n) RETURN count(n)").fetchone()[0])
        """,
    )
    assert lines[:3] == ["50000"] * 3
    assert all("belongs to the process that forked" in line for line in lines[3:6])
    assert "spawn" in lines[6]
    assert lines[-1] == "100000 2"


def test_a_forked_child_can_take_over_the_writing(python):
    assert python(
        FORK,
        """
        def grow():
            with ballroom.connect("db", timeout=20) as db:
                db.execute("CREATE (:A)-[:K]->(:A)")
                return db.execute("MATCH (a:A) RETURN count(DISTINCT a.c)").fetchone()[0]

        with ballroom.connect("db") as db:
            db.execute("UNWIND range(1, 3000) AS i CREATE (:A)-[:K]->(:A)")
            db.execute("CALL communities({store: 'c', maintain: true})")
        print(grow())
        in_child(grow)
        print(grow())
        """,
    ) == ["3001", "3002", "3003"]
