"""What the benchmark drivers share: running our side and the peer, and reporting."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# A process inherits its parent's peak memory, so a side is started by one that has used little.
LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, usage.ru_maxrss)"""


@dataclass(frozen=True)
class Run:
    """What a process printed, one JSON object per line, and its peak resident memory."""

    lines: list[dict[str, Any]]
    megabytes: float


@dataclass(frozen=True)
class Side:
    """The seconds of each repeat of one piece of work, and the peak memory of its process."""

    seconds: Sequence[float]
    megabytes: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser of the options that every driver takes, and that run.py passes on."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--binary", type=Path, help="benches/main.rs, if already built")
    result.add_argument("--shell", type=Path, help="the `ballroom` program, if already built")
    result.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    result.add_argument("--only", nargs="+", default=[""], help="parts of the rows' names")
    result.add_argument("--grafeo-python", default=sys.executable, help="a Python that has Grafeo")
    return result


def is_wanted(options: argparse.Namespace, *rows: str) -> bool:
    """Whether `--only` asks for any of the rows."""
    return any(part.lower() in row.lower() for part in options.only for row in rows)


def build() -> Path:
    """Builds benches/main.rs and returns the program."""
    return cargo_build("--bench", "main")


def build_shell() -> Path:
    """Builds the `ballroom` program and returns it."""
    return cargo_build("--bin", "ballroom")


def cargo_build(kind: str, name: str) -> Path:
    command = ["cargo", "build", "--release", kind, name, "--message-format", "json"]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    for message in map(json.loads, output.splitlines()):
        if message.get("executable") and message["target"]["name"] == name:
            return Path(message["executable"])
    raise RuntimeError(f"cargo did not build {name}")


def run(
    command: Sequence[str | Path],
    threads: int,
    environment: Mapping[str, str] | None = None,
) -> Run:
    """Runs either side in a process of its own, so that its memory is its own too."""
    limits = dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS"], str(threads))
    variables = {**os.environ, **limits, **(environment or {})}
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    output = subprocess.run(launch, env=variables, stdout=subprocess.PIPE, check=False).stdout
    *lines, last = output.splitlines()
    status, kilobytes = map(int, last.split())
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Run([json.loads(line) for line in lines], kilobytes / 1024)


def timed(repeats: int, work: Callable[[], object]) -> list[float]:
    """The seconds that each of `repeats` calls takes."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return seconds


def require(holds: bool, row: str, what: str) -> None:
    """Stops the driver unless the sides' answers agree, as `what` words it."""
    if not holds:
        raise SystemExit(f"{row}: it is not so that {what}")


def compare(
    row: str, ours: Side, peers: Mapping[str, Side], target: float | None = None, note: str = ""
) -> None:
    """Prints a row of the speed table as a line of JSON.

    `target` is the speed-up wanted on the fastest peer, and `note` a few words of other figures.
    A driver that calls this lists its rows' names in a module-level `SPEED_ROWS`, for run.py, and
    so imports its peers inside functions.
    """
    sides = {
        name: {"seconds": side.median, "megabytes": side.megabytes and round(side.megabytes)}
        for name, side in {"Ballroom": ours, **peers}.items()
    }
    fastest = min(peers, key=lambda name: peers[name].median)
    ratio = round(peers[fastest].median / ours.median, 3)
    line = {"row": row, "ratio": ratio, "target": target, "peer": fastest, "note": note}
    print(json.dumps({**line, "sides": sides}), flush=True)


def report(row: str, threads: int, **figures: object) -> None:
    """Prints figures that are no row of the speed table, as a line of JSON."""
    line = {"row": row, **figures, "threads": threads, "machine": platform.machine()}
    print(json.dumps(line), flush=True)
