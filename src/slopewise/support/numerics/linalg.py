"""Factorisations of the small symmetric matrices that sums over rows produce."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from slopewise.errors import SlopewiseError
from slopewise.support.arrays import Array

_PANEL = 64
RESOLVED_IN_SINGLE = 1e-4  # a smaller pivot would be mostly float32 rounding


def _equilibrate(matrix: Array) -> tuple[Array, Array]:
    """Scale to a unit diagonal, so that units play no part in rounding or rank."""
    diagonal = matrix.diagonal()
    scale = np.sqrt(np.where(diagonal > 1e-290, diagonal, 1))
    inverse = 1 / scale
    unit = matrix * inverse
    unit *= inverse[:, None]
    return unit, scale


def semidefinite_root(matrix: Array) -> Array:
    """A matrix ``R``, with as many rows as the rank, whose ``R'R`` is ``matrix``."""
    if not matrix.any():
        return np.zeros((0, len(matrix)))
    unit, scale = _equilibrate(matrix)
    upper, order, rank, _ = lapack.dpstrf(unit)
    root = np.triu(upper)[:rank, np.argsort(order)]
    if not np.abs(root.T @ root - unit).max() < 1e-7:
        raise ValueError("The matrix is not symmetric and positive semi-definite.")
    return root * scale


class Factor:
    """The Cholesky factor of a positive semi-definite matrix, damped if it must be.

    Its rounding does not depend on the columns' units, and nor do the damping or the diagnostics.
    """

    def __init__(self, matrix: Array) -> None:
        self._diagonal = matrix.diagonal().copy()
        self._lower, failed = lapack.dpotrf(matrix.T, lower=True)
        self.damped = bool(failed)
        if failed:
            (unit, scale), damping = _equilibrate(matrix), 1e-14
            while failed:
                if damping > 1:
                    raise SlopewiseError("The curvature of the objective is not finite.")
                lower, failed = lapack.dpotrf(unit + damping * np.eye(len(matrix)), lower=True)
                damping *= 100
            self._lower = lower * scale[:, None]

    def solve(self, right: Array) -> Array:
        """Solve for ``right``, read as one flat vector, and keep its shape."""
        if not right.size:
            return right
        half = blas.dtrsv(self._lower, right.ravel(), lower=True)
        return blas.dtrsv(self._lower, half, lower=True, trans=1).reshape(right.shape)

    def solve_each(self, lines: Array) -> Array:
        return lapack.dpotrs(self._lower, lines.T, lower=True)[0].T if lines.size else lines

    @property
    def pivots(self) -> Array:
        """What the columns before it leave unexplained of each column's square."""
        return self._lower.diagonal() ** 2

    @property
    def smallest_pivot(self) -> float:
        """The least share of a column's square that the columns before it leave unexplained."""
        if self.damped:
            return 0.0
        return float((self.pivots / self._diagonal).min(initial=1))

    def condition(self, matrix: Array) -> float:
        """At a unit diagonal. ``matrix`` is the one that was factored, which is not kept."""
        if not self._lower.size:
            return 1.0
        if self.damped:
            return np.inf
        unit, scale = _equilibrate(matrix)
        lower, norm = self._lower / scale[:, None], lapack.dlange("1", unit.T)
        return 1 / max(float(lapack.dpocon(lower, norm, uplo="L")[0]), 1e-300)

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self._lower.diagonal()).sum())

    def inverse(self) -> Array:
        upper = lapack.dpotri(self._lower, lower=True)[0].T
        whole = np.add(upper, upper.T, order="C")
        np.einsum("ii->i", whole)[:] /= 2
        return whole

    def inverse_root(self) -> Array:
        """A matrix ``R`` whose ``R'R`` is the inverse."""
        return lapack.dtrtri(self._lower, lower=True)[0] if self._lower.size else self._lower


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
