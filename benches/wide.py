"""Times every kind of statement on graphs of odd shapes, at two sizes and beside the peers, and
ranks the cases by how far each is behind the faster peer or behind the growth that its job needs."""

import argparse
import json
import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import harness
import wide_sides
from wide_cases import CASES, Case
from wide_shapes import SHAPES, Shape
from wide_sides import FailedError, Rows, Server, Shell

# Growth is reckoned from at least this time, below which noise rules.
LEAST_SECONDS = 0.001
# A case further behind than this is run again.
SUSPECT_DISTANCE = 1.3
PEERS = ("kuzu", "ladybug")


@dataclass(frozen=True)
class Outcome:
    """A case on one side at one size. Without `rows` it ran out of time, or else failed."""

    seconds: float | None
    rows: Rows | None = None
    error: str | None = None

    def rank(self) -> tuple[bool, float]:
        """Least for the quickest answer."""
        return self.rows is None, self.seconds or math.inf


class Graph:
    """The files of one shape at one size."""

    def __init__(self, shape: Shape, size: int, folder: Path) -> None:
        folder.mkdir()
        self.shape, self.size, self.folder = shape, size, folder
        self.nodes = shape.write(size, folder)

    def rows(self) -> list[dict[str, object]]:
        """The parameter `$rows`: a tenth as many new nodes."""
        numbers = range(self.nodes, self.nodes + self.nodes // 10)
        return [{"id": self.shape.key(n), "age": n % 60, "city": f"c{n % 9}"} for n in numbers]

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

    def __init__(self, name: str, graph: Graph, options: argparse.Namespace) -> None:
        self.name, self.graph, self.options = name, graph, options
        self.side, self.is_peer = start(name, options), name in PEERS
        self.loaded = graph.folder / (name if self.is_peer else "ours")
        self.is_fresh, self.copy = False, graph.folder / "no copy yet"

    def load(self) -> None:
        self.loaded.mkdir()
        self.side.open(self.loaded / "db")
        for statement in [*self.graph.shape.load(self.is_peer), "CHECKPOINT"]:
            self.run(statement, 100 * self.options.limit)
        self.side.stop()

    def run(self, text: str, limit: float) -> wide_sides.Answer:
        return self.side.run(self.graph.spell(text, self.is_peer), limit, self.options.cpu)

    def reopen(self) -> None:
        if not self.loaded.exists():
            self.load()
        copy = Path(tempfile.mkdtemp(dir=self.graph.folder))
        shutil.copytree(self.loaded, copy, dirs_exist_ok=True)
        self.side.open(copy / "db")
        # Only now is the last copy closed.
        out = self.graph.folder / "out"
        for folder in filter(Path.exists, (self.copy, out)):
            shutil.rmtree(folder)
        self.copy = copy
        out.mkdir()
        if self.graph.shape.delta and not self.is_peer:
            for statement in ("BEGIN", *self.graph.shape.delta):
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
            if "$rows" in text:
                self.side.set_rows(self.graph.rows())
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


def start(name: str, options: argparse.Namespace) -> Server:
    """The program behind an interface or a peer."""
    if name == "shell":
        return Shell([options.shell], options.threads)
    if name == "rust":
        return Server([options.binary, "wide"], options.threads)
    module = "ballroom" if name == "python" else name
    command = [sys.executable, wide_sides.__file__, module, str(options.threads)]
    return Server(command, options.threads)


@dataclass(frozen=True)
class Result:
    """One case on one shape, in milliseconds."""

    row: str
    interface: str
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


def judge(
    case: Case, ratio: float, small: Outcome, large: Outcome, peers: dict[str, Outcome]
) -> tuple[float | None, float, str]:
    """The faster peer's seconds, the distance, and a note."""
    distances, notes = [0.0], [large.error or small.error]
    if small.seconds and large.seconds:
        growth = large.seconds / max(small.seconds, LEAST_SECONDS)
        distances.append(growth / (1 if case.is_flat else ratio))
    if large.seconds and large.rows is None:
        distances.append(ratio)
        notes.append("out of time")
    fastest = min(peers.values(), key=Outcome.rank, default=Outcome(None))
    if large.seconds and fastest.seconds:
        distances.append(large.seconds / fastest.seconds)
    for name, peer in peers.items():
        if peer.rows is None:
            notes.append(f"{name}: {peer.error or 'out of time'}")
        elif large.rows is not None and comparable(large.rows) != comparable(peer.rows):
            notes.append(f"DISAGREE with {name}: {large.rows[:2]} and {peer.rows[:2]}")
    return fastest.seconds, round(max(distances), 2), "; ".join(filter(None, notes))


def compare(case: Case, ours: list[list[Trial]], peers: list[Trial]) -> Iterator[Result]:
    """Runs a case through each interface, at the two sizes, and on the peers."""
    theirs = {peer.name: peer.measure(case) for peer in peers if case.peer}
    for trials in ours:
        small, large = trials
        ratio = large.graph.size / small.graph.size
        best = [trial.measure(case) for trial in trials]
        for _ in range(large.options.repeats):
            _, distance, _ = judge(case, ratio, best[0], best[1], theirs)
            if distance < SUSPECT_DISTANCE or best[1].rows is None:
                break
            for place, trial in enumerate(trials):
                best[place] = min(best[place], trial.measure(case), key=Outcome.rank)
            # The peer to beat has as many tries as we do.
            if theirs:
                peer = min(peers, key=lambda peer: theirs[peer.name].rank())
                theirs[peer.name] = min(theirs[peer.name], peer.measure(case), key=Outcome.rank)
        seconds, distance, note = judge(case, ratio, best[0], best[1], theirs)
        times = [it and round(1_000 * it, 2) for it in (best[0].seconds, best[1].seconds, seconds)]
        row = f"{large.graph.shape.name}: {case.name}"
        yield Result(row, large.name, times[0], times[1], times[2], distance, note)


def survey(shape: Shape, options: argparse.Namespace) -> Iterator[Result]:
    """Runs the wanted cases on one shape. The peers run only at the larger size."""
    cases = [
        case
        for case in CASES
        if shape.name not in case.skips and harness.is_wanted(options, f"{shape.name}: {case.name}")
    ]
    if not cases:
        return
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        graphs = [
            Graph(shape, size, Path(scratch) / name)
            for name, size in zip(("small", "large"), options.sizes, strict=True)
        ]
        ours = [[Trial(name, graph, options) for graph in graphs] for name in options.interfaces]
        peers = [Trial(name, graphs[1], options) for name in options.peers]
        for trials in (*ours, peers):
            for trial in trials:
                stack.callback(trial.side.stop)
        for case in cases:
            yield from compare(case, ours, peers)


def main() -> None:
    """Prints each result as a line of JSON, and the worst as a table on standard error."""
    parser = harness.parser(__doc__)
    interfaces = ["shell", "rust", "python"]
    parser.add_argument("--interfaces", nargs="+", choices=interfaces, default=["shell"])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--shapes", nargs="+", choices=[shape.name for shape in SHAPES])
    parser.add_argument("--sizes", nargs=2, type=int, default=[60_000, 600_000])
    parser.add_argument("--limit", type=float, default=10, help="seconds for each statement")
    parser.add_argument("--repeats", type=int, default=2, help="more tries for a case that lags")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    parser.add_argument("--worst", type=int, default=30, help="how many rows the table has")
    options = parser.parse_args()
    if "shell" in options.interfaces:
        options.shell = options.shell or harness.build_shell()
    if "rust" in options.interfaces:
        options.binary = options.binary or harness.build()

    results = []
    for shape in (shape for shape in SHAPES if shape.name in (options.shapes or [shape.name])):
        if shape.name == "real" and "BALLROOM_DATA" not in os.environ:
            print("the real graph is skipped: set BALLROOM_DATA", file=sys.stderr)
            continue
        for result in survey(shape, options):
            print(json.dumps(asdict(result)), flush=True)
            results.append(result)
    heading = "| Case | Through | Small | Large | Peer | Distance | |\n" + "|---" * 7 + "|"
    print(heading, file=sys.stderr)
    for result in sorted(results, key=lambda result: -result.distance)[: options.worst]:
        cells = ("" if cell is None else str(cell) for cell in asdict(result).values())
        print(f"| {' | '.join(cells)} |", file=sys.stderr)
    for result in results:
        harness.require("DISAGREE" not in result.note, result.row, "the answers agree")


if __name__ == "__main__":
    main()
