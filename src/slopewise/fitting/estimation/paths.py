"""Fits along a falling sequence of penalty strengths, each starting from the last."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from slopewise.engine.objective import Basis, Objective, Point
from slopewise.engine.solvers.choose import Minimum, choose_method, minimise
from slopewise.engine.solvers.proximal_newton import ProximalNewton
from slopewise.engine.solvers.steps.solution import TOLERANCE
from slopewise.fitting.estimation.fit import Fit, checked, from_minimum
from slopewise.fitting.estimation.penalised import Penalised
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.system import progress

_ROUGH_GAP = 1e-5


@dataclass(frozen=True, eq=False)
class Path:
    """One model for each strength, strongest first. ``coefs`` is strengths by outputs by terms."""

    alphas: Array
    coefs: Array
    intercepts: Array
    gaps: Array
    terms: list[str]

    def notes(self) -> list[Note]:
        short = np.count_nonzero(~(self.gaps <= TOLERANCE))
        message = f"{short} of the fits stopped short of the optimum; see gaps."
        return [Note("convergence", message)] if short else []


def strengths(problem: Problem, number: int, smallest: float | None = None) -> Array:
    """From where the model is empty, or all but, down to ``smallest`` times that."""
    unit, fits = problem.penalty(1.0), Penalised(problem)
    objective = problem.objective(unit)
    wide = np.count_nonzero(problem.factors) >= problem.moments.rows
    if unit.has_corners:
        # The gradient where only the unpenalised terms are fitted says when the first other enters.
        point, margin = objective.at_start, 1e-10
        if fits.has_free_terms or problem.source.has_offset:
            fitted = fits.of_free_terms
            coef = fitted.objective.basis.coefficients(fitted.solution.params)
            margin = 1e-3  # the path's own first fit of those terms is less exact
            whole = replace(fitted.objective, basis=Basis.of(problem.free, problem.spread))
            point = whole.evaluate(whole.basis.parameters(coef))
        pulls, thresholds = np.abs(point.gradient).max(axis=0), objective.thresholds
        entries = [*pulls[thresholds > 0] / thresholds[thresholds > 0], *_entries(objective, point)]
        largest = max(entries, default=0) * (1 + margin)
        ratio = smallest or (1e-2 if wide else 1e-4) * problem.spec.l1_ratio
    else:
        curvatures = (problem.spread**2)[unit.ridge > 0] / unit.ridge[unit.ridge > 0]
        curvatures *= 1 if problem.target.classifies else objective.typical_curvature
        largest = 30 * curvatures.sum() ** 0.5 * curvatures.max(initial=0) ** 0.5
        least = min(1e-3, 0.01 / problem.moments.rows) * curvatures.min(initial=np.inf)
        ratio = smallest or (max(least / largest, 1e-16) if largest else 1)
    return (largest or 1.0) * np.geomspace(1, ratio, number)


def _entries(objective: Objective, point: Point) -> Iterator[float]:
    """The strength at which each group enters."""
    basis = objective.basis
    for group in objective.penalty.take(basis.plain).groups:
        root = group.root / basis.scale[basis.plain[group.slots]]
        yield float(np.linalg.norm(np.linalg.lstsq(root.T, point.gradient[:, group.slots].T)[0]))


def along(problem: Problem, alphas: Iterable[float], rough: bool = True) -> Iterator[Fit]:
    """``rough`` is of a family's own parameters."""
    alphas = [float(alpha) for alpha in alphas]
    fits = checked(Penalised(problem))
    lasso, start, family = ProximalNewton(), None, problem.family
    for done, alpha in enumerate(alphas):
        progress.report("Following the path", done, len(alphas))
        objective = replace(fits.objective(alpha), family=family)
        with progress.listening(None):
            if choose_method(objective) == "proximal-newton":
                minimum = Minimum(objective, lasso.solve(objective))
            else:
                minimum = minimise(objective, problem.design.indicators, start=start)
            minimum = fits.finished(minimum, _ROUGH_GAP if rough else 1e-9)
        family = minimum.objective.family
        start = minimum.solution.params if minimum.objective.basis is objective.basis else None
        yield from_minimum(problem, minimum, alpha)


def path(problem: Problem, alphas: Array) -> Path:
    slots = problem.design.coef_slots
    coefs = np.empty((len(alphas), problem.target.family.outputs, len(slots)))
    intercepts, gaps = np.empty(coefs.shape[:2]), np.empty(len(alphas))
    for at, found in enumerate(along(problem, alphas, rough=False)):
        coefs[at], intercepts[at] = found.coef[:, slots], found.level_at(0)
        gaps[at] = found.solution.gap
    return Path(
        alphas=alphas,
        coefs=coefs,
        intercepts=intercepts,
        gaps=gaps,
        terms=problem.design.coef_names,
    )
