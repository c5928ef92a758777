"""A fit whose terms are held by strengths learned from the data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.constraints import Constraints
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.strengths import Learner, Start
from slopewise.engine.strengths.climbing import Climber
from slopewise.engine.strengths.constrained import polish_within
from slopewise.engine.strengths.graded import GradedLearner, suits_grading
from slopewise.engine.strengths.loosening import loosen
from slopewise.engine.strengths.ridge import Ridge
from slopewise.engine.strengths.wide_ridge import quickest
from slopewise.families import Family
from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.estimation.auxiliary import settle
from slopewise.fitting.estimation.candidates import Shrunk
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.fixed_effects import Absorption
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.shrinkage.priors import Priors
from slopewise.fitting.shrinkage.record import describe_shrinkage
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.terms.designs.table_design import texts_of

_CYCLES = 6
_MARGIN = 1e-9  # of the strongest term: the least rise of a curve, so that rounding makes no fall
_FOLD_GAP = 1e-6  # only a few digits of a fold's held-out loss are kept
_RELEARNINGS, _ROUGH_GAP = 2, 1e-5  # strengths and a family's own parameters depend on each other


def shrink(problem: Problem) -> Fit:
    """The estimate's objective is the loss alone, without the penalty."""
    if (warm := problem.state.warm) and warm.starts:
        fit = ShrunkFit(problem, list(warm.starts))
        for learner in fit.learners:
            learner.fit = quickest(learner.fit)
            learner.fit.tolerance = _FOLD_GAP
        return fit.estimate([], is_described=False)
    fit = ShrunkFit(problem).learn(_CYCLES)
    fit.learners[0].fit = quickest(fit.learners[0].fit)
    if problem.target.classifies and not isinstance(fit.learners[0], Climber):
        loosen(fit.learners[0])
    if is_fold := problem.state.choice is not None and problem.state.choice.is_shrunk:
        for learner in fit.learners:
            learner.fit.tolerance = _FOLD_GAP
    return fit.estimate([], is_described=not is_fold)


class ShrunkFit:
    """Several amounts have a learner each, since their units and their noise differ."""

    def __init__(
        self, problem: Problem, starts: list[Start] | None = None, family: Family | None = None
    ) -> None:
        family = family or problem.family
        is_split = family.outputs > 1 and not family.classifies
        self.problem, self.priors = problem, Priors(problem, 1 if is_split else family.outputs)
        self._centre = problem.centre
        source, free = problem.source, problem.free.copy()
        if self.priors.stand_in:
            self._centre, free[0] = problem.moments.centre, True
            source = problem.raw_source.map(partial(Block.centred, centre=self._centre))
        self._absorption = Absorption.named(problem)
        if self._absorption:
            source = self._absorption.without_unbounded(source)
        ones = np.ones(problem.design.slots)
        self._whole = replace(
            problem.objective(Penalty.none(len(ones)), family),
            source=source,
            basis=Basis.of(free, ones),
        )
        objectives = [self._whole]
        if is_split:
            objectives = [_one_output(self._whole, at) for at in range(family.outputs)]
        texts = [one.term.name for one in texts_of(problem.design)]
        climbs = texts and family.classifies and problem.spec.scale in ("auto", "none")
        known = problem.state.choice.variances if problem.state.choice else {}
        learner: Callable[..., Learner] = Learner
        if climbs:
            learner = partial(Climber, terms=texts, known=known)
        elif suits_grading(self._whole, self.priors.components) and not problem.constraints:
            learner = GradedLearner  # to stay level where it may not fall, a curve needs all shapes
        self.learners: list[Learner] = [
            learner(
                objective,
                problem.observations,
                self.priors.components,
                starts[at] if starts else None,
            )
            for at, objective in enumerate(objectives)
        ]

    def learn(self, cycles: int) -> "ShrunkFit":
        for learner in self.learners:
            learner.learn(cycles)
        for _ in range(_RELEARNINGS if self.family.has_auxiliary else 0):
            self._settle(_ROUGH_GAP)
            self.learners[0].learn(2)
        return self

    @property
    def family(self) -> Family:
        return self._whole.family

    def _settle(
        self, tolerance: float, polish: Callable[[Ridge], Solution] | None = None
    ) -> Solution:
        """Fit the family's own parameters, with the strengths as they are."""
        learner = self.learners[0]
        solution = polish(learner.fit) if polish else learner.fit.polish()
        first = Shrunk(learner.fit, solution, self.problem.distinct_rows)
        found, gap = settle(replace(first, polish=polish) if polish else first, tolerance)
        learner.fit, learner.objective, self._whole = found.ridge, found.objective, found.objective
        return replace(found.solution, gap=max(gap, found.solution.gap))

    def estimate(self, notes: list[Note], is_described: bool = True) -> Fit:
        for learner in self.learners:
            learner.conclude()
        if self.family.has_auxiliary:
            solutions = [self._settle(1e-9)]
        else:
            solutions = [learner.fit.polish() for learner in self.learners]
        if constraints := self.problem.constraints:
            solutions = [self._within(self._unstated(constraints)) or solutions[0]]
        shrinkage = describe_shrinkage(self.problem, self.learners) if is_described else None
        coef = np.vstack([learner.fit.coef for learner in self.learners])
        if isinstance(self.family, Quantile) and self._whole.basis.has_intercept:
            # Smoothing moves a quantile outwards, and fitting the noise inwards.
            left_out = Shrunk(self.learners[0].fit, solutions[0], self.problem.distinct_rows).rows()
            coef[:, 0] += self.family.best_constant(left_out)
        coef = self._stated(coef)
        value = sum(one.value for one in solutions)
        solution = Solution(
            method=solutions[0].method,
            params=coef,
            value=value,
            gap=max(one.gap for one in solutions),
            history=solutions[0].history if len(solutions) == 1 else [value],
        )
        every = Basis.of(np.ones(coef.shape[1], bool), np.ones(coef.shape[1]))
        return Fit(
            objective=replace(self._whole, source=self.problem.source, basis=every),
            solution=solution,
            centre=self.problem.centre,
            alpha=shrinkage.alpha if shrinkage else self.problem.weak_alpha,
            penalised=True,
            notes=[*notes, *(self._absorption.notes() if self._absorption else ())],
            shrinkage=shrinkage,
            starts=tuple(x.progress({}) for x in self.learners if not isinstance(x, Climber)),
        )

    def _within(self, constraints: Constraints) -> Solution | None:
        """None where the minimum is within them already."""
        learner = self.learners[0]
        fit, coef = learner.fit, learner.fit.coef
        strongest = np.abs(coef * self.problem.spread)[:, 1:].max(initial=0)
        if (constraints := constraints.with_margin(_MARGIN * strongest)).hold(coef):
            return None
        learner.fit = Ridge(fit.objective, fit.coordinates, fit.point.params, fit.ridge)
        polish = partial(polish_within, constraints)
        return self._settle(1e-9, polish) if self.family.has_auxiliary else polish(learner.fit)

    def _unstated(self, constraints: Constraints) -> Constraints:
        """A level's coefficient is against its reference, where the learner has none."""
        from scipy.sparse import csr_array

        design = self.problem.design
        tables = [x for x in design.placed if x.term.crossing and not x.term.is_dense]
        spans = [np.arange(x.slots.start, x.slots.stop) for x in tables]
        is_bound = [np.isin(span, constraints.slots).any() for span in spans]
        columns = {name for x in compress(tables, is_bound) for name in x.term.columns}
        if self.problem.spec.bounds is None or not columns:
            return constraints
        related = compress(spans, [columns.intersection(x.term.columns) for x in tables])
        slots = np.unique(
            np.concatenate([np.arange(1 + design.dense), constraints.slots, *related])
        )
        units = (np.eye(1, design.slots, slot) for slot in slots)
        mapping = np.array([self._referenced(unit)[0, constraints.slots] for unit in units]).T
        is_used = mapping.any(axis=0)
        return constraints.mapped(slots[is_used], csr_array(mapping[:, is_used]))

    def _stated(self, coef: Array) -> Array:
        coef = self._referenced(coef)
        return self._absorption.held_in(coef, self.family) if self._absorption else coef

    def _referenced(self, coef: Array) -> Array:
        coef = self.priors.against_references(coef)
        if (placed := self.priors.stand_in) and self._centre is not None:
            intercept = coef[:, 0] - coef[:, self.problem.moments.dense] @ self._centre
            coef[:, placed.slots.start + placed.term.coef_slots] += intercept[:, None]
            coef[:, 0] = 0
        return coef


def _one_output(objective: Objective, at: int) -> Objective:
    moments = objective.moments
    offsets = np.broadcast_to(moments.offset_sums, moments.target_sums.shape)
    return replace(
        objective,
        source=objective.source.map(partial(_one_target, at)),
        family=replace(objective.family, outputs=1),
        moments=replace(moments, target_sums=moments.target_sums[[at]], offset_sums=offsets[[at]]),
    )


def _one_target(at: int, block: Block) -> Block:
    offset = block.offset
    if offset is not None and offset.shape[1] > 1:
        offset = offset[:, at : at + 1]
    return replace(block, target=block.target[:, at : at + 1], offset=offset)
