"""Two classes, through the normal distribution function. The target is 0 or 1."""

from typing import Any

import numpy as np
import scipy

from slopewise.families.family import Constants, Family
from slopewise.families.links import Link
from slopewise.families.responses import TwoClasses
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, call
from slopewise.support.numerics.normal import PEAK, scaled_tail
from slopewise.support.numerics.scalars import exp, log, log1p

_FLAT = 1e4  # from here the curvature is 1, and its formula all rounding


class ProbitLink(Link):
    score_name = "z-score"
    log_odds_per_score = 2.4  # at a probability of 1e-4

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return xp.exp(self.log_mean(scores, xp))

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return -_loss_and_hazard(scores, xp)[0]

    def scores(self, means: Array) -> Array:
        return scipy.special.ndtri(means)

    def expression(self, scores: Expression) -> Expression:
        size = call("least", call("greatest", scores, scores * -1.0), 37.0)
        tail = scaled_tail(size) * call("exp", size * size * -0.5)
        return tail + call(">", scores, 0.0) * (tail * -2.0 + 1.0)


def _loss_and_hazard(margins: Array, xp: Any = np) -> tuple[Array, Array]:
    """The negative logarithm of the distribution function, and the negative of its derivative."""
    scaled, exponent = scaled_tail(xp.abs(margins)), 0.5 * margins * margins
    bell = xp.exp(-exponent)
    loss = xp.where(margins < 0, exponent - xp.log(scaled), -xp.log1p(-scaled * bell))
    return loss, PEAK * xp.where(margins < 0, 1 / scaled, bell / (1 - scaled * bell))


def _curvature(margins: Array) -> Array:
    hazard = _loss_and_hazard(margins)[1]
    return np.where(margins < -_FLAT, 1.0, hazard * (hazard + margins))


def probit_row(score: float, target: float, _: Constants) -> tuple[float, float, float]:
    margin = score if target > 0 else -score
    scaled, exponent = scaled_tail(abs(margin)), 0.5 * margin * margin
    bell = exp(-exponent)
    wrong, right = exponent - log(scaled), -log1p(-scaled * bell)
    hazard = PEAK * (1.0 if margin < 0 else bell) / (scaled if margin < 0 else 1.0 - scaled * bell)
    curvature = 1.0 if margin < -_FLAT else hazard * (hazard + margin)
    return wrong if margin < 0 else right, -hazard if target > 0 else hazard, curvature


class Probit(Family):
    name = "probit"
    response = TwoClasses()
    link = ProbitLink()
    greatest_curvature = 1.0
    grouped_model = "binomial-probit"
    row_loss = staticmethod(probit_row)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        sign = 2 * target - 1
        values, hazard = _loss_and_hazard(scores * sign, xp)
        return values[..., 0, :], -sign * hazard

    def curvature(self, scores: Array, target: Array) -> Array:
        return _curvature(scores * (2 * target - 1))

    def information(self, scores: Array, target: Array) -> Array:
        return _loss_and_hazard(scores)[1] * _loss_and_hazard(-scores)[1]
