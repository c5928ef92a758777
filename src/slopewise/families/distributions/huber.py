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
from slopewise.support.notes import Note

_CORNER = 1.345  # scales; 95% as efficient as least squares on normal noise
_MEDIAN_OF_NORMAL = 0.6745
# Of the chord's curvature. It keeps Newton's step finite where a level has only wild rows.
_OUTER_CURVATURE = 1e-8
_LEAST_SCALE = 1e-9  # of the predictions' spread
_ROUNDING = 1e-13  # of their size, and of the residuals'


@dataclass(frozen=True)
class Huber(Family):
    scale: float = 1.0
    is_exact: bool = False  # most rows have no residual, so the scale is only a floor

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

    def loss_unit(self, mean_loss: float) -> float:
        """Wild rows would swamp the mean loss."""
        return self.scale**2

    def information(self, scores: Array, target: Array) -> Array:
        return np.ones_like(scores)

    def robust_information(self, scores: Array, target: Array) -> Array:
        return self.curvature(scores, target)

    def refined(self, rows: FittedRows) -> Self:
        """The median absolute residual. Where most rows fit exactly, it is kept above zero."""
        mean, square, errors = rows.total(_sizes) / rows.weight
        least = _LEAST_SCALE * abs(square - mean**2) ** 0.5 + _ROUNDING * (
            square**0.5 + errors or 1
        )
        scale = rows.median(_residuals) / _MEDIAN_OF_NORMAL
        return replace(self, scale=float(max(scale, least)), is_exact=bool(scale <= least))

    def notes(self) -> list[Note]:
        message = (
            "Over half of the rows are fitted exactly, so any other counts as wild, and there are "
            "no standard errors. If most targets share one value, another model suits them better."
        )
        return [Note("inference", message)] if self.is_exact else []

    def dispersion(self, rows: FittedRows, observations: float, parameters: int) -> float:
        squares, inner = rows.total(self._clipped) / rows.weight
        if self.is_exact or not inner:
            return np.nan
        correction = 1 + parameters * (1 - inner) / (inner * (observations - 1))
        return squares * observations / (observations - parameters) * (correction / inner) ** 2

    def _clipped(self, rows: Rows) -> Array:
        sizes, corner = _residuals(rows), _CORNER * self.scale
        return np.array([np.minimum(sizes, corner) ** 2, sizes <= corner]) @ rows.weights


def _residuals(rows: Rows) -> Array:
    return np.abs(rows.target - rows.scores)


def _sizes(rows: Rows) -> Array:
    return np.array([rows.scores, rows.scores**2, _residuals(rows)]) @ rows.weights
