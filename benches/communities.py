"""Communities from scratch and maintained, beside NetworKit's PLM from scratch."""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import harness
import inputs

PROCESSES = 7
PLANTED_SIZE = 250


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


def write_planted(path: Path, edges: int) -> None:
    """A graph like the LFR one, in equal communities: it can be made at any size in seconds."""
    import numpy

    random = numpy.random.default_rng(1)
    count = edges // 10 // PLANTED_SIZE * PLANTED_SIZE
    ids = random.permutation(count).astype("<u4")
    with path.open("wb") as file:
        for first in range(0, edges, 1_000_000):
            size = min(1_000_000, edges - first)
            sources, anywhere = random.integers(0, count, (2, size))
            near = sources - sources % PLANTED_SIZE + anywhere % PLANTED_SIZE
            targets = numpy.where(random.random(size) < 0.3, anywhere, near)
            ids[numpy.stack([sources, targets], axis=1)].tofile(file)


def milliseconds(seconds: list[float]) -> float:
    """The median."""
    return round(1000 * statistics.median(seconds), 3)


def measure(binary: Path, pairs: Path, threads: int, with_peer: bool) -> None:
    """Runs every step on a new database, and reports."""
    with tempfile.TemporaryDirectory() as folder:

        def step(name: str) -> harness.Run:
            return harness.run([binary, "communities", name, Path(folder, "db"), pairs], threads)

        step("load")
        (plain,) = step("plain").lines
        scratch = step("scratch").lines[0] if with_peer else {}
        run = step("maintained")
        (kept,) = run.lines
        reopened = [step("reopen").lines[0]["seconds"][0] for _ in range(PROCESSES)]

    figures: dict[str, Any] = {
        "edges": pairs.stat().st_size // 8,
        "start_ms": milliseconds([kept["start"]]),
        "batch_ms": milliseconds(kept["batch"]),
        "batch_mean_ms": milliseconds([statistics.mean(kept["batch"])]),
        "worst_batch_ms": milliseconds([max(kept["batch"])]),
        "plain_batch_mean_ms": milliseconds([statistics.mean(plain["batch"])]),
        "plain_batch_ms": milliseconds(plain["batch"]),
        "single_ms": milliseconds(kept["single"]),
        "plain_single_ms": milliseconds(plain["single"]),
        "worst_single_ms": milliseconds([max(kept["single"])]),
        "plain_worst_single_ms": milliseconds([max(plain["single"])]),
        "reopen_ms": milliseconds(reopened),
        "first_reopen_ms": milliseconds(reopened[:1]),
        "maintained_modularity": round(kept["modularity"], 4),
        "ours_mb": round(run.megabytes),
    }
    if with_peer:
        (peer,) = harness.run([sys.executable, __file__, "--peer", pairs], threads).lines
        figures |= {
            "scratch_ms": milliseconds(scratch["seconds"]),
            "modularity": round(scratch["modularity"], 4),
            "peer_ms": milliseconds(peer["seconds"]),
            "peer_modularity": round(peer["modularity"], 4),
        }
        for row in ("scratch", "batch", "reopen"):
            figures[f"{row}_speedup"] = round(figures["peer_ms"] / figures[f"{row}_ms"], 1)
    harness.report("communities", threads, **figures)


def main() -> None:
    parser = harness.parser(__doc__)
    inputs.add_scale(parser)
    parser.add_argument("--growth", type=int, nargs="+", metavar="EDGES", help="planted graphs")
    parser.add_argument("--peer", type=Path, metavar="PAIRS", help="only the peer")
    options = parser.parse_args()
    if options.peer:
        run_peer(options.peer)
        return
    binary = options.binary or harness.build()
    if not options.growth:
        measure(binary, inputs.lfr(options.scale).pairs, options.threads, with_peer=True)
    for edges in options.growth or []:
        with tempfile.TemporaryDirectory() as folder:
            write_planted(Path(folder, "pairs.bin"), edges)
            measure(binary, Path(folder, "pairs.bin"), options.threads, with_peer=False)


if __name__ == "__main__":
    main()
