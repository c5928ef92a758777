"""Proportional odds: McCullagh (1980), "Regression models for ordinal data"."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.families.family import Constants, Family
from slopewise.families.links import LogitLink
from slopewise.families.ordered import BEYOND, Ordered, stretch_loss
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import exp, log1p

_MOST_CLASSES = 200


class CutDerivatives(NamedTuple):
    """Of the loss by every cut but the first."""

    slopes: Array  # cuts by rows
    across: Array  # by a cut and the score: cuts by rows
    hessian: Array  # the weighted sum over the rows


@dataclass(frozen=True)
class Ordinal(Family):
    cuts: tuple[float, ...] = (0.0, 1.0)

    name = "ordinal"
    response = Ordered()
    link = LogitLink()
    greatest_curvature = 0.5

    def __post_init__(self) -> None:
        edges = Ordered(self.cuts).edges
        if self.cuts[:1] != (0,) or not (np.diff(edges) > 0).all():
            raise InputError("The cuts must rise from zero.")
        object.__setattr__(self, "response", Ordered(self.cuts))

    @property
    def ordered(self) -> Ordered:
        assert isinstance(self.response, Ordered)
        return self.response

    @property
    def constants(self) -> Constants:
        return (-BEYOND, *map(float, self.cuts), BEYOND)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        lower, upper = self.ordered.bounds(target, xp)
        slopes = self._sigmoid(scores - upper, xp) - self._sigmoid(lower - scores, xp)
        return stretch_loss(scores, lower, upper, xp)[..., 0, :], slopes

    def _sigmoid(self, x: Array, xp: Any = np) -> Array:
        return xp.exp(self.link.log_mean(x, xp))

    def curvature(self, scores: Array, target: Array) -> Array:
        lower, upper = self.ordered.bounds(target)
        return density(scores - upper) + density(scores - lower)

    @staticmethod
    def row_loss(score: float, target: float, edges: Constants) -> tuple[float, float, float]:
        lower, upper = edges[0], edges[1]
        for code in range(1, len(edges) - 1):
            lower = edges[code] if target == code else lower
            upper = edges[code + 1] if target == code else upper
        over, under = score - upper, lower - score
        high, low = exp(-abs(over)), exp(-abs(under))
        loss = log1p(high + low + high * low) - log1p(-exp(lower - upper))
        loss += (over if over > 0 else 0.0) + (under if under > 0 else 0.0)
        above, below = 1.0 / (1.0 + high), 1.0 / (1.0 + low)
        slope = (1.0 if over > 0 else high) * above - (1.0 if under > 0 else low) * below
        return loss, slope, high * above * above + low * below * below

    def for_classes(self, classes: int) -> Self:
        cure = "Merge some, or take the target as an amount."
        limits.check("ordered classes", classes, _MOST_CLASSES, cure)
        return replace(self, cuts=tuple(map(float, range(classes - 1))))

    def started(self, means: Array) -> Self:
        odds = _cumulative_log_odds(means)
        return replace(self, cuts=tuple((odds - odds[0]).tolist()))

    def intercept_only(self, means: Array) -> Array:
        return np.array([np.mean(self.cuts - _cumulative_log_odds(means))])

    def cut_derivatives(self, scores: Array, codes: Array, weights: Array) -> CutDerivatives:
        """``scores`` is one line."""
        (lower, upper), rows = self.ordered.bounds(codes * 1.0), np.arange(len(codes))
        size = len(self.cuts) + 2
        narrow = np.exp(lower - upper) / -np.expm1(lower - upper)
        slopes, across = np.zeros((2, size, len(codes)))
        slopes[codes, rows] = self._sigmoid(lower - scores) + narrow
        slopes[codes + 1, rows] = -self._sigmoid(scores - upper) - narrow
        across[codes, rows] = -density(scores - lower)
        across[codes + 1, rows] = -density(scores - upper)
        steps = np.diff(np.eye(size), axis=0)
        stiffness = np.bincount(codes, weights * narrow * (1 + narrow), size - 1)
        hessian = (steps.T * stiffness) @ steps - np.diag(across @ weights)
        return CutDerivatives(slopes[2:-1], across[2:-1], hessian[2:-1, 2:-1])


def density(x: Array) -> Array:
    """Of the logistic distribution."""
    small = np.exp(-np.abs(x))
    return small / (1 + small) ** 2


def _cumulative_log_odds(shares: Array) -> Array:
    return np.log(np.cumsum(shares)[:-1] / np.cumsum(shares[::-1])[-2::-1])
