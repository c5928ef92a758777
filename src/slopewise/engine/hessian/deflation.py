"""The few strong directions that dense columns share, as the elements of embeddings do.

A diagonal cannot see them, and they cost an iterative solver most of its steps. This is the
preconditioner of Frangella, Tropp and Udell (2023), "Randomized Nyström preconditioning".
"""

from functools import partial

import numpy as np

from slopewise.engine.components import Coordinates
from slopewise.engine.objective import Objective, sums
from slopewise.support.arrays import Array

_DIRECTIONS = 32


class Deflation:
    """Finds them among the overlapping weights, in two passes."""

    def __init__(self, objective: Objective, coordinates: Coordinates, gradient: Array) -> None:
        """The random start goes by ``gradient``, and so not by the order of the columns."""
        overlaps, moments = coordinates.overlaps, objective.moments
        order = np.flatnonzero(overlaps)[np.argsort(np.abs(gradient[overlaps]), kind="stable")]
        drawn = np.random.default_rng(0).standard_normal((min(_DIRECTIONS, len(order)), len(order)))
        lines = np.zeros((len(drawn), coordinates.size))
        lines[:, order] = drawn * np.copysign(1, gradient[order])
        for _ in range(2):
            basis = np.linalg.qr(lines.T)[0].T * overlaps
            coef = coordinates.coefficients(basis)
            total = objective.source.reduce(partial(sums.gram_times, lines=coef))
            lines = coordinates.pull(total) * (overlaps / moments.weight)
        _, strengths, directions = np.linalg.svd(lines, full_matrices=False)
        squares = coordinates.pull(moments.deviation[None])[0, overlaps] ** 2
        self._directions = directions * overlaps
        self._strengths = strengths / (squares.mean() or 1)  # over those of a typical column

    def flattened(self, lines: Array, curvature: float, ridge: float) -> Array:
        """Done before and after a solve, it leaves each direction like the weakest of them.

        ``curvature`` and ``ridge`` are a typical weight's.
        """
        stiffness = curvature * self._strengths + ridge
        cuts = 1 - np.sqrt(stiffness[-1] / stiffness)
        return lines - (lines @ self._directions.T * cuts) @ self._directions
