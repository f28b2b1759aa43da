"""What a commit costs with maintained communities, by the size of the graph, through the shell."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
from replay import START, Stream

GROUP = 250
BATCH = 1_000
BATCHES = 200
# The commits that follow the fit at once are reported apart.
EARLY = 20
SINGLES = 1_000


def planted(edges: int, mode: str) -> Stream:
    """Mean degree 20, in groups that 70% of the edges stay inside. More such edges follow."""
    random, nodes = np.random.default_rng(1), edges // 10 // GROUP * GROUP
    pairs = random.integers(0, nodes, (edges + BATCH * BATCHES + SINGLES + 1, 2))
    inner = random.random(len(pairs)) < 0.7
    pairs[inner, 1] = pairs[inner, 0] // GROUP * GROUP + pairs[inner, 1] % GROUP
    return Stream(random.permutation(nodes)[pairs], edges, mode)


def run(options: argparse.Namespace, folder: Path, script: list[str]) -> tuple[list[float], int]:
    """The milliseconds of each statement in a new process, and its peak memory in megabytes."""
    (folder / "script").write_text(";\n".join(script))
    shell = [options.shell, folder / "db", "--timing", "--threads", str(options.threads)]
    launch = [sys.executable, "-S", "-c", harness.LAUNCHER, *shell, "-f", folder / "script"]
    done = subprocess.run(launch, capture_output=True, text=True, check=True)
    status, kilobytes = map(int, done.stdout.splitlines()[-1].split())
    if status != 0:
        raise RuntimeError(done.stderr[-2000:])
    times = re.findall(r"^Time: ([\d.]+) ms", done.stderr, re.MULTILINE)
    return list(map(float, times)), kilobytes // 1024


def measure(stream: Stream, options: argparse.Namespace) -> dict[str, object]:
    middle, last = stream.first + BATCH * BATCHES, len(stream.edges) - 1
    batches = [stream.commit(at, at + BATCH) for at in range(stream.first, middle, BATCH)]
    singles = [stream.commit(at, at + 1) for at in range(middle, last)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(options, folder, stream.setup(folder))
        (fit, *times), megabytes = run(options, folder, [START, *batches, *singles])
        (resuming,), _ = run(options, folder, [stream.commit(last, last + 1)])
    later, single = times[EARLY:BATCHES], times[BATCHES:]
    milliseconds = {
        "fit": fit,
        "early_median": statistics.median(times[:EARLY]),
        "median": statistics.median(later),
        "mean": statistics.mean(later),
        "worst": max(times[:BATCHES]),
        "single_median": statistics.median(single),
        "single_worst": max(single),
        "first_in_a_new_process": resuming,
    }
    return {f"{name}_ms": round(it, 2) for name, it in milliseconds.items()} | {"mb": megabytes}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("edges", type=int, nargs="+", help="at first, and in a sliding window")
    parser.add_argument("--modes", nargs="+", choices=["growing", "sliding"], default=["growing"])
    options = parser.parse_args()
    options.shell = options.shell or harness.build_shell()
    for edges in options.edges:
        for mode in options.modes:
            figures = measure(planted(edges, mode), options)
            harness.report("growth", options.threads, edges=edges, mode=mode, **figures)


if __name__ == "__main__":
    main()
