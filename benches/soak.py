"""A mixed workload on a graph of steady size, to show that memory and disk level off.

A writer replaces the oldest nodes with new ones, under maintained communities, a maintained
embedding and its clusters, and makes checkpoints and backups. Two of its threads and two other
processes read. The writer is killed several times in the first and last fifths of the run, and
lives through the rest, so that a leak has time to show. It needs the Python package, and Linux.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import ballroom

NODES = 10_000
GROUPS = 40
LINKS = 8
WIDTH = 16
# Nodes replaced by a commit, and commits between checkpoints and between backups.
BATCH = 100
CHECKPOINTS = 100
BACKUPS = 150
KILLS = 10
# How much the last third of the writer's long life may exceed the middle third.
GROWTH = 1.15

SETUP = [
    f"CREATE NODE TABLE N (id INT64 PRIMARY KEY, x FLOAT[{WIDTH}])",
    "CREATE REL TABLE E (FROM N TO N)",
]
RESULTS = [
    "CALL communities({store: 'c', maintain: true, keep_history: 100})",
    "CALL embed({features: ['x'], dim: 32, epochs: 1, store: 'z', maintain: true})",
    "CALL communities({embedding: 'z', store: 'm', maintain: true, keep_history: 100})",
]
CENSUS = (
    "MATCH (n:N) RETURN count(*), count(n.c), count(n.z), count(n.m),"
    " max(n.id) - min(n.id) + 1, max(n.id) + 1"
)


def add(transaction: Any, ids: range, generator: random.Random) -> None:
    """Creates nodes, each linked to earlier ones, mostly of its own group."""
    nodes, edges = [], []
    for node in ids:
        centre = random.Random(node % GROUPS)
        vector = [centre.gauss(0, 1) + generator.gauss(0, 0.5) for _ in range(WIDTH)]
        nodes.append({"id": node, "x": vector})
        for _ in range(LINKS):
            back = generator.randrange(GROUPS, NODES - BATCH)
            edges.append([node, node - back + back % GROUPS * (generator.random() < 0.8)])
    transaction.execute("UNWIND $all AS n CREATE (:N {id: n.id, x: n.x})", {"all": nodes})
    transaction.execute(
        "UNWIND $all AS e MATCH (a:N {id: e[0]}), (b:N {id: e[1]}) CREATE (a)-[:E]->(b)",
        {"all": edges},
    )


def census(db: Any) -> int:
    """The next node's id, once it is clear that the graph and its results agree."""
    ((*counts, following),) = db.execute(CENSUS).fetchall()
    if counts != [NODES] * len(counts):
        raise AssertionError(f"an inconsistent snapshot: {counts}")
    return int(following)


def check(folder: Path) -> int:
    """Raises if a database is damaged, and otherwise gives its next node's id."""
    with ballroom.connect(folder, read_only=True) as db:
        db.execute("CALL check()").fetchall()
        return census(db)


def read(db: Any) -> None:
    """Reads for ever, and never sees time run backwards."""
    seen = 0
    while True:
        before, seen = seen, census(db)
        similar = db.execute("CALL nearest('z', $x, {top: 10})", {"x": [1.0] * 32}).fetchall()
        if seen < before or len(similar) != 10:
            raise AssertionError(f"read {seen} after {before}, and {len(similar)} neighbours")
        time.sleep(0.2)


def write(folder: Path, pause: float) -> None:
    """Commits for ever, and prints the next id after each commit."""
    threading.excepthook = lambda failure: (print(failure, file=sys.stderr), os._exit(1))
    db = ballroom.connect(folder)
    for _ in range(2):
        threading.Thread(target=read, args=[db], daemon=True).start()
    following = census(db)
    generator = random.Random(following)
    while True:
        with db.transaction() as transaction:
            oldest = list(range(following - NODES, following - NODES + BATCH))
            transaction.execute(
                "UNWIND $ids AS i MATCH (n:N {id: i}) DETACH DELETE n", {"ids": oldest}
            )
            add(transaction, range(following, following + BATCH), generator)
        following += BATCH
        print(following, flush=True)
        if following // BATCH % CHECKPOINTS == 0:
            db.execute("CHECKPOINT")
        if following // BATCH % BACKUPS == 0:
            backup = folder.with_name(f"backup-{following}")
            db.execute(f"BACKUP TO {json.dumps(str(backup))}")
            if check(backup) != following:
                raise AssertionError("a backup lacks a commit")
            shutil.rmtree(backup)
        time.sleep(pause)


def resident(process: subprocess.Popen[bytes]) -> float:
    """Megabytes, mapped files included."""
    if process.poll() is not None:
        raise SystemExit(f"{process.args!r} ended with status {process.returncode}")
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def on_disk(folder: Path) -> float:
    """Megabytes. Files come and go meanwhile, which `du` reports and passes over."""
    printed = subprocess.run(["du", "-sk", folder], capture_output=True, check=False).stdout
    return int(printed.split()[0]) / 2**10


def supervise(folder: Path, options: argparse.Namespace) -> None:
    with ballroom.connect(folder) as db:
        with db.transaction() as transaction:
            for statement in SETUP:
                transaction.execute(statement)
            add(transaction, range(NODES), random.Random(0))
        for statement in RESULTS:
            db.execute(statement)

    def start(role: str, output: Any = None) -> subprocess.Popen[bytes]:
        command = [sys.executable, *sys.argv, "--be", role, str(folder)]
        return subprocess.Popen(command, stdout=output)

    def live(seconds: float) -> list[dict[str, float]]:
        """One life of the writer, sampled each second. No acknowledged commit may be lost."""
        samples = []
        with tempfile.TemporaryFile() as acknowledged:
            writer, end = start("writer", acknowledged), time.monotonic() + seconds
            try:
                while (left := end - time.monotonic()) > 0:
                    time.sleep(min(left, 1))
                    memory = {"writer": resident(writer), "reader": max(map(resident, readers))}
                    samples.append({**memory, "disk": on_disk(folder)})
            finally:
                writer.kill()
                writer.wait()
            acknowledged.seek(0)
            if check(folder) < max(map(int, acknowledged), default=0):
                raise SystemExit("an acknowledged commit was lost")
        return samples

    readers, generator = [start("reader") for _ in range(2)], random.Random(0)
    short = [options.seconds * 0.4 / KILLS * generator.uniform(0.5, 1.5) for _ in range(KILLS)]
    lives = [*short[: KILLS // 2], options.seconds * 0.6, *short[KILLS // 2 :]]
    try:
        samples = max(map(live, lives), key=len)
    finally:
        for reader in readers:
            reader.kill()
    third = len(samples) // 3
    thirds = {
        name: [
            round(statistics.mean(sample[name] for sample in samples[at * third :][:third]), 1)
            for at in range(3)
        ]
        for name in samples[0]
    }
    commits = (check(folder) - NODES) // BATCH
    print(json.dumps({"commits": commits, "kills": len(lives), "megabytes_by_third": thirds}))
    if growing := [name for name, (_, middle, last) in thirds.items() if last > GROWTH * middle]:
        raise SystemExit(f"still growing: {', '.join(growing)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--pause", type=float, default=0, help="seconds after each commit")
    parser.add_argument("--be", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be is None:
        with tempfile.TemporaryDirectory() as scratch:
            supervise(Path(scratch, "db"), options)
    elif options.be[0] == "writer":
        write(Path(options.be[1]), options.pause)
    else:
        read(ballroom.connect(options.be[1], read_only=True))


if __name__ == "__main__":
    main()
