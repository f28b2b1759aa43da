"""The `ballroom` command."""

import signal
import sys

from ballroom import _native


def main() -> int:
    """Runs the shell as if it were a program of its own."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.shell(["ballroom", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
