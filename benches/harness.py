"""What the benchmark drivers share: running our side and the peer, and reporting."""

import argparse
import json
import os
import platform
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Run:
    """What a process printed, one JSON object per line, and its peak resident memory."""

    lines: list[dict[str, Any]]
    megabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser of the options that every driver takes."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--binary", type=Path, help="benches/main.rs, if already built")
    result.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return result


def build() -> Path:
    """Builds benches/main.rs and returns the program."""
    command = [
        "cargo",
        "bench",
        "--bench",
        "main",
        "--no-run",
        "--message-format",
        "json",
    ]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    for message in map(json.loads, output.splitlines()):
        if message.get("executable") and message["target"]["kind"] == ["bench"]:
            return Path(message["executable"])
    raise RuntimeError("cargo built no benchmark")


def run(
    command: Sequence[str | Path],
    threads: int,
    environment: Mapping[str, str] | None = None,
) -> Run:
    """Runs either side in a process of its own, so that its memory is its own too."""
    limits = dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS"], str(threads))
    variables = {**os.environ, **limits, **(environment or {})}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Run([json.loads(line) for line in output.splitlines()], usage.ru_maxrss / 1024)


def timed(repeats: int, work: Callable[[], object]) -> list[float]:
    """The seconds that each of `repeats` calls takes."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return seconds


def report(row: str, threads: int, **figures: object) -> None:
    """Prints one comparison as a line of JSON."""
    line = {"row": row, **figures, "threads": threads, "machine": platform.machine()}
    print(json.dumps(line), flush=True)
