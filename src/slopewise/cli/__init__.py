"""The ``slopewise`` command."""

from slopewise.cli.commands import app


def main() -> None:
    app(prog_name="slopewise")
