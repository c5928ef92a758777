"""Least squares that a wild target cannot drag far: beyond a corner, the loss is a straight line.

Huber (1981), "Robust Statistics", with the scale and the errors of R's ``MASS::rlm``.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from slopewise.families.amounts import NoisyAmount
from slopewise.families.family import Constants, Family
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.families.links import IdentityLink
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number

_CORNER = 1.345  # scales; 95% as efficient as least squares on normal noise
_MEDIAN_OF_NORMAL = 0.6745
# Of the chord's curvature. It keeps Newton's step finite where a level has only wild rows.
_OUTER_CURVATURE = 1e-8
_LEAST_SCALE = 1e-9  # of the size of the predictions


@dataclass(frozen=True)
class Huber(Family):
    scale: float = 1.0

    name = "huber"
    response = NoisyAmount()
    link = IdentityLink()
    has_dispersion = True
    has_deviance = False
    greatest_curvature = 1.0
    nuisance = "scale"

    def __post_init__(self) -> None:
        check_number("scale", self.scale, above=0)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        errors, corner = scores - target, _CORNER * self.scale
        slopes = xp.clip(errors, -corner, corner)
        return (slopes * (errors - 0.5 * slopes))[..., 0, :], slopes

    def curvature(self, scores: Array, target: Array) -> Array:
        sizes = np.abs(scores - target) / (_CORNER * self.scale)
        return np.where(sizes <= 1, 1, _OUTER_CURVATURE / np.maximum(sizes, 1))

    @staticmethod
    def row_loss(score: float, target: float, constants: Constants) -> tuple[float, float, float]:
        error, corner = score - target, _CORNER * constants[0]
        slope = corner if error > corner else -corner if error < -corner else error
        curvature = 1.0 if abs(error) <= corner else _OUTER_CURVATURE * corner / abs(error)
        return slope * (error - 0.5 * slope), slope, curvature

    @property
    def usual_loss(self) -> float:
        return self.scale**2

    def information(self, scores: Array, target: Array) -> Array:
        return np.ones_like(scores)

    def robust_information(self, scores: Array, target: Array) -> Array:
        return self.curvature(scores, target)

    def refined(self, rows: FittedRows) -> Self:
        """The median absolute residual. Where most rows fit exactly, it is kept above zero."""
        size, errors = rows.total(_sizes) / rows.weight
        least = _LEAST_SCALE * (size or errors or 1.0)
        return replace(self, scale=max(rows.median(_residuals) / _MEDIAN_OF_NORMAL, least))

    def dispersion(self, rows: FittedRows, observations: float, parameters: int) -> float:
        squares, inner = rows.total(self._clipped) / rows.weight
        if not inner:
            return np.nan
        correction = 1 + parameters * (1 - inner) / (inner * (observations - 1))
        return squares * observations / (observations - parameters) * (correction / inner) ** 2

    def _clipped(self, rows: Rows) -> Array:
        sizes, corner = _residuals(rows), _CORNER * self.scale
        return np.array([np.minimum(sizes, corner) ** 2, sizes <= corner]) @ rows.weights


def _residuals(rows: Rows) -> Array:
    return np.abs(rows.target - rows.scores)


def _sizes(rows: Rows) -> Array:
    return np.array([np.abs(rows.scores), _residuals(rows)]) @ rows.weights
