"""Classes in order: one score, cut into stretches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.families.glm import softplus
from slopewise.families.links import Link, LogitLink, log_one_less_exp
from slopewise.families.responses import Classes, Ends, Predicted
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression

BEYOND = 1e100  # the edge of the first and of the last class


@dataclass(frozen=True)
class Ordered(Classes):
    """A row is below a cut with the probability ``link.mean(cut - score)``, as in ``MASS::polr``.

    The first cut is zero, since the intercept moves them all.
    """

    cuts: tuple[float, ...] = (0.0, 1.0)

    allows_several = False
    is_ordered = True
    end_names = ("rows of the lowest class", "rows of the highest class")

    @cached_property
    def edges(self) -> Array:
        return np.array([-BEYOND, *self.cuts, BEYOND])

    def outputs(self, columns: int, classes: int) -> int:
        return 1

    def expand(self, target: Array, outputs: int) -> Array:
        return target[None, :].astype(np.float64)

    def totals(self, target: Array, weights: Array, outputs: int) -> Array:
        return np.bincount(target, weights, len(self.cuts) + 1)

    def extremes(self, target: Array) -> Ends:
        return Ends(target == 0, target == len(self.cuts))

    def bounds(self, target: Array, xp: Any = np) -> tuple[Array, Array]:
        """The edges of each row's class."""
        edges = xp.asarray(self.edges, dtype=target.dtype, device=target.device)
        codes = xp.reshape(xp.astype(target, xp.int64), (-1,))
        lower, upper = (xp.reshape(xp.take(edges, codes + x), target.shape) for x in (0, 1))
        return lower, upper

    def log_share(self, scores: Array, lower: Array, upper: Array, xp: Any = np) -> Array:
        """The log-probability of lying between two edges, from the tail that does not cancel."""
        link, low, high = self.link, lower - scores, upper - scores
        if isinstance(link, LogitLink):
            return xp.log1p(-xp.exp(lower - upper)) - softplus(-high, xp) - softplus(low, xp)
        whole = xp.where(low > 0, link.log_rest(low, xp), link.log_mean(high, xp))
        beyond = xp.where(low > 0, link.log_rest(high, xp), link.log_mean(low, xp))
        return whole + log_one_less_exp(xp.clip(beyond - whole, None, -1e-300), xp)

    def _log_shares(self, scores: Array, xp: Any = np) -> tuple[Array, Array]:
        """Of each class, and of all the others."""
        edges = xp.asarray(self.edges[:, None], dtype=scores.dtype, device=scores.device)
        lower, upper = edges[:-1], edges[1:]
        sides = self.link.log_mean(lower - scores, xp), self.link.log_rest(upper - scores, xp)
        return self.log_share(scores, lower, upper, xp), xp.logaddexp(*sides)

    def class_scores(self, scores: Array, xp: Any = np) -> Array:
        """Each class's log-odds against the rest."""
        own, rest = self._log_shares(scores, xp)
        return own - rest

    def class_score_slopes(self, scores: Array) -> tuple[Array, Array]:
        """How fast a class's score falls with its lower edge, and rises with its upper."""
        heights = self.link.log_slope(self.edges[:, None] - scores)
        spread = np.add(*self._log_shares(scores))
        return np.exp(heights[:-1] - spread), np.exp(heights[1:] - spread)

    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        edges = xp.asarray(self.edges[:, None], dtype=scores.dtype, device=scores.device)
        below = self.link.mean(edges - scores, xp)
        return xp.argmax(below[..., 1:, :] - below[..., :-1, :], axis=-2)

    def fitted_margins(self, scores: Array, target: Array) -> Array:
        certainty = -self.link.certainty(self.cuts[-1] * (target > 0) - scores)
        return self.margins(certainty * np.logical_or(*self.ends(target)), target)

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        low, high = scores * -1.0 + self.edges[:-1], scores * -1.0 + self.edges[1:]
        if isinstance(link, LogitLink):  # as a product, which cannot cancel
            widths = -np.expm1(-np.diff(self.edges))
            shares = link.rest_expression(low) * link.expression(high) * widths
        else:
            shares = link.expression(high) - link.expression(low)
        return Predicted(Across(shares, "argmax"), (shares,))
