"""The ``slopewise`` command."""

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
    sys.exit(run(sys.argv[1:]))
