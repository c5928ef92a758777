"""The elastic net, with a strength of its own for each coefficient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Penalty:
    """``sum(ridge * b**2) / 2 + sum(lasso * abs(b))``"""

    ridge: Array
    lasso: Array

    @classmethod
    def none(cls, size: int) -> "Penalty":
        return cls(np.zeros(size), np.zeros(size))

    @classmethod
    def elastic_net(cls, alpha: float, l1_ratio: float, units: Array, factors: Array) -> "Penalty":
        """The penalty on ``b * units``, the coefficients of scaled columns."""
        zeros, weights = np.zeros(len(units)), alpha * factors * units
        return cls(
            (1 - l1_ratio) * weights * units if l1_ratio < 1 else zeros,
            l1_ratio * weights if l1_ratio else zeros,
        )

    @cached_property
    def has_ridge(self) -> bool:
        return bool(self.ridge.any())

    @cached_property
    def has_lasso(self) -> bool:
        return bool(self.lasso.any())

    def take(self, slots: Array) -> "Penalty":
        return Penalty(self.ridge[slots], self.lasso[slots])


def shrink(values: Array, thresholds: Array) -> Array:
    """The proximal step of the lasso: move towards zero, and stop there."""
    return values - np.clip(values, -thresholds, thresholds)
