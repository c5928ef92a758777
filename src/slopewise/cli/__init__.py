"""The ``slopewise`` command."""

import gc
import sys

from slopewise.cli import options, terminal


class _WithoutPandas:
    """PyArrow imports pandas if it can, at a quarter of a second, though no command uses it."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def run(words: list[str], owns_process: bool = False) -> int:
    """Run one command, and return its exit status."""

    def work() -> None:
        command, given = options.parse(words)
        if owns_process:
            gc.disable()  # imports make no garbage, and searching them takes a fifth of their time
            if "scheduler" not in given:
                sys.meta_path.insert(0, _WithoutPandas())
        from slopewise.cli import actions
        from slopewise.engine.sources import Shape

        if owns_process:
            gc.freeze()
            gc.enable()
            Shape.COMPILED_FROM *= 5  # a single fit must earn back the loading of Numba by itself
        getattr(actions, command)(**given)

    return terminal.attend(work)


def main() -> None:
    status = run(sys.argv[1:], owns_process=True)
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(status)
