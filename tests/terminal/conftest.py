"""The shell in a real pseudo-terminal, with an emulator that shows what a person would see."""

import os
import re
import time
from pathlib import Path

import pexpect
import pyte
import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHELL = Path(os.environ.get("BALLROOM_SHELL", REPOSITORY / "target/release/ballroom")).resolve()
# Only a failing test waits this long.
PATIENCE = 120


class Terminal:
    def __init__(self, folder, command, columns, lines, environment):
        self.screen = pyte.Screen(columns, lines)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        environment = {"HOME": str(folder), "TERM": "xterm-256color", **environment}
        self.child = pexpect.spawn(
            command[0], command[1:], cwd=folder, env=environment, dimensions=(lines, columns)
        )
        self.child.delaybeforesend = None
        # The editor asks where the cursor is.
        self.screen.write_process_input = self.child.send

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip()

    @property
    def cursor_line(self):
        """What stands before the cursor, so without any suggestion from the history."""
        cells = self.screen.buffer[self.screen.cursor.y]
        return "".join(cells[x].data for x in range(self.screen.cursor.x))

    def read(self):
        """Takes in what has arrived, and says whether more can."""
        try:
            data = self.child.read_nonblocking(65536, timeout=0.1)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.received += data
        self.stream.feed(data)
        return True

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            if not self.read() or time.monotonic() > deadline:
                pytest.fail(f"waited in vain for {what}:\n{self.text}")
        return found

    def see(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.text, re.MULTILINE), repr(pattern))

    def see_typed(self, text):
        self.wait_until(lambda: self.cursor_line.endswith(text), f"the cursor after {text!r}")

    def see_prompt(self):
        def is_ready():
            # Until the editor has the terminal, keys would be echoed and Ctrl-C be a signal.
            return re.fullmatch(r"ballroom\*?> ", self.cursor_line) and not self.child.getecho()

        self.wait_until(is_ready, "the prompt")

    def press(self, keys):
        self.child.send(keys)

    def type(self, text):
        self.press(text)
        self.see_typed(text)

    def submit(self):
        """Presses Enter, and waits until the editor has let go of the terminal."""
        ends = self.received.count(b"\x1b[?2004l")
        self.press("\r")
        self.wait_until(lambda: self.received.count(b"\x1b[?2004l") > ends, "the entry to end")

    def start(self, entry):
        """Pastes an entry on a clean screen, and submits it."""
        self.press("\x0c")
        self.wait_until(lambda: re.fullmatch(r"ballroom\*?>", self.text), "a clean screen")
        self.press(f"\x1b[200~{entry}\x1b[201~")
        self.see_typed(entry[-1])
        self.submit()

    def run(self, entry):
        """Gives the lines between an entry and the next prompt."""
        self.start(entry)
        self.see_prompt()
        lines = self.text.split("\n")[:-1]
        # The entry ends with its last character, on whichever line that has wrapped to.
        end = next((at for at, line in enumerate(lines) if line.endswith(entry[-1])), -1)
        return "\n".join(lines[end + 1 :])

    def cell_of(self, word):
        """The first character of a word, on the last line that has it."""
        y = max(y for y, line in enumerate(self.lines) if word in line)
        return self.screen.buffer[y][self.lines[y].index(word)]

    def exit_status(self):
        deadline = time.monotonic() + PATIENCE
        while self.read():
            assert time.monotonic() < deadline, self.text
        return self.child.wait()


@pytest.fixture
def launch(tmp_path):
    """Starts the shell in the test's folder, which is also its home."""
    started = []

    def launch(*arguments, columns=80, lines=60, redirect="", **environment):
        command = ["/bin/sh", "-c", f'exec "$0" "$@" {redirect}', str(SHELL), *arguments]
        started.append(Terminal(tmp_path, command, columns, lines, environment))
        if "-c" not in arguments and not redirect:
            started[-1].see_prompt()
        return started[-1]

    yield launch
    for terminal in started:
        terminal.child.close(force=True)


@pytest.fixture
def shell(launch):
    return launch()
