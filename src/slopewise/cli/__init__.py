"""The ``slopewise`` command."""

import gc
import sys

from slopewise.cli import options, terminal


def run(words: list[str]) -> int:
    """Run one command, and return its exit status."""

    def work() -> None:
        command, given = options.parse(words)
        from slopewise.cli import actions, analyses

        getattr(actions if hasattr(actions, command) else analyses, command)(**given)

    return terminal.supervise(work)


def main() -> None:
    # Full collections, during the imports and at the exit, would only walk through modules.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
