"""Cross-entropy through a softmax. The target is one-hot."""

from typing import Any

import numpy as np

from slopewise.families.family import Family
from slopewise.families.links import SoftmaxLink
from slopewise.families.responses import ManyClasses
from slopewise.support.arrays import Array
from slopewise.support.numerics.scalars import exp, log1p


class Softmax(Family):
    name = "softmax"
    response = ManyClasses()
    link = SoftmaxLink()
    greatest_curvature = 0.5

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        shifted = scores - xp.max(scores, axis=-2, keepdims=True)
        powers = xp.exp(shifted)
        # The true class is kept apart, so that a loss of 1e-20 does not round to zero.
        wrong = powers * (1 - target)
        others = xp.sum(wrong, axis=-2, keepdims=True)
        own = xp.sum(powers * target, axis=-2, keepdims=True)
        values = xp.log1p(others + (own - 1))[..., 0, :] - xp.sum(shifted * target, axis=-2)
        return values, (wrong - target * others) / (others + own)

    def loss(self, scores: Array, target: Array) -> Array:
        powers = scores - scores.max(axis=-2, keepdims=True)
        own = np.einsum("...kn,...kn->...n", powers, target)
        np.exp(powers, out=powers)
        powers *= target == 0
        return np.log1p(powers.sum(axis=-2) + np.expm1(own)) - own

    def slopes(self, scores: Array, target: Array) -> Array:
        slopes = self.link.mean(scores)
        slopes -= target
        return slopes

    def curvature(self, scores: Array, target: Array) -> Array:
        probabilities = self.link.mean(scores)
        # For the likeliest class, 1 - p would cancel.
        likeliest, rest = probabilities > 0.5, 1 - probabilities
        others = np.sum(probabilities, axis=-2, keepdims=True, where=~likeliest)
        np.copyto(rest, others, where=likeliest)
        return np.multiply(rest, probabilities, out=rest)

    def curvature_factors(self, scores: Array) -> Array | None:
        return self.link.mean(scores)

    def curvature_times(self, scores: Array, target: Array, direction: Array) -> Array:
        probabilities = self.link.mean(scores)
        # Taken from the likeliest class's, a large change does not cancel.
        direction = direction - np.sum(direction * (probabilities > 0.5), axis=-2, keepdims=True)
        average = np.sum(probabilities * direction, axis=-2, keepdims=True)
        return probabilities * (direction - average)

    @staticmethod
    def class_losses(scores: Array, codes: Array, weights: Array, rows: int) -> tuple[float, float]:
        """The weighted loss and hits of a few rows, whose scores become their weighted slopes.

        ``scores`` is classes by rows, so that every inner loop runs along the rows.
        """
        classes = len(scores)
        top, own, others = np.empty(rows), np.empty(rows), np.zeros(rows)
        best = np.zeros(rows, np.int64)
        for i in range(rows):
            top[i], own[i] = scores[0, i], scores[codes[i], i]
        for k in range(1, classes):
            for i in range(rows):
                best[i] = k if scores[k, i] > top[i] else best[i]
                top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
        for k in range(classes):
            for i in range(rows):
                scores[k, i] = exp(scores[k, i] - top[i])
                others[i] += 0.0 if codes[i] == k else scores[k, i]
        loss = hits = 0.0
        for i in range(rows):
            power = scores[codes[i], i]
            loss += weights[i] * (log1p(others[i] + (power - 1.0)) + (top[i] - own[i]))
            hits += weights[i] if best[i] == codes[i] else 0.0
            scores[codes[i], i] = -others[i]
            top[i] = weights[i] / (others[i] + power)
        for k in range(classes):
            for i in range(rows):
                scores[k, i] *= top[i]
        return loss, hits
