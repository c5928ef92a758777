"""Which categories a classical fit absorbs, and what becomes of levels with no finite effect."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.engine.blocks import Block
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.hessian.preconditioners import diagonal
from slopewise.engine.objective import Basis, Objective
from slopewise.engine.objective.units import loss_unit
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.absorbed_newton import METHOD, against_references
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, Minimum
from slopewise.engine.solvers.truncated_newton import truncated_newton
from slopewise.engine.sources import Source
from slopewise.errors import InputError, SeparationError
from slopewise.families import Family
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.spec import Spec
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing
from slopewise.terms import Category
from slopewise.terms.designs.design import Placed

_FACTORED_SLOTS = 600  # a model this small keeps its whole covariance, for intervals and tests
_MANY_LEVELS = 50
_FEW_LEVELS = 200  # these cost less to factor than to absorb,
_FEW_CELLS = 1 << 24  # unless their product with the absorbed levels is above this
_MOST_CELLS = 1 << 28  # of levels by other slots
_MOST_FOR_LEVERAGE = 4096  # levels outside the largest category
_RAISED, _LOWERED = 0.1, 1e-4  # changes of a row's score in one step
_AMPLE_ROWS = 20  # for each level, from which a probability's slopes have little bias


def absorbed_columns(dataset: Dataset, spec: Spec) -> list[str] | None:
    """As the table names them."""
    if isinstance(dataset.plan, Plan):
        return list(dataset.plan.absorbed) or None
    if spec.absorb is not None:
        raise InputError("absorb names columns, so it needs a dataframe or a file.")
    return None


def categories(problem: Problem) -> list[Placed]:
    """Those that could be absorbed, the largest first."""
    design, target = problem.design, problem.target
    if target.family.outputs > 1 or len(target.classes) > 2:
        return []
    found = [x for x in design.placed if isinstance(x.term, Category) and x.term.size]
    return sorted(found, key=lambda one: -one.term.slots)


def largest(problem: Problem) -> list[Placed]:
    """The largest category, if it has many levels."""
    return [one for one in categories(problem)[:1] if one.term.size >= _MANY_LEVELS]


def _large(problem: Problem) -> list[Placed]:
    """Those that were named, and those that it is cheaper to absorb than to factor."""
    found, named = categories(problem), problem.spec.absorb or ()
    chosen = [one for one in found if one.term.name in named]
    levels = sum(one.term.slots for one in chosen)
    slots = problem.design.slots - levels
    for one in (one for one in found if one.term.name not in named):
        size = one.term.slots
        is_costly = slots > _FACTORED_SLOTS and size > _FEW_LEVELS
        if not (is_costly or size * levels > _FEW_CELLS):
            break
        chosen.append(one)
        slots, levels = slots - size, levels + size
    return chosen


def is_probability(family: Family) -> bool:
    return family.classifies or family.link.is_probability


@dataclass(frozen=True, eq=False)
class Absorption:
    problem: Problem
    placed: list[Placed]

    @classmethod
    def of(cls, problem: Problem) -> "Absorption | None":
        """None where it is better to factor all terms."""
        if problem.spec.firth:
            return None
        large = _large(problem)
        found = cls(problem, large or largest(problem))
        if problem.spec.absorb and large and not found.is_affordable:
            raise InputError(
                f"There are too many other terms ({len(found.levels.others) - 1:,}) to absorb "
                f"{len(found.levels.own):,} levels beside them. Use fewer, or absorb more columns."
            )
        keeps = any(getattr(one.term, "keeps_reference", False) for one in found.placed)
        if not (found.placed and found.is_affordable and (problem.spec.fit_intercept or keeps)):
            return None
        # Among many levels, a search for separation is slow, and a ridge on them biases the rest.
        return found if large or found.unbounded.any() else None

    @classmethod
    def named(cls, problem: Problem) -> "Absorption | None":
        """Only what was asked for: any other levels bear the penalty of a fit that has one."""
        placed = [x for x in categories(problem) if x.term.name in (problem.spec.absorb or ())]
        if not placed or not (found := cls(problem, placed)).is_affordable:
            return None
        if found.decides_every_row:
            names = listing(found.names)
            raise SeparationError(
                f"No finite estimate exists: the levels of {names} decide every row."
            )
        return found

    @cached_property
    def levels(self) -> Levels:
        slots = tuple(range(one.slots.start, one.slots.stop) for one in self.placed)
        return Levels(slots, self.problem.design.slots)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(one.term.name for one in self.placed)

    @property
    def is_affordable(self) -> bool:
        others = len(self.levels.others)
        return others <= LARGEST_HESSIAN and others * len(self.levels.own) <= _MOST_CELLS

    def check_leverage(self) -> None:
        if (levels := self.levels.spans[-1].start) > _MOST_FOR_LEVERAGE:
            raise InputError(
                f"errors={self.problem.spec.errors!r} needs each row's leverage, which is too "
                f"costly with {levels:,} levels absorbed besides those of the largest category. "
                "Use hc1, or cluster."
            )

    def on_all_rows(self) -> Objective:
        objective = self.problem.objective(self.problem.penalty(0))
        return replace(objective, basis=replace(objective.basis, absorbed=self.levels.categories))

    def objective(self) -> Objective:
        """Without the rows of unbounded levels, whose loss is zero in the limit."""
        objective = self.on_all_rows()
        return replace(objective, source=self.without_unbounded(objective.source))

    def without_unbounded(self, source: Source) -> Source:
        if not self.unbounded.any():
            return source
        return source.map(partial(_without, self.levels, self.unbounded))

    @cached_property
    def has_rows(self) -> Array:
        return self.problem.moments.mean[self.levels.own] > 0

    @cached_property
    def unbounded(self) -> Array:
        """The levels whose targets are all at one end of their range, such as all zero.

        Setting their rows aside can make that true of another category's levels.
        """
        family, found = self.problem.target.family, np.zeros(len(self.levels.own), bool)
        while family.response.can_separate:
            sums = self.problem.source.reduce(partial(_off_the_ends, self.levels, family, found))
            earlier, found = found, self.has_rows & ~sums.all(axis=0)
            if len(self.placed) == 1 or (earlier == found).all():
                break
        return found

    @property
    def decides_every_row(self) -> bool:
        return not (self.has_rows & ~self.unbounded).any()

    @property
    def held(self) -> Array:
        """The slots of the unbounded levels."""
        return np.isin(np.arange(self.levels.slots), self.levels.own[self.unbounded])

    def with_held_levels(self, minimum: Minimum) -> Minimum:
        if not self.unbounded.any():
            return minimum
        basis = minimum.objective.basis
        params = basis.parameters(
            self._held(minimum.objective, basis.coefficients(minimum.solution.params))
        )
        return replace(minimum, solution=replace(minimum.solution, params=params))

    def held_in(self, coef: Array, family: Family) -> Array:
        """The same for coefficients from elsewhere, in which those levels have any effects."""
        if not self.unbounded.any():
            return coef
        objective, own = replace(self.objective(), family=family), self.levels.own
        every = np.ones(self.levels.slots, bool)
        every[own] = self.problem.free[own]
        every[0] = self.problem.free[0]
        basis = replace(objective.basis, plain=np.flatnonzero(every))
        coef = against_references(basis, coef, self.has_rows & ~self.unbounded)
        return self._held(replace(objective, basis=basis), coef)

    def _held(self, whole: Objective, coef: Array) -> Array:
        """A weak ridge holds each unbounded level to its category's mean. Nothing else moves."""
        problem, ones = self.problem, np.ones(self.levels.slots)
        rows = partial(_scored, self.levels, self.unbounded, coef)
        strength = problem.weak_alpha * loss_unit(whole, coef)
        objective = Objective(
            source=problem.source.map(rows, keep=True),
            family=whole.family,
            moments=problem.moments,
            basis=Basis.of(self.held, ones),
            penalty=Penalty.elastic_net(strength, 0, ones, self.held),
        )
        found = truncated_newton(objective, objective.start(), partial(diagonal, objective))
        coef = coef + objective.basis.coefficients(found.params)
        return against_references(whole.basis, coef, self.has_rows)

    def joint_notes(self, minimum: Minimum) -> list[Note]:
        """Of rows that the levels of several categories separate together, though none alone does.

        Newton's method then ends in long steps that bring some rows nearer their targets and take
        none away. By then those rows are fitted, and the other terms are at their limit.
        """
        objective = minimum.objective
        steps: tuple[Array, ...] = (
            objective.memo[METHOD].long_steps if METHOD in objective.memo else ()
        )
        if len(self.placed) < 2 or not (steps and objective.family.response.can_separate):
            return []
        raised, lowered = objective.source.reduce(partial(_moved_rows, objective.family, steps))
        if not (rows := int(raised.max(where=lowered == 0, initial=0))):
            return []
        message = (
            f"No finite effects exist for some levels of {listing(self.names)}: together they "
            f"separate {count(rows, 'row')}, which say nothing of the other terms. Those terms are "
            "right. The levels' effects show a direction, not a size, and so do predictions for "
            "unseen levels and new combinations of levels."
        )
        return [Note("separation", message, self.names, rows)]

    def notes(self) -> list[Note]:
        return [*self._unbounded_notes(), *self._bias_notes()]

    def _unbounded_notes(self) -> list[Note]:
        if not self.unbounded.any():
            return []
        slots = np.flatnonzero(self.held)
        target = self.problem.target
        ends = " or only ".join(filter(None, target.family.response.end_names or ()))
        message = (
            f"No finite effect exists for {count(len(slots), 'level')} with only "
            f"{'one class' if target.classifies else ends}: "
            f"{self.problem.design.name_slots(slots, 6)}. Their rows say nothing of the other "
            "terms. A weakly informative prior keeps those effects finite, so they show a "
            "direction, not a size."
        )
        return [Note("separation", message, self.names)]

    def _bias_notes(self) -> list[Note]:
        """Neyman and Scott's (1948) problem of incidental parameters."""
        if not is_probability(self.problem.target.family):
            return []
        if (rows := self.problem.observations / np.count_nonzero(self.has_rows)) >= _AMPLE_ROWS:
            return []
        message = (
            f"There are only {rows:.2g} rows for each level of {listing(self.names)}. With an "
            "effect for each level, a model of probabilities then overstates the other terms, by "
            f"roughly {1 / max(rows - 1, 1):.0%}, and their p-values are too small. A linear model "
            "of the 0/1 target has no such bias."
        )
        return [Note("few_events", message, self.names)]


def _without(levels: Levels, unbounded: Array, block: Block) -> Block:
    return block.weighted(block.weights * ~unbounded[levels.codes(block)].any(axis=0))


def _off_the_ends(levels: Levels, family: Family, unbounded: Array, block: Block) -> Array:
    """How many rows of each level are above the least possible target, and below the greatest."""
    codes = levels.codes(block)
    ends = family.response.ends(block.target)
    kept = (block.weights > 0) & ~unbounded[codes].any(axis=0)
    return levels.members(block, codes).transpose_times((kept & ~np.array(ends)).astype(float))


def _moved_rows(family: Family, steps: tuple[Array, ...], block: Block) -> Array:
    """For each step, the rows whose margin it raises far, and those whose margin it lowers."""
    rows = block.with_weight()
    margins = np.array([family.response.margins(rows.times(step), rows.target) for step in steps])
    return np.count_nonzero([margins > _RAISED, margins < -_LOWERED], axis=(2, 3))


def _scored(levels: Levels, unbounded: Array, coef: Array, block: Block) -> Block:
    """The rows of the unbounded levels, with their scores for an offset."""
    counts = np.count_nonzero(unbounded[levels.codes(block)], axis=0)
    counts[:1] = 1  # so that no block is empty
    rows = block.take(np.flatnonzero(counts))
    return replace(rows, offset=rows.scores(coef).T)
