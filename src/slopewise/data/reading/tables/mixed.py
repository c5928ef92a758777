"""Python values of any types as one Arrow column, in which a typed value keeps its meaning."""

import datetime as dt
import numbers
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import MISSING, MISSING_NUMBER

_KINDS: dict[str, Any] = {
    "text": str,
    "truth": bool | np.bool_,
    "duration": dt.timedelta | np.timedelta64,
    "number": numbers.Real | Decimal,
    "date": dt.date | np.datetime64,
    "time": dt.time,
    "list": list | tuple | np.ndarray,
}
_ABSENT_TYPES = ("NoneType", "NAType", "NaTType")
_PLAIN_FORMS = {"UUID": "bytes", "Period": "start_time"}  # which not every PyArrow knows
_LIKE_THOUSANDS = r"^-?\d{1,3}\.\d{3}$"
_FEW = 12


def from_values(values: Sequence[Any], percent: bool = False, decimal: str | None = None) -> Any:
    """Typed if all values that are not missing are of one kind, and otherwise text.

    ``percent`` is whether the numbers are shown as percentages, and ``decimal`` the mark that
    the user has named for text.
    """
    types = {kind for kind in set(map(type, values)) if kind.__name__ not in _ABSENT_TYPES}
    kinds = set(map(_kind_of, types))
    if len(kinds) > 1:
        present = _without_missing(values)
        if any(new is not old for new, old in zip(present, values, strict=True)):
            return from_values(present, percent, decimal)
    elif (column := _of_one_kind(values, types, kinds)) is not None:
        return column
    return spelled(values, percent, decimal)


def spelled(values: Sequence[Any], percent: bool = False, decimal: str | None = None) -> Any:
    """The values as a column of text."""
    has_comma = any(isinstance(value, str) and re.search(r"\d,\d", value) for value in values)
    markless = has_comma or decimal == ","
    return pa.array([_spelling(value, percent, markless) for value in values], pa.string())


def _kind_of(kind: type) -> str:
    return next((name for name, types in _KINDS.items() if issubclass(kind, types)), kind.__name__)


def _is_absent(value: Any) -> bool:
    return type(value).__name__ in _ABSENT_TYPES or (isinstance(value, float) and value != value)


def _without_missing(values: Sequence[Any]) -> list[Any]:
    """Among a few codes, "none" may be one more; among measurements it is a gap."""
    present = [None if _is_absent(value) else value for value in values]
    typed = {value for value in present if isinstance(value, float | int | dt.date | dt.timedelta)}
    words = MISSING_NUMBER if len(typed) > _FEW else MISSING
    cleared = [None if isinstance(v, str) and v.strip().casefold() in words else v for v in present]
    return present if any(isinstance(value, str) for value in cleared) else cleared


def _of_one_kind(values: Sequence[Any], types: set[type], kinds: set[str]) -> Any:
    if dt.date in types and len(types) > 1:  # Arrow would drop the others' time of day
        values = [dt.datetime.combine(v, dt.time()) if type(v) is dt.date else v for v in values]
    if attribute := _PLAIN_FORMS.get(" ".join(kinds)):
        values = [None if _is_absent(v) else getattr(v, attribute) for v in values]
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        if kinds != {"number"}:
            return None
    try:
        return pa.array([None if _is_absent(v) else float(v) for v in values], pa.float64())
    except OverflowError:
        return None


def _spelling(value: Any, percent: bool, markless: bool) -> str | None:
    """Text that can be read in one way only: a typed 1.234 must not become 1234."""
    if _is_absent(value):
        return None
    kind = _kind_of(type(value))
    if kind == "truth":
        return str(value).lower()
    if kind != "number" or not Decimal(text := _digits(value)).is_finite():
        return str(value).encode(errors="replace").decode()  # half of an emoji is not UTF-8
    if percent:
        text = format(Decimal(text).scaleb(2), "f")
    if markless and "." in text:
        exponent = int(Decimal(text).as_tuple().exponent)
        text = f"{Decimal(text).scaleb(-exponent):f}e{exponent}"
    elif re.match(_LIKE_THOUSANDS, text):
        text += "0"
    return f"{text}%" if percent else text


def _digits(number: Any) -> str:
    exact = isinstance(number, int | Decimal | np.number)
    return str(number if exact else float(number)).removesuffix(".0")


def as_text(cells: Any) -> Any:
    """A column of any plain type as text that can be read in one way only."""
    text = cells.cast(pa.string())
    if not (pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type)):
        return text
    return pc.replace_substring_regex(text, _LIKE_THOUSANDS, r"\00")


def whole_if_possible(cells: Any) -> Any:
    """For formats that store every number as a float, so that a code reads 2 and not 2.0."""
    if not pa.types.is_floating(cells.type):
        return cells
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells
