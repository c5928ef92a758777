"""The statistics of a fit with absorbed categories: those of what is left within their levels."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from slopewise.engine.hessian.within import Projection, project, within
from slopewise.engine.objective import Objective
from slopewise.engine.objective.conditioning import Redundancy
from slopewise.engine.solvers.absorbed_newton import METHOD, WithinFit
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.fixed_effects import Absorption
from slopewise.fitting.estimation.null_model import null_loss, without_terms
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.statistics.standard_errors import is_sandwich
from slopewise.fitting.statistics.statistics import Inference
from slopewise.inference.covariance.absorbed import CHEAP_LEVELS, Absorbed
from slopewise.inference.covariance.row_terms import information_of
from slopewise.inference.distributions import chi_squared_test
from slopewise.model import Statistics, Test
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.terms.designs.table_design import TableDesign


class WithinInference(Inference):
    def __init__(self, whole: Fit, absorption: Absorption) -> None:
        self._whole, self._absorption = whole, absorption
        self._projection, objective, params = _at_the_estimate(whole, absorption.problem)
        problem = _within_problem(absorption, objective)
        by_slots = {one.slots.start: one.term.name for one in absorption.placed}
        self.levels = tuple(by_slots[slots.start] for slots in absorption.levels.by_size)
        super().__init__(
            problem,
            self._within_estimate(objective, params),
            absorbed=self._absorbed(),
            levels=self._projection.system,
            follows_fixest=bool(problem.spec.absorb),
        )

    def _within_estimate(self, objective: Objective, params: Array) -> Fit:
        whole, others = self._whole, self._absorption.levels.others
        separation = whole.separation and replace(
            whole.separation,
            directions=whole.separation.directions[..., others],
            slots=whole.separation.slots[others],
        )
        return replace(
            whole,
            objective=objective,
            solution=replace(whole.solution, params=params),
            centre=None,
            redundant=[
                Redundancy(int(others.searchsorted(x.slot)), [], x.alias[others])
                for x in whole.redundant
            ],
            separation=separation,
            absorption=None,
        )

    @cached_property
    def _has_leverage(self) -> bool:
        if self._absorption.problem.spec.errors in ("hc2", "hc3"):
            self._absorption.check_leverage()
            return True
        return self._projection.system.rest <= CHEAP_LEVELS

    def _absorbed(self) -> Absorbed:
        system = self._projection.system
        return Absorbed(
            parameters=system.rank() + int(self._absorption.unbounded.sum()) - 1,
            variances=system.variances(self._has_leverage),
            information=float(system.weights[system.rest :].sum()),
        )

    def _null_loss(self) -> float:
        """Without the levels either, and on all rows."""
        problem = self._absorption.problem
        return null_loss(without_terms(problem.objective(problem.penalty(0), self.family)))

    def statistics(self, model_centre: Array, with_influence: bool) -> Statistics | None:
        found = super().statistics(model_centre, with_influence and self._has_leverage)
        if found is None:
            return None
        design = self._absorption.problem.design
        is_listed = np.ones(1 + design.size, bool)
        for one in self._absorption.placed:
            is_listed[1:][one.coefs] = False
        std_errors = np.full((1, len(is_listed)), np.nan)
        std_errors[:, is_listed] = found.std_errors
        std_errors[:, 0] = np.nan
        dfs = inflation = None
        if found.dfs is not None:
            dfs = np.full(len(is_listed), np.nan)
            dfs[is_listed] = found.dfs
        if found.inflation is not None:
            inflation = np.full(design.size, np.nan)
            inflation[is_listed[1:]] = found.inflation
        joint, overall = list(found.joint), found.overall
        if found.errors in ("classic", "quasi"):
            joint += self._of_levels(found, std_errors[0])
        if overall and overall.df < self.likelihood.slopes:
            overall = replace(overall, name="all terms not absorbed")
        return replace(
            found,
            std_errors=std_errors,
            dfs=dfs,
            figures=found.figures | self._within_r2(),
            overall=overall,
            joint=joint,
            inflation=inflation,
            covariance_root=None,
            information=found.information
            and replace(
                found.information,
                root=None,
                absorbed=self._absorption.names,
                within_root=found.covariance_root,
            ),
        )

    def _within_r2(self) -> dict[str, float | None]:
        if not self.family.is_quadratic:
            return {}
        slopes = self.covariance.params[0, 1:]
        gained = 0.5 * float(slopes @ self.covariance.hessian[1:, 1:] @ slopes)
        return {"within_r2": gained / (gained + self.likelihood.mean_loss) if gained else None}

    def _of_levels(self, found: Statistics, std_errors: Array) -> list[Test]:
        """Of one category: fill in the errors of the intercept and the levels, and test those."""
        absorption, weights = self._absorption, self._projection.system.weights
        is_plain = len(absorption.placed) == 1 and self.spec.fit_intercept
        if not is_plain or found.covariance_root is None or self.found.separation:
            return []
        if np.isnan(found.std_errors[0, 0]):
            return []
        placed, seen = absorption.placed[0], weights > 0
        # A level's own mean is independent of the slopes, which are learned within levels.
        precisions = weights / (weights.sum() * found.std_errors[0, 0] ** 2)
        variances = 1 / np.where(seen, precisions, np.nan)
        root = self.design.spread(found.covariance_root[:, 0, 1:]) * self.problem.free
        spread, centre = root[:, 1:] @ self._projection.means, self._whole.centre
        assert centre is not None
        at_zero = spread[:, 0] + root[:, 1 : 1 + len(centre)] @ centre
        std_errors[0] = np.sqrt(variances[0] + at_zero @ at_zero)
        spread -= spread[:, :1].copy()
        errors = np.sqrt(variances + variances[0] + np.einsum("ml,ml->l", spread, spread))
        std_errors[1:][placed.coefs] = errors[placed.term.coef_slots]
        if absorption.unbounded.any():
            return []
        statistic = _wald(self._whole.coef[0, placed.slots], precisions, spread)
        return [chi_squared_test(placed.term.name, statistic, int(seen.sum()) - 1, found.df)]


def _wald(effects: Array, precisions: Array, spread: Array) -> float:
    """That the effects are equal, where their covariance is ``diag(1 / precisions)`` plus
    ``spread' spread``. By Woodbury's identity.
    """
    shares = precisions / precisions.sum()
    effects, spread = effects - effects @ shares, spread - (spread @ shares)[:, None]
    pull = spread @ (precisions * effects)
    inner = np.eye(len(spread)) + (spread * precisions) @ spread.T
    return float(precisions @ effects**2 - pull @ Factor(inner).solve(pull))


def _at_the_estimate(whole: Fit, problem: Problem) -> tuple[Projection, Objective, Array]:
    fit: WithinFit = whole.objective.memo[METHOD]
    family = whole.objective.family
    if family.is_quadratic:
        return fit.projection, fit.objective, fit.params
    information = information_of(family, is_sandwich(problem))
    projection = project(whole.objective, whole.coef, information, earlier=fit.projection)
    return projection, *within(whole.objective, projection, whole.coef, fit.objective)


def _within_problem(absorption: Absorption, objective: Objective) -> Problem:
    """It has the other terms, and an intercept."""
    whole, others = absorption.problem, absorption.levels.others
    assert isinstance(whole.design, TableDesign)
    terms = tuple(x.term for x in whole.design.placed if x.term.name not in absorption.names)
    problem = copy.copy(whole)
    problem.design = replace(whole.design, terms=terms)
    problem.source, problem.centre = objective.source, None
    problem.spread, problem.has_coef = whole.spread[others], whole.has_coef[others]
    problem.free = np.r_[True, whole.free[others[1:]]]
    return problem
