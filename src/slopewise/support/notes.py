"""Notes: what a fit assumed, left out or wants its user to know."""

import difflib
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from slopewise.errors import Advice, ConvergenceWarning, InputError, SlopewiseWarning

UNSAVED = {"unsaved": True}  # the metadata of a field that the model file leaves out

_WARNINGS = {
    "convergence": ConvergenceWarning,
    "leak": SlopewiseWarning,
    "unseen": SlopewiseWarning,
    "bad_rows": SlopewiseWarning,
    "out_of_range": SlopewiseWarning,
    "missing_code": SlopewiseWarning,
    "notation": SlopewiseWarning,
}


@dataclass(frozen=True)
class Note:
    """One remark. People read ``message``; programs read the rest."""

    kind: str
    message: str
    columns: tuple[str, ...] = ()  # the columns, or terms, that it is about
    rows: int | None = None  # how many it concerns
    # Not yet in the message: the end of the fit adds what its options allow.
    advice: tuple[Advice, ...] = field(default=(), repr=False, compare=False, metadata=UNSAVED)

    def __str__(self) -> str:
        return self.message

    @property
    def is_warning(self) -> bool:
        return self.kind in _WARNINGS


def warn(notes: Iterable[Note]) -> None:
    """Raise the notes that must not be overlooked as Python warnings."""
    for note in notes:
        if note.is_warning:
            warnings.warn(note.message, _WARNINGS[note.kind], stacklevel=3)


def count(number: float, noun: str, plural: str = "") -> str:
    """``count(1200, "row")`` is "1,200 rows"."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items as in a sentence, cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quote(value: object, most: int = 60) -> str:
    """Show a user's value in a message, with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "...")


def unknown(noun: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among ``known``, suggesting the nearest."""
    names = {str(item).casefold(): item for item in known}
    near = difflib.get_close_matches(str(name).casefold(), names, n=1)
    hint = (
        f"Did you mean {quote(names[near[0]])}?"
        if near
        else f"There {'is' if len(names) == 1 else 'are'} {listing(map(quote, names.values()))}."
    )
    return InputError(f"There is no {noun} {quote(name)}. {hint}")


def unusable(action: str, path: Path, error: OSError) -> InputError:
    """The error for a file that the operating system would not read or write."""
    return InputError(f"Cannot {action} {path}: {error.strerror or error}.")
