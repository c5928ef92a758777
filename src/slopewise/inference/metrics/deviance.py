"""The quality of predicted counts, rates and skewed amounts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families import Family
from slopewise.families.target import Target
from slopewise.inference.metrics.errors import ErrorSums
from slopewise.inference.metrics.losses import Losses
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array

_BANDS_PER_SCORE, _FURTHEST_SCORE = 64, 32


def _by_rate(family: Family, block: Block, scores: Array, target: Array) -> Array:
    offset = block.offset[:, 0] if block.offset is not None and family.link.takes_exposure else 0
    rates = np.clip(
        np.nan_to_num(family.usual_scores(scores[0]) - offset), -_FURTHEST_SCORE, _FURTHEST_SCORE
    )
    bands = ((rates + _FURTHEST_SCORE) * _BANDS_PER_SCORE).astype(np.intp)
    size = 2 * _FURTHEST_SCORE * _BANDS_PER_SCORE + 1
    amounts = np.exp(offset), family.link.mean(scores[0]), target[0]
    return np.array([np.bincount(bands, block.weights * one, size) for one in amounts])


@dataclass(frozen=True, eq=False, kw_only=True)
class DevianceSums(ErrorSums):
    """The baseline is the training rows' model with no terms, which has the exposure too."""

    loss_name = "mean deviance"

    null_deviance: float
    by_rate: Array  # exposure, predicted and actual totals, by narrow bands of the predicted rate

    @classmethod
    def of(cls, scorer: Scorer, block: Block, scores: Array, all_rows: int) -> "DevianceSums":
        family = scorer.target.family
        target = family.expand(block.target)
        null = np.full(scores.shape, scorer.baseline)
        null += 0 if block.offset is None else block.offset.T
        losses = Losses.of(2 * family.loss(scores, target), block.weights)
        return cls(
            **vars(replace(ErrorSums.of(scorer, block, scores, all_rows), losses=losses)),
            null_deviance=2 * float(family.loss(null, target) @ block.weights),
            by_rate=_by_rate(family, block, scores, target),
        )

    def __add__(self, other: ErrorSums) -> "DevianceSums":
        assert isinstance(other, DevianceSums)
        return DevianceSums(
            **vars(super().__add__(other)),
            null_deviance=self.null_deviance + other.null_deviance,
            by_rate=self.by_rate + other.by_rate,
        )

    @property
    def loss(self) -> float:
        return self.losses.mean

    @property
    def skill(self) -> float | None:
        is_constant = self.null_deviance <= 1e-13 * self.weight
        return None if is_constant else 1 - self.loss * self.weight / self.null_deviance

    def figures(self, target: Target) -> dict[str, Any]:
        errors = super().figures(target)
        null = {"deviance_explained": 0.0, "mean_deviance": self.null_deviance / self.weight}
        own = {"deviance_explained": self.skill, "mean_deviance": self.loss}
        return errors | own | {"baseline": errors["baseline"] | null}
