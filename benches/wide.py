"""Times every kind of statement on graphs of odd shapes, at two sizes and beside a peer, and ranks
the cases by how far each is behind the peer or behind the growth that its job needs."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import harness
import wide_sides
from wide_cases import CASES, Case
from wide_shapes import SHAPES, Shape
from wide_sides import FailedError, Rows, Server, Shell

# Growth is reckoned from at least this time, below which noise rules.
LEAST_SECONDS = 0.001


@dataclass(frozen=True)
class Outcome:
    """A case on one side at one size. Without `rows` it ran out of time, or else failed."""

    seconds: float | None
    rows: Rows | None = None
    error: str | None = None


class Graph:
    """The files of one shape at one size."""

    def __init__(self, shape: Shape, size: int, folder: Path) -> None:
        folder.mkdir()
        self.shape, self.size, self.folder = shape, size, folder
        self.nodes = shape.write(size, folder)

    def spell(self, text: str, is_peer: bool) -> str:
        """Fills in the placeholders that wide_cases.py describes."""
        strings = self.shape.has_string_keys
        key = r"('user-' + toString(\1) + '@example.org')" if strings else r"(\1)"
        text = re.sub(r"key<(.*?)>", key, text)
        names = {"N": self.nodes, "SIZE": self.size, "DATA": self.folder}
        names |= {"KEY": "STRING" if strings else "INT64", "OUT": self.folder / "out"}
        text = re.sub(r"\$([A-Z]+)", lambda found: str(names[found[1]]), text)
        return text.replace("toString(", "string(") if is_peer else text


class Trial:
    """One side on one graph. Reads share a database, and each write has a fresh copy."""

    def __init__(
        self, side: Server, is_peer: bool, graph: Graph, options: argparse.Namespace
    ) -> None:
        self.side, self.is_peer, self.graph, self.options = side, is_peer, graph, options
        self.loaded = graph.folder / ("peer" if is_peer else "ours")
        self.loaded.mkdir()
        side.open(self.loaded / "db")
        for statement in [*graph.shape.load(is_peer), "CHECKPOINT"]:
            self.run(statement, 100 * options.limit)
        side.stop()
        self.is_fresh, self.copy = False, graph.folder / "no copy yet"

    def run(self, text: str, limit: float) -> wide_sides.Answer:
        return self.side.run(self.graph.spell(text, self.is_peer), limit, self.options.cpu)

    def reopen(self) -> None:
        copy = Path(tempfile.mkdtemp(dir=self.graph.folder))
        shutil.copytree(self.loaded, copy, dirs_exist_ok=True)
        self.side.open(copy / "db")
        # Only now is the last copy closed.
        out = self.graph.folder / "out"
        for folder in filter(Path.exists, (self.copy, out)):
            shutil.rmtree(folder)
        self.copy = copy
        out.mkdir()
        delta = self.graph.shape.delta
        for statement in ("BEGIN", *delta) if delta and not self.is_peer else delta:
            self.run(statement, 100 * self.options.limit)

    def measure(self, case: Case) -> Outcome:
        text = case.peer if self.is_peer and isinstance(case.peer, str) else case.text
        if self.graph.shape.edge_types > 1 and not case.writes:
            text = text.replace(":K", "")
        try:
            if case.writes or not self.is_fresh:
                self.reopen()
            self.is_fresh = not case.writes
            for statement in case.before:
                self.run(statement, 10 * self.options.limit)
            answer = self.run(text, self.options.limit)
            # The first run also pays for planning and for touching the files.
            if not case.writes and answer.seconds < self.options.limit / 20:
                answer = self.run(text, self.options.limit)
            rows = self.run(case.check, 10 * self.options.limit).rows if case.check else answer.rows
            return Outcome(answer.cpu_seconds if self.options.cpu else answer.seconds, rows)
        except (TimeoutError, FailedError) as error:
            self.side.stop()
            self.is_fresh = False
            if isinstance(error, TimeoutError):
                return Outcome(self.options.limit)
            return Outcome(None, error=str(error))


@dataclass(frozen=True)
class Result:
    """One case on one shape, in milliseconds."""

    row: str
    small: float | None
    large: float | None
    peer: float | None
    # The greater of our time over the peer's, and our growth over that of the job.
    distance: float
    note: str


def comparable(rows: Rows) -> list[str]:
    """Whatever the order of the rows, the type of a number and its last bits."""

    def plain(value: object) -> object:
        return f"{value:.12g}" if isinstance(value, int | float) else value

    return sorted(str(list(map(plain, row))) for row in rows)


def judge(row: str, case: Case, ratio: float, outcomes: list[Outcome]) -> Result:
    small, large, peer = outcomes
    distances, notes = [0.0], [large.error or small.error]
    if small.seconds and large.seconds:
        growth = large.seconds / max(small.seconds, LEAST_SECONDS)
        distances.append(growth / (1 if case.is_flat else ratio))
    if large.seconds and peer.seconds:
        distances.append(large.seconds / peer.seconds)
    if large.seconds and large.rows is None:
        distances.append(ratio)
        notes.append("out of time")
    if peer.rows is None:
        notes.append("peer out of time" if peer.seconds else peer.error and f"peer: {peer.error}")
    elif large.rows is not None and comparable(large.rows) != comparable(peer.rows):
        notes.append(f"DISAGREE: {large.rows[:2]} and {peer.rows[:2]}")
    times = [outcome.seconds and round(1_000 * outcome.seconds, 2) for outcome in outcomes]
    note = "; ".join(filter(None, notes))
    return Result(row, times[0], times[1], times[2], round(max(distances), 2), note)


def survey(
    shape: Shape, ours: Server, peer: Server, options: argparse.Namespace
) -> Iterator[Result]:
    """Runs the wanted cases on one shape. The peer runs only at the larger size."""
    cases = [
        case
        for case in CASES
        if shape.name not in case.skips and harness.is_wanted(options, f"{shape.name}: {case.name}")
    ]
    if not cases:
        return
    with tempfile.TemporaryDirectory() as scratch:
        columns = []
        for name, size in zip(("small", "large"), options.sizes, strict=True):
            graph = Graph(shape, size, Path(scratch) / name)
            columns.append(list(map(Trial(ours, False, graph, options).measure, cases)))
            ours.stop()
        shared = [case for case in cases if case.peer and options.peer != "none"]
        trial = Trial(peer, True, graph, options) if shared else None
        columns.append(
            [trial.measure(c) if trial and c in shared else Outcome(None) for c in cases]
        )
        peer.stop()
    ratio = options.sizes[1] / options.sizes[0]
    for case, *outcomes in zip(cases, *columns, strict=True):
        yield judge(f"{shape.name}: {case.name}", case, ratio, outcomes)


def python_side(module: str, threads: int) -> Server:
    return Server([sys.executable, wide_sides.__file__, module, str(threads)], threads)


def main() -> None:
    """Prints each result as a line of JSON, and the worst as a table on standard error."""
    parser = harness.parser(__doc__)
    parser.add_argument("--interface", choices=["shell", "rust", "python"], default="shell")
    parser.add_argument("--peer", choices=["kuzu", "ladybug", "none"], default="kuzu")
    parser.add_argument("--shapes", nargs="+", choices=[shape.name for shape in SHAPES])
    parser.add_argument("--sizes", nargs=2, type=int, default=[20_000, 200_000])
    parser.add_argument("--limit", type=float, default=10, help="seconds for each statement")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    parser.add_argument("--worst", type=int, default=30, help="how many rows the table has")
    options = parser.parse_args()
    threads = options.threads
    if options.interface == "shell":
        ours: Server = Shell([options.shell or harness.build_shell()], threads)
    elif options.interface == "rust":
        ours = Server([options.binary or harness.build(), "wide"], threads)
    else:
        ours = python_side("ballroom", threads)

    results = []
    for shape in (shape for shape in SHAPES if shape.name in (options.shapes or [shape.name])):
        if shape.name == "real" and "BALLROOM_DATA" not in os.environ:
            print("the real graph is skipped: set BALLROOM_DATA", file=sys.stderr)
            continue
        for result in survey(shape, ours, python_side(options.peer, threads), options):
            print(json.dumps(asdict(result)), flush=True)
            results.append(result)
    print("| Case | Small | Large | Peer | Distance | |\n" + "|---" * 6 + "|", file=sys.stderr)
    for result in sorted(results, key=lambda result: -result.distance)[: options.worst]:
        cells = ("" if cell is None else str(cell) for cell in asdict(result).values())
        print(f"| {' | '.join(cells)} |", file=sys.stderr)
    for result in results:
        harness.require("DISAGREE" not in result.note, result.row, "the answers agree")


if __name__ == "__main__":
    main()
