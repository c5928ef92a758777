"""The quality of predicted amounts."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families.target import Target
from slopewise.inference.metrics.losses import Losses
from slopewise.inference.metrics.mistakes import Mistakes
from slopewise.inference.metrics.scored import Scored
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array

_POINTS = 3000


def _by_offset(scorer: Scorer, block: Block) -> Array | float:
    """What an offset or exposure explains is no merit of the model's, so the baseline has it."""
    link = scorer.target.link
    if block.offset is None or not (link.has_units or scorer.baseline):
        return 0.0
    return link.mean(scorer.baseline + block.offset)


@dataclass(frozen=True, eq=False, kw_only=True)
class ErrorSums:
    loss_name: ClassVar[str] = "mean squared error"

    rows: int
    weight: float
    mean: Array  # of each target
    spread: Array  # the sum of squares about the mean
    squared: Array
    absolute: Array
    losses: Losses
    points: Array  # a sample of (predicted, actual) for plots; never saved
    scored: Scored
    mistakes: Mistakes  # by the first target

    @classmethod
    def of(cls, scorer: Scorer, block: Block, scores: Array, all_rows: int) -> "ErrorSums":
        family, weights = scorer.target.family, block.weights
        actual = scorer.target.in_own_units(family.expand(block.target).T)
        predicted = scorer.target.link.mean(scores)
        weight, errors = float(weights.sum()), predicted.T - actual
        rest = actual - _by_offset(scorer, block)
        mean = rest[:1].sum(axis=0) + weights @ (rest - rest[:1]) / (weight or 1)
        step = max(all_rows // _POINTS, 1)
        squares = errors**2
        return cls(
            rows=len(block),
            weight=weight,
            mean=mean,
            spread=weights @ (rest - mean) ** 2,
            squared=weights @ squares,
            absolute=weights @ np.abs(errors),
            losses=Losses.of(squares.mean(axis=1), weights),
            points=np.column_stack([predicted[0, ::step], actual[::step, 0]]),
            scored=Scored.of(block, scores, all_rows),
            mistakes=Mistakes.of(block.numbers, squares[:, 0], predicted[0]),
        )

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        weight = self.weight + other.weight
        step, share = other.mean - self.mean, other.weight / (weight or 1)
        return ErrorSums(
            rows=self.rows + other.rows,
            weight=weight,
            mean=self.mean + step * share,
            spread=self.spread + other.spread + step**2 * self.weight * share,
            squared=self.squared + other.squared,
            absolute=self.absolute + other.absolute,
            losses=self.losses + other.losses,
            points=np.vstack([self.points, other.points]),
            scored=self.scored + other.scored,
            mistakes=self.mistakes + other.mistakes,
        )

    @property
    def loss(self) -> float:
        return float(self.squared.mean() / self.weight)

    @property
    def skill(self) -> float | None:
        """The share of a constant prediction's loss that the model removes."""
        return self.r2

    @property
    def r2(self) -> float | None:
        return float(np.mean(1 - self.squared / self.spread)) if self.spread.all() else None

    def figures(self, _target: Target) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "r2": self.r2,
            "rmse": float(self.squared.mean() / self.weight) ** 0.5,
            "mae": float(self.absolute.mean() / self.weight),
            "baseline": {"r2": 0.0, "rmse": float(self.spread.mean() / self.weight) ** 0.5},
        }
