"""The strength of each ``smooth``, by restricted maximum likelihood."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.components import Component
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size, minimise
from slopewise.fitting.estimation.auxiliary import settled
from slopewise.fitting.estimation.problem import Problem
from slopewise.inference.covariance.smooths import smooth_slots
from slopewise.support import limits
from slopewise.support.arrays import Array

_TURNS = 2  # between the strengths and a family's own parameters, such as theta


class Smoothed(NamedTuple):
    objective: Objective  # with a ridge on the bends of each smooth
    near: Array | None  # coefficients, close to those of the minimum


def bends_of(problem: Problem) -> list[Component]:
    """Each is a kind of its own, so that no other's strength bears on it."""
    found = []
    for name, slots in smooth_slots(problem.design).items():
        if len(bends := slots[1:]):
            shapes = np.full(len(bends), 1 / problem.spread[bends].max())
            found.append(Component(name=name, kind=name, slots=bends, shapes=shapes))
    return found


def with_smoothing(problem: Problem, objective: Objective) -> Smoothed:
    """They are learned beside whatever ridge and absorbed levels the objective has."""
    if not (bends := bends_of(problem)):
        return Smoothed(objective, None)
    if not objective.basis.absorbed:
        size = hessian_size(objective)
        limits.check("parameters beside a smooth", size, LARGEST_HESSIAN, "Use spline.")
    found, indicators = _learned(problem, objective, bends), problem.design.indicators
    for _ in range(_TURNS if objective.family.has_auxiliary else 0):
        family = settled(minimise(found.objective, indicators), indicators).objective.family
        found = _learned(problem, replace(objective, family=family, memo={}), bends)
    return found


def _learned(problem: Problem, objective: Objective, bends: list[Component]) -> Smoothed:
    from slopewise.engine.strengths import Learner
    from slopewise.engine.strengths.integrated import Integrated

    rows, least = problem.independent_rows * problem.mean_trials, None
    if problem.has_denominators:  # a ratio varies at least as its counts would
        rows, least = problem.observations, 1 / problem.mean_trials
    fit_of = partial(Integrated, problem.design.indicators)
    learner = Learner(objective, rows, bends, fit=fit_of, least=least)
    learner.learn_exactly()
    fit = learner.fit
    assert isinstance(fit, Integrated)
    return Smoothed(replace(objective, penalty=objective.penalty + fit.penalty), fit.coef)
