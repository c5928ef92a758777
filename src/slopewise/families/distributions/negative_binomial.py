"""Counts whose variance is ``mean + mean^2 / theta``."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from slopewise.families.amounts import Count
from slopewise.families.family import Constants, FitTotals
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.families.glm import ExponentialFamily, is_whole, log_or_zero, softplus
from slopewise.families.links import LogLink
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.notes import Note
from slopewise.support.numerics.scalars import exp, log, log1p

_AS_POISSON = 1e15  # the theta of counts that are not overdispersed
_LEAST_EXCESS = 1e-5  # of the variance; rounding hides the likelihood's slope below this
_STEPS, _LONGEST_STEP = 100, 2.0


@dataclass(frozen=True)
class NegativeBinomial(ExponentialFamily):
    theta: float = 1.0

    name = "negative-binomial"
    response = Count()
    link = LogLink()
    links = ("identity", "inverse")
    valid_targets = "zero or more"
    nuisance = "theta"

    def __post_init__(self) -> None:
        check_number("theta", self.theta, above=0)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        odds, own = scores - math.log(self.theta), log_or_zero(target, xp) - math.log(self.theta)
        up, down = softplus(odds, xp), softplus(-odds, xp)
        values = target * (down - softplus(-own, xp))
        values = values + self.theta * (up - xp.log1p(target / self.theta))
        return values[..., 0, :], self.theta * xp.exp(-down) - target * xp.exp(-up)

    def curvature(self, scores: Array, target: Array) -> Array:
        small = np.exp(-np.abs(scores - math.log(self.theta)))
        return (target + self.theta) * small / (1 + small) ** 2

    @staticmethod
    def row_loss(score: float, target: float, constants: Constants) -> tuple[float, float, float]:
        theta = constants[0]
        odds = score - log(theta)
        small = exp(-abs(odds))
        shared, likelier = log1p(small), 1.0 / (1.0 + small)
        up, down = shared + (0.0 if odds < 0 else odds), shared - (odds if odds < 0 else 0.0)
        loss = target * (down - log1p(theta / (target if target > 0 else 1.0)))
        loss += theta * (up - log1p(target / theta))
        slope = theta * small - target if odds < 0 else theta - target * small
        return loss, slope * likelier, (target + theta) * small * likelier * likelier

    def is_valid(self, target: Array) -> Array:
        return target >= 0

    def refined(self, rows: FittedRows) -> Self:
        """The likeliest theta, by Newton's method on its logarithm, kept within a bracket."""
        excess, squares, means = rows.total(_excess)
        if excess <= _LEAST_EXCESS * means:
            return replace(self, theta=_AS_POISSON)
        most = math.log(10 * squares / means / _LEAST_EXCESS)
        at = math.log(self.theta if self.theta < _AS_POISSON else squares / excess)
        low, high = -math.inf, most
        for _ in range(_STEPS):
            slope, curvature = rows.total(partial(_derivatives, math.exp(at)))
            low, high = (at, high) if slope < 0 else (low, at)
            step = -slope / max(curvature, abs(slope) / _LONGEST_STEP, 1e-300)
            at = at + step if low <= at + step <= high else (low + high) / 2
            if min(abs(step), high - low) < 1e-6:  # what is left is about the square of that
                break
        return replace(self, theta=math.exp(at))

    def nuisance_error(self, rows: FittedRows) -> float | None:
        if self.theta == _AS_POISSON:
            return None
        curvature = rows.total(partial(_derivatives, self.theta))[1]
        return self.theta / math.sqrt(curvature) if curvature > 0 else None

    def notes(self) -> list[Note]:
        message = (
            "The counts vary no more than Poisson counts, so theta is in effect infinite, and "
            "these are the estimates of --model poisson."
        )
        return [Note("dispersion", message)] if self.theta == _AS_POISSON else []

    def log_likelihood(self, fit: FitTotals) -> float | None:
        return fit.with_saturated(partial(_saturated, self.theta))


def _excess(rows: Rows) -> Array:
    """The first sum is the likelihood's slope by ``1 / theta``, at Poisson's model."""
    means = np.exp(rows.scores)
    return np.array([(rows.target - means) ** 2 - rows.target, means**2, means]) @ rows.weights


def _derivatives(theta: float, rows: Rows) -> Array:
    """The first and second of the negative log-likelihood, by the logarithm of theta."""
    means, special = np.exp(rows.scores), scipy.special
    counts, places = np.unique(rows.target, return_inverse=True)
    shares = np.bincount(places, rows.weights)
    residuals = (rows.target - means) / (theta + means)
    first = shares @ (special.digamma(theta) - special.digamma(theta + counts))
    first += rows.weights @ (np.log1p(means / theta) + residuals)
    second = shares @ (special.polygamma(1, theta) - special.polygamma(1, theta + counts))
    second -= rows.weights @ ((means / theta + residuals) / (theta + means))
    return np.array([theta * first, theta * first + theta**2 * second])


def _saturated(theta: float, counts: Array, weights: Array) -> Array:
    some = np.where(counts > 0, counts, 1)
    logs = -scipy.special.betaln(theta, some) - np.log(some)
    logs -= some * np.log1p(theta / some) + theta * np.log1p(some / theta)
    return weights * np.where(is_whole(counts), logs * (counts > 0), math.nan)
