"""A classical fit as a learner sees it: only a few components, with all other terms integrated out.

Near a fit the loss is quadratic, so their strengths can be found on a small matrix, without the
rows: Wood, Goude and Shaw (2015), "Generalized additive models for large data sets".
"""

from dataclasses import replace

import numpy as np

from slopewise.engine.components import Coordinates
from slopewise.engine.hessian.hessian import Dense
from slopewise.engine.objective import Objective, Point
from slopewise.engine.objective.conditioning import condition
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.absorbed_newton import METHOD, WithinFit
from slopewise.engine.solvers.choose import minimise
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.engine.strengths.ridge import Ridge
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor


class Integrated(Ridge):
    """Each weight is a slot, scaled. The objective may have absorbed levels, and a ridge."""

    is_coupled = False
    _hessian: Dense | None

    def __init__(
        self,
        indicators: Array,
        objective: Objective,
        coordinates: Coordinates,
        weights: Array,
        ridge: Array,
    ) -> None:
        self.objective, self.coordinates, self.ridge = objective, coordinates, ridge
        self._indicators, components = indicators, coordinates.components
        self._slots = np.concatenate([one.slots for one in components])
        self._shapes = np.concatenate([one.shapes for one in components])
        self._first = ridge  # a strength may become so great that it would swamp the loss's part
        if objective.basis.absorbed:
            self._within(None)
            return
        safe = self._safe = condition(self._penalised(objective, ridge), indicators)[0]
        is_quadratic = safe.family.is_quadratic
        self._measure(
            *(safe.quadratic if is_quadratic else safe.evaluate_with_hessian(safe.start()))
        )

    @property
    def penalty(self) -> Penalty:
        """The components', by the slots."""
        return self._by_slots(self.ridge)

    def _by_slots(self, ridge: Array) -> Penalty:
        penalty = Penalty.none(self.coordinates.slots)
        penalty.ridge[self._slots] = ridge / self._shapes**2
        return penalty

    def _penalised(self, objective: Objective, ridge: Array) -> Objective:
        return replace(objective, penalty=self.objective.penalty + self._by_slots(ridge))

    @property
    def coef(self) -> Array:
        return self._coef

    def forget_curvature(self) -> None:
        """Step towards the minimum under the present strengths, and measure again."""
        if self.objective.basis.absorbed:
            self._within(self.objective.basis.parameters(self._coef))
            return
        old, new = self._safe, self._penalised(self._safe, self.ridge)
        point, hessian = _repenalised(old, new, *self._derivatives)
        step = -Factor(hessian).solve(point.gradient)
        stepped = new.evaluate_with_hessian(point.params + step)  # which is nearly always taken
        if not stepped[0].value < point.value:
            shorter = line_search(new.evaluate, point, step, extend=False) or point
            stepped = new.evaluate_with_hessian(shorter.params)
        self._measure(*_repenalised(new, old, *stepped))

    def _within(self, start: Array | None) -> None:
        found = minimise(self._penalised(self.objective, self.ridge), self._indicators, start=start)
        fit: WithinFit = found.objective.memo[METHOD]
        others, inner = fit.projection.levels.others, fit.objective
        first = self._penalised(self.objective, self._first).penalty
        self._safe = replace(inner, penalty=first.take(others))
        if inner.family.is_quadratic:
            self._measure(*self._safe.quadratic, others)
        else:
            self._measure(*self._safe.evaluate_with_hessian(fit.params), others)
        self._coef = found.objective.basis.coefficients(found.solution.params)
        self.other_edf += fit.projection.system.rank() - 1

    def _measure(self, point: Point, hessian: Array, slots: Array | None = None) -> None:
        """From the derivatives under the first strengths, by these slots if not by all."""
        safe, self._derivatives = self._safe, (point, hessian)
        family, basis, whole = safe.family, safe.basis, Dense(hessian)
        places = self._slots if slots is None else slots.searchsorted(self._slots)
        outputs = np.eye(family.outputs)
        if family.has_free_shift:  # only contrasts between the classes are estimated
            outputs = np.linalg.svd(np.ones((1, family.outputs)))[2][1:]
        step = whole.solve(point.gradient.reshape(1, -1)).reshape(point.gradient.shape)
        self._coef = basis.coefficients(point.params)
        lines = whole.root.reshape(-1, basis.size)
        root = basis.coefficients(lines)[:, places] / self._shapes
        root = (outputs @ root.reshape(-1, family.outputs, len(places))).reshape(len(hessian), -1)
        back = Dense(root.T @ root).root @ np.kron(outputs, np.eye(len(places)))
        self._information = back.T @ back - np.kron(outputs.T @ outputs, np.diag(self._first))
        weights = basis.coefficients(point.params - step)[:, places] / self._shapes
        value = point.value - 0.5 * float(np.vdot(step, point.gradient))
        loss = value - 0.5 * float(np.sum(weights**2 @ self._first))
        self._about = Point(weights, loss, -self._first * weights)
        held = np.vdot(lines, safe.penalty_gradient(lines)) - np.sum(
            root**2 @ np.tile(self._first, len(outputs))
        )
        self.other_edf = len(outputs) * (basis.size - len(places)) - max(float(held), 0)
        self.point, self._hessian = self.evaluate(weights), None

    def evaluate(self, weights: Array) -> Point:
        about = self._about
        move = weights - about.params
        gradient = about.gradient + (self._information @ move.ravel()).reshape(move.shape)
        loss = about.value + 0.5 * float(np.vdot(about.gradient + gradient, move))
        pull = self.ridge * weights
        return Point(weights, loss + 0.5 * float(np.vdot(pull, weights)), gradient + pull)

    def move(self, step: Array) -> bool:
        self.point = self.evaluate(self.point.params + step)
        return True

    def precondition(self, right: Array) -> Array:
        self._hessian = Dense(self._information + np.diag(np.tile(self.ridge, len(right))))
        return self._hessian.solve(right.reshape(1, -1)).reshape(right.shape)

    def edf(self) -> Array:
        """At the strengths of the last solve."""
        assert self._hessian is not None
        used = np.sum((self._hessian.root @ self._information) * self._hessian.root, axis=0)
        # Where other terms determine a smooth this is rounding, of either sign, as its weights are.
        return np.maximum(np.abs(used).reshape(-1, len(self.ridge)).sum(axis=0), 1e-30)


def _repenalised(
    old: Objective, new: Objective, point: Point, hessian: Array
) -> tuple[Point, Array]:
    """From the derivatives of one objective, those of another with the same loss."""
    change = new.penalty_matrix - old.penalty_matrix
    pull = point.params @ change
    value = point.value + 0.5 * float(np.vdot(pull, point.params))
    moved = point._replace(value=value, gradient=point.gradient + pull)
    return moved, hessian + np.kron(np.eye(len(pull)), change)
