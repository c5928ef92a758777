"""Cross-entropy through a softmax. The target is one-hot."""

from typing import Any

import numpy as np

from slopewise.families.family import Family
from slopewise.families.links import SoftmaxLink
from slopewise.families.responses import ManyClasses
from slopewise.support.arrays import Array


class Softmax(Family):
    name = "softmax"
    response = ManyClasses()
    link = SoftmaxLink()
    greatest_curvature = 0.5
    kernel = "softmax"

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        shifted = scores - xp.max(scores, axis=-2, keepdims=True)
        powers = xp.exp(shifted)
        # The true class is kept apart, so that a loss of 1e-20 does not round to zero.
        wrong = powers * (1 - target)
        others = xp.sum(wrong, axis=-2, keepdims=True)
        own = xp.sum(powers * target, axis=-2, keepdims=True)
        values = xp.log1p(others + (own - 1))[..., 0, :] - xp.sum(shifted * target, axis=-2)
        return values, (wrong - target * others) / (others + own)

    def curvature(self, scores: Array, target: Array) -> Array:
        probabilities = self.link.mean(scores)
        return probabilities * (1 - probabilities)

    def curvature_times(self, scores: Array, target: Array, direction: Array) -> Array:
        probabilities = self.link.mean(scores)
        average = np.sum(probabilities * direction, axis=-2, keepdims=True)
        return probabilities * (direction - average)
