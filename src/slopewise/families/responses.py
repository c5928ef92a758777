"""Kinds of response, which families share: how a target is coded, and what is predicted of it.

A stored target is class codes, or rows by targets. Scores are outputs by rows.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from slopewise.families.links import Bounded, Link, LogitLink
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Expression, call


class Predicted(NamedTuple):
    """For export."""

    prediction: Expression  # an amount, or the code of a class
    probabilities: tuple[Expression, ...] = ()  # together, one for each class in code order


class Ends(NamedTuple):
    """The rows whose loss goes on falling as their score falls, or as it rises."""

    low: Array
    high: Array


class Response(ABC):
    metrics: ClassVar[str]  # the name of the figures that judge it
    weight_kind: ClassVar[str]  # as R reads weights
    allows_several: ClassVar[bool] = True  # columns of targets
    is_skewed: ClassVar[bool] = False  # never negative, and a few large values tell the most
    has_trials: ClassVar[bool] = False
    is_ordered: ClassVar[bool] = False
    end_names: ClassVar[tuple[str, str] | None] = None  # of the rows at each of its ``ends``
    link: Link = LogitLink()  # its family's

    def under(self, link: Link) -> Self:
        linked = copy(self)
        vars(linked)["link"] = link
        if self.end_names and not link.rises:
            vars(linked)["end_names"] = self.end_names[::-1]
        return linked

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

    @property
    def can_separate(self) -> bool:
        """Whether an estimate can fail to be finite."""
        return self.end_names is not None

    def trials(self, target: Array) -> Array | float:
        """How many observations of the model each row of a stored target sums up."""
        return 1.0

    def extremes(self, target: Array) -> Ends:
        """The rows whose target is the least, and the greatest, that a mean can approach."""
        raise NotImplementedError

    def ends(self, target: Array) -> Ends:
        """An extreme that a finite score reaches is no end."""
        ends, link = self.extremes(target), self.link
        if not isinstance(link, Bounded):
            return ends
        sides = zip(ends if link.rises else ends[::-1], np.isinf(link.span), strict=True)
        return Ends(*(rows & is_open for rows, is_open in sides))

    def margins(self, scores: Array, target: Array) -> Array:
        """Lines by rows: what must not fall, if a row's loss is to stay bounded. NaN is none."""
        return np.where(self.ends(target), np.nan, np.concatenate([scores, -scores]))

    def fitted_margins(self, scores: Array, target: Array) -> Array:
        """Large where a row is fitted with certainty, which only one at an end can be."""
        low, high = self.ends(target)
        return self.margins(self.link.certainty(scores) * (low | high), target)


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
        """For each class, the score that ``Family.class_link`` turns into its probability."""

    @abstractmethod
    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        """The code of each row's predicted class. ``cut`` is the threshold, as a score."""

    @property
    def can_separate(self) -> bool:
        return True


class TwoClasses(Classes):
    """One score, for the class with code 1."""

    def outputs(self, columns: int, classes: int) -> int:
        return 1

    def expand(self, target: Array, outputs: int) -> Array:
        return target[None, :].astype(np.float64)

    def class_scores(self, scores: Array, xp: Any = np) -> Array:
        return xp.concat([self.link.complement(scores, xp), scores], axis=-2)

    def decide(self, scores: Array, cut: float = 0.0, xp: Any = np) -> Array:
        return xp.astype(scores[..., 0, :] > cut, xp.int8)

    def extremes(self, target: Array) -> Ends:
        return Ends(target == 0, target == 1)

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        chosen = call(">", scores, link.scores(np.array(threshold)))
        return Predicted(chosen, (link.rest_expression(scores), link.expression(scores)))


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

    def margins(self, scores: Array, target: Array) -> Array:
        """Classes by rows: how far a row's own class is ahead of each other."""
        own = target, np.arange(len(target))
        margins = scores[own] - scores
        margins[own] = np.nan
        return margins

    def fitted_margins(self, scores: Array, target: Array) -> Array:
        return self.margins(scores, target)

    def expressions(self, link: Link, scores: Expression, threshold: float) -> Predicted:
        return Predicted(Across(scores, "argmax"), (link.expression(scores),))
