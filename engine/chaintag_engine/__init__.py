"""The compiled part of chaintag. Use it through `import chaintag`."""

import os
import signal
import sys


def main() -> None:
    """The `chaintag` command."""
    # Python ignores this, and a program that it starts would too.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "chaintag"), sys.argv)
