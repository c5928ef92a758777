"""The best coefficients for one value of a family's own parameters, with the penalty held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np

from slopewise.engine.objective import Objective
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, Minimum, hessian_size, minimise
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.strengths.held_out import left_out_variance
from slopewise.engine.strengths.ridge import Ridge
from slopewise.families import Family
from slopewise.families.distributions.quantile import Quantile
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.inference.row_sums import derivative_sums, fitted_rows
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_CHEAP_HESSIAN = 500  # parameters
_MOST_LEVERAGE = 0.9


class Candidate(Protocol):
    @property
    def objective(self) -> Objective: ...

    @property
    def solution(self) -> Solution: ...

    @property
    def coef(self) -> Array: ...

    @property
    def may_run_off(self) -> bool:
        """Whether some term is free of any penalty."""

    def rows(self) -> FittedRows:
        """Those that a nuisance is estimated from."""

    def refitted(self, family: Family, tolerance: float) -> Self: ...

    def yielded(self, across: Array) -> Array:
        """About ``across H^-1 across'``, for lines of derivatives by the slots."""


@dataclass(frozen=True, eq=False)
class Solved:
    """By the exact solvers."""

    minimum: Minimum
    indicators: Array

    @property
    def objective(self) -> Objective:
        return self.minimum.objective

    @property
    def solution(self) -> Solution:
        return self.minimum.solution

    @cached_property
    def coef(self) -> Array:
        return self.objective.basis.coefficients(self.solution.params)

    @property
    def may_run_off(self) -> bool:
        return self.objective.may_be_separated

    def rows(self) -> FittedRows:
        return fitted_rows(self.objective, self.coef)

    def refitted(self, family: Family, tolerance: float) -> Self:
        objective = replace(self.objective, family=family)
        found = minimise(objective, self.indicators, tolerance, self.solution.params)
        return replace(self, minimum=found)

    def yielded(self, across: Array) -> Array:
        """Where the Hessian is costly, only the intercept gives way."""
        objective, params = self.objective, self.solution.params
        most = LARGEST_HESSIAN if self.may_run_off else _CHEAP_HESSIAN
        if hessian_size(objective) > most or objective.penalty.has_corners:
            return np.outer(across[:, 0], across[:, 0]) / objective.hessian_diagonal(params)[0, 0]
        across = objective.basis.pull(across)
        return Factor(objective.hessian(params)).solve_each(across) @ across.T


@dataclass(frozen=True, eq=False)
class Shrunk:
    """By the ridge of a shrunk fit."""

    ridge: Ridge
    solution: Solution
    distinct_rows: float  # that bear the degrees of freedom
    may_run_off: bool = False
    polish: Callable[[Ridge], Solution] = Ridge.polish

    @property
    def objective(self) -> Objective:
        return self.ridge.objective

    @property
    def coef(self) -> Array:
        return self.ridge.coef

    def rows(self) -> FittedRows:
        """Many terms fit some of the noise, so residuals are enlarged as for a variance.

        A quantile's few rows near the fit bear all the leverage, so each row is left out instead.
        """
        rows, family = fitted_rows(self.objective, self.coef), self.objective.family
        edf = float(self.ridge.edf().sum())
        leverage = min(edf / self.distinct_rows, _MOST_LEVERAGE)
        if isinstance(family, Quantile):
            step = left_out_variance(self.objective, self.coef, leverage)
        else:
            curvature = rows.total(partial(derivative_sums, family))[1] / rows.weight
            step = ((1 - leverage) ** -0.5 - 1) / curvature
        return replace(rows, edf=edf, total=lambda x: rows.total(partial(_moved, x, family, step)))

    def refitted(self, family: Family, tolerance: float) -> Self:
        old, objective = self.ridge, replace(self.objective, family=family)
        ridge = Ridge(objective, old.coordinates, old.point.params, old.ridge)
        return replace(self, ridge=ridge, solution=self.polish(ridge))

    def yielded(self, across: Array) -> Array:
        across = self.ridge.coordinates.pull(across)
        return np.vstack([self.ridge.solve(line[None], 0.01, 50) for line in across]) @ across.T


def _moved(term: Callable[[Rows], Any], family: Family, step: float, rows: Rows) -> Any:
    slopes = family.slopes(rows.scores[None], rows.target[None])[0]
    return term(rows._replace(scores=rows.scores + step * slopes))
