"""Results go to standard output; progress, notes and errors to standard error."""

import contextlib
import io
import json
import signal
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from slopewise.cli.stopping import Stopped, stoppable
from slopewise.errors import SlopewiseError
from slopewise.reporting.sections import Section, lines_of, printable, to_text
from slopewise.support.notes import Note

_PATIENCE = 0.7  # seconds before a progress bar is worth showing


class _Bar:
    def __init__(self) -> None:
        self._started, self._stage = time.monotonic(), ""
        self._display: Any = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if self._display is None:
            if not sys.stderr.isatty() or time.monotonic() - self._started < _PATIENCE:
                return
            from rich import progress as rich
            from rich.console import Console

            columns = (
                rich.TextColumn("{task.description}"),
                rich.BarColumn(),
                rich.TaskProgressColumn(),
                rich.TimeElapsedColumn(),
            )
            self._display = rich.Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._display.start()
        if stage != self._stage or not self._display.task_ids:
            for task in self._display.task_ids:
                self._display.remove_task(task)
            self._stage = stage
            self._display.add_task(stage, total=total)
        self._display.update(self._display.task_ids[0], completed=done)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display, self._started = None, time.monotonic()


_bar = _Bar()


def supervise(work: Callable[[], None]) -> int:
    """Show the work's progress, and turn whatever stops it into a message and an exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with stoppable(_bar), contextlib.suppress(SystemExit):  # which ends --help
            work()
        sys.stdout.flush()
    except SlopewiseError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("There is not enough memory. Set a budget with --memory, or use fewer terms.")
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _fail(f"{error.strerror or error}.")
    except KeyboardInterrupt as stop:
        return stop.status if isinstance(stop, Stopped) else 128 + signal.SIGINT
    finally:
        _bar.close()
    return 0


def _fail(message: str) -> int:
    tell(f"Error: {message}")
    return 2


def finish_progress() -> None:
    _bar.close()


def tell(message: str) -> None:
    _bar.close()
    print(printable(message), file=sys.stderr)


def tell_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        tell(
            ("Warning: " if note.is_warning else "" if note.kind == "reading" else "Note: ")
            + note.message
        )


def show(sections: list[Section]) -> None:
    _bar.close()
    rule = "─" if (sys.stdout.encoding or "utf").lower().startswith("utf") else "-"
    if not sys.stdout.isatty():
        print(to_text(sections, rule))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(highlight=False)
    for kind, text in lines_of(sections, rule):
        # A figure is never cut short: if a table cannot fit, it runs over.
        console.print(Text(text, "bold" if kind == "heading" else ""), soft_wrap=kind != "sentence")


def show_json(value: Any) -> None:
    _bar.close()
    print(json.dumps(value, indent=2, allow_nan=False))
