"""What a family sees of a fit, to estimate its own parameters: sums over rows, and no rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.support.arrays import Array

_GATHERED = 1 << 18  # rows that may be brought together
_DIGIT_BITS = 16


class Rows(NamedTuple):
    """Some rows of a model with one score. No weight is zero."""

    scores: Array
    target: Array
    weights: Array  # times the trials
    trials: Array | float


@dataclass(frozen=True, kw_only=True)
class FittedRows:
    total: Callable[[Callable[[Rows], Any]], Any]  # adds up a function of runs of rows; a pass
    rows: int
    weight: float

    def median(self, size_of: Callable[[Rows], Array]) -> float:
        """The exact weighted median of values that are never negative.

        The bits of such floats sort as the floats do, so each pass settles the next 16 of them,
        until few enough rows are left to sort.
        """
        low, bits, left, wanted = 0, 63, self.rows, self.weight / 2
        slack = 1e-12 * self.weight
        while left > _GATHERED and bits:
            shift = max(bits - _DIGIT_BITS, 0)
            weights, counts = self.total(partial(_histogram, size_of, low, bits, shift))
            digit = int(np.argmax((np.cumsum(weights) >= wanted - slack) & (counts > 0)))
            wanted -= weights[:digit].sum()
            low, bits, left = low + (digit << shift), shift, counts[digit]
        values, weights = np.hstack(self.total(partial(_gather, size_of, low, bits)))
        order = np.argsort(values)
        reached = np.cumsum(weights[order])
        middle = np.searchsorted(reached, [wanted - slack, wanted + slack])
        return float(values[order[np.minimum(middle, len(order) - 1)]].mean())


def _histogram(
    size_of: Callable[[Rows], Array], low: int, bits: int, shift: int, rows: Rows
) -> tuple[Array, Array]:
    keys = size_of(rows).view(np.int64) - low
    inside, size = keys >> bits == 0, 1 << (bits - shift)
    digits = keys[inside] >> shift
    return np.bincount(digits, rows.weights[inside], size), np.bincount(digits, minlength=size)


def _gather(size_of: Callable[[Rows], Array], low: int, bits: int, rows: Rows) -> list[Array]:
    """The distinct values in the range, and the next above it, over their weights."""
    values = size_of(rows)
    side = (values.view(np.int64) - low) >> bits
    kept = (side == 0) | (values == values.min(where=side > 0, initial=np.inf))
    distinct, places = np.unique(values[kept], return_inverse=True)
    return [np.array([distinct, np.bincount(places, rows.weights[kept])])]
