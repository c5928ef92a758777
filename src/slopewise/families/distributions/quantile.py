"""A quantile of the target: Koenker and Bassett (1978), "Regression quantiles".

The pinball loss has a corner. Solvers that need curvature get it convolved with a logistic kernel,
as in Fernandes, Guerre and Horta (2021), "Smoothing quantile regressions", and
``engine/solvers/quantile.py`` goes on from their answer to the exact one.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import scipy

from slopewise.families.amounts import RankedAmount
from slopewise.families.family import Constants, Family
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.families.links import IdentityLink
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.notes import Note, count
from slopewise.support.numerics.normal import PEAK
from slopewise.support.numerics.scalars import exp, log1p

# The bandwidth, over the mean residual on the fit's narrower side. It falls with the rows there
# for each parameter.
_WIDEST, _NARROWEST = 0.2, 0.1
_LEAST_SIDE = 0.05  # of the mean residual. Where many targets are tied, one side has next to none
_WILD = 10  # times the mean residual; no row counts for more in that mean
_ROUNDING = 1e-13  # of the targets' size
# Of the chord's curvature. It keeps Newton's step finite where no row of a level is near the fit.
_OUTER_CURVATURE = 1e-8
_ON_THE_FIT = 1e-7  # bandwidths
_MANY_TIES = 0.02  # of the rows, beyond those that any exact fit passes through
_BEYOND = 2  # rows for each parameter. With one and a half, tests at 5% find up to 16%


@dataclass(frozen=True)
class Quantile(Family):
    quantile: float = 0.5
    bandwidth: float = field(default=1.0, repr=False)
    density: float = field(default=0.25, repr=False)  # of the residuals at zero, by that kernel
    middle: float = field(default=0.0, repr=False)  # the mean score, at which fits start
    window: float = field(default=0.0, repr=False)  # of the kernel behind the standard errors
    thinning: float = field(default=1.0, repr=False)  # the share of that density which is believed
    is_smoothed: bool = field(default=True, repr=False)  # whether the fit is to the smoothed loss

    name = "quantile"
    response = RankedAmount()
    link = IdentityLink()
    has_dispersion = True
    has_deviance = False
    nuisance = "bandwidth"
    nuisance_slack = 0.15

    def __post_init__(self) -> None:
        check_number("quantile", self.quantile, above=0, below=1)
        check_number("bandwidth", self.bandwidth, above=0)
        check_number("density", self.density, above=0)
        object.__setattr__(self, "greatest_curvature", 0.25 / self.bandwidth)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        errors = scores - target
        small = xp.exp(-xp.abs(errors) / self.bandwidth)
        above = xp.where(errors > 0, 1.0, small) / (1 + small)
        rounding = self.bandwidth * xp.log1p(small)
        return (pinball(-errors, self.quantile, xp) + rounding)[..., 0, :], above - self.quantile

    def curvature(self, scores: Array, target: Array) -> Array:
        sizes = np.abs(scores - target) / self.bandwidth
        small = np.exp(-sizes)
        return np.maximum(small / (1 + small) ** 2, _OUTER_CURVATURE / (1 + sizes)) / self.bandwidth

    @staticmethod
    def row_loss(score: float, target: float, constants: Constants) -> tuple[float, float, float]:
        quantile, width, error = constants[0], constants[1], score - target
        size = abs(error) * (1.0 / width)
        small = exp(-size)
        likelier = 1.0 / (1.0 + small)
        loss = error * ((1.0 if error > 0 else 0.0) - quantile) + width * log1p(small)
        curvature = max(small * likelier * likelier, _OUTER_CURVATURE / (1.0 + size)) / width
        return loss, (1.0 if error > 0 else small) * likelier - quantile, curvature

    def loss(self, scores: Array, target: Array) -> Array:
        """Predictions are judged by the loss itself."""
        return pinball(target - scores, self.quantile)[..., 0, :]

    def loss_unit(self, mean_loss: float) -> float:
        """Wild rows would swamp the mean loss."""
        return min(abs(mean_loss), _WILD / _NARROWEST * self.bandwidth)

    def typical_curvature(self, scores: Array, means: Array) -> float:
        return self.density

    def intercept_only(self, means: Array) -> Array:
        return np.array([self.middle])

    def best_constant(self, rows: FittedRows) -> float | None:
        return float(np.mean(rows.around(_residuals, self.quantile)))

    def pearson(self, scores: Array, target: Array) -> Array:
        """The slopes' variance over their mean curvature is what a prior is weighed against."""
        return self.slopes(scores, target) ** 2 / self.density

    def dispersion(self, rows: FittedRows, observations: float, parameters: int) -> float:
        return self.quantile * (1 - self.quantile) / self.density

    def refined(self, rows: FittedRows) -> Self:
        """A bandwidth that is narrow beside the residuals on either side of the fit."""
        middle, size, whole = rows.total(_sizes) / rows.weight
        least, limit = _ROUNDING * size or 1.0, max(_WILD * whole, 1e-300)
        while True:  # Newton's method, for the limit that is so many times the mean within it
            sums = (
                rows.total(partial(_sides, _ON_THE_FIT * limit / _WILD + least, limit))
                / rows.weight
            )
            sides, shares, wild = sums[:2], sums[2:4], sums[4]
            mean = sides.sum()
            if limit < max(1.1 * _WILD * mean, least) or _WILD * wild >= 1:
                break
            limit = _WILD * max(mean - wild * limit, 1e-6 * mean) / (1 - _WILD * wild)
        if mean < _LEAST_SIDE * whole:  # a few rows are wild, or nearly all are tied
            mean = max(mean, min(whole, _LEAST_SIDE * _spread_of_untied(rows)))
        narrower = min(sides / np.where(shares > 0, shares, np.inf))
        beyond = rows.weight * min(self.quantile, 1 - self.quantile)
        share = min(max((max(rows.edf, 1) / beyond) ** (1 / 3), _NARROWEST), _WIDEST)
        bandwidth = max(share * max(narrower, _LEAST_SIDE * mean), least)
        found = replace(self, bandwidth=float(bandwidth), middle=float(middle), is_smoothed=True)
        return replace(found, density=float(rows.total(found._curvature_sum) / rows.weight))

    def _curvature_sum(self, rows: Rows) -> float:
        return float(self.curvature(rows.scores, rows.target) @ rows.weights)

    @property
    def tie(self) -> float:
        """A residual within this is none."""
        return _ON_THE_FIT * self.bandwidth + _ROUNDING * abs(self.middle)

    @property
    def slope_variance(self) -> float | None:
        return self.quantile * (1 - self.quantile)

    def for_errors(
        self, rows: FittedRows, observations: float, terms: int, is_classic: bool
    ) -> tuple[Self | None, list[Note]]:
        """With Hall and Sheather's (1988) window, as R's ``summary.rq(se = "ker")`` scales it."""
        notes = self._scarcity(observations, terms, is_classic)
        if notes and not is_classic:
            return None, notes
        tau, normal = self.quantile, scipy.special.ndtri
        height, z = PEAK * math.exp(-0.5 * normal(tau) ** 2), normal(tau)
        reach = (normal(0.975) ** 2 * 1.5 * height**2 / (2 * z**2 + 1) / observations) ** (1 / 3)
        while reach >= min(tau, 1 - tau):
            reach /= 2
        mean, square, tied = rows.total(self._spread) / rows.weight
        deviation = math.sqrt(max(square - mean**2, 0) * observations / max(observations - 1, 1))
        low, high = (rows.quantile(_residuals, share, observations) for share in (0.25, 0.75))
        quartiles = (high - low) / 1.34 if high - low > self.tie else math.inf
        window = (normal(tau + reach) - normal(tau - reach)) * min(deviation, quartiles)
        if tied > _MANY_TIES + 2 * terms / rows.rows:
            message = (
                f"The fit passes through {tied:.0%} of the rows, since many targets are tied. "
                "Standard errors assume a target without ties, so they are only a rough guide."
            )
            notes.append(Note("inference", message))
        found = replace(self, window=float(window))
        if is_classic or notes:
            return found, notes
        return found._thinned(rows, reach, terms / observations), notes

    @property
    def least_rows(self) -> float:
        """For one parameter's error, which rests on the rows beyond the fit."""
        return round(_BEYOND / min(self.quantile, 1 - self.quantile), 6)

    def _scarcity(self, observations: float, terms: int, is_classic: bool) -> list[Note]:
        if observations >= terms * self.least_rows:
            return []
        beyond = _BEYOND * observations / self.least_rows
        side = "below" if self.quantile < 0.5 else "above"
        outcome = "the standard errors cannot be trusted" if is_classic else "there are none"
        message = (
            f"Of {observations:,.0f} rows, only {beyond:,.4g} would lie {side} the "
            f"{self.quantile:g} quantile. Standard errors of {count(terms, 'parameter')} need "
            f"{_BEYOND * terms:,} there, so {outcome}."
        )
        return [Note("inference", message)]

    def _thinned(self, rows: FittedRows, reach: float, on_fit: float) -> Self:
        """In a tail that window takes in the bulk of the rows, and so overstates the density.

        It is lowered to what the residuals' own quantiles show (Siddiqui 1960), where that is less.
        The rows that the fit passes through are no evidence.
        """
        shares = np.array([self.quantile - reach, self.quantile + reach]) * (1 - on_fit) + [
            0,
            on_fit,
        ]
        low, high = (float(rows.around(_residuals, share).mean()) for share in shares)
        density = rows.total(self._information_sum) / rows.weight
        return replace(self, thinning=2 * reach / max(density * (high - low), 2 * reach))

    def _information_sum(self, rows: Rows) -> float:
        return float(self.information(rows.scores, rows.target) @ rows.weights)

    def _spread(self, rows: Rows) -> Array:
        residuals = _residuals(rows)
        is_tied = np.abs(residuals) <= self.tie
        return np.array([residuals, residuals**2, is_tied]) @ rows.weights

    def information(self, scores: Array, target: Array) -> Array:
        """Powell's (1991) estimate of each row's density at its quantile."""
        window = self.window or self.bandwidth
        squares = np.minimum(((scores - target) / window) ** 2, 200)
        return self.thinning * PEAK / window * np.exp(-0.5 * squares)

    def robust_slopes(self, scores: Array, target: Array) -> Array:
        """Of the loss itself. A row on the fit is on neither side."""
        errors = scores - target
        return ((errors > 0) - self.quantile) * (np.abs(errors) > self.tie)


def pinball(residuals: Array, quantile: Array | float, xp: Any = np) -> Array:
    return xp.maximum(quantile * residuals, (quantile - 1) * residuals)


def _residuals(rows: Rows) -> Array:
    return rows.target - rows.scores


def _spread_of_untied(rows: FittedRows) -> float:
    """The median distance from the median target, among the targets that have any."""
    distances = partial(_distances, float(rows.around(_targets, 0.5)[0]))
    tied = rows.total(lambda some: float(some.weights @ (distances(some) == 0))) / rows.weight
    return float(rows.around(distances, (1 + tied) / 2)[1])


def _targets(rows: Rows) -> Array:
    return rows.target


def _distances(centre: float, rows: Rows) -> Array:
    return np.abs(rows.target - centre)


def _sizes(rows: Rows) -> Array:
    return np.array([rows.scores, np.abs(rows.scores), np.abs(_residuals(rows))]) @ rows.weights


def _sides(tie: float, limit: float, rows: Rows) -> Array:
    """The residuals below the fit and above it, the weight of each, and that of the wild."""
    residuals = _residuals(rows)
    sides = np.array([-residuals, residuals])
    lines = [*np.clip(sides, 0, limit), *(sides > tie), np.abs(residuals) > limit]
    return np.array([line @ rows.weights for line in lines])
