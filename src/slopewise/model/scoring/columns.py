"""The names of an output's columns, none of which may hide another."""

from collections.abc import Iterable
from typing import TypeVar

from slopewise.errors import InputError
from slopewise.support.notes import quote

Values = TypeVar("Values")


def distinct(results: Iterable[tuple[str, Values]]) -> dict[str, Values]:
    columns: dict[str, Values] = {}
    for name, values in results:
        if name in columns:
            raise InputError(
                f"Two results would be called {quote(name)}. Rename a class or a target."
            )
        columns[name] = values
    return columns


def with_kept(kept: dict[str, Values], results: dict[str, Values]) -> dict[str, Values]:
    """A kept column yields its name to a result, and takes one that is free."""
    columns: dict[str, Values] = {}
    for own, values in kept.items():
        name = own
        while name in results or name in columns or (name != own and name in kept):
            name = f"input_{name}"
        columns[name] = values
    return columns | results
