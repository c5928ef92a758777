"""The ``slopewise`` command."""

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from slopewise.cli import options, streams, terminal
from slopewise.cli.starting import import_quickly

_MODULES = {
    "predict": "predicting",
    **dict.fromkeys(["fit", "evaluate", "show", "export"], "actions"),
    **dict.fromkeys(
        ["test", "means", "contrasts", "effects", "margins", "diagnostics", "compare"], "analyses"
    ),
}


def run(words: list[str], load: Callable[[str], ModuleType] = import_module) -> int:
    """Run one command, and return its exit status."""

    def work() -> None:
        command, given = options.parse(words)
        streams.check_apart_from([given.get("data"), given.get("model"), *given.get("models", ())])
        getattr(load(f"slopewise.cli.{_MODULES[command]}"), command)(**given)

    return terminal.supervise(work)


def main() -> None:
    # Full collections, during the imports and at the exit, would only walk through modules.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    streams.secure()
    status = run(sys.argv[1:], import_quickly)
    gc.freeze()
    sys.exit(status)
