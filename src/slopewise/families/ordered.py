"""Classes in order: one score, cut into stretches."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from slopewise.families.glm import softplus
from slopewise.families.links import Link, LogitLink
from slopewise.families.responses import Classes, Ends, Predicted
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression

BEYOND = 1e200  # the edge of the first and of the last class


@dataclass(frozen=True)
class Ordered(Classes):
    """A row is above a cut with the probability ``sigmoid(score - cut)``.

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

    def ends(self, target: Array) -> Ends:
        return Ends(target == 0, target == len(self.cuts))

    def bounds(self, target: Array, xp: Any = np) -> tuple[Array, Array]:
        """The edges of each row's class."""
        edges = xp.asarray(self.edges, dtype=target.dtype, device=target.device)
        codes = xp.reshape(xp.astype(target, xp.int64), (-1,))
        lower, upper = (xp.reshape(xp.take(edges, codes + x), target.shape) for x in (0, 1))
        return lower, upper

    def class_scores(self, scores: Array, xp: Any = np) -> Array:
        """Each class's log-odds against the rest."""
        edges = xp.asarray(self.edges[:, None], dtype=scores.dtype, device=scores.device)
        lower, upper = edges[:-1], edges[1:]
        rest = xp.logaddexp(-softplus(scores - lower, xp), -softplus(upper - scores, xp))
        return -stretch_loss(scores, lower, upper, xp) - rest

    def class_score_slopes(self, scores: Array) -> tuple[Array, Array]:
        """How fast a class's score falls with its lower edge, and rises with its upper."""
        both = (scores - self.edges[:-1, None], scores - self.edges[1:, None])
        own = _log_density(self.class_scores(scores))
        return np.exp(_log_density(both[0]) - own), np.exp(_log_density(both[1]) - own)

    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        edges = xp.asarray(self.edges[:, None], dtype=scores.dtype, device=scores.device)
        above = LogitLink().mean(scores - edges, xp)
        return xp.argmax(above[..., :-1, :] - above[..., 1:, :], axis=-2)

    def fitted_margins(self, scores: Array, target: Array) -> Array:
        return super().fitted_margins(scores - self.cuts[-1] * (target > 0), target)

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        edges = np.clip(self.edges, -1e100, 1e100)
        widths = np.array([-np.expm1(lower - upper) for lower, upper in pairwise(edges)])
        above, below = scores - edges[:-1], scores * -1.0 + edges[1:]
        shares = link.expression(above) * link.expression(below) * widths
        return Predicted(Across(shares, "argmax"), (shares,))


def _log_density(x: Array) -> Array:
    return -softplus(x) - softplus(-x)


def stretch_loss(scores: Array, lower: Array, upper: Array, xp: Any = np) -> Array:
    """The negative log-probability of lying between two edges, as a sum that cannot cancel."""
    width = xp.log1p(-xp.exp(lower - upper))
    return softplus(scores - upper, xp) + softplus(lower - scores, xp) - width
