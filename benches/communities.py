"""Communities from scratch and maintained, beside NetworKit's PLM from scratch."""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness
import inputs

SPEED_ROWS = SCRATCH_ROW, BATCH_ROW, SINGLE_ROW, REOPEN_ROW = (
    "Communities from scratch",
    "1,000 edges committed, communities maintained",
    "One edge committed, communities maintained",
    "Open, one edge, close, communities maintained",
)
PROCESSES = 7


def run_peer(pairs: Path) -> None:
    """Times PLM on a graph that is already in memory."""
    import networkit
    import numpy

    ends = numpy.fromfile(pairs, dtype="<u4").reshape(-1, 2).astype(numpy.uint64)
    graph = networkit.Graph(int(ends.max()) + 1)
    graph.addEdges((ends[:, 0].copy(), ends[:, 1].copy()))
    found = []
    seconds = harness.timed(
        3, lambda: found.append(networkit.community.PLM(graph).run().getPartition())
    )
    scores = [networkit.community.Modularity().getQuality(each, graph) for each in found]
    print(json.dumps({"seconds": seconds, "modularity": statistics.median(scores)}))


@dataclass(frozen=True)
class Steps:
    """The processes of communities.rs, on one database."""

    plain: harness.Run
    scratch: harness.Run
    maintained: harness.Run
    reopened: list[harness.Run]

    @property
    def reopening(self) -> list[float]:
        return [run.lines[0]["seconds"][0] for run in self.reopened]


def measure(pairs: Path, options: argparse.Namespace) -> Steps:
    """Runs every step on a new database."""
    with tempfile.TemporaryDirectory() as folder:

        def step(name: str) -> harness.Run:
            command = [options.binary, "communities", name, Path(folder, "db"), pairs]
            return harness.run(command, options.threads)

        step("load")
        plain, scratch = step("plain"), step("scratch")
        return Steps(plain, scratch, step("maintained"), [step("reopen") for _ in range(PROCESSES)])


def compare(options: argparse.Namespace) -> None:
    """The LFR graph, beside PLM from scratch and our own plain commit."""
    pairs = inputs.lfr(options.scale).pairs
    steps = measure(pairs, options)
    peer = harness.run([sys.executable, __file__, "--peer", pairs], options.threads)
    (theirs,), (fresh,) = peer.lines, steps.scratch.lines
    (kept,), (plain,) = steps.maintained.lines, steps.plain.lines
    for ours in (fresh, kept):
        is_close = ours["modularity"] >= theirs["modularity"] - 0.001
        harness.require(is_close, SCRATCH_ROW, "modularity is within 0.001 of PLM's")
    plm = {"NetworKit PLM": harness.Side(theirs["seconds"], peer.megabytes)}
    unmaintained = {"our plain commit": harness.Side(plain["single"], steps.plain.megabytes)}
    memory = steps.maintained.megabytes
    rows = [
        (
            SCRATCH_ROW,
            harness.Side(fresh["seconds"], steps.scratch.megabytes),
            plm,
            3,
            f"modularity {fresh['modularity']:.4f}, against {theirs['modularity']:.4f}",
        ),
        (
            BATCH_ROW,
            harness.Side(kept["batch"], memory),
            plm,
            100,
            f"mean {1_000 * statistics.mean(kept['batch']):.1f} ms",
        ),
        (
            SINGLE_ROW,
            harness.Side(kept["single"], memory),
            unmaintained,
            0.5,
            f"worst pause {1_000 * max(kept['single']):.1f} ms",
        ),
        (REOPEN_ROW, harness.Side(steps.reopening, steps.reopened[-1].megabytes), plm, 30, ""),
    ]
    for row, side, peers, target, note in rows:
        if harness.is_wanted(options, row):
            harness.compare(row, side, peers, target, note)


def main() -> None:
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("--peer", type=Path, metavar="PAIRS", help="only the peer")
    options = parser.parse_args()
    if options.peer:
        run_peer(options.peer)
        return
    options.binary = options.binary or harness.build()
    compare(options)


if __name__ == "__main__":
    main()
