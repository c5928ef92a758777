"""The order of a column's levels, or of a target's classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from slopewise.errors import InputError
from slopewise.support.labels import MISSING_LEVEL, LabelIndex
from slopewise.support.notes import listing, quote
from slopewise.terms.surveys import Survey

Order = tuple[Any, ...]
Level = TypeVar("Level")


def to_orders(given: Any) -> dict[str, Order]:
    """From a dict, or text such as ``size=small<large,grade=C<B<A``."""
    if not given:
        return {}
    if isinstance(given, str):
        given = _parse(given)
    if not isinstance(given, Mapping):
        raise InputError(
            'order must be a dict of columns and levels: {"size": ["small", "large"]}.'
        )
    return {str(name): to_order(levels) for name, levels in given.items()}


def _parse(text: str) -> dict[str, str]:
    """A comma starts another column only before a name and ``=``, so levels may hold commas."""
    clauses: list[str] = []
    for part in text.split(","):
        if clauses and "=" not in part.partition("<")[0]:
            clauses[-1] += f",{part}"
        else:
            clauses.append(part)
    pairs = [clause.partition("=") for clause in clauses]
    if not all(name.strip() and sign for name, sign, _ in pairs):
        raise InputError(
            f'--order takes text such as "size=small<medium<large"; not {quote(text)}.'
        )
    return {name.strip(): levels for name, _, levels in pairs}


def to_order(levels: Any) -> Order:
    if isinstance(levels, str):
        levels = [level.strip() for level in levels.split("<")]
    order = tuple(levels) if isinstance(levels, Iterable) else ()
    if len(order) < 2 or len(set(map(str, order))) < len(order) or "" in order:
        raise InputError(f"An order must name two levels or more, each once; not {quote(order)}.")
    return order


def declared_order(y: Any) -> Order | None:
    """Of an ordered pandas category, or a Polars enum."""
    kind: Any = getattr(y, "dtype", None)
    is_ordered = getattr(kind, "ordered", False) or type(kind).__name__ == "Enum"
    return tuple(kind.categories) if is_ordered else None


def in_order(name: str, levels: Iterable[Level], order: Sequence[Any]) -> tuple[Level, ...]:
    index = LabelIndex(order)
    places = {x: len(order) if x == MISSING_LEVEL else index.find(x) for x in levels}
    if strange := [level for level, place in places.items() if place is None]:
        raise InputError(
            f"The order of {quote(name)} leaves out {listing(map(quote, strange))}. It must name "
            "every level.",
            column=name,
        )
    return tuple(sorted(places, key=lambda level: places[level] or 0))


def ordered_survey(
    name: str, survey: Survey, spellings: dict[str, str], order: Order | None
) -> Survey:
    if order is None:
        return survey
    levels = in_order(name, survey.levels(spellings), order)
    places = {level: at for at, level in enumerate(levels)}
    labels = sorted(survey.labels, key=lambda x: places.get(spellings.get(str(x), str(x)), 0))
    return replace(
        survey, labels={x: survey.labels[x] for x in labels}, declared=True, is_ordered=True
    )
