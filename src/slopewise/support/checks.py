"""Checks of option values, with one wording for all of them."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from slopewise.errors import InputError
from slopewise.support.notes import quote


def is_number(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_number(
    name: str,
    value: Any,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    most: float = math.inf,
    below: float = math.inf,
) -> None:
    number = value if is_number(value) else math.nan
    if not (least <= number <= most and above < number < below):
        bounds = {"at least": least, "above": above, "at most": most, "below": below}
        rule = " and ".join(f"{word} {at:g}" for word, at in bounds.items() if math.isfinite(at))
        raise InputError(f"{name} must be a number {rule}, not {quote(value)}.")


def check_whole(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {quote(value)}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, str | bool | None) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {allowed}; not {quote(value)}.")
