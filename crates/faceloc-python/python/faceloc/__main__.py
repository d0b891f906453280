"""The `faceloc` command."""

import signal
import sys

from . import _native, _process


def main() -> None:
    # Python's own handler would only run once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _process.offer_installed_weights()
    # `-m` would look in the current folder first, and that may hold anyone's files.
    again = f"import sys; sys.path[:] = {sys.path!a}; from faceloc.__main__ import main; main()"
    sys.exit(_native.command(["faceloc", *sys.argv[1:]], [sys.executable, "-c", again]))


if __name__ == "__main__":
    main()
