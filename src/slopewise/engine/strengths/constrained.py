"""The minimum of a shrunk fit within constraints, with the strengths as they were learned.

Few weights bear on the constraints. The others are eliminated from each step by the ridge's own
Hessian, so that large categories cost what they did.
"""

import numpy as np

from slopewise.engine.components import Coordinates
from slopewise.engine.constraints import Constraints
from slopewise.engine.objective import Point
from slopewise.engine.solvers.coupled_newton import MOST_PARAMETERS, Composite
from slopewise.engine.solvers.steps.coupled_step import CoupledStep
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.strengths.ridge import Ridge
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_SHARE, _PRODUCTS = 1e-6, 2000


def polish_within(constraints: Constraints, ridge: Ridge) -> Solution:
    """``Ridge.polish``, for one output."""
    steps = _Steps(constraints, ridge)
    composite = Composite(ridge.evaluate, steps.target, lambda _: 0.0, ridge.objective.relative)
    ridge.point, solution = composite.minimum(ridge.point, False, "shrinkage")
    return solution


class _Steps:
    def __init__(self, constraints: Constraints, ridge: Ridge) -> None:
        self._constraints, self._ridge = constraints, ridge
        self._own, self._mapping = _bearing(ridge.coordinates, constraints.slots)
        limits.check("constrained weights", len(self._own), MOST_PARAMETERS, "Constrain fewer.")
        self._step: CoupledStep | None = None
        # The part of the gradient that the constraints bear. Solving for the rest alone keeps an
        # inexact solve from mattering at the minimum.
        self._borne = np.zeros(len(self._own))

    def target(self, point: Point) -> Array:
        ridge, own = self._ridge, self._own
        ridge.point = point
        ridge.forget_curvature()
        lines = np.zeros((1 + len(own), ridge.coordinates.size))
        lines[0], lines[1 + np.arange(len(own)), own] = point.gradient[0], 1
        lines[0, own] -= self._borne
        solved = self._solve(lines)
        free, inverse = point.params[0] - solved[0], solved[1:, own]
        hessian = Factor((inverse + inverse.T) / 2).inverse()
        self._step = self._step or CoupledStep(self._constraints, self._mapping, hessian.diagonal())
        gradient = hessian @ solved[0, own] + self._borne
        found = self._step.solve(hessian, gradient, point.params[0, own], np.zeros(len(own)), [])
        change = hessian @ (found - free[own])
        self._borne += change
        target = free + change @ solved[1:]
        target[own] = found
        return target[None]

    def _solve(self, lines: Array) -> Array:
        ridge = self._ridge
        if ridge.coordinates.factored == ridge.coordinates.size or not ridge.is_coupled:
            return ridge.posterior.solve(lines)
        return np.vstack([ridge.solve(line[None], _SHARE, _PRODUCTS) for line in lines])


def _bearing(coordinates: Coordinates, slots: Array) -> tuple[Array, Array]:
    """The weights that move these sorted slots, and by how much: slots by weights."""
    weights, columns = [np.zeros(0, int)], [np.zeros((len(slots), 0))]
    for one, span in zip(coordinates.components, coordinates.spans, strict=True):
        if not len(touched := np.flatnonzero(np.isin(one.slots, slots))):
            continue
        is_diagonal, shapes = one.shapes.ndim == 1, one.shapes[touched]
        weights.append(span.start + (touched if is_diagonal else np.arange(one.width)))
        columns.append(np.zeros((len(slots), len(weights[-1]))))
        places = np.searchsorted(slots, one.slots[touched])
        columns[-1][places] = np.diag(shapes) if is_diagonal else shapes
    return np.concatenate(weights), np.hstack(columns)
