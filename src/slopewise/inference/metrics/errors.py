"""The quality of a linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families.target import Target
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array

_POINTS = 3000


@dataclass(frozen=True, eq=False)
class ErrorSums:
    rows: int
    weight: float
    mean: Array  # of each target
    spread: Array  # the sum of squares about the mean
    squared: Array
    absolute: Array
    points: Array  # a sample of (predicted, actual) for plots; never saved

    @classmethod
    def of(cls, _scorer: Scorer, block: Block, scores: Array, all_rows: int) -> "ErrorSums":
        weights, actual = block.weights, block.target
        weight, errors = float(weights.sum()), scores.T - actual
        mean = actual[:1].sum(axis=0) + weights @ (actual - actual[:1]) / (weight or 1)
        step = max(all_rows // _POINTS, 1)
        return cls(
            len(block),
            weight,
            mean,
            weights @ (actual - mean) ** 2,
            weights @ errors**2,
            weights @ np.abs(errors),
            np.column_stack([scores[0, ::step], actual[::step, 0]]),
        )

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        weight = self.weight + other.weight
        step, share = other.mean - self.mean, other.weight / (weight or 1)
        return ErrorSums(
            self.rows + other.rows,
            weight,
            self.mean + step * share,
            self.spread + other.spread + step**2 * self.weight * share,
            self.squared + other.squared,
            self.absolute + other.absolute,
            np.vstack([self.points, other.points]),
        )

    @property
    def loss(self) -> float:
        return float(self.squared.mean() / self.weight)

    @property
    def skill(self) -> float | None:
        """R2: the share of a constant prediction's loss that the model removes."""
        return float(np.mean(1 - self.squared / self.spread)) if self.spread.all() else None

    def figures(self, _target: Target) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "r2": self.skill,
            "rmse": self.loss**0.5,
            "mae": float(self.absolute.mean() / self.weight),
            "baseline": {"r2": 0.0, "rmse": float(self.spread.mean() / self.weight) ** 0.5},
        }
