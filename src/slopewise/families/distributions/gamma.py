"""Positive amounts whose standard deviation is proportional to their mean."""

import math
from typing import Any

import numpy as np

from slopewise.families.amounts import PositiveAmount
from slopewise.families.family import Constants, FitTotals
from slopewise.families.glm import ExponentialFamily, log_or_zero
from slopewise.families.links import LogLink
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import exp, log


class Gamma(ExponentialFamily):
    name = "gamma"
    response = PositiveAmount()
    link = LogLink()
    links, convex_links = ("identity", "inverse"), ("inverse",)
    valid_targets = "above zero"
    has_dispersion = True

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        errors = log_or_zero(target, xp) - scores
        excess = xp.expm1(errors)
        return (excess - errors)[..., 0, :], -excess

    def curvature(self, scores: Array, target: Array) -> Array:
        return np.exp(log_or_zero(target) - scores)

    @staticmethod
    def row_loss(score: float, target: float, _: Constants) -> tuple[float, float, float]:
        error = log(target if target > 0 else 1.0) - score
        ratio = exp(error)
        return ratio - 1.0 - error, 1.0 - ratio, ratio

    def is_valid(self, target: Array) -> Array:
        return target > 0

    def log_likelihood(self, fit: FitTotals) -> float | None:
        """As in R: the dispersion is the mean deviance here, and weights are repeats."""
        if fit.mean_loss <= 0:
            return None
        shape = 0.5 / fit.mean_loss
        each = shape * (math.log(shape) - 1) - math.lgamma(shape) - 0.5
        return fit.weight * each - fit.sum_rows(_weighted_logs)


def _weighted_logs(target: Array, weights: Array) -> Array:
    return weights * np.log(target)
