"""The quality of predicted quantiles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families.distributions.quantile import Quantile, pinball
from slopewise.families.target import Target
from slopewise.inference.metrics.errors import ErrorSums
from slopewise.inference.metrics.losses import Losses
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class PinballSums(ErrorSums):
    """The baseline is the training rows' quantile, after any offset."""

    loss_name = "pinball loss"

    null_loss: float
    covered: Array  # the weight of the rows at or below the prediction, and the baseline's

    @classmethod
    def of(cls, scorer: Scorer, block: Block, scores: Array, all_rows: int) -> "PinballSums":
        target, weights = scorer.target, block.weights
        family = target.family
        assert isinstance(family, Quantile)
        null = np.full(scores.shape, scorer.baseline)
        null += 0 if block.offset is None else block.offset.T
        both, stored = np.vstack([scores, null]), block.target[:, 0]
        residuals = target.in_own_units(stored) - target.link.mean(both)
        own, baseline = pinball(residuals, family.quantile)
        errors = ErrorSums.of(scorer, block, scores, all_rows)
        return cls(
            **vars(replace(errors, losses=Losses.of(own, weights))),
            null_loss=float(baseline @ weights),
            covered=(stored - both <= family.tie) @ weights,
        )

    def __add__(self, other: ErrorSums) -> "PinballSums":
        assert isinstance(other, PinballSums)
        return PinballSums(
            **vars(super().__add__(other)),
            null_loss=self.null_loss + other.null_loss,
            covered=self.covered + other.covered,
        )

    @property
    def loss(self) -> float:
        return self.losses.mean

    @property
    def skill(self) -> float | None:
        """Koenker and Machado's (1999) R1."""
        return 1 - self.loss * self.weight / self.null_loss if self.null_loss else None

    def figures(self, target: Target) -> dict[str, Any]:
        errors, (own, null) = super().figures(target), (self.covered / self.weight).tolist()
        loss = self.null_loss / self.weight
        baseline = {"pinball_loss": loss, "pinball_explained": 0.0, "coverage": null}
        found = {"pinball_loss": self.loss, "pinball_explained": self.skill, "coverage": own}
        return errors | found | {"baseline": errors["baseline"] | baseline}
