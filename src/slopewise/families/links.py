"""Links: from the linear predictor, a row's score, to the expected target, and back.

``xp`` is the array API namespace of the scores, where they are not NumPy's.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import scipy

from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression, call
from slopewise.support.numerics.normal import PEAK, scaled_tail

_EDGE = 1e-10  # how near a mean may come to the end of its range, relative to a typical one
_ON_EDGE = 1e-5


class Link(ABC):
    name: str = "own"
    score_name: str  # what a coefficient changes
    ratio_name: str | None = None  # what its exponential is, if that means anything
    unit: float = 1.0  # the size of a typical score, where scores are no pure numbers
    level: float = 0.0  # the score from which ``certainty`` counts
    span: tuple[float, float] = (-math.inf, math.inf)  # of the scores for which the mean holds
    is_probability: bool = False
    rises: bool = True
    has_units: ClassVar[bool] = False  # whether every score is its own mean
    takes_exposure: ClassVar[bool] = False

    @abstractmethod
    def mean(self, scores: Array, xp: Any = np) -> Array: ...

    @abstractmethod
    def scores(self, means: Array) -> Array: ...

    @abstractmethod
    def expression(self, scores: Expression) -> Expression:
        """``mean``, for export."""

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return xp.log(self.mean(scores, xp))

    def log_rest(self, scores: Array, xp: Any = np) -> Array:
        """The logarithm of one less the mean."""
        return xp.log1p(-self.mean(scores, xp))

    def complement(self, scores: Array, xp: Any = np) -> Array:
        """The scores whose means are one less these scores'. This suits a symmetric link."""
        return -scores

    def rest_expression(self, scores: Expression) -> Expression:
        """One less the mean, for export."""
        return self.expression(scores * -1.0)

    def log_slope(self, scores: Array, xp: Any = np) -> Array:
        """The logarithm of the size of the mean's derivative."""
        raise NotImplementedError

    def bend(self, scores: Array) -> Array:
        """The mean's second derivative over its first."""
        raise NotImplementedError

    def converted(self, other: "Link", scores: Array, xp: Any = np) -> Array:
        """The scores whose means here are those of ``scores`` under the ``other`` link."""
        return self.scores(other.mean(scores, xp))

    def certainty(self, scores: Array) -> Array:
        """About the log-odds or the log of the mean, far out, where separation is judged."""
        return scores - self.level

    def smooth_over(self, scores: Array) -> Array | float:
        """A change of the scores beside which the mean bends little."""
        return self.unit


class IdentityLink(Link):
    name = "identity"
    score_name = "change"
    has_units = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return scores

    def scores(self, means: Array) -> Array:
        return means

    def expression(self, scores: Expression) -> Expression:
        return scores

    def complement(self, scores: Array, xp: Any = np) -> Array:
        return 1 - scores

    def log_slope(self, scores: Array, xp: Any = np) -> Array:
        return xp.zeros_like(scores)

    def bend(self, scores: Array) -> Array:
        return np.zeros_like(scores)


class InverseLink(Link):
    name = "inverse"
    score_name = "change of the inverse"
    rises = False

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return 1 / scores

    def scores(self, means: Array) -> Array:
        return 1 / means

    def expression(self, scores: Expression) -> Expression:
        return call("/", 1.0, scores)

    def log_slope(self, scores: Array, xp: Any = np) -> Array:
        return -2 * xp.log(scores)

    def bend(self, scores: Array) -> Array:
        return -2 / scores

    def smooth_over(self, scores: Array) -> Array | float:
        return scores


class LogLink(Link):
    name = "log"
    score_name = "log-ratio"
    ratio_name = "ratio"
    takes_exposure = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return xp.exp(scores)

    def scores(self, means: Array) -> Array:
        return np.log(means)

    def expression(self, scores: Expression) -> Expression:
        return call("exp", scores)

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return scores

    def log_rest(self, scores: Array, xp: Any = np) -> Array:
        return log_one_less_exp(scores, xp)

    complement = log_rest
    log_slope = log_mean

    def bend(self, scores: Array) -> Array:
        return np.ones_like(scores)

    def converted(self, other: Link, scores: Array, xp: Any = np) -> Array:
        return other.log_mean(scores, xp)


class LogitLink(Link):
    name = "logit"
    score_name = "log-odds"
    ratio_name = "odds ratio"
    is_probability = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return 1 / (1 + xp.exp(xp.where(scores < -709, 709.0, -scores)))

    def scores(self, means: Array) -> Array:
        return np.log(means / (1 - means))

    def expression(self, scores: Expression) -> Expression:
        return call("/", 1.0, call("exp", call("least", scores * -1.0, 700.0)) + 1.0)

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return -xp.logaddexp(xp.zeros_like(scores), -scores)

    def log_rest(self, scores: Array, xp: Any = np) -> Array:
        return self.log_mean(-scores, xp)

    def log_slope(self, scores: Array, xp: Any = np) -> Array:
        return -xp.abs(scores) - 2 * xp.log1p(xp.exp(-xp.abs(scores)))

    def bend(self, scores: Array) -> Array:
        return -np.tanh(scores / 2)

    def converted(self, other: Link, scores: Array, xp: Any = np) -> Array:
        return other.log_mean(scores, xp) - other.log_rest(scores, xp)


class ProbitLink(Link):
    name = "probit"
    score_name = "z-score"
    is_probability = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return xp.exp(self.log_mean(scores, xp))

    def scores(self, means: Array) -> Array:
        return scipy.special.ndtri(means)

    def expression(self, scores: Expression) -> Expression:
        size = call("least", call("greatest", scores, scores * -1.0), 37.0)
        tail = scaled_tail(size) * call("exp", size * size * -0.5)
        return tail + call(">", scores, 0.0) * (tail * -2.0 + 1.0)

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return -normal_loss_and_hazard(scores, xp)[0]

    def log_rest(self, scores: Array, xp: Any = np) -> Array:
        return self.log_mean(-scores, xp)

    def log_slope(self, scores: Array, xp: Any = np) -> Array:
        return math.log(PEAK) - 0.5 * scores * scores

    def bend(self, scores: Array) -> Array:
        return -scores

    def certainty(self, scores: Array) -> Array:
        return 2.4 * scores  # at a probability of 1e-4


class CloglogLink(Link):
    """The complementary log-log: the chance of any event, where the score is a log hazard."""

    name = "cloglog"
    score_name = "log-hazard"
    ratio_name = "hazard ratio"
    is_probability = True
    span = (-math.inf, 15.0)  # beyond it, rounding swamps the derivatives

    def _hazard(self, scores: Array, xp: Any = np) -> Array:
        return xp.exp(xp.clip(scores, None, 600.0))

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return -xp.expm1(-self._hazard(scores, xp))

    def scores(self, means: Array) -> Array:
        return np.log(-np.log1p(-means))

    def expression(self, scores: Expression) -> Expression:
        return call("-", 1.0, self.rest_expression(scores))

    def rest_expression(self, scores: Expression) -> Expression:
        bounded = call("greatest", call("least", scores, 6.5), -700.0)  # SQL refuses an underflow
        return call("exp", call("exp", bounded) * -1.0)

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        near = log_one_less_exp(-self._hazard(xp.clip(scores, -40.0, None), xp), xp)
        return xp.where(scores < -40, scores, near)

    def log_rest(self, scores: Array, xp: Any = np) -> Array:
        return -self._hazard(scores, xp)

    def complement(self, scores: Array, xp: Any = np) -> Array:
        rest = self.log_rest(scores, xp)
        return xp.where(rest < -40, rest, xp.log(-self.log_mean(xp.clip(scores, None, 4.0), xp)))

    def log_slope(self, scores: Array, xp: Any = np) -> Array:
        return xp.clip(scores, None, 600.0) - self._hazard(scores, xp)

    def bend(self, scores: Array) -> Array:
        return 1 - self._hazard(scores)

    def certainty(self, scores: Array) -> Array:
        return self.log_mean(scores) - self.log_rest(scores)


class SoftmaxLink(Link):
    name = "logit"
    score_name = "log-odds"
    ratio_name = "odds ratio"
    is_probability = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        powers = xp.exp(scores - xp.max(scores, axis=-2, keepdims=True))
        powers /= xp.sum(powers, axis=-2, keepdims=True)
        return powers

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        shifted = scores - xp.max(scores, axis=-2, keepdims=True)
        return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-2, keepdims=True))

    def scores(self, means: Array) -> Array:
        return np.log(means) - np.log(means).mean()

    def expression(self, scores: Expression) -> Expression:
        powers = call("exp", scores - Across(scores, "max"))
        return powers / Across(powers, "sum")


class Bounded(Link):
    """A link whose scores could take the mean out of its range. There it stays at the edge."""

    def __init__(self, link: Link, is_probability: bool, unit: float) -> None:
        self.link, self.name, self.rises, self.unit = link, link.name, link.rises, unit
        self.is_probability, self.score_name = is_probability, link.score_name
        self.ratio_name = link.ratio_name and "risk ratio"
        top = float(link.scores(np.array(1 - _EDGE))) if is_probability else math.inf
        self.span = -math.inf if isinstance(link, LogLink) else _EDGE * unit, top

    def inside(self, scores: Array, xp: Any = np) -> Array:
        return xp.clip(scores, *self.span)

    def is_beyond(self, scores: Array) -> Array:
        """Further out than a row that a fit leaves on the edge."""
        return np.abs(scores - self.inside(scores)) > _ON_EDGE * self.unit

    def is_on_edge(self, scores: Array) -> Array:
        return np.minimum(scores - self.span[0], self.span[1] - scores) < _ON_EDGE**1.5 * self.unit

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return self.link.mean(self.inside(scores, xp), xp)

    def scores(self, means: Array) -> Array:
        return self.link.scores(means)

    def expression(self, scores: Expression) -> Expression:
        low, high = self.span
        scores = call("greatest", scores, max(low, -700.0))
        return self.link.expression(call("least", scores, high) if high < math.inf else scores)

    def rest_expression(self, scores: Expression) -> Expression:
        return call("-", 1.0, self.expression(scores))

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return self.link.log_mean(self.inside(scores, xp), xp)

    def slope(self, scores: Array) -> Array:
        """Of the mean. Beyond the edge it is the edge's."""
        return np.exp(self.link.log_slope(self.inside(scores))) * (1 if self.rises else -1)

    def complement(self, scores: Array, xp: Any = np) -> Array:
        return self.link.complement(self.inside(scores, xp), xp)

    def certainty(self, scores: Array) -> Array:
        return scores if self.rises else np.log(self.inside(scores) / self.unit)

    def smooth_over(self, scores: Array) -> Array | float:
        return self.unit if self.rises else self.link.smooth_over(self.inside(scores))


LINKS: dict[str, Link] = {
    kind.name: kind()
    for kind in (LogitLink, ProbitLink, CloglogLink, LogLink, IdentityLink, InverseLink)
}


def unbounded(link: Link) -> Link:
    return link.link if isinstance(link, Bounded) else link


def log_one_less_exp(x: Array, xp: Any = np) -> Array:
    """For ``x`` below zero, without cancellation at either end."""
    return xp.where(x > -1, xp.log(-xp.expm1(x)), xp.log1p(-xp.exp(xp.clip(x, None, -1.0))))


def normal_loss_and_hazard(margins: Array, xp: Any = np) -> tuple[Array, Array]:
    """The negative logarithm of the distribution function, and the negative of its derivative."""
    scaled, exponent = scaled_tail(xp.abs(margins)), 0.5 * margins * margins
    bell = xp.exp(-exponent)
    loss = xp.where(margins < 0, exponent - xp.log(scaled), -xp.log1p(-scaled * bell))
    return loss, PEAK * xp.where(margins < 0, 1 / scaled, bell / (1 - scaled * bell))
