"""Times the vector index beside usearch, each with a recall@10 of at least 0.95."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness

SHAPES = {"clusters": "generated clusters", "web-notredame": "real embeddings"}
BUILD, QUERY = "Nearest, {}: build", "Nearest, {}: batched queries"
SPEED_ROWS = tuple(row.format(shape) for shape in SHAPES.values() for row in (BUILD, QUERY))
WIDTH, TOP, RECALL = 64, 10, 0.95
QUERIES, CHECKED = 10_000, 1_000
# A vector that falls short of the tenth best cosine by less than this counts as a tie.
TIE = 1e-6
EXPANSIONS = (10, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
Line = dict[str, Any]


def draw(shape: str, count: int, folder: Path, options: argparse.Namespace) -> Any:
    """So many vectors, in random order."""
    import numpy

    generator = numpy.random.default_rng(0)
    if shape == "clusters":
        centres = generator.standard_normal((options.clusters, WIDTH), "float32")
        noise = options.noise * generator.standard_normal((count, WIDTH), "float32")
        return centres[generator.integers(len(centres), size=count)] + noise
    from pyarrow import parquet

    data, path = Path(os.environ["BALLROOM_DATA"]) / shape, folder / "embedded.parquet"
    pages, links, out = (
        json.dumps(str(file))
        for file in (data / "nodes-Page.csv.gz", data / "edges-LINKS_TO.csv.gz", path)
    )
    script = f"""COPY Page FROM {pages}; COPY LINKS FROM {links} (from = 'Page', to = 'Page');
        COPY (CALL embed({{method: 'propagate'}}) YIELD embedding RETURN embedding) TO {out}"""
    shell = options.shell or harness.build_shell()
    subprocess.run([shell, "-c", script], check=True, capture_output=True)
    numbers = parquet.read_table(path)["embedding"].combine_chunks().flatten().to_numpy()
    return generator.permutation(numbers.reshape(-1, WIDTH))[:count]


def scorer(vectors: Any, queries: Any) -> Callable[[Any], float]:
    """Gives the recall of the rows that were found for the checked queries."""
    import numpy

    vectors, queries = (
        rows / numpy.linalg.norm(rows, axis=1, keepdims=True)
        for rows in (vectors, queries[:CHECKED])
    )
    blocks = numpy.array_split(queries, 20)
    least = [numpy.partition(block @ vectors.T, -TOP)[:, [-TOP]] for block in blocks]

    def recall(found: Any) -> float:
        cosines = numpy.einsum("qtw,qw->qt", vectors[numpy.asarray(found)], queries)
        return float((cosines >= numpy.concatenate(least) - TIE).mean())

    return recall


def run_peer(folder: Path, dtype: str, options: argparse.Namespace) -> None:
    """Builds with the defaults, then searches with the least effort that reaches the recall."""
    import numpy
    from usearch.index import Index

    vectors, queries = (
        numpy.fromfile(folder / name, "float32").reshape(-1, WIDTH)
        for name in ("vectors", "queries")
    )
    clock = time.process_time if options.cpu_time else time.perf_counter

    def timed(work: Callable[[], object]) -> float:
        start = clock()
        work()
        return clock() - start

    index: Any = Index(ndim=WIDTH, metric="cos", dtype=dtype)
    recall = scorer(vectors, queries)
    line: Line = {}
    keys, threads = numpy.arange(len(vectors)), options.threads
    line["build"] = [timed(lambda: index.add(keys, vectors, threads=threads))]
    for line["expansion"] in EXPANSIONS:
        index.expansion_search = line["expansion"]
        found = index.search(queries[:CHECKED], TOP, threads=threads)
        line["recall"] = recall(found.keys)
        if line["recall"] >= RECALL:
            line["queries"] = [
                timed(lambda: index.search(queries, TOP, threads=threads)) for _ in range(3)
            ]
            break
    print(json.dumps(line))


def compare(shape: str, folder: Path, options: argparse.Namespace) -> None:
    import numpy

    count, name = options.vectors, SHAPES[shape]
    drawn = draw(shape, QUERIES + count + (count + 1) // 2, folder, options)
    queries, vectors, replacements = numpy.split(drawn, [QUERIES, QUERIES + count])
    harness.require(2 * len(replacements) >= count, name, "there are enough vectors")
    files = {"queries": queries, "vectors": vectors, "replacements": replacements}
    for file, rows in files.items():
        rows.astype("<f4").tofile(folder / file)

    flags = ["--cpu-time"] * options.cpu_time
    binary = options.binary or harness.build()
    run = harness.run([binary, "nearest", folder, str(WIDTH), *flags], options.threads)
    ours = {line["name"]: line for line in run.lines}
    score = scorer(vectors, queries)
    recall, lighter = (score(ours[f"{key} found"]["rows"]) for key in ("queries", "lighter"))
    vectors[::2] = replacements
    later = scorer(vectors, queries)(ours["replaced found"]["rows"])
    harness.require(min(recall, later) >= RECALL, name, f"recalls {recall}, {later} are enough")

    sides = {key: harness.Side(line["seconds"]) for key, line in ours.items() if "seconds" in line}
    asked = dict.fromkeys(["queries", "lighter", "replaced"], QUERIES)
    asked |= dict.fromkeys(["exact", "statements", "rows"], CHECKED)
    harness.report(
        f"Nearest, {name}",
        options.threads,
        build_seconds=round(sides["build"].median, 3),
        recall=recall,
        recall_lighter=lighter,
        recall_after_replacing=later,
        microseconds_a_query={key: round(1e6 * sides[key].median / asked[key], 1) for key in asked},
        commit_of_1000_seconds=[sides["commits"].median, max(sides["commits"].seconds)],
    )

    peers = {}
    for dtype in options.dtypes:
        command = [sys.executable, *sys.argv, "--be-peer", dtype, str(folder)]
        (line,) = harness.run(command, options.threads).lines
        harness.report(f"Nearest, {name}: usearch {dtype}", options.threads, **line)
        if "queries" in line:
            peers[f"usearch {dtype}"] = line
    if not peers:
        return
    recalls = ", ".join(f"{line['recall']:.3f}" for line in peers.values())
    clock = "; processor time" * options.cpu_time
    note = f"{count:,} x {WIDTH}; recall@10 {recall:.3f}, against {recalls}{clock}"
    for row, key in ((BUILD, "build"), (QUERY, "queries")):
        others = {peer: harness.Side(line[key]) for peer, line in peers.items()}
        harness.compare(row.format(name), sides[key], others, 2, note)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--vectors", type=int, default=100_000)
    parser.add_argument("--clusters", type=int, default=100)
    parser.add_argument("--noise", type=float, default=0.5, help="the spread of centres is 1")
    parser.add_argument("--dtypes", nargs="*", default=["f32", "bf16"], help="usearch's, to try")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy Linux machine")
    parser.add_argument("--be-peer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be_peer:
        return run_peer(Path(options.be_peer[1]), options.be_peer[0], options)
    for shape, name in SHAPES.items():
        if not harness.is_wanted(options, BUILD.format(name), QUERY.format(name)):
            continue
        if shape != "clusters" and "BALLROOM_DATA" not in os.environ:
            print(f"skipped without BALLROOM_DATA: {name}", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            compare(shape, Path(scratch), options)


if __name__ == "__main__":
    main()
