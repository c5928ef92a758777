"""Shrink a category's levels towards a regression on their own means of other columns.

Shrunk towards one mean, levels hand part of their effects to any column that they share, as when
large firms both pay more and train more. With these means, such a slope comes from within levels:
Mundlak (1978), "On the pooling of time series and cross section data".
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression
from slopewise.terms import Category, Term, Values
from slopewise.terms.designs.table_design import TableDesign, texts_of

_MANY_LEVELS = 20
_MOST_MEANS = 20  # for one category
_COMMON = 0.05  # the share of the rows from which a level of a small category counts as a column
# Of the information on a slope, between levels over within them. Below this, shrinking cannot
# move the slope by a tenth of the noise for each standard deviation.
_TELLING = 0.04
_CONSTANT = 1e-6  # the share of a column's variance within levels that is only rounding
_TILE_CELLS, _MOST_CELLS = 1 << 21, 1 << 27


@dataclass(frozen=True)
class LevelMeans(Term):
    """Only while fitting: it ends up in its category's effects."""

    kind = "means"
    has_one_scale = True  # so that their strength is their own, and grows where they say nothing

    category: str
    means: Array = field(compare=False)  # columns by the category's slots, less the reference's

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.category,)

    @property
    def name(self) -> str:
        return f"by level of {self.category}"

    @property
    def group(self) -> str:
        return self.category

    @property
    def slots(self) -> int:
        return len(self.means)

    def encode(self, values: Values) -> Array:
        return self.means.take(values.codes(self.category), axis=1)

    def expression(self, coef: Array, centre: Array) -> Expression:
        raise NotImplementedError


def level_means(problem: Problem) -> list[LevelMeans]:
    """Of the columns that levels share. The target has no say in which those are."""
    design, moments = problem.design, problem.moments
    categories = (x for x in design.placed if isinstance(x.term, Category))
    many = [x for x in categories if x.term.size >= _MANY_LEVELS and len(x.term.columns) == 1]
    is_column = (moments.deviation > 0) & (~design.indicators | (moments.mean > _COMMON))
    for one in many:
        is_column[one.slots] = False
    many = [one for one in many if one.term.name not in (problem.spec.absorb or ())]
    if constraints := problem.constraints:  # on the effects, of which the means would be a part
        is_bound = np.isin(np.arange(design.slots), constraints.slots)
        many = [one for one in many if not is_bound[one.slots].any()]
    columns = np.flatnonzero(is_column)
    if not many or not 0 < len(columns) * design.slots <= _MOST_CELLS or texts_of(design):
        return []
    sums = problem.source.reduce(partial(_sums_by_level, np.r_[0, columns]))
    found, first = [], 1 + design.dense
    for term, _, slots in many:
        own = sums[:, slots.start - first : slots.stop - first]
        means = _shared(own, moments.deviation[columns], problem.distinct_rows)
        found += [LevelMeans(term.name, means - means[:, :1])] if len(means) else []
    return found


def _sums_by_level(slots: Array, block: Block) -> Array:
    """These slots by all scattered ones."""

    def of_run(run: Block) -> Array:
        assert run.scattered is not None
        return run.scattered.transpose_times(run.columns(slots).explicit() * run.weights)

    rows = max(_TILE_CELLS // len(slots), block.slots)
    return np.asarray(sum(map(of_run, block.runs(rows))))


def _shared(sums: Array, deviations: Array, rows: float) -> Array:
    """The standardised means that vary more than by chance. ``sums`` begins with the weights."""
    shares, levels = sums[0] / sums[0].sum(), np.count_nonzero(sums[0])
    means = np.divide(sums[1:], sums[0], out=np.zeros_like(sums[1:]), where=shares > 0)
    means = (means - (means @ shares)[:, None]) * (shares > 0) / deviations[:, None]
    explained = means**2 @ shares
    within = (1 - explained) * rows / max(rows - levels, 1)
    between = explained - within * (levels - 1) / rows
    # A column that is constant within levels has no slope there, and is its own mean.
    ratios = between * levels / (rows * np.where(explained < 1 - _CONSTANT, within, np.inf))
    chosen = np.sort(np.argsort(-ratios.round(9), kind="stable")[:_MOST_MEANS])
    chosen = chosen[ratios[chosen] > _TELLING]
    return means[chosen] / np.sqrt(explained[chosen, None])


def with_means(design: TableDesign, means: list[LevelMeans]) -> TableDesign:
    """Each follows its category."""
    terms: list[Term] = []
    for term in design.terms:
        is_category = isinstance(term, Category)
        terms += [term, *(one for one in means if is_category and one.category == term.name)]
    return replace(design, terms=tuple(terms))


def without_means(
    wider: Problem, found: Fit, problem_of: Callable[[TableDesign], Problem]
) -> tuple[Problem, Fit]:
    """The same predictions, with the means' part in the effects of the levels."""
    terms: list[Term] = []
    parts: list[Array] = []
    for term, coefs, _ in wider.design.placed:
        own = found.coef[:, wider.design.coef_slots[coefs]]
        if isinstance(term, LevelMeans):
            parts[-1] += own @ term.means[:, terms[-1].coef_slots]
        else:
            terms.append(term)
            parts.append(own)
    if len(terms) == len(wider.design.terms):
        return wider, found
    assert isinstance(wider.design, TableDesign)
    problem = problem_of(replace(wider.design, terms=tuple(terms)))
    problem.source.tally.passes += wider.source.tally.passes
    slots = problem.design.slots
    coef = np.zeros((len(found.coef), slots))
    coef[:, problem.design.coef_slots], coef[:, 0] = np.hstack(parts), found.level_at(0)
    if problem.centre is not None:
        coef[:, 0] += coef[:, problem.moments.dense] @ problem.centre
    objective = problem.objective(problem.penalty(0), found.objective.family)
    return problem, replace(
        found,
        objective=replace(objective, basis=Basis.of(np.ones(slots, bool), np.ones(slots))),
        solution=replace(found.solution, params=coef),
        centre=problem.centre,
    )


def towards_means(problem: Problem, shrink: Callable[[Problem], Fit]) -> Fit:
    """What ``shrink`` gives, where the levels may follow their means."""
    if not (means := level_means(problem)):
        return shrink(problem)
    assert isinstance(problem.design, TableDesign)
    design = with_means(problem.design, means)
    wider = Problem.of(problem.dataset, problem.spec, design, problem.state)
    return without_means(wider, shrink(wider), lambda _: problem)[1]
