"""A fold's classical fit, from the fit to all rows.

Most terms span the same models whichever rows they are learned from. A fold is then only a weight
for each row: nothing is encoded again, and the fold still goes on to its own minimum. Where more
would differ, as knots or strengths do, there is no refit, and all is learned again.
"""

from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.separation import Separation
from slopewise.engine.objective.units import loss_unit
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.refit import Refit, Shares, kept
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.fitting.adjusting.level_effects import with_least_effects
from slopewise.fitting.adjusting.missing_values import with_gap_terms
from slopewise.fitting.assembling import dense_centre, needs_baseline
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.weak_prior import holding, plain_ridge
from slopewise.fitting.formulas import with_smearing
from slopewise.fitting.validation.folds import Split
from slopewise.inference.row_sums import constant_score
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.system import progress
from slopewise.terms import Category, Gap, Number
from slopewise.terms.designs.design import Design, Placed
from slopewise.terms.designs.table_design import TableDesign

_SMOOTH_METHODS = ("least-squares", "newton", "sampled-newton")


def _can_refit(problem: Problem, found: Fit) -> bool:
    """Whether the coefficients are all that a fold would learn differently."""
    spec = problem.spec
    learns_more = (
        spec.drop_outliers or spec.class_weight or spec.firth or isinstance(spec.threshold, str)
    )
    is_classical = found.choice is not None and not (found.penalised or found.absorption)
    return (
        is_classical
        and not (learns_more or problem.family.has_auxiliary or found.shrinkage)
        and found.solution.method in _SMOOTH_METHODS
        and found.solution.converged
        and not spec.is_constrained
        and found.objective.size > 0
        and (found.separation is not None or not found.objective.is_penalised)
        and problem.dataset.chunk is not None
        and _has_fixed_span(problem.design)
    )


def _has_fixed_span(design: Design) -> bool:
    """What a missing number is filled with makes no difference beside a term for its absence."""
    if not isinstance(design, TableDesign):
        return True
    filled = {one.name for one in design.features if one.has_gaps and not one.is_category}
    marked = {term.column for term in design.terms if isinstance(term, Gap)}
    others = (term for term in design.terms if not isinstance(term, Number | Gap))
    return filled <= marked and not any(
        term.needs_survey or filled.intersection(term.columns) for term in others
    )


class Refits:
    def __init__(self, model: Model, problem: Problem, found: Fit) -> None:
        self._model, self._problem, self._found = model, problem, found
        self._refit = Refit(found.objective, found.solution.params)
        self._centre, placed = dense_centre(model), problem.design.placed
        self._categories = [one for one in placed if isinstance(one.term, Category)]
        self._is_level = np.zeros(problem.design.slots, bool)
        for one in (one for one in placed if isinstance(one.term, Category | Gap)):
            self._is_level[one.slots] = problem.moments.mean[one.slots] > 0

    @classmethod
    def of(cls, model: Model, problem: Problem, found: Fit) -> "Refits | None":
        return cls(model, problem, found) if _can_refit(problem, found) else None

    def model(self, split: Split) -> Model | None:
        """None where the fold's rows call for another model than all rows do."""
        shares = partial(_look_up, split.training_shares())
        problem, is_pure = self._problem_of(shares)
        try:
            problem.check_classes()
        except InputError:
            return None
        is_absent = self._is_level & (problem.moments.mean == 0)
        lacking = [one for one in self._categories if is_absent[one.slots].any()]
        if lacking and (problem.state.leaves_gaps or any(map(self._is_redundant, lacking))):
            return None
        penalty = self._prior(problem, is_pure & self._is_level & ~is_absent, bool(lacking))
        for one in lacking:
            penalty += self._pin(one, is_absent)
        with progress.listening(None):
            step = self._refit.step(shares, penalty)
        if step is None:
            return None
        model = self._moved(problem, step, lacking)
        if not problem.state.leaves_gaps:
            return model
        rows = split.dataset.where(lambda chunk: split.in_training(chunk) * ~chunk.complete())
        return with_gap_terms(_filled_from(problem, model), rows, problem)

    def _problem_of(self, shares: Shares) -> tuple[Problem, Array]:
        """Dense columns keep their centre and scale. Also which levels lack an outcome."""
        problem = copy(self._problem)
        problem.raw_source = problem.raw_source.map(partial(kept, shares))
        problem.source = problem.source.map(partial(kept, shares))
        weight, targets, offsets, lines = problem.source.reduce(partial(_tally, problem.family))
        problem.moments = replace(
            problem.moments,
            weight=weight,
            target_sums=targets,
            offset_sums=offsets,
            scattered_sums=lines[[0, 0]],
        )
        is_pure = np.zeros(problem.design.slots, bool)
        is_pure[problem.moments.dense.stop :] = (lines[1:] == 0).any(axis=0)
        return problem, is_pure

    def _is_redundant(self, category: Placed) -> bool:
        """Then a new level is predicted by the columns that it is tied to."""
        slots = (slot for x in self._found.redundant for slot in (x.slot, *x.determined_by))
        return any(category.slots.start <= slot < category.slots.stop for slot in slots)

    def _prior(self, problem: Problem, is_pure: Array, lacks_levels: bool) -> Penalty:
        """What all rows leave unbounded, so do some of them; and so is a level of one outcome."""
        found, slots = self._found, np.flatnonzero(is_pure)
        if not (len(slots) or (lacks_levels and found.separation)):
            return found.objective.penalty
        directions = np.zeros((len(slots), *found.coef.shape))
        directions[np.arange(len(slots)), 0, slots] = 1
        if known := found.separation:
            directions = np.concatenate([known.directions * known.slots, directions])
            is_pure = is_pure | known.slots
        unit = loss_unit(
            replace(found.objective, source=problem.source, moments=problem.moments), found.coef
        )
        separation = Separation(directions, is_pure, np.zeros((0, 0), bool))
        return holding(problem, self._problem.weak_alpha * unit, separation, found.redundant)

    def _pin(self, category: Placed, is_absent: Array) -> Penalty:
        """A ridge on the coefficients that no row bears on. Without the reference, that is one."""
        problem, slots = self._problem, np.zeros_like(is_absent)
        slots[category.slots] = is_absent[category.slots]
        if (slots & ~problem.has_coef).any():
            slots[category.slots.start + np.argmin(slots[category.slots])] = True
        return plain_ridge(problem, 1 / problem.moments.rows, slots)

    def _moved(self, problem: Problem, step: Array, lacking: list[Placed]) -> Model:
        """A level that the fold lacks gets the average effect, as any that is unseen does."""
        model, design, found = self._model, problem.design, self._found
        found = replace(
            found, solution=replace(found.solution, params=found.solution.params + step)
        )
        coef, level = found.coef.copy(), found.level_at(self._centre)
        for _, _, slots in lacking:
            effects, shares = coef[:, slots], problem.moments.mean[slots]
            effects[:, shares == 0] = (effects @ shares)[:, None]
            if not problem.has_coef[slots.start]:
                level = level + effects[:, 0]
                effects -= effects[:, [0]]
        coef, baseline = coef[:, design.coef_slots], 0.0
        if needs_baseline(problem):
            own = replace(found.objective, source=problem.source, moments=problem.moments)
            baseline = constant_score(own)
        model = replace(
            model, coef=coef, level=level, intercept=level - coef @ model.centre, baseline=baseline
        )
        return with_least_effects(with_smearing(model, problem), problem, found)


def _filled_from(fold: Problem, model: Model) -> Model:
    """The design fills a gap with the mean of all rows. Its term makes that the fold's mean."""
    design, coef = model.table_design(), model.coef.copy()
    sums = fold.raw_source.reduce(lambda block: block.transpose_times(block.weights[None]))[0]
    numbers = {one.term.name: one for one in design.placed if isinstance(one.term, Number)}
    for term, own, _ in design.placed:
        if isinstance(term, Gap) and (number := numbers.get(term.column)):
            change = sums[number.slots] / sums[0] - design.named[term.column].fill
            coef[:, own] = coef[:, number.coefs] * change
    return replace(model, coef=coef)


def _look_up(shares: Array, block: Block) -> Array:
    rows = block.numbers
    return shares[rows.start : rows.stop] if isinstance(rows, range) else shares[rows]


def _tally(family: Family, block: Block) -> tuple[float, Array, Array, Array]:
    """Lastly each scattered slot's weight: of all rows, and of those with each outcome."""
    response, weights = family.response, block.weights
    lines = np.zeros((1, 0))
    if block.scattered is not None:
        outcomes = np.zeros((0, len(block)))
        if family.has_free_shift:
            outcomes = family.expand(block.target)
        elif response.can_separate:
            outcomes = np.logical_not(response.ends(block.target))
        lines = block.scattered.transpose_times(np.vstack([weights, outcomes * weights]))
    offsets = np.zeros(1) if block.offset is None else weights @ block.offset
    return weights.sum(), response.totals(block.target, weights, family.outputs), offsets, lines
