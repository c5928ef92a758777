"""Proximal Newton under a group lasso or constraints, with the whole Hessian."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from slopewise.engine.objective import Objective, Point
from slopewise.engine.objective.sampling import sample, sample_size
from slopewise.engine.solvers.steps.coupled_step import CoupledStep, Norm
from slopewise.engine.solvers.steps.line_search import Evaluate, noise
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.system import progress

MOST_PARAMETERS = 4096
_STEPS, _HALVINGS = 200, 60
_FAR, _SLOW = 1e-2, 0.1  # a step's gain: of the objective, and of the step before
_GAP = 1e-12  # the step from there is taken too


class Composite(NamedTuple):
    """A smooth function, plus a part that has corners, within constraints."""

    evaluate: Evaluate
    target: Callable[[Point], Array]  # the minimum of the quadratic model at a point
    corners: Callable[[Array], float]
    relative: Callable[[float, float], float]

    def minimum(self, point: Point, is_feasible: bool, method: str) -> tuple[Point, Solution]:
        history, gap = [self._total(point)] * is_feasible, np.inf
        for _ in range(_STEPS):
            progress.report("Fitting")
            target, value = self.target(point), self._total(point)
            slope = float(np.vdot(point.gradient, target - point.params))
            slope += self.corners(target) - self.corners(point.params)
            gap = self.relative(-slope, value) if is_feasible else np.inf
            # From outside the constraints, any step that gets inside will do.
            most = value + noise(point) if is_feasible else np.finfo(float).max
            for length in 0.5 ** np.arange(_HALVINGS):
                trial = self.evaluate(target - (1 - length) * (target - point.params))
                if self._total(trial) <= most + 1e-4 * length * slope * is_feasible:
                    break
            else:
                break
            point, is_feasible = trial, is_feasible or bool(length == 1)
            history += [self._total(point)] * is_feasible
            if gap <= _GAP:
                break
        return point, Solution(method, point.params, self._total(point), gap, history)

    def _total(self, point: Point) -> float:
        return point.value + self.corners(point.params)


class _Steering:
    """On many rows, a sample's Hessian. It is kept once steps are small, while they shrink."""

    def __init__(self, objective: Objective, start: Array) -> None:
        rows = None if objective.family.is_quadratic else sample_size(objective)
        self._whole, self._own = objective, sample(objective, rows) if rows else objective
        self._gain, self._at, self._hessian = np.inf, start, self._own.hessian(start)

    def hessian(self, params: Array) -> Array:
        is_kept = self._own is not self._whole and self._gain < _FAR
        if not (is_kept or self._whole.family.is_quadratic or np.array_equal(params, self._at)):
            self._at, self._hessian = params, self._own.hessian(params)
        return self._hessian

    def stepped(self, gain: float) -> None:
        if _SLOW * self._gain < gain < _FAR:
            self._own = self._whole
        self._gain = gain


class CoupledNewton:
    """Objectives passed to one solver may differ only in the strength of their penalty."""

    def __init__(self) -> None:
        self._step: CoupledStep | None = None
        self._last: Array | None = None

    def solve(self, objective: Objective, start: Array | None = None) -> Solution:
        cure = "Use fewer columns, or absorb the categories that have many levels."
        limits.check("parameters under shapes or groups", objective.size, MOST_PARAMETERS, cure)
        penalty, basis, outputs = objective.penalty, objective.basis, objective.family.outputs
        is_large = objective.family.is_quadratic and objective.source.shape.is_large
        evaluate = objective.evaluate_quadratic if is_large else objective.evaluate
        start = next(x for x in (start, self._last, objective.start()) if x is not None)
        thresholds = np.r_[objective.thresholds, np.zeros(len(basis.derived))]
        norms, steering = _norms(objective), _Steering(objective, start)
        if self._step is None:
            slots = penalty.constraints.slots if penalty.constraints else np.zeros(0, int)
            mapping = basis.coefficients(np.eye(basis.size))[:, slots].T
            diagonal = np.resize(steering.hessian(start).diagonal(), objective.size)
            self._step = CoupledStep(penalty.constraints, np.tile(mapping, outputs), diagonal)
        step = self._step

        def target(point: Point) -> Array:
            hessian, params = steering.hessian(point.params), point.params.ravel()
            if len(hessian) < len(params):  # each of several amounts has the same
                hessian = np.kron(np.eye(outputs), hessian)
            each = np.tile(thresholds, outputs)
            found = step.solve(hessian, point.gradient.ravel(), params, each, norms)
            change = found - params
            steering.stepped(objective.relative(float(change @ hessian @ change), point.value))
            return found.reshape(outputs, -1)

        def corners(params: Array) -> float:
            lengths = (np.linalg.norm(root @ params.ravel()[places]) for places, root in norms)
            return float(np.sum(np.abs(params) @ thresholds) + sum(lengths))

        composite = Composite(evaluate, target, corners, objective.relative)
        is_feasible = step.is_feasible(start.ravel())
        solution = composite.minimum(evaluate(start), is_feasible, "proximal-newton")[1]
        self._last = solution.params
        return solution


def _norms(objective: Objective) -> list[Norm]:
    """A group has its slots in every output."""
    basis, outputs, norms = objective.basis, np.arange(objective.family.outputs), []
    for group in objective.penalty.take(basis.plain).groups:
        root = group.root / basis.scale[basis.plain[group.slots]]
        places = (outputs[:, None] * basis.size + group.slots).ravel()
        norms.append(Norm(places, np.kron(np.eye(len(outputs)), root)))
    return norms
