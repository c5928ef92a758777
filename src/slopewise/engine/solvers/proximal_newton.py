"""Lasso and elastic net: proximal Newton on a working set of columns.

The optimality conditions of all columns are checked at the end. Along a path of strengths, the
working set, its Hessian and the last answers are carried from one strength to the next.

Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".
"""

from functools import partial

import numpy as np

from slopewise.engine.objective import Objective, Point
from slopewise.engine.objective.far_cells import find_far_cells
from slopewise.engine.objective.objective import LEAST_CURVATURE
from slopewise.engine.objective.sampling import sample, sample_size
from slopewise.engine.objective.working_set import WorkingSet
from slopewise.engine.solvers.coupled_newton import CoupledNewton
from slopewise.engine.solvers.steps import lasso_step
from slopewise.engine.solvers.steps.line_search import lasso_line_search
from slopewise.engine.solvers.steps.restarts import past_stalls
from slopewise.engine.solvers.steps.solution import TOLERANCE, Solution
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_ROUNDS = 100
_STEPS = 200
_PATIENCE = 5
_LARGEST_HESSIAN = 4096
_COMPILED_FROM = 300  # parameters in the working set
_FIRST_MEMBERS = 100
_ROUGH_SHARE, _ROUGH_GAP = 0.2, 3e-3
_GAP = {True: 2e-9, False: 1e-18}  # for large data, and for small


class ProximalNewton:
    def __init__(self) -> None:
        self._set: WorkingSet | None = None
        self._hessian: Array | None = None
        self._coupled = CoupledNewton()
        self._easy_up_to = 0  # the size at which the model was last seen to be well conditioned
        self._last: Point | None = None
        self._trail: list[tuple[float, Array]] = []  # the last strengths, with their answers

    def solve(self, objective: Objective, start: Array | None = None) -> Solution:
        """Objectives passed to one solver may differ only in their penalty.

        A plain lasso takes no ``start``, since it grows its working set from nothing.
        """
        if objective.penalty.is_coupled:
            return self._coupled.solve(objective, start)
        return past_stalls(objective, self._solve(objective), self._resume)[1]

    def _resume(self, objective: Objective, start: Array) -> tuple[Objective, Solution]:
        self._last, self._trail, self._set = objective.evaluate(start), [], None
        return objective, self._solve(objective)

    def _solve(self, objective: Objective) -> Solution:
        thresholds = objective.thresholds
        strength = float(np.log(thresholds.max()))
        point = self._last or objective.at_start
        if objective.penalty.has_smooth_part and objective.family.is_quadratic:
            self._hessian = None  # it holds the last strength's ridge, and costs no pass to renew
        history, gap, solved = [_total(point, thresholds)], 0.0, False
        is_large = objective.source.shape.is_large
        for done in range(_ROUNDS):
            slopes = np.abs(point.gradient).max(axis=0, initial=0)
            outside = slopes > thresholds * (1 + 1e-9)
            if self._set is not None:
                outside[self._set.members] = False
            wanted = int(outside.sum())
            if self._set is None or wanted:
                self._regroup(objective, point.params, slopes, wanted)
            elif solved:
                break
            assert self._set is not None
            members, params = self._set.members, np.zeros_like(point.params)
            narrow = self._set.part_of(objective)
            start = point.params if done else self._guess(strength, point.params)
            # After many columns have come in, others will follow, and a Hessian would be wasted.
            is_rough = (
                is_large
                and wanted > _ROUGH_SHARE * len(members)
                and len(members) < objective.basis.size
            )
            inner, gap = self._minimise(narrow, start[:, members], history, is_large, is_rough)
            params[:, members], solved = inner.params, not is_rough
            self._hessian = None if is_rough else self._hessian
            point = inner if len(members) == objective.basis.size else objective.evaluate(params)
        else:
            gap = np.inf
        self._last, self._trail = point, [*self._trail[-1:], (strength, point.params)]
        params = point.params.copy()
        free = ~objective.lasso_sets_shift
        params[:, free] = objective.without_shift(params[:, free])
        return Solution("proximal-newton", params, _total(point, thresholds), gap, history)

    def _guess(self, strength: float, last: Array) -> Array:
        """Carry the path on in a straight line, stopping at zero."""
        if len(self._trail) < 2 or self._trail[0][0] == self._trail[1][0]:
            return last
        (earlier, before), (latest, _) = self._trail
        guess = last + (last - before) * min((strength - latest) / (latest - earlier), 1.5)
        return np.where(guess * last > 0, guess, 0)

    def _regroup(self, objective: Objective, params: Array, slopes: Array, wanted: int) -> None:
        """Keep the columns in use, and add those nearest to coming in."""
        thresholds = objective.thresholds
        used = params.any(axis=0) | (thresholds == 0)
        urgency = np.where(used, np.inf, slopes / np.where(used, 1, thresholds))
        size = int(used.sum())
        size += max(_FIRST_MEMBERS, min(wanted, 3 * size), size // 3)
        members = np.arange(len(urgency))
        if 1.2 * size < len(urgency):
            members = np.sort(np.argpartition(-urgency, size)[:size])
        self._set = self._hessian = None  # free the old copy first
        self._set = WorkingSet(objective, members)

    def _minimise(
        self,
        objective: Objective,
        start: Array,
        history: list[float],
        is_large: bool,
        is_rough: bool,
    ) -> tuple[Point, float]:
        """``is_large`` is of the data with all its columns."""
        large = is_large or objective.size > _COMPILED_FROM
        evaluate = objective.evaluate
        if large and objective.family.is_quadratic and objective.basis.size <= _LARGEST_HESSIAN:
            evaluate = objective.evaluate_quadratic
        point, thresholds, gap = evaluate(start), objective.thresholds, np.inf
        for taken in range(_STEPS):
            progress.report("Fitting")
            is_new = self._hessian is None or not large
            value = _total(point, thresholds)
            negligible = 0.03 * _GAP[large] * objective.family.loss_unit(value)
            target = self._step(objective, point, large, is_new, negligible)
            step = target - point.params
            slope = float(np.vdot(point.gradient, step))
            slope += float(np.sum((np.abs(target) - np.abs(point.params)) @ thresholds))
            previous, gap = gap, objective.relative(-slope, value)
            if gap <= _GAP[large] or 0.5 * previous < gap < 1e-13:
                break
            trial = evaluate(target)
            allowed = value + 1e-4 * slope + 1e-14 * abs(value) + 100 * point.rounding
            overshot = not _total(trial, thresholds) <= allowed
            if overshot:
                shorter = lasso_line_search(evaluate, point, 0.5 * step, thresholds)
                if shorter is None and is_new:
                    break
                trial = point if shorter is None else evaluate(shorter)
            has_moved = gap > 1e-2 and not is_rough
            if overshot or (gap > 0.3 * previous and not is_new) or has_moved:
                self._hessian = None
            point = trial
            history.append(_total(point, thresholds))
            if is_rough and (gap <= _ROUGH_GAP or self._hessian is None):
                break
            crawls = taken > _PATIENCE and history[-_PATIENCE] - history[-1] <= 1e-7 * value
            if crawls and gap <= TOLERANCE and find_far_cells(objective):
                break  # along a huge row's constraint, where a restart gets further
        return point, gap

    def _step(
        self, objective: Objective, point: Point, large: bool, renew: bool, negligible: float
    ) -> Array:
        params, thresholds = point.params, objective.thresholds
        separate = objective.family.is_quadratic  # each target has the same Hessian
        if (objective.basis.size if separate else objective.size) > _LARGEST_HESSIAN:
            diagonal = np.maximum(objective.hessian_diagonal(params), LEAST_CURVATURE)
            times = partial(objective.hessian_times, params)
            return lasso_step.by_products(times, diagonal, point.gradient, params, thresholds)
        if renew:
            self._renew(objective, params, separate)
        assert self._hessian is not None
        lines = len(params) if separate else 1
        thresholds = np.tile(thresholds, len(params) // lines)
        pairs = zip(point.gradient.reshape(lines, -1), params.reshape(lines, -1), strict=True)
        targets = [
            lasso_step.by_coordinates(self._hessian, *pair, thresholds, large, negligible)
            for pair in pairs
        ]
        return np.reshape(targets, params.shape)

    def _renew(self, objective: Objective, params: Array, separate: bool) -> None:
        rows = None if separate else sample_size(objective)
        steering = sample(objective, rows) if rows else objective
        used = np.abs(params).max(axis=0) if separate else params
        size = int(np.count_nonzero(used))
        easy = size < 1.15 * self._easy_up_to
        is_rough = self._easy_up_to > 0
        hessian = steering.rough_hessian(params) if is_rough else steering.hessian(params)
        if not easy:
            easy = lasso_step.is_easy(hessian, used)
            self._easy_up_to = size if easy else 0
        if is_rough and not easy and objective.moments.dense.stop > 1:
            hessian = steering.hessian(params)
        self._hessian = lasso_step.damped(hessian, easy)


def _total(point: Point, thresholds: Array) -> float:
    return point.value + float(np.sum(np.abs(point.params) @ thresholds))
