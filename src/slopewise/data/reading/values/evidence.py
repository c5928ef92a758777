"""What cells show of their decimal mark or date order, and what follows from it.

Evidence adds up, so the parts of a file lead to the same choice as the whole.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.values.dates import ORDERS, Calendar
from slopewise.support.arrays import Array

_SHORTEST_MONTH = 28
_FAR = 32  # halfway to the factor of 1000 between 1,250 and 1.250


def differing(one: Array, other: Array) -> Array:
    """The cells that can be read in both ways, and then mean different things."""
    return (one < other) | (one > other)


@dataclass(frozen=True)
class MarkEvidence:
    """Of all the columns of a file, for those such as 1,395 that cannot tell by themselves."""

    shown: frozenset[str] = frozenset()  # the marks of the columns that can tell
    written: frozenset[str] = frozenset()  # the characters in those that cannot

    def __add__(self, other: "MarkEvidence") -> "MarkEvidence":
        return MarkEvidence(self.shown | other.shown, self.written | other.written)

    def choose(self, separator: str, usual: Notation, sizes: Mapping[str, float]) -> str | None:
        """``sizes`` has the column's largest magnitude under each mark."""
        if self.shown:
            return min(self.shown) if len(self.shown) == 1 else None
        mark, size = self._by_habit(separator, usual), usual.largest or 0
        near = [one for one in sizes if size / _FAR < sizes[one] < size * _FAR]
        return mark if mark in near or not near else None

    def _by_habit(self, separator: str, usual: Notation) -> str | None:
        # 1.234 is read as programs write it, and so is 1,234 where commas also separate cells.
        dotted = separator in (",", "") or (separator != ";" and self.written == {"."})
        if usual.decimal is None:
            return "." if dotted else None
        if usual.separator in (None, separator):
            return usual.decimal
        # Another separator means another program, whose habit counts as much as the model's.
        habit = "." if dotted else "," if separator == ";" else None
        return usual.decimal if habit == usual.decimal else None


@dataclass(frozen=True)
class OrderEvidence:
    """Of one column of dates."""

    fitting: Counter[str] = field(default_factory=Counter)  # rows, by order
    conflicts: frozenset[tuple[str, str]] = frozenset()  # the orders that some cell tells apart
    short: frozenset[tuple[float, ...]] = frozenset()  # the fields of dates such as 24-01-05

    @classmethod
    def of(cls, calendar: Calendar, uses: Array) -> "OrderEvidence":
        """``uses`` counts the rows of each distinct cell."""
        dates = calendar.dates
        return cls(
            Counter({order: int(uses[~np.isnan(dates[order])].sum()) for order in ORDERS}),
            frozenset(
                (one, other)
                for one, other in combinations(ORDERS, 2)
                if differing(dates[one], dates[other]).any()
            ),
            frozenset(map(tuple, np.unique(calendar.short, axis=0).tolist())),
        )

    def __add__(self, other: "OrderEvidence") -> "OrderEvidence":
        return OrderEvidence(
            self.fitting + other.fitting, self.conflicts | other.conflicts, self.short | other.short
        )

    @property
    def best(self) -> list[str]:
        """The orders that the most rows fit."""
        most = max(self.fitting[order] for order in ORDERS)
        return [order for order in ORDERS if self.fitting[order] == most]

    @property
    def matters(self) -> bool:
        """Not for 2024-01-05, nor for names of months."""
        return bool(self.conflicts or self.short) or len(self.best) < len(ORDERS)

    def conflict(self, orders: list[str]) -> bool:
        return any(pair in self.conflicts for pair in combinations(orders, 2))

    def candidates(self, usual: Notation) -> list[str]:
        """The orders that are left, the likeliest first."""
        orders = self.best
        if "ymd" in orders and len(orders) > 1 and self.short:
            first, middle, last = map(set, zip(*self.short, strict=True))
            if _are_days(last) and max(last) >= 30 and 2 * len(first) < len(last):
                return ["ymd"]
            if _year_is_last(first, middle, last, usual):
                orders.remove("ymd")
            elif usual.short_years is False:
                return orders  # written in another way than in training, so perhaps year first
        return [usual.date_order] if usual.date_order in orders else orders

    def choose(self, usual: Notation) -> str | None:
        orders = self.candidates(usual)
        return orders[0] if len(orders) == 1 else None


def _are_days(values: set[float]) -> bool:
    """As years, these would be nearly all from 2001 to 2031."""
    return len(values) >= _SHORTEST_MONTH and max(values) <= 31


def _year_is_last(first: set[float], middle: set[float], last: set[float], usual: Notation) -> bool:
    """Dates have more days than years, except in a monthly or yearly series."""
    if len(first) <= len(last):
        return False
    unbroken = len(first) == max(first) - min(first) + 1
    series = unbroken and (len(middle) > 1 or last <= {1, 30, 31})
    return _are_days(first) or not (series or usual.date_order == "ymd")
