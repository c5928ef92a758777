"""The strength of each ``smooth``, by restricted maximum likelihood. No other term is held.

Near a fit the loss is quadratic, so the other terms can be integrated out, and the strengths found
on a small matrix without the rows (Wood, Goude and Shaw 2015). The update is that of Wood and
Fasiolo (2017).
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.objective import Basis, Objective, Point
from slopewise.engine.objective.conditioning import condition
from slopewise.engine.objective.units import least_dispersion, pearson_sum
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size, minimise
from slopewise.engine.solvers.line_search import line_search
from slopewise.fitting.estimation.auxiliary import settled
from slopewise.fitting.estimation.problem import Problem
from slopewise.inference.covariance.smooths import smooth_slots
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_CYCLES, _ROUNDS = 40, 500
_TURNS = 2  # between the strengths and a family's own parameters, such as theta
_FIRST = 1e-4  # strengths, relative to the variance of a smooth's widest curve
_WEAKEST, _STRONGEST = 1e-16, 1e6
_SETTLED = 1e-7  # effective degrees of freedom
_UNINFORMED = 1e-12  # those are only rounding, where other terms determine a smooth's bends


class Smoothed(NamedTuple):
    objective: Objective
    near: Array | None  # coefficients, close to those of its minimum


def with_smoothing(problem: Problem, objective: Objective) -> Smoothed:
    """``objective`` has no penalty. It gets a ridge on the bends of each smooth."""
    bends = [slots[1:] for slots in smooth_slots(problem.design).values() if len(slots) > 1]
    if not bends:
        return Smoothed(objective, None)
    limits.check(
        "parameters beside a smooth", hessian_size(objective), LARGEST_HESSIAN, "Use spline."
    )
    found, indicators = _learned(problem, objective, bends), problem.design.indicators
    for _ in range(_TURNS if objective.family.has_auxiliary else 0):
        family = settled(minimise(found.objective, indicators), indicators).objective.family
        found = _learned(problem, replace(found.objective, family=family, memo={}), bends)
    return found


def _learned(problem: Problem, objective: Objective, bends: list[Array]) -> Smoothed:
    slots, indicators = np.concatenate(bends), problem.design.indicators
    owners = np.repeat(np.arange(len(bends)), list(map(len, bends)))
    units = np.array([problem.spread[own].max() ** 2 for own in bends])

    def penalised(strengths: Array, basis: Basis) -> Objective:
        ridge = np.zeros(problem.design.slots)
        ridge[slots] = strengths[owners]
        return replace(objective, penalty=Penalty(ridge, np.zeros(len(ridge))), basis=basis)

    strengths, edf = _FIRST * units, np.zeros(len(bends))
    safe = condition(penalised(strengths, objective.basis), indicators)[0]
    is_quadratic = safe.family.is_quadratic
    point, hessian = safe.quadratic if is_quadratic else safe.evaluate_with_hessian(safe.start())
    for _ in range(_CYCLES):  # each is one Newton step, with the strengths that suit it
        earlier = edf
        strengths, edf = _Bends(problem, safe, point, hessian, slots, owners).learn(units)
        if is_quadratic or np.abs(edf - earlier).max() < 100 * _SETTLED:
            break
        old, safe = safe, penalised(strengths, safe.basis)
        point, hessian = _stepped(old, safe, point, hessian)
    return Smoothed(penalised(strengths, objective.basis), safe.basis.coefficients(point.params))


def _stepped(old: Objective, new: Objective, point: Point, hessian: Array) -> tuple[Point, Array]:
    """From the derivatives under the old penalty, a step towards the minimum under the new."""
    change = new.penalty_matrix - old.penalty_matrix
    pull = point.params @ change
    point = point._replace(
        value=point.value + 0.5 * float(np.vdot(pull, point.params)), gradient=point.gradient + pull
    )
    step = -Factor(hessian + np.kron(np.eye(len(pull)), change)).solve(point.gradient)
    whole = new.evaluate_with_hessian(point.params + step)  # which is nearly always taken
    if whole[0].value < point.value:
        return whole
    shorter = line_search(new.evaluate, point, step, extend=False) or point
    return new.evaluate_with_hessian(shorter.params)


class _Bends:
    """What the rows say of the penalised coefficients, as the loss curves at one point."""

    def __init__(
        self,
        problem: Problem,
        objective: Objective,
        point: Point,
        hessian: Array,
        slots: Array,
        owners: Array,
    ) -> None:
        family, basis = objective.family, objective.basis
        outputs = np.eye(family.outputs)
        if family.has_free_shift:  # only contrasts between the classes are estimated
            outputs = np.linalg.svd(np.ones((1, family.outputs)))[2][1:]
        factor = Factor(hessian)
        step = factor.solve(point.gradient)
        params = point.params - step
        value = point.value - 0.5 * float(np.vdot(step, point.gradient))
        root: Array = factor.inverse_root().reshape(-1, basis.size)
        root = basis.coefficients(root)[:, slots].reshape(-1, family.outputs, len(slots))
        root = (outputs @ root).reshape(len(root), -1)
        coef, self._owners = basis.coefficients(params), np.tile(owners, len(outputs))
        ridge = np.tile(objective.penalty.ridge[slots], len(outputs))
        own = (outputs @ coef[:, slots]).ravel()
        inverse = Factor(root.T @ root).inverse_root()
        precision = inverse.T @ inverse
        self._information, self._pull = precision - np.diag(ridge), precision @ own
        self._first = ridge[np.unique(self._owners, return_index=True)[1]]
        self._unbent_loss = value + 0.5 * float(own @ self._pull)
        trials = problem.independent_rows * problem.mean_trials
        has_denominators = problem.weight_kind == "precision" and family.checks_dispersion
        self._least = max((1 if has_denominators else least_dispersion(objective)) / trials, 1e-300)
        self._spare = problem.independent_rows - len(outputs) * basis.size + len(own)
        self._family, self._pearson = family, 0.0
        if not (family.classifies or family.is_quadratic):
            squares = objective.source.reduce(
                partial(pearson_sum, family, basis.coefficients(point.params))
            )
            self._pearson = squares / objective.moments.weight

    def _variance(self, loss: float, edf: float) -> float:
        """The dispersion, over the rows. Counts that vary too much must not pass for bends."""
        mean = 2 * loss if self._family.is_quadratic else self._pearson
        return max(mean / max(self._spare - edf, 1), self._least)

    def learn(self, units: Array) -> tuple[Array, Array]:
        """Each smooth's strength, and the effective degrees of freedom of its bends."""
        strengths, (edf, last, paces) = self._first, np.zeros((3, len(units)))
        for _ in range(_ROUNDS):
            ridge = strengths[self._owners]
            root = Factor(self._information + np.diag(ridge)).inverse_root()
            coef, earlier = (root @ self._pull) @ root, edf
            used = np.sum((root @ self._information) * root, axis=0)
            edf = np.asarray(np.bincount(self._owners, used), np.float64)
            strengths = np.where(edf < _UNINFORMED, _STRONGEST * units, strengths)
            if np.abs(edf - earlier).max() < _SETTLED:
                break
            loss = self._unbent_loss - 0.5 * float(coef @ self._pull + ridge @ coef**2)
            squares = np.maximum(np.bincount(self._owners, coef**2), 1e-300)
            variance = self._variance(loss, float(edf.sum()))
            steps = (
                np.log(variance)
                + np.log(np.maximum(edf, 1e-30))
                - np.log(squares)
                - np.log(strengths)
            )
            paces = np.where(steps * last > 0, 1.5 * paces, 1)  # plain steps creep
            strengths, last = strengths * np.exp(np.clip(paces * steps, -2, 2)), steps
            strengths = np.clip(strengths, _WEAKEST * units, _STRONGEST * units)
        return strengths, edf
