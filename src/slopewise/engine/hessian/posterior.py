"""The Hessian of a loss and a ridge, by the weights of components.

It is exact for one output whose weights are all factored or eliminated. Otherwise it is a stand-in:
a factor for each output, and a diagonal.
"""

from functools import cached_property
from typing import cast

import numpy as np

from slopewise.engine.components import Coordinates
from slopewise.engine.hessian.curvature import Curvature
from slopewise.engine.hessian.elimination import ABSENT, Eliminated
from slopewise.engine.hessian.hessian import Dense, Factored, Hessian
from slopewise.engine.hessian.level_system import LevelSystem
from slopewise.engine.hessian.levels import Levels
from slopewise.families import Family
from slopewise.support.arrays import Array

_TRUST_IN_DIAGONAL = 0.3  # of overlapping columns, where all of it only spreads the spectrum
_DAMPING, _LEVEL_DAMPING = 1e-12, 1e-10  # since flat terms may be redundant
_SMALL = 100  # weights, up to which the calls for each output cost more than the arithmetic
_EMPTY = 1e-30  # the ridge of a flat level, which may have no rows


def contrast_share(family: Family) -> float:
    """The share of the outputs that are free. Over it, one class's curvature is a contrast's."""
    return 1 - 1 / family.outputs if family.has_free_shift else 1.0


class Posterior(Hessian):
    """``weight`` is the rows', since the ridge is beside the mean loss."""

    def __init__(
        self,
        coordinates: Coordinates,
        family: Family,
        curvature: Curvature,
        ridge: Array,
        weight: float,
    ) -> None:
        self._has_free_shift, self._weight = family.has_free_shift, weight
        share, split, ridge = contrast_share(family), coordinates.factored, weight * ridge
        self._places: Array | slice = slice(split)
        self._exact: list[Factored] = []
        used = []
        for gram in curvature.grams:
            matrix = gram / share
            held = ridge[:split] + _DAMPING * matrix.diagonal()
            np.einsum("ii->i", matrix)[:] += held
            hessian: Factored
            if curvature.gram is None:
                hessian = Dense(matrix)
            else:
                hessian, held = self._eliminated(coordinates, curvature, matrix, held, ridge)
            self._exact.append(hessian)
            used.append((1 - held * hessian.inverse_diagonal)[self._places])
        self._size, self._split = len(held), len(used[0])
        diagonal, outer = curvature.diagonal / share, ridge[self._split :]
        overlaps = coordinates.overlaps[self._split :]
        self.overlapping_curvature = float(diagonal[:, overlaps].mean()) if overlaps.any() else 0.0
        self.overlapping_curvature /= weight
        trust, outer = np.where(overlaps, _TRUST_IN_DIAGONAL, 1), np.maximum(outer, _EMPTY)
        self._inverse = 1 / (trust * diagonal + outer)
        # Of each weight, over all outputs. Overlapping columns share theirs, and so have fewer.
        each = np.hstack([used, diagonal / (diagonal + outer)])
        self.edf: Array = share * np.maximum(each, 1e-12).sum(axis=0)

    def _eliminated(
        self,
        coordinates: Coordinates,
        curvature: Curvature,
        matrix: Array,
        held: Array,
        ridge: Array,
    ) -> tuple[Eliminated, Array]:
        """Also its whole ridge. It has a place for each slot of a category, and so more."""
        gram, split = curvature.gram, coordinates.factored
        assert gram is not None and curvature.across is not None
        self._places = places_among(coordinates, gram.levels)
        whole = np.full(split + len(gram.levels.own), ABSENT)
        whole[self._places] = np.r_[held, np.maximum(ridge[split:], _EMPTY)]
        whole[split:] += _LEVEL_DAMPING * gram.diagonal
        system = LevelSystem(gram, whole[split:], is_factored=True)
        return Eliminated(system, curvature.across, matrix), whole

    @property
    def roots(self) -> list[Array]:
        """For each output: ``R'R`` is the factored weights' part of the inverse."""
        parts = (one.complement if isinstance(one, Eliminated) else one for one in self._exact)
        return [cast("Dense", one).root * np.sqrt(self._weight) for one in parts]

    def solve(self, right: Array) -> Array:
        """``right`` has a line for each output or, if there is only one, any number of lines."""
        split, solved = self._split, np.empty_like(right)
        solved[:, split:] = right[:, split:] * self._inverse
        lines = np.zeros((len(right), self._size))
        lines[:, self._places] = right[:, :split]
        solved[:, :split] = self._solve_exactly(lines)[:, self._places]
        solved *= self._weight
        return solved - solved.sum(axis=0) / len(solved) if self._has_free_shift else solved

    def _solve_exactly(self, lines: Array) -> Array:
        if len(self._exact) == 1:
            return self._exact[0].solve(lines)
        if self._size > _SMALL or not isinstance(self._exact[0], Dense):
            each = zip(self._exact, lines[:, None], strict=True)
            return np.vstack([one.solve(own) for one, own in each])
        roots = self._stacked_roots
        return ((roots @ lines[..., None]).transpose(0, 2, 1) @ roots)[:, 0]

    @cached_property
    def _stacked_roots(self) -> Array:
        return np.stack([cast("Dense", one).root for one in self._exact])


def places_among(coordinates: Coordinates, levels: Levels) -> Array:
    """Where each weight is in a line of the factored ones and then the levels."""
    numbers, split = np.zeros(levels.slots, np.intp), coordinates.factored
    numbers[levels.own] = split + np.arange(len(levels.own))
    rest = (numbers[one.slots] for one in coordinates.components if one.layout != "factored")
    return np.concatenate([np.arange(split), *rest])
