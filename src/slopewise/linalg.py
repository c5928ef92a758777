"""Factorisations of the small symmetric matrices that sums over rows produce."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from slopewise.arrays import Array
from slopewise.errors import SlopewiseError

_PANEL = 64


def _equilibrate(matrix: Array) -> tuple[Array, Array]:
    """Scale to a unit diagonal, so that units play no part in rounding or rank."""
    diagonal = matrix.diagonal()
    scale = np.sqrt(np.where(diagonal > 1e-290, diagonal, 1))
    inverse = 1 / scale
    unit = matrix * inverse
    unit *= inverse[:, None]
    return unit, scale


class Factor:
    """The Cholesky factor of a positive semi-definite matrix, damped if it must be."""

    def __init__(self, matrix: Array) -> None:
        unit, self._scale = _equilibrate(matrix)
        self._norm = lapack.dlange("1", unit.T) if unit.size else 0
        self._lower, failed = lapack.dpotrf(unit.T, lower=True)
        self.damped = bool(failed)
        damping = 1e-14
        while failed:
            if damping > 1:
                raise SlopewiseError("The curvature of the objective is not finite.")
            damped = unit + damping * np.eye(len(matrix))
            self._lower, failed = lapack.dpotrf(damped, lower=True)
            damping *= 100

    def solve(self, right: Array) -> Array:
        """Solve for ``right``, read as one flat vector, and keep its shape."""
        if not right.size:
            return right
        half = blas.dtrsv(self._lower, right.ravel() / self._scale, lower=True)
        return (blas.dtrsv(self._lower, half, lower=True, trans=1) / self._scale).reshape(
            right.shape
        )

    def solve_each(self, lines: Array) -> Array:
        if not lines.size:
            return lines
        return lapack.dpotrs(self._lower, (lines / self._scale).T, lower=True)[0].T / self._scale

    @property
    def smallest_pivot(self) -> float:
        """The least share of a column's square that the columns before it leave unexplained."""
        return 0.0 if self.damped else float(self._lower.diagonal().min(initial=1) ** 2)

    @cached_property
    def condition(self) -> float:
        if not self._lower.size:
            return 1.0
        if self.damped:
            return np.inf
        return 1 / max(float(lapack.dpocon(self._lower, self._norm, uplo="L")[0]), 1e-300)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._lower.diagonal() * self._scale).sum())

    def inverse_root(self) -> Array:
        """A matrix ``R`` whose ``R'R`` is the inverse."""
        if not self._lower.size:
            return self._lower
        return lapack.dtrtri(self._lower, lower=True)[0] / self._scale


@dataclass(frozen=True)
class Dependence:
    """How far earlier columns determine each column."""

    passed: Array  # whether the column was passed over
    combinations: Array  # for each, the column less its regression on the earlier ones kept
    unexplained: Array  # the share of the column's square that this combination has
    cancellation: Array  # the squares that went into the combination, on the same scale


def find_dependence(gram: Array, thresholds: Array | float) -> Dependence:
    """Run Cholesky in column order, passing over each column whose pivot is below its threshold.

    Pivoting by size would be free to discard any column of a redundant set; users expect the last.
    """
    size = len(gram)
    unit, scale = _equilibrate(gram)
    lower, pivots, least = np.zeros((size, size)), np.zeros(size), np.broadcast_to(thresholds, size)
    for first in range(0, size, _PANEL):
        stop = min(first + _PANEL, size)
        panel = unit[first:, first:stop] - lower[first:, :first] @ lower[first:stop, :first].T
        for j in range(first, stop):
            column = panel[j - first :, j - first] - lower[j:, first:j] @ lower[j, first:j]
            pivots[j] = column[0]
            if column[0] > least[j]:
                lower[j:, j] = column / np.sqrt(column[0])
    passed = pivots <= least
    lower /= np.where(passed, 1, lower.diagonal())
    combinations = np.tril(lapack.dtrtri(lower, lower=True, unitdiag=True)[0], -1) + np.eye(size)
    cancellation = np.einsum("ij,ij->i", combinations, combinations)
    return Dependence(passed, combinations * scale[:, None] / scale, pivots, cancellation)
