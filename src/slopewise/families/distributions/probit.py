"""Two classes, through the normal distribution function. The target is 0 or 1."""

from typing import Any

import numpy as np

from slopewise.families.distributions.logistic import Logistic
from slopewise.families.family import Constants, Family
from slopewise.families.links import ProbitLink, normal_loss_and_hazard
from slopewise.families.responses import TwoClasses
from slopewise.support.arrays import Array
from slopewise.support.numerics.normal import PEAK, scaled_tail
from slopewise.support.numerics.scalars import exp, log, log1p

_FLAT = 1e4  # from here the curvature is 1, and its formula all rounding


def _curvature(margins: Array) -> Array:
    hazard = normal_loss_and_hazard(margins)[1]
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
    form_of = Logistic
    greatest_curvature = 1.0
    grouped_model = "binomial-probit"
    row_loss = staticmethod(probit_row)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        sign = 2 * target - 1
        values, hazard = normal_loss_and_hazard(scores * sign, xp)
        return values[..., 0, :], -sign * hazard

    def curvature(self, scores: Array, target: Array) -> Array:
        return _curvature(scores * (2 * target - 1))

    def information(self, scores: Array, target: Array) -> Array:
        return normal_loss_and_hazard(scores)[1] * normal_loss_and_hazard(-scores)[1]
