"""Kinds of response, which families share: how a target is coded, and what is predicted of it.

A stored target is class codes, or rows by targets. Scores are outputs by rows.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from slopewise.families.links import Link
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression, call


class Predicted(NamedTuple):
    """For export."""

    prediction: Expression  # an amount, or the code of a class
    probabilities: tuple[Expression, ...] = ()  # together, one for each class in code order


class Response(ABC):
    metrics: ClassVar[str]  # the name of the figures that judge it
    weight_kind: ClassVar[str]  # what whole weights mean, unless the user says

    @abstractmethod
    def outputs(self, columns: int, classes: int) -> int:
        """How many scores a row has."""

    @abstractmethod
    def expand(self, target: Array, outputs: int) -> Array:
        """A stored target in the shape of the scores."""

    @abstractmethod
    def totals(self, target: Array, weights: Array, outputs: int) -> Array:
        """The weighted sum of each target, or the weight of each class."""

    @abstractmethod
    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted: ...


class Amount(Response):
    """Measurements. Several are fitted side by side."""

    metrics = "errors"
    weight_kind = "precision"

    def outputs(self, columns: int, classes: int) -> int:
        return columns

    def expand(self, target: Array, outputs: int) -> Array:
        return target.T

    def totals(self, target: Array, weights: Array, outputs: int) -> Array:
        return weights @ target

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        return Predicted(link.expression(scores))


class Classes(Response):
    metrics = "classes"
    weight_kind = "counts"

    def totals(self, target: Array, weights: Array, outputs: int) -> Array:
        return np.bincount(target, weights, max(outputs, 2))

    @abstractmethod
    def class_scores(self, scores: Array, xp: Any = np) -> Array:
        """For each class, the score that the link turns into its probability."""

    @abstractmethod
    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        """The code of each row's predicted class. ``cut`` is the threshold, as a score."""

    @abstractmethod
    def margins(self, scores: Array, codes: Array) -> Array:
        """Classes by rows: how far a row's own class is ahead of each."""


class TwoClasses(Classes):
    """One score, for the class with code 1. The link must be symmetric about zero."""

    def outputs(self, columns: int, classes: int) -> int:
        return 1

    def expand(self, target: Array, outputs: int) -> Array:
        return target[None, :].astype(np.float64)

    def class_scores(self, scores: Array, xp: Any = np) -> Array:
        return xp.concat([-scores, scores], axis=-2)

    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        return xp.astype(scores[..., 0, :] > cut, xp.int8)

    def margins(self, scores: Array, codes: Array) -> Array:
        return np.concatenate([scores * codes, scores * (codes - 1)])

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        chosen = call(">", scores, link.scores(np.array(threshold)))
        return Predicted(chosen, (link.expression(scores * -1.0), link.expression(scores)))


class ManyClasses(Classes):
    """One score for every class. Adding the same to all of them changes nothing."""

    def outputs(self, columns: int, classes: int) -> int:
        return classes

    def expand(self, target: Array, outputs: int) -> Array:
        return (np.arange(outputs)[:, None] == target).astype(np.float64)

    def class_scores(self, scores: Array, xp: Any = np) -> Array:
        return scores

    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        return xp.argmax(scores, axis=-2)

    def margins(self, scores: Array, codes: Array) -> Array:
        return scores[codes, np.arange(len(codes))] - scores

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        return Predicted(Across(scores, "argmax"), (link.expression(scores),))
