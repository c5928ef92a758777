"""Rows of totals, known by their figures, whatever they are called.

A figure is a total only where chance can hardly explain that it is the sum or the mean of others.
That chance is the width of a match over the range in which the figure might have fallen.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from slopewise.data.reading.tables.table import Table
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import quote
from slopewise.terms.columns import Column, Numbers

_MOST_COLUMNS = 50
_HEAD = 4096  # rows
_GLANCE = 64  # rows
_MOST_RUNS = 6
_POWERS = 10.0 ** np.arange(7)  # for up to six decimals
_PRECISION = 1e-10  # of a sum that a program worked out
_LEAST_ADDENDS = 3.5  # of equal size. In a series that halves, the rest count as 3
_CHANCE = 1e-4  # for the one row that may be the sum of all others
_CHANCE_OF_RUNS = 1e-6  # since runs are sought at every row


@dataclass(frozen=True, kw_only=True)
class ColumnSum:
    """Enough of a column to tell whether its largest figure is the sum of all the others."""

    total: float
    squares: float
    rows: int
    step: float
    grain: float
    largest: float  # on the side of zero that the total is on
    refusal: InputError | None  # for that figure's row; None if it is not fitted, or no total

    def __add__(self, other: "ColumnSum") -> "ColumnSum":
        return replace(
            max(self, other, key=lambda one: abs(one.largest)),
            total=self.total + other.total,
            squares=self.squares + other.squares,
            rows=self.rows + other.rows,
            step=min(self.step, other.step),
            grain=min(self.grain, other.grain),
        )

    def check(self) -> None:
        size = abs(self.largest)
        if self.refusal is None or not size * size < self.squares < np.inf:
            return
        addends = size * size / (self.squares - size * size)
        slack = float(_slack(size, self.step, self.rows))
        chance = max(self.grain, 2 * slack) / size / addends**2
        is_sum = abs(self.total - 2 * self.largest) <= slack
        if is_sum and addends > _LEAST_ADDENDS and chance < _CHANCE:
            raise self.refusal


def column_sums(
    table: Table, columns: Mapping[str, Column], damaged: list[int], fitted: Array | range
) -> dict[str, ColumnSum]:
    """Of one part of the data. Totals of runs of rows are refused at once."""
    amounts = (
        (name, column.values)
        for name, column in columns.items()
        if isinstance(column, Numbers) and column.kind == "number" and table.rows
    )
    with np.errstate(all="ignore"):
        return {
            name: _column_sum(table, name, values, damaged, fitted)
            for name, values in islice(amounts, _MOST_COLUMNS)
        }


def _column_sum(
    table: Table, name: str, values: Array, damaged: list[int], fitted: Array | range
) -> ColumnSum:
    if damaged:
        values = values.copy()
        values[damaged] = np.nan
    total, rows = float(values.sum()), np.arange(0)
    if total != total:
        values = values[rows := np.flatnonzero(~np.isnan(values))]
        total = float(values.sum())
    if not len(values):
        return ColumnSum(
            total=0, squares=0, rows=0, step=np.inf, grain=np.inf, largest=0, refusal=None
        )

    def refusal(at: int, what: str) -> InputError | None:
        row = int(rows[at]) if len(rows) else at
        message = (
            f"{table.where(row)} is a row of totals: its {values[at]:.15g} in column {quote(name)} "
            f"is the {what}. Take such rows out of the data."
        )
        return InputError(message, column=name, place=table.place(row)) if row in fitted else None

    step, squares = _step(values[:_HEAD]), float(values @ values)
    largest = float(values.max() if total > 0 else values.min())
    for what, found in _totals_of_runs(values, step, abs(largest)):
        if error := refusal(found, what):
            raise error
    stands_out = 2 * largest * largest > squares
    top = int(np.argmax(values == largest)) if stands_out else None
    return ColumnSum(
        total=total,
        squares=squares,
        rows=len(values),
        step=step,
        grain=step or _grain(values),
        largest=largest,
        refusal=None if top is None else refusal(top, "sum of all other rows"),
    )


def _step(values: Array) -> float:
    """What all the figures are multiples of; 0 where they are not rounded."""
    for power in _POWERS[_are_whole(_POWERS[:, None] * values[:8])]:
        if _are_whole(ticks := values * power):
            return float(np.gcd.reduce(np.rint(ticks).astype(np.int64)) / power or np.inf)
    return 0


def _grain(values: Array) -> float:
    """The least distance between figures. Counts keep theirs in any unit, and from any origin."""
    gaps = np.diff(np.sort(values[:_HEAD]))
    return float(gaps[gaps > _PRECISION * np.abs(values[:_HEAD]).max()].min(initial=np.inf))


def _are_whole(lines: Array) -> Array:
    return ((np.abs(lines) < 2.0**53) & (np.abs(lines - np.rint(lines)) < 1e-4)).all(axis=-1)


def _slack(size: Array | float, step: float, rows: Array | int) -> Array:
    """Decimals may be shown rounded, and added up as they were before."""
    return np.asarray(_PRECISION * size + (0.6 * step * np.sqrt(rows) if step % 1 else 0))


def _totals_of_runs(values: Array, step: float, largest: float) -> Iterator[tuple[str, int]]:
    """Runs follow each other from either end. One alone must be most of the rows."""
    for what, side in (("sum", "above"), ("sum", "below"), ("mean", "above")):
        line, start, chances, found = values if side == "above" else values[::-1], 0, [], []
        for _ in range(_MOST_RUNS):
            rest = line[start:]
            at = _next_sum(rest, step, largest) if what == "sum" else _next_mean(rest, step)
            if at is None:
                break
            found.append(start + at)
            # A figure that recurs is one of a few, as in a count of any unit, and tells nothing.
            if np.count_nonzero(line[: found[-1] + _HEAD] == line[found[-1]]) == 1:
                chance = _chance_of_sum if what == "sum" else _chance_of_mean
                chances.append(min(chance(rest, at, step), 1))
            start = found[-1] + 1
        is_enough = len(chances) > 1 or (found and 2 * found[0] > len(values))
        if is_enough and np.prod(chances) < _CHANCE_OF_RUNS:
            for at in found:
                row = at if side == "above" else len(values) - 1 - at
                yield f"{what} of the run of rows {side} it", row


def _next_sum(values: Array, step: float, largest: float) -> int | None:
    """The first figure that is the sum of those before it."""
    for rows in (_GLANCE, 8 * _GLANCE, _HEAD):
        if np.abs(values[:rows]).sum() > 2 * largest:  # no later figure can be the sum
            values = values[:rows]
            break
    sizes, addends = np.abs(values), (values != 0).cumsum() - 1
    slack = _slack(sizes, step, np.maximum(addends, 0))
    return _first((np.abs(values.cumsum() - 2 * values) <= slack) & (addends > 1) & (sizes > 0))


def _first(fits: Array) -> int | None:
    return int(found[0]) if len(found := fits.nonzero()[0]) else None


def _chance_of_sum(values: Array, at: int, step: float) -> float:
    sizes = np.abs(values[: at + 1])
    slack = float(_slack(sizes[at], step, int(np.count_nonzero(sizes)) - 1))
    # Series that double, and those that cancel, such as differences, match by their nature.
    is_doubling = abs(sizes[at] - 2 * sizes[at - 1]) <= 2 * slack
    cancels = sizes[:at].sum() > 2 * sizes[at]
    return 1 if is_doubling or cancels else max(step or _grain(values), 2 * slack) / sizes[at]


def _next_mean(values: Array, step: float) -> int | None:
    """The same for a mean, of three figures or more."""
    for head in (values[:_GLANCE], values[:_HEAD]):  # among counts, chance soon gives one
        later, means = head[3:], head.cumsum()[2:-1] / np.arange(3.0, len(head))
        if (at := _first(np.abs(means - later) <= _slack(np.abs(later), step, 1))) is not None:
            return at + 3
    return None


def _chance_of_mean(values: Array, at: int, step: float) -> float:
    """A mean lies among the figures, so that every row before had a chance."""
    # Among rounded figures, one that is not rounded could have fallen anywhere.
    width = _step(values[: at + 1]) or (0 if _step(values[:at]) else _grain(values))
    slack = float(_slack(abs(values[at]), step, 1))
    return float(10 * at * max(width, 2 * slack) / values[:at].std())
