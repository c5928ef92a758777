"""Firth's penalised likelihood for two classes.

Firth (1993), "Bias reduction of maximum likelihood estimates"; Heinze and Schemper (2002), "A
solution to the problem of separation in logistic regression".
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective, Point
from slopewise.engine.objective.conditioning import conditioned_at
from slopewise.engine.objective.far_cells import FarCells, find_far_cells
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.choose import minimise
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_STEPS = 200


@dataclass(frozen=True, eq=False)
class Firth:
    """The mean loss less half the log-determinant of the information, over the total weight."""

    plain: Objective

    @cached_property
    def _scale(self) -> float:
        return self.plain.at_start.value

    def relative(self, decrease: float, _value: float) -> float:
        return max(decrease, 0) / self._scale  # the value itself may be near zero, or below it

    def evaluate(self, params: Array) -> Point:
        plain, basis, family = self.plain, self.plain.basis, self.plain.family
        point, factor = plain.evaluate(params), Factor(plain.hessian(params))
        coef, root = basis.coefficients(params), basis.coefficients(factor.inverse_root())
        weight = plain.moments.weight

        def adjustment(block: Block) -> Array:
            scores = block.scores(coef)
            variance = np.hstack([(run.times(root) ** 2).sum(axis=0) for run in block.runs(4096)])
            leverage = block.curvatures(family, coef) * variance / weight
            return block.transpose_times(leverage * (family.link.mean(scores) - 0.5))

        gradient = point.gradient + basis.pull(plain.source.reduce(adjustment)) / weight
        return Point(params, point.value - 0.5 * factor.log_determinant / weight, gradient)

    def solve(self) -> Solution:
        # A huge cell makes a second minimum, at which its column's coefficient is all but 0. That
        # one says nothing of the other rows, even where it is the lower.
        far = find_far_cells(self.plain)
        found = self._solve_from_likeliest(far) if far else None
        if found is None or not found.converged:
            plain = self._solve_from(self.plain.start())
            found = min(found or plain, plain, key=lambda one: one.value)
        return replace(found, method="firth")

    def _solve_from(self, start: Array) -> Solution:
        def curvature(params: Array) -> Solve:
            return Factor(self.plain.hessian(params)).solve

        return quasi_newton(self, start, curvature, tolerance=1e-22, steps=_STEPS)

    def _solve_from_likeliest(self, far: FarCells) -> Solution:
        """From all but the maximum of the likelihood, in coordinates that suit that point."""
        plain, basis = self.plain, self.plain.basis
        is_term = np.arange(len(basis.scale)) > 0
        alpha = 0.01 / plain.moments.effective_rows
        weak = Penalty.elastic_net(alpha, 0, far.units(basis.scale), is_term)
        likeliest = minimise(replace(plain, penalty=weak), np.zeros_like(is_term))
        coef = likeliest.objective.basis.coefficients(likeliest.solution.params)
        local = conditioned_at(plain, coef)
        found = Firth(local)._solve_from(local.basis.parameters(coef))
        volume = local.basis.log_determinant - basis.log_determinant
        return replace(
            found,
            params=basis.parameters(local.basis.coefficients(found.params)),
            value=found.value + volume / plain.moments.weight,
        )

    def null_value(self) -> float:
        """The least value with every slope at zero."""
        movable = np.zeros((1, self.plain.basis.size))
        movable[0, 0] = 4 * self.plain.basis.has_intercept
        return quasi_newton(
            self, self.plain.start(), lambda _: movable.__mul__, tolerance=1e-15, steps=_STEPS
        ).value
