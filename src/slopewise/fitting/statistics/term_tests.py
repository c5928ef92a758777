"""Type II tests: each term, given all others but those that contain it, as in R's car."""

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np

from slopewise.engine.objective import Basis, Objective
from slopewise.engine.solvers.choose import minimise
from slopewise.families import Family
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.inference.degrees import Degrees
from slopewise.inference.distributions import chi_squared_test, wald
from slopewise.inference.hierarchy import Hierarchy
from slopewise.model import Test
from slopewise.support.arrays import Array
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.table_design import TableDesign

LIKELIHOOD_RATIO = "likelihood-ratio"
_MOST_REFITS = 24
_NONE = np.zeros(0, dtype=int)


class LeastLosses:
    """The mean loss that the terms can approach, which exists even where they are separated."""

    def __init__(self, problem: Problem, family: Family, fitted: Array, found: Fit) -> None:
        self._problem, self._family, self._fitted = problem, family, fitted
        self._whole = problem.objective(problem.penalty(0), family)  # the refits share its sums
        # Terms that ran off in the whole fit would take most of the steps to do so again.
        self._near = [one for one in (found.coef, found.run_off) if one is not None]
        with_all = found.least_loss if found.separation else found.solution.value
        self._known: dict[frozenset[int], float] = (
            {} if with_all is None else {frozenset(): with_all}
        )

    @property
    def has_budget(self) -> bool:
        return len(self._known) < _MOST_REFITS

    def without(self, columns: Array = _NONE) -> float:
        """Columns count the intercept and then each coefficient."""
        if (key := frozenset(columns.tolist())) not in self._known:
            problem, kept = self._problem, self._fitted.copy()
            kept[columns] = False
            free = np.zeros(problem.design.slots, bool)
            free[np.append(0, problem.design.coef_slots)[kept]] = True
            objective = replace(self._whole, basis=Basis.of(free, problem.spread))
            self._known[key] = (
                self._least(objective, free)
                if free.any()
                else objective.evaluate(np.zeros((self._family.outputs, 0))).value
            )
        return self._known[key]

    def _least(self, objective: Objective, free: Array) -> float:
        """From the whole fit, with the terms left out at their means, unless that is far off."""
        problem, points = self._problem, [objective.at_start]
        for whole in self._near:
            coef = whole * free
            coef[:, 0] += whole @ (problem.moments.mean * (problem.design.indicators & ~free))
            points.append(objective.evaluate(objective.basis.parameters(coef)))
        start = min(points, key=attrgetter("value")).params
        return minimise(objective, problem.design.indicators, 1e-12, start, "value").solution.value


@dataclass(frozen=True, eq=False, kw_only=True)
class TermTests:
    """Wald's tests; or, of separated terms, which have no errors, likelihood ratios."""

    estimates: Array  # lines by columns
    root: Array  # of their covariance: any by lines by columns
    fitted: Array
    known: Array  # the columns that have errors
    degrees: Degrees
    losses: LeastLosses | None  # where likelihood ratios are wanted, and valid
    per_loss: float  # the statistic, for each unit of mean loss
    are_ratios: bool = False  # whether likelihood ratios were asked for, of every term

    def _contrasts(self, above: Array, columns: Array) -> tuple[Array, Array]:
        units = np.eye(len(self.known))[:, None]
        return units[columns], units[above]

    def test(self, name: str, columns: Array, above: Array = _NONE) -> Test:
        """``above`` are the columns of the terms that contain this one."""
        columns, above = columns[self.fitted[columns]], above[self.fitted[above]]
        both, lines = np.append(above, columns), len(self.estimates)
        size, df = len(columns) * lines, self.degrees.df
        if self.known[both].all() and not self.are_ratios:
            root = self.root[:, :, both].transpose(0, 2, 1).reshape(len(self.root), -1)
            statistic = wald(self.estimates[:, both].T.ravel(), root, len(above) * lines)
            return self.degrees.test(
                name, statistic, size, partial(self._contrasts, above, columns)
            )
        if size and self.losses and (self.losses.has_budget or self.are_ratios):
            gain = self.per_loss * (self.losses.without(both) - self.losses.without(above))
            return chi_squared_test(name, gain, size, df, LIKELIHOOD_RATIO)
        return chi_squared_test(name, None, size, df)

    def type_two(self, design: Design, hierarchy: Hierarchy) -> list[Test]:
        """Without interactions, a term of one coefficient has its test in their table.

        Smooths have a test of their own.
        """
        groups = design.groups if isinstance(design, TableDesign) else []
        smooths, found = {term.group for term in design.terms if term.smooths}, []
        for group in (g for g in groups if g.coefs and g.name not in smooths):
            columns = 1 + np.array(group.coefs, int)
            is_wanted = hierarchy.has_interactions or group.categorical or self.are_ratios
            is_held = self.losses and not self.known[columns[self.fitted[columns]]].all()
            if is_wanted or is_held or hierarchy.is_curve(group.name):
                found.append(self.test(group.name, columns, 1 + hierarchy.above(group.name)))
        return found
