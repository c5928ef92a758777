"""Least squares."""

import math
from typing import Any

import numpy as np

from slopewise.families.family import Constants, Family, FitTotals
from slopewise.families.links import IdentityLink
from slopewise.families.responses import Amount
from slopewise.support.arrays import Array


class Linear(Family):
    name = "linear"
    response = Amount()
    link = IdentityLink()
    links = ("log", "inverse")
    distribution_name = "gaussian"
    has_dispersion = True
    is_quadratic = True
    greatest_curvature = 1.0

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        errors = scores - target
        return 0.5 * xp.sum(errors * errors, axis=-2), errors

    def curvature(self, scores: Array, target: Array) -> Array:
        return np.ones_like(scores)

    def slopes(self, scores: Array, target: Array) -> Array:
        return scores - target

    @staticmethod
    def row_loss(score: float, target: float, _: Constants) -> tuple[float, float, float]:
        error = score - target
        return 0.5 * error * error, error, 1.0

    def log_likelihood(self, fit: FitTotals) -> float | None:
        if fit.mean_loss <= 0:
            return None
        variance = 2 * fit.mean_loss * fit.weight / fit.observations
        precisions = 0.0 if fit.weights_are_counts else fit.sum_rows(_log_weights)
        return 0.5 * (precisions - fit.observations * (math.log(2 * math.pi * variance) + 1))


def _log_weights(_target: Array, weights: Array) -> Array:
    return np.log(weights)
