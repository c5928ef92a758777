"""What a model expects of a row, and how that moves with its scores.

The derivatives are by five-point differences, good to about ten digits, so that any link serves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.families.links import Bounded
from slopewise.model.model import Model, Scorer
from slopewise.support.arrays import Array

_STEP = 2.0**-8


@dataclass(frozen=True, eq=False)
class Outcomes:
    """An amount, the probability of the positive class, or that of each class."""

    scorer: Scorer
    scores: Array  # outputs by rows

    def _at(self, scores: Array) -> Array:
        target = self.scorer.target
        if not target.classifies:
            return target.link.mean(scores)
        return self.scorer.probabilities(scores)[int(target.has_positive_class) :]

    @cached_property
    def _step(self) -> Array | float:
        """Scores are pure numbers, unless they are in the target's units."""
        target = self.scorer.target
        is_logarithm = target.transform and target.transform.function == "log"
        has_units = target.family.link.has_units and not is_logarithm
        if has_units:
            return _STEP * (float(np.abs(self.scores).max()) or 1)
        return _STEP * target.link.smooth_over(self.scores)

    def _along(self, function: Callable[[Array], Array], scores: Array, direction: Array) -> Array:
        step = self._step * direction
        near = function(scores + step) - function(scores - step)
        far = function(scores + 2 * step) - function(scores - 2 * step)
        return (8 * near - far) / (12 * self._step)

    def _slopes_at(self, scores: Array) -> Array:
        if isinstance(link := self.scorer.target.link, Bounded):  # differences would span its edge
            return link.slope(scores)[None]
        units = np.eye(len(scores))[:, :, None]
        return np.stack([self._along(self._at, scores, unit) for unit in units], axis=1)

    @property
    def values(self) -> Array:
        return self._at(self.scores)

    @cached_property
    def slopes(self) -> Array:
        """Outcomes by outputs by rows."""
        return self._slopes_at(self.scores)

    @cached_property
    def _curvature(self) -> Array:
        return self._along(self._slopes_at, self.scores, np.ones(1))

    def slopes_along(self, direction: Array) -> Array:
        """The derivative of ``slopes`` as the scores move in this direction."""
        if len(direction) == 1:
            return self._curvature * direction
        size = np.abs(direction).max(axis=0)
        return self._along(self._slopes_at, self.scores, direction / np.where(size, size, 1)) * size


def nudged(scorer: Scorer, model: Model) -> list[tuple[float, Scorer, Scorer]]:
    """For each estimated cut: a step, and the model with it that much lower and higher."""
    family: Any = model.target.family
    cuts = np.array(family.cuts) if model.thresholds.size else np.zeros(1)
    step = 1e-4 * float(np.diff(cuts).min(initial=1))

    def moved(change: Array) -> Scorer:
        nudged = replace(family, cuts=tuple((cuts + change).tolist()))
        return replace(scorer, target=replace(model.target, family=nudged))

    return [(step, moved(-unit), moved(unit)) for unit in step * np.eye(len(cuts))[1:]]
