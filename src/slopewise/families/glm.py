"""What the generalised linear models share."""

from typing import Any

import numpy as np

from slopewise.families.family import Family
from slopewise.support.arrays import Array


class ExponentialFamily(Family):
    """The curvature is linear in the target, so at the mean it is the expected one."""

    def information(self, scores: Array, target: Array) -> Array:
        return self.curvature(scores, self.link.mean(scores))


def log_or_zero(values: Array, xp: Any = np) -> Array:
    """For a product with ``values``, whose limit at zero is zero."""
    return xp.log(xp.where(values > 0, values, 1.0))


def softplus(x: Array, xp: Any = np) -> Array:
    return xp.log1p(xp.exp(-xp.abs(x))) + xp.where(x < 0, 0.0, x)


def is_whole(values: Array) -> Array:
    """As R judges it, so that a ratio times its denominator still counts."""
    return np.abs(values - np.round(values)) <= 1e-7 * np.maximum(values, 1)
