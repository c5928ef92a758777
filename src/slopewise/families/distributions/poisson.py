"""Counts whose variance is their mean."""

import math
from typing import Any

import numpy as np
import scipy

from slopewise.families.amounts import Count
from slopewise.families.family import Constants, Family, FitTotals
from slopewise.families.fitted_rows import Rows
from slopewise.families.glm import ExponentialFamily, is_whole, log_or_zero
from slopewise.families.links import LogLink
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import exp, log


class Poisson(ExponentialFamily):
    name = "poisson"
    response = Count()
    link = LogLink()
    links, convex_links = ("identity", "inverse"), ("identity",)
    valid_targets = "zero or more"
    checks_dispersion = True
    overdispersed_model = "negative-binomial"

    information = Family.information  # under the canonical link, the expected is the observed

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        slopes = xp.exp(scores) - target
        return (slopes + target * (log_or_zero(target, xp) - scores))[..., 0, :], slopes

    def curvature(self, scores: Array, target: Array) -> Array:
        return np.exp(scores)

    @staticmethod
    def row_loss(score: float, target: float, _: Constants) -> tuple[float, float, float]:
        mean, logged = exp(score), log(target if target > 0 else 1.0)
        return mean - target + target * (logged - score), mean - target, mean

    def is_valid(self, target: Array) -> Array:
        return target >= 0

    def excess_variance(self, rows: Rows) -> tuple[Array, Array]:
        counts, means = rows.target, np.maximum(np.exp(rows.scores), 1e-100)
        excess = counts * (counts - 1) / means - 2 * counts + means
        return np.where(is_whole(counts), excess, math.nan), np.full(len(counts), 2.0)

    def log_likelihood(self, fit: FitTotals) -> float | None:
        return fit.with_saturated(_saturated)


def _saturated(counts: Array, weights: Array) -> Array:
    logs = counts * (log_or_zero(counts) - 1) - scipy.special.gammaln(counts + 1)
    return weights * np.where(is_whole(counts), logs, math.nan)
