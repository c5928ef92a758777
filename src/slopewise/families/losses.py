"""The mathematics of one row, in NumPy.

Scores and targets have the shape ``(..., outputs, rows)``. A logistic target is 0 or 1, and a
softmax target is one-hot. Everything is computed from scores, so nothing overflows or is clipped.
``xp`` is the array API namespace of the scores, where they are not NumPy's.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from slopewise.support.arrays import Array


@dataclass(frozen=True)
class Loss(ABC):
    """A loss over ``outputs`` scores a row."""

    outputs: int = 1
    name: ClassVar[str]

    @abstractmethod
    def expand(self, target: Array) -> Array:
        """Turn a stored target (class codes, or rows by targets) into the shape of the scores."""

    @abstractmethod
    def evaluate(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        """Each row's loss, and its derivative by each score."""

    @abstractmethod
    def mean(self, scores: Array, xp: Any = np) -> Array:
        """The expected target."""

    @abstractmethod
    def curvature(self, scores: Array) -> Array:
        """The second derivative of the loss by each score."""

    def values(self, scores: Array, target: Array) -> Array:
        return self.evaluate(scores, target)[0]

    def curvature_times(self, scores: Array, direction: Array) -> Array:
        """Each row's matrix of second derivatives, times a change of its scores."""
        return self.curvature(scores) * direction


class Squared(Loss):
    """Half the squared error."""

    name = "linear"

    def expand(self, target: Array) -> Array:
        return target.T

    def evaluate(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        errors = scores - target
        return 0.5 * xp.sum(errors * errors, axis=-2), errors

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return scores

    def curvature(self, scores: Array) -> Array:
        return np.ones_like(scores)


class ClassLoss(Loss):
    """A negative log-likelihood of classes."""

    @property
    def classes(self) -> int:
        return max(self.outputs, 2)

    @abstractmethod
    def class_scores(self, scores: Array) -> Array:
        """One score for every class."""

    def hits(self, scores: Array, codes: Array) -> Array:
        """Whether the likeliest class is the true one."""
        return np.argmax(self.class_scores(scores), axis=-2) == codes


class Logistic(ClassLoss):
    """Cross-entropy through a sigmoid."""

    name = "logistic"

    def expand(self, target: Array) -> Array:
        return target[None, :].astype(np.float64)

    def values(self, scores: Array, target: Array) -> Array:
        against = scores * (1 - 2 * target)
        return (np.log1p(np.exp(-np.abs(scores))) + np.maximum(against, 0))[..., 0, :]

    def evaluate(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        sign = 1 - 2 * target
        against = scores * sign
        small = xp.exp(-xp.abs(scores))
        values = xp.log1p(small) + xp.where(against < 0, 0.0, against)
        # The probability of the wrong class, not 1 - p, which cancels on well-fitted rows.
        return values[..., 0, :], sign * xp.where(against < 0, small, 1.0) / (1 + small)

    def mean(self, scores: Array, xp: Any = np) -> Array:
        return 1 / (1 + xp.exp(xp.where(scores < -709, 709.0, -scores)))

    def curvature(self, scores: Array) -> Array:
        small = np.exp(-np.abs(scores))
        return small / (1 + small) ** 2

    def class_scores(self, scores: Array) -> Array:
        return np.concatenate([np.zeros_like(scores), scores], axis=-2)

    def hits(self, scores: Array, codes: Array) -> Array:
        return (scores[..., 0, :] > 0) == (codes == 1)


class Softmax(ClassLoss):
    """Cross-entropy through a softmax, with one score for every class."""

    name = "softmax"

    def expand(self, target: Array) -> Array:
        return (np.arange(self.outputs)[:, None] == target).astype(np.float64)

    def evaluate(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        shifted = scores - xp.max(scores, axis=-2, keepdims=True)
        powers = xp.exp(shifted)
        # The true class is kept apart, so that a loss of 1e-20 does not round to zero.
        wrong = powers * (1 - target)
        others = xp.sum(wrong, axis=-2, keepdims=True)
        own = xp.sum(powers * target, axis=-2, keepdims=True)
        values = xp.log1p(others + (own - 1))[..., 0, :] - xp.sum(shifted * target, axis=-2)
        return values, (wrong - target * others) / (others + own)

    def mean(self, scores: Array, xp: Any = np) -> Array:
        powers = xp.exp(scores - xp.max(scores, axis=-2, keepdims=True))
        return powers / xp.sum(powers, axis=-2, keepdims=True)

    def curvature(self, scores: Array) -> Array:
        probabilities = self.mean(scores)
        return probabilities * (1 - probabilities)

    def curvature_times(self, scores: Array, direction: Array) -> Array:
        probabilities = self.mean(scores)
        average = np.sum(probabilities * direction, axis=-2, keepdims=True)
        return probabilities * (direction - average)

    def class_scores(self, scores: Array) -> Array:
        return scores


def loss_for(kind: str, outputs: int) -> Loss:
    """The loss of a "linear", "logistic" or "softmax" model."""
    losses: dict[str, type[Loss]] = {"linear": Squared, "logistic": Logistic, "softmax": Softmax}
    return losses[kind](outputs)
