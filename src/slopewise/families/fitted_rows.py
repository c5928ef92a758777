"""What a family sees of a fit, to estimate its own parameters: sums over rows, and no rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.support.arrays import Array

_GATHERED = 1 << 15  # rows. A further pass is quicker than sorting more
_DIGIT_BITS = 16


class Rows(NamedTuple):
    """Some rows of a model with one score. No weight is zero."""

    scores: Array
    target: Array
    weights: Array  # times the trials
    trials: Array | float


Values = Callable[[Rows], Array]


@dataclass(frozen=True, kw_only=True)
class FittedRows:
    total: Callable[[Callable[[Rows], Any]], Any]  # adds up a function of runs of rows; a pass
    rows: int
    weight: float
    edf: float = 0.0  # of a shrunk fit

    def median(self, value_of: Values) -> float:
        return float(self.around(value_of, 0.5).mean())

    def quantile(self, value_of: Values, share: float, observations: float) -> float:
        """R's default kind, which interpolates between two of so many observations."""
        before, part = divmod((observations - 1) * share, 1)
        low, high = self.around(value_of, (before + 1) / observations)
        return float(low + part * (high - low))

    def around(self, value_of: Values, share: float) -> Array:
        """The values just before and just after this share of the weight, exactly.

        Floats have keys that sort as they do, so each pass settles the next 16 bits of the key,
        until few enough rows are left to sort.
        """
        prefix, bits, left, wanted = 0, 64, self.rows, self.weight * share
        slack = 1e-12 * self.weight
        while left > _GATHERED and bits:
            weights, counts = self.total(partial(_histogram, value_of, prefix, bits))
            digit = int(np.argmax((np.cumsum(weights) >= wanted - slack) & (counts > 0)))
            wanted -= weights[:digit].sum()
            prefix, bits, left = (prefix << _DIGIT_BITS) + digit, bits - _DIGIT_BITS, counts[digit]
        values, weights = np.hstack(self.total(partial(_gather, value_of, prefix, bits)))
        order = np.argsort(values)
        places = np.searchsorted(np.cumsum(weights[order]), [wanted - slack, wanted + slack])
        return values[order[np.minimum(places, len(order) - 1)]]


def _keys(values: Array) -> Array:
    bits = (values + 0.0).view(np.int64)  # minus zero becomes zero
    return (bits ^ ((bits >> 63) | np.int64(-1 << 63))).view(np.uint64)


def _histogram(value_of: Values, prefix: int, bits: int, rows: Rows) -> tuple[Array, Array]:
    keys, size = _keys(value_of(rows)), 1 << _DIGIT_BITS
    inside = keys >> bits == prefix
    digits = ((keys[inside] >> bits - _DIGIT_BITS) & size - 1).view(np.int64)
    return np.bincount(digits, rows.weights[inside], size), np.bincount(digits, minlength=size)


def _gather(value_of: Values, prefix: int, bits: int, rows: Rows) -> list[Array]:
    """The distinct values in the range, and the next above it, over their weights."""
    values = value_of(rows)
    heads = _keys(values) >> bits
    kept = (heads == prefix) | (
        values == np.where(heads > prefix, values, np.inf).min(initial=np.inf)
    )
    distinct, places = np.unique(values[kept], return_inverse=True)
    return [np.array([distinct, np.bincount(places, rows.weights[kept])])]
