"""Fits under a given strength. Absorbed levels stay free of it, and a smooth keeps its own."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from slopewise.engine.objective import Objective
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.choose import Minimum, minimise
from slopewise.fitting.estimation.auxiliary import settled
from slopewise.fitting.estimation.fixed_effects import Absorption
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.smoothing import bends_of, with_smoothing
from slopewise.fitting.estimation.weak_prior import plain_ridge
from slopewise.support.arrays import Array


class Penalised:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.absorption = problem, Absorption.named(problem)
        none = Penalty.none(problem.design.slots)
        base = self.absorption.objective() if self.absorption else problem.objective(none)
        self._bears: Array = problem.factors > 0
        if bends_of(problem):  # beside a weak ridge, so that it is the same for any alpha
            weak = replace(base, penalty=plain_ridge(problem, problem.weak_alpha, self._bears))
            learned = with_smoothing(problem, weak).objective.penalty.ridge
            base = replace(base, penalty=replace(none, ridge=learned * ~self._bears))
        self._base = base

    def objective(self, alpha: float) -> Objective:
        penalty = self._base.penalty + self.problem.penalty(alpha)
        return replace(self._base, penalty=replace(penalty, constraints=self.problem.constraints))

    @property
    def has_free_terms(self) -> bool:
        """Besides the intercept."""
        return bool((self.problem.free & ~self._bears)[1:].any())

    @cached_property
    def of_free_terms(self) -> Minimum:
        """The fit at an infinite strength."""
        basis = replace(self._base.basis, plain=np.flatnonzero(self.problem.free & ~self._bears))
        alone = replace(self._base, basis=replace(basis, shift=None), memo={})
        return minimise(alone, self.problem.design.indicators)

    def finished(self, minimum: Minimum, tolerance: float) -> Minimum:
        """With the family's own parameters, and the levels that have no finite effect."""
        minimum = settled(minimum, self.problem.design.indicators, tolerance)
        return self.absorption.with_held_levels(minimum) if self.absorption else minimum
