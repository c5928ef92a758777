"""Successes among trials: the rows of a two-class model, grouped."""

import math
from typing import Any, ClassVar

import numpy as np
import scipy

from slopewise.families.amounts import Proportion
from slopewise.families.distributions.logistic import Logistic
from slopewise.families.distributions.probit import Probit
from slopewise.families.family import Constants, Family, FitTotals, RowLoss
from slopewise.families.fitted_rows import Rows
from slopewise.families.glm import is_whole, log_or_zero
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import log


class Grouped(Family):
    """The target is the share of successes, and the trials multiply a row's weight."""

    trial: ClassVar[Family]  # the model of one trial
    response = Proportion()
    valid_targets = "from 0 to 1"
    checks_dispersion = True

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        ones, rest = xp.ones_like(target), 1 - target
        success, up = self.trial.loss_and_slopes(scores, ones, xp)
        failure, down = self.trial.loss_and_slopes(scores, 0 * ones, xp)
        values = target * (success[..., None, :] + log_or_zero(target, xp))
        values = values + rest * (failure[..., None, :] + log_or_zero(rest, xp))
        return values[..., 0, :], target * up + rest * down

    def curvature(self, scores: Array, target: Array) -> Array:
        success, failure = (self.trial.curvature(scores, np.array(y)) for y in (1.0, 0.0))
        return target * success + (1 - target) * failure

    def information(self, scores: Array, target: Array) -> Array:
        return self.trial.information(scores, target)

    def is_valid(self, target: Array) -> Array:
        return (target >= 0) & (target <= 1)

    def excess_variance(self, rows: Rows) -> tuple[Array, Array]:
        trials = rows.trials * np.ones_like(rows.target)
        counts = np.array([rows.target, 1 - rows.target]) * trials
        shares = np.maximum(self.link.mean(np.array([rows.scores, -rows.scores])), 1e-100)
        excess = (counts * (counts - 1) / shares).sum(axis=0) / trials - (trials - 1)
        return np.where(is_whole(counts).all(axis=0), excess, math.nan), 2 - 2 / trials

    def log_likelihood(self, fit: FitTotals) -> float | None:
        return fit.with_saturated(_saturated)


def _saturated(target: Array, weights: Array) -> Array:
    shares, trials = np.array([target[0], 1 - target[0]]), target[1]
    counts, gammaln = shares * trials, scipy.special.gammaln
    logs = np.where(is_whole(counts), counts * log_or_zero(shares) - gammaln(counts + 1), math.nan)
    return weights / trials * (gammaln(trials + 1) + logs.sum(axis=0))


def _grouped(trial: RowLoss) -> RowLoss:
    def row_loss(score: float, target: float, constants: Constants) -> tuple[float, float, float]:
        success, failure = trial(score, 1.0, constants), trial(score, 0.0, constants)
        rest = 1.0 - target
        loss = target * (success[0] + log(target if target > 0 else 1.0))
        loss += rest * (failure[0] + log(rest if rest > 0 else 1.0))
        slope = target * success[1] + rest * failure[1]
        return loss, slope, target * success[2] + rest * failure[2]

    return row_loss


class Binomial(Grouped):
    name = grouped_model = "binomial"
    trial = Logistic()
    link = Logistic.link
    links = convex_links = Logistic.links
    greatest_curvature = Logistic.greatest_curvature
    row_loss = staticmethod(_grouped(Logistic.row_loss))


class BinomialProbit(Grouped):
    name = grouped_model = "binomial-probit"
    trial = Probit()
    link = Probit.link
    form_of = Binomial
    greatest_curvature = Probit.greatest_curvature
    row_loss = staticmethod(_grouped(Probit.row_loss))
