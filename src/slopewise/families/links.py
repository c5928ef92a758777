"""Links: from scores to the expected target, and back.

``xp`` is the array API namespace of the scores, where they are not NumPy's.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression, call


class Link(ABC):
    score_name: ClassVar[str]  # what a coefficient changes
    ratio_name: ClassVar[str | None] = None  # what its exponential is, if that means anything
    log_odds_per_score: ClassVar[float] = 1.0  # far out, where separation is judged
    has_units: ClassVar[bool] = False  # whether scores are in the target's own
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


class IdentityLink(Link):
    score_name = "change"
    has_units = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return scores

    def scores(self, means: Array) -> Array:
        return means

    def expression(self, scores: Expression) -> Expression:
        return scores


class LogLink(Link):
    score_name = "log-ratio"
    ratio_name = "ratio"
    takes_exposure = True

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return xp.exp(scores)

    def scores(self, means: Array) -> Array:
        return np.log(means)

    def expression(self, scores: Expression) -> Expression:
        return call("exp", scores)


class LogitLink(Link):
    score_name = "log-odds"
    ratio_name = "odds ratio"

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return 1 / (1 + xp.exp(xp.where(scores < -709, 709.0, -scores)))

    def log_mean(self, scores: Array, xp: Any = np) -> Array:
        return -xp.logaddexp(xp.zeros_like(scores), -scores)

    def scores(self, means: Array) -> Array:
        return np.log(means / (1 - means))

    def expression(self, scores: Expression) -> Expression:
        return call("/", 1.0, call("exp", call("least", scores * -1.0, 700.0)) + 1.0)


class SoftmaxLink(Link):
    score_name = "log-odds"
    ratio_name = "odds ratio"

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
