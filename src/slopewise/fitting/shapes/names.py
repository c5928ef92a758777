"""The columns that the options of shapes name."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

from slopewise.data.dataset import Dataset
from slopewise.data.options import to_items
from slopewise.data.plan import Plan
from slopewise.errors import InputError
from slopewise.fitting.spec.spec import Spec
from slopewise.support.notes import listing, quote, unknown


def columns_of(dataset: Dataset) -> list[str]:
    plan = dataset.plan
    return [one.name for one in plan.features] if isinstance(plan, Plan) else plan.inputs


def named(given: Any, columns: Collection[str], terms: Collection[str] = ()) -> str:
    """An array's columns may also be given by position, from 0."""
    if str(given) in columns or str(given) in terms:
        return str(given)
    is_position = isinstance(given, Integral) and not isinstance(given, bool)
    if is_position and 0 <= int(given) < len(columns):
        numbered = [f"x{at + 1}" for at in range(len(columns))]
        if list(columns) == numbered:
            return numbered[int(given)]
    noun = "column or term" if terms else "column of the model"
    raise unknown(noun, str(given), dict.fromkeys([*columns, *terms]))


def _split(given: Any, mark: str, columns: Collection[str]) -> tuple[Any, ...]:
    if isinstance(given, str) and given not in columns:
        return tuple(name.strip() for name in given.split(mark))
    return to_items(given)


def directed(given: Any, columns: Collection[str]) -> list[str]:
    return [named(one, columns) for one in _split(given, ",", columns)]


def directions(spec: Spec, columns: Collection[str]) -> dict[str, int]:
    """1 for each column that is to raise the prediction, and -1 for each that is to lower it."""
    up, down = (directed(given, columns) for given in (spec.increasing, spec.decreasing))
    if both := [name for name in up if name in down]:
        raise InputError(
            f"{listing(both)} cannot be both increasing and decreasing. To give it no effect, "
            "leave it out."
        )
    return dict.fromkeys(up, 1) | dict.fromkeys(down, -1)


def constrained_columns(spec: Spec, columns: Collection[str]) -> set[str]:
    bounded = map(str, spec.bounds) if isinstance(spec.bounds, Mapping) else columns
    return {*directions(spec, columns), *(() if spec.bounds is None else bounded)}


def given_pairs(spec: Spec, columns: Collection[str]) -> set[frozenset[str]] | None:
    """None where they are to be chosen."""
    if not isinstance(spec.pairs, Collection):
        return None
    pairs = set()
    for given in _split(spec.pairs, ",", ()):
        names = [named(one, columns) for one in _split(given, ":", columns)]
        if len(names) != 2 or names[0] == names[1]:
            raise InputError(f"A pair is two columns, such as age:city; not {quote(given)}.")
        pairs.add(frozenset(names))
    return pairs
