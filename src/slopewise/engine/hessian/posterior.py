"""A stand-in for the inverse of the penalised Hessian: a factor for each output, and a diagonal."""

import numpy as np

from slopewise.engine.components import Coordinates
from slopewise.engine.hessian.curvature import Curvature
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_TRUST_IN_DIAGONAL = 0.3  # of overlapping columns, where all of it only spreads the spectrum


def contrast_share(family: Family) -> float:
    """The share of the outputs that are free. Over it, one class's curvature is a contrast's."""
    return 1 - 1 / family.outputs if family.has_free_shift else 1.0


class Posterior:
    def __init__(
        self, coordinates: Coordinates, family: Family, curvature: Curvature, ridge: Array
    ) -> None:
        self._split, self._has_free_shift = coordinates.factored, family.has_free_shift
        share = contrast_share(family)
        inner, outer = ridge[: self._split], ridge[self._split :]
        self.roots = []  # each R'R is an inverse
        for gram in curvature.grams:
            matrix = gram / share
            np.einsum("ii->i", matrix)[:] += inner + 1e-12 * matrix.diagonal()
            self.roots.append(Factor(matrix).inverse_root())
        diagonal = curvature.diagonal / share
        overlaps = coordinates.overlaps[self._split :]
        self.overlapping_curvature = float(diagonal[:, overlaps].mean()) if overlaps.any() else 0.0
        trust = np.where(overlaps, _TRUST_IN_DIAGONAL, 1)
        self._inverse = 1 / (trust * diagonal + outer)
        held = np.array([inner * np.einsum("ij,ij->j", root, root) for root in self.roots])
        used = np.hstack([1 - held, diagonal / (diagonal + outer)])
        # Of each weight, over all outputs. Overlapping columns share theirs, and so have fewer.
        self.edf: Array = share * np.maximum(used, 1e-12).sum(axis=0)

    def solve(self, right: Array) -> Array:
        """``right`` has a line for each output or, if there is only one, any number of lines."""
        solved, inner = np.empty_like(right), right[:, : self._split]
        solved[:, self._split :] = right[:, self._split :] * self._inverse
        for at, line in enumerate(inner):
            root = self.roots[at % len(self.roots)]
            solved[at, : self._split] = (root @ line) @ root
        return solved - solved.mean(axis=0) if self._has_free_shift else solved
