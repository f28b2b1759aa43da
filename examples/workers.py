"""Serves `nearest` from several read-only processes while one writer adds vectors.

The workers map the same files, and each search sees the latest commit. The data are synthetic.

    python examples/workers.py
"""

import functools
import multiprocessing
import tempfile

import numpy
from numpy.typing import NDArray

import ballroom

DIM, WORKERS = 32, 3
FIRST_ITEMS, NEW_ITEMS, ROUNDS = 20_000, 30, 5


@functools.cache
def reader(folder: str) -> ballroom.Connection:
    """This process's connection."""
    return ballroom.connect(folder, read_only=True)


def search(folder: str, queries: NDArray[numpy.float32]) -> list[int]:
    """Runs in a worker, and gives the key of the item nearest to each query."""
    keys, _ = reader(folder).nearest("place", queries, top=1)
    return [int(key) for key in keys[:, 0]]


def main() -> None:
    random = numpy.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, ballroom.connect(folder) as db:

        def add(keys: range) -> NDArray[numpy.float32]:
            places = random.standard_normal((len(keys), DIM), dtype=numpy.float32)
            db.copy_from("Item", {"id": keys, "place": places})
            return places

        add(range(FIRST_ITEMS))
        db.execute("CREATE VECTOR INDEX ON Item (place)")
        with multiprocessing.Pool(WORKERS) as pool:
            answers = []
            for first in range(FIRST_ITEMS, FIRST_ITEMS + ROUNDS * NEW_ITEMS, NEW_ITEMS):
                keys = range(first, first + NEW_ITEMS)
                shares = [(folder, share) for share in numpy.array_split(add(keys), WORKERS)]
                # The writer goes on to its next commit while the workers search for this one's.
                answers.append((keys, pool.starmap_async(search, shares)))
            for keys, answer in answers:
                assert [key for share in answer.get() for key in share] == list(keys)
                print(f"The workers found the new items {keys[0]} to {keys[-1]}.")


if __name__ == "__main__":
    main()
