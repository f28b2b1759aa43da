"""The programs that wide.py times, each in a process of its own that can be stopped.

Run as `wide_sides.py MODULE THREADS`, this is the process for a Python package. Like `wide.rs`, it
reads a line of JSON for each request, and answers with one. A request is `{"open": path}`,
`{"run": text}`, or `{"rows": list}`, which is the parameter `$rows` from then on.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Rows = list[list[Any]]


class FailedError(Exception):
    """A statement failed, or ran out of time."""


@dataclass(frozen=True)
class Answer:
    rows: Rows
    seconds: float
    # On all threads, and with the time to print the rows.
    cpu_seconds: float


class Server:
    """A process that answers requests."""

    def __init__(self, command: Sequence[str | Path], threads: int) -> None:
        self.command, self.threads = command, threads
        self.process: subprocess.Popen[str] | None = None

    def start(self, *arguments: str | Path, **streams: Any) -> None:
        environment = {**os.environ, "RAYON_NUM_THREADS": str(self.threads)}
        command = [*self.command, *arguments]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, text=True, **streams
        )

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None

    def open(self, database: Path) -> None:
        if not self.process:
            self.start(stdout=subprocess.PIPE)
        self.request({"open": str(database)})

    def send(self, line: str) -> None:
        assert self.process and self.process.stdin
        print(line, file=self.process.stdin, flush=True)

    def request(self, request: dict[str, Any]) -> tuple[Rows, float]:
        assert self.process and self.process.stdout
        self.send(json.dumps(request))
        reply = json.loads(self.process.stdout.readline() or '{"error": "the process ended"}')
        if "error" in reply:
            raise FailedError(reply["error"])
        return reply["rows"], reply["seconds"]

    def ask(self, text: str) -> tuple[Rows, float]:
        return self.request({"run": text})

    def set_rows(self, rows: list[dict[str, object]]) -> None:
        self.request({"rows": rows})

    def run(self, text: str, limit: float, counts_cpu: bool) -> Answer:
        """Ends the process once the statement has taken `limit` seconds on the chosen clock."""
        assert self.process
        process, done, late = self.process, threading.Event(), threading.Event()
        # Linux's number for the clock of another process's CPU time.
        cpu_clock = ~process.pid << 3 | 2
        clock = cpu_clock if counts_cpu else time.CLOCK_MONOTONIC
        start, cpu_start = time.clock_gettime(clock), time.clock_gettime(cpu_clock)

        def watch() -> None:
            while not done.wait(0.05):
                if time.clock_gettime(clock) - start > limit:
                    late.set()
                    return process.kill()

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            rows, seconds = self.ask(text)
            answer = Answer(rows, seconds, time.clock_gettime(cpu_clock) - cpu_start)
        except FailedError:
            if not late.is_set():
                raise
        finally:
            done.set()
            watcher.join()
        if late.is_set():
            raise TimeoutError
        return answer


class Shell(Server):
    """The `ballroom` program, which times statements itself."""

    def open(self, database: Path) -> None:
        self.stop()
        self.output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        options = ["--timing", "--format", "jsonl", "--threads", str(self.threads)]
        self.start(database, *options, stdout=self.output, stderr=subprocess.PIPE)
        self.ask("RETURN 1")

    def set_rows(self, rows: list[dict[str, object]]) -> None:
        self.send(f":param rows = {json.dumps(rows)}")
        self.ask("RETURN 1")

    def ask(self, text: str) -> tuple[Rows, float]:
        assert self.process and self.process.stderr
        self.output.seek(0)
        self.output.truncate()
        self.send(f"{text};")
        said = ""
        for line in self.process.stderr:
            if line.startswith("Time: "):
                self.output.seek(0)
                rows = [list(json.loads(row).values()) for row in self.output]
                return rows, float(line.split()[1]) / 1_000
            said += line
        raise FailedError(said[said.find("error") :].partition("\n")[0])


def connect(name: str, path: str, threads: int) -> tuple[Callable[..., Rows], list[Any]]:
    """What runs a statement, and the things to close afterwards."""
    module = importlib.import_module(name)
    if name == "ballroom":
        ours = module.connect(path)
        return lambda *call: ours.execute(*call).fetchall(), [ours]
    database = module.Database(path, max_num_threads=threads, buffer_pool_size=2 << 30)
    connection = module.Connection(database)
    return lambda *call: connection.execute(*call).get_all(), [connection, database]


def serve(name: str, threads: int) -> None:
    handles: list[Any] = []
    for request in map(json.loads, sys.stdin):
        try:
            start, rows = time.perf_counter(), []
            if "open" in request:
                for handle in handles:
                    handle.close()
                run, handles = connect(name, request["open"], threads)
            elif "rows" in request:
                parameters = request
            else:
                rows = run(request["run"], parameters if "$rows" in request["run"] else None)
            reply = {"seconds": time.perf_counter() - start, "rows": rows}
        except Exception as error:  # noqa: BLE001 - each package has its own
            reply = {"error": str(error).partition("\n")[0]}
        print(json.dumps(reply, default=float), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
