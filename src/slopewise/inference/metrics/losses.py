"""The rows' losses, summed so that their mean comes with its standard error."""

from dataclasses import dataclass

import numpy as np

from slopewise.support.arrays import Array

_POWERS = np.array([1, 1, 2, 2, 2])[:, None]  # of the weight, in each line


@dataclass(frozen=True, eq=False)
class Losses:
    sums: Array  # w, w l, w^2, w^2 l and (w l)^2, by class. Amounts are one class

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(
        cls, losses: Array, weights: Array, codes: Array | None = None, classes: int = 1
    ) -> "Losses":
        weighed = weights * losses
        if codes is None:
            totals = weights.sum(), weighed.sum(), weights @ weights, weights @ weighed
            return cls(np.array([*totals, weighed @ weighed])[:, None])
        lines = weights, weighed, weights**2, weights * weighed, weighed**2
        return cls(np.array([np.bincount(codes, line, classes) for line in lines]))

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(self.sums + other.sums)

    def by_class_weights(self, factors: Array) -> "Losses":
        return Losses(self.sums * factors**_POWERS)

    @property
    def mean(self) -> float:
        return float(self.sums[1].sum() / self.sums[0].sum())

    @property
    @np.errstate(over="ignore", invalid="ignore")
    def std_error(self) -> float:
        weight, total, squares, across, losses = self.sums.sum(axis=1)
        mean = total / weight
        return float(np.sqrt(max(losses - 2 * mean * across + mean**2 * squares, 0)) / weight)

    @property
    def entropy(self) -> float:
        """The log loss of always giving the classes' shares."""
        shares = self.sums[0] / self.sums[0].sum()
        return float(-shares @ np.log(np.where(shares > 0, shares, 1))) + 0.0
