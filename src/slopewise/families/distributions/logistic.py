"""Cross-entropy through a sigmoid. The target is 0 or 1."""

from typing import Any

import numpy as np

from slopewise.families.family import Constants, Family
from slopewise.families.links import LogitLink
from slopewise.families.responses import TwoClasses
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import exp, log1p


class Logistic(Family):
    name = "logistic"
    response = TwoClasses()
    link = LogitLink()
    greatest_curvature = 0.25
    grouped_model = "binomial"
    links = convex_links = ("probit", "cloglog", "log", "identity")
    distribution_name = "binary"

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        sign = 1 - 2 * target
        against = scores * sign
        small = xp.exp(-xp.abs(scores))
        rounded = small + 1
        # As exact as log1p, which takes twice as long as log.
        values = (
            xp.log(rounded) + (small - (rounded - 1)) + xp.maximum(against, xp.zeros_like(against))
        )
        # The probability of the wrong class, not 1 - p, which cancels on well-fitted rows.
        wrong = xp.maximum(small, xp.astype(against >= 0, small.dtype))  # quicker than where
        return values[..., 0, :], sign * wrong / rounded

    def curvature(self, scores: Array, target: Array) -> Array:
        small = np.exp(-np.abs(scores))
        return small / (1 + small) ** 2

    def loss(self, scores: Array, target: Array) -> Array:
        against = (scores * (1 - 2 * target))[..., 0, :]
        small = np.abs(against)
        np.exp(np.negative(small, out=small), out=small)
        rounded = small + 1.0
        small -= rounded - 1.0
        small += np.log(rounded, out=rounded)
        return np.add(small, np.maximum(against, 0, out=against), out=small)

    def slopes(self, scores: Array, target: Array) -> Array:
        with np.errstate(over="ignore"):  # infinity gives the right limit
            slopes = np.exp(-scores)
        slopes += 1.0
        return np.subtract(np.reciprocal(slopes, out=slopes), target, out=slopes)

    @staticmethod
    def row_loss(score: float, target: float, _: Constants) -> tuple[float, float, float]:
        against = -score if target > 0 else score
        small = exp(-abs(score))
        likelier = 1.0 / (1.0 + small)
        wrong = small * likelier if against < 0 else likelier
        loss = log1p(small) + (0.0 if against < 0 else against)
        return loss, -wrong if target > 0 else wrong, small * likelier * likelier
