"""Cumulative link models: McCullagh (1980), "Regression models for ordinal data"."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.families.family import Constants, Family
from slopewise.families.links import LINKS, LogitLink
from slopewise.families.ordered import BEYOND, Ordered
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import exp, log1p

_MOST_CLASSES = 200


class CutDerivatives(NamedTuple):
    """Of the loss by every cut but the first."""

    slopes: Array  # cuts by rows
    across: Array  # by a cut and the score: cuts by rows
    hessian: Array  # the weighted sum over the rows


class _ByEdges(NamedTuple):
    """Each row's derivatives of the loss by the lower and the upper edge of its class."""

    slopes: tuple[Array, Array]
    across: tuple[Array, Array]  # by an edge and the score
    stiffness: Array  # by one edge and the other, negated


@dataclass(frozen=True)
class Ordinal(Family):
    """Proportional odds."""

    cuts: tuple[float, ...] = (0.0, 1.0)

    name = "ordinal"
    response = Ordered()
    link = LogitLink()
    links = ("probit", "cloglog")
    greatest_curvature = 0.5

    def __post_init__(self) -> None:
        edges = Ordered(self.cuts).edges
        if self.cuts[:1] != (0,) or not (np.diff(edges) > 0).all():
            raise InputError("The cuts must rise from zero.")
        object.__setattr__(self, "response", Ordered(self.cuts).under(self.link))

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
        return -self.ordered.log_share(scores, lower, upper, xp)[..., 0, :], slopes

    def _sigmoid(self, x: Array, xp: Any = np) -> Array:
        return xp.exp(self.link.log_mean(x, xp))

    def curvature(self, scores: Array, target: Array) -> Array:
        lower, upper = self.ordered.bounds(target)
        return _density(scores - upper) + _density(scores - lower)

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

    def own_form(self, link: str) -> Family | None:
        return LinkedOrdinal(cuts=self.cuts, link_name=link)

    def for_classes(self, classes: int) -> Self:
        cure = "Merge some, or take the target as an amount."
        limits.check("ordered classes", classes, _MOST_CLASSES, cure)
        return replace(self, cuts=tuple(map(float, range(classes - 1))))

    def started(self, means: Array) -> Self:
        cuts = self._cuts_for(means)
        return replace(self, cuts=tuple((cuts - cuts[0]).tolist()))

    def intercept_only(self, means: Array) -> Array:
        return np.array([np.mean(self.cuts - self._cuts_for(means))])

    def _cuts_for(self, shares: Array) -> Array:
        return self.link.scores(np.cumsum(shares)[:-1] / shares.sum())

    def _by_edges(self, scores: Array, lower: Array, upper: Array) -> _ByEdges:
        narrow = np.exp(lower - upper) / -np.expm1(lower - upper)
        return _ByEdges(
            (self._sigmoid(lower - scores) + narrow, -self._sigmoid(scores - upper) - narrow),
            (-_density(scores - lower), -_density(scores - upper)),
            narrow * (1 + narrow),
        )

    def cut_derivatives(self, scores: Array, codes: Array, weights: Array) -> CutDerivatives:
        """``scores`` is one line."""
        own, rows = self._by_edges(scores, *self.ordered.bounds(codes * 1.0)), np.arange(len(codes))
        size = len(self.cuts) + 2
        slopes, across = np.zeros((2, size, len(codes)))
        slopes[codes, rows], slopes[codes + 1, rows] = own.slopes
        across[codes, rows], across[codes + 1, rows] = own.across
        steps = np.diff(np.eye(size), axis=0)
        stiffness = np.bincount(codes, weights * own.stiffness, size - 1)
        hessian = (steps.T * stiffness) @ steps - np.diag(across @ weights)
        return CutDerivatives(slopes[2:-1], across[2:-1], hessian[2:-1, 2:-1])


@dataclass(frozen=True)
class LinkedOrdinal(Ordinal):
    """Under any link whose density is log-concave, so that the loss is convex."""

    link_name: str = "probit"

    intercept_only = Ordinal.intercept_only

    def __post_init__(self) -> None:
        link = copy(LINKS[self.link_name])
        link.score_name, link.ratio_name = "latent variable", None
        vars(self).update(link=link, name=f"ordinal-{link.name}")
        super().__post_init__()

    @property
    def distribution(self) -> Family:
        return Ordinal(cuts=self.cuts)

    @property
    def title(self) -> str:
        return self.distribution.title

    def _heights(
        self, scores: Array, lower: Array, upper: Array, xp: Any = np
    ) -> tuple[Array, Array, Array]:
        """The log-probability of the class, and the density at each edge over that probability."""
        logs = self.ordered.log_share(scores, lower, upper, xp)
        low, high = (xp.exp(self.link.log_slope(x - scores, xp) - logs) for x in (lower, upper))
        return logs, low, high

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        logs, low, high = self._heights(scores, *self.ordered.bounds(target, xp), xp)
        return -logs[..., 0, :], high - low

    def curvature(self, scores: Array, target: Array) -> Array:
        return np.maximum(-np.add(*self._by_edges(scores, *self.ordered.bounds(target)).across), 0)

    def _by_edges(self, scores: Array, lower: Array, upper: Array) -> _ByEdges:
        _, low, high = self._heights(scores, lower, upper)
        bends = self.link.bend(lower - scores), self.link.bend(upper - scores)
        across = low * (high - low - bends[0]), high * (low - high + bends[1])
        return _ByEdges((low, -high), across, low * high)


def _density(x: Array) -> Array:
    """Of the logistic distribution."""
    small = np.exp(-np.abs(x))
    return small / (1 + small) ** 2
