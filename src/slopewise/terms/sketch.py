"""A number's distribution in bounded space, which merges exactly and in any order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slopewise.support.arrays import Array

_MOST_BINS = 4096
_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True, eq=False)
class Sketch:
    """Values share a bin if they differ only in so many low bits; none, while they are few."""

    least: Array  # of each bin, rising
    weights: Array
    greatest: float
    dropped_bits: int = 0
    unit: float = 1.0  # the bits are those of the values over this

    @classmethod
    def of(
        cls, values: Array, weights: Array, dropped_bits: int = 0, unit: float = 1.0
    ) -> "Sketch":
        if not len(values):
            return cls(values, weights, -np.inf, unit=unit)
        if (weights == weights[0]).all():
            values = np.sort(values)
        else:
            order = np.argsort(values, kind="stable")
            values, weights = values[order], weights[order]
        values = values.astype(np.float64) + 0.0  # which turns -0 into 0
        bits = (values / unit + 0.0).view(np.uint64)
        keys = np.where(bits >= _SIGN, ~bits, bits | _SIGN)  # in the order of the values
        changes = keys[1:] ^ keys[:-1]
        if np.count_nonzero(changes) >= _MOST_BINS:
            needed = int(np.partition(changes[changes > 0], -_MOST_BINS)[-_MOST_BINS]).bit_length()
            dropped_bits = max(dropped_bits, needed)
        firsts = np.r_[0, 1 + np.flatnonzero(changes >> np.uint64(dropped_bits))]
        totals = np.add.reduceat(weights, firsts, dtype=np.float64)
        return cls(values[firsts], totals, float(values[-1]), dropped_bits, unit)

    def __add__(self, other: "Sketch") -> "Sketch":
        merged = Sketch.of(
            np.r_[self.least, other.least],
            np.r_[self.weights, other.weights],
            max(self.dropped_bits, other.dropped_bits),
            self.unit,
        )
        greatest = max(self.greatest, other.greatest)
        return replace(merged, greatest=greatest)

    @cached_property
    def values(self) -> Array:
        """One for each bin. They include both extremes."""
        return np.r_[self.least[:-1], self.greatest][: len(self.least)]

    @cached_property
    def positions(self) -> Array:
        """From 0 to 1: the mean of each value's rank among the rows and among the values."""
        weights, size = self.weights, len(self.weights)
        ranks = (np.cumsum(weights) - weights / 2) / weights.sum() + np.arange(size) / size
        return (ranks - ranks[0]) / (ranks[-1] - ranks[0])

    def knots(self, most: int) -> Array:
        """Values at even steps of position. A common value is wide, so knots fall on or by it."""
        if len(self.values) <= most:
            return self.values
        places = np.interp(np.linspace(0, 1, most), self.positions, np.arange(len(self.values)))
        # Off the half, so that rounding in the weights cannot move a knot.
        return self.values[np.unique((places + 0.500001).astype(int))]
