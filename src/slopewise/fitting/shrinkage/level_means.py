"""Shrink a category's levels towards a regression on their own means of other columns.

Those columns' slopes then come from within the levels, as in a classical fit, but without its bias
in a model of probabilities: Mundlak (1978), "On the pooling of time series and cross section data".
"""

from dataclasses import dataclass, field, replace

import numpy as np

from slopewise.engine.hessian.within import project
from slopewise.engine.objective import Basis
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.fixed_effects import Absorption
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.shrinkage.shrinking import shrink
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression
from slopewise.terms import Term, Values
from slopewise.terms.designs.table_design import TableDesign


@dataclass(frozen=True)
class _LevelMeans(Term):
    """Only while fitting: it ends up in its category's effects."""

    kind = "level means"

    category: str
    means: Array = field(compare=False)  # columns by the category's slots, less the reference's

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.category,)

    @property
    def name(self) -> str:
        return f"means by {self.category}"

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


def shrink_towards_means(absorption: Absorption, names: tuple[str, ...]) -> Fit:
    """``names`` are those of the slots whose means are used. The model needs an intercept."""
    problem = absorption.problem
    wider = Problem.of(problem.dataset, problem.spec, _with_means(absorption, names), problem.state)
    found = shrink(wider)
    assert problem.centre is not None
    parts: list[Array] = []
    for term, coefs, _ in wider.design.placed:
        own = found.coef[:, wider.design.coef_slots[coefs]]
        if isinstance(term, _LevelMeans):
            parts[-1] += own @ term.means[:, 1:-1]
        else:
            parts.append(own)
    slots = problem.design.slots
    coef = np.zeros((1, slots))
    coef[:, problem.design.coef_slots] = np.hstack(parts)
    coef[:, 0] = found.level_at(0) + coef[:, problem.moments.dense] @ problem.centre
    objective = problem.objective(problem.penalty(0), found.objective.family)
    return replace(
        found,
        objective=replace(objective, basis=Basis.of(np.ones(slots, bool), np.ones(slots))),
        solution=replace(found.solution, params=coef),
        centre=problem.centre,
    )


def _with_means(absorption: Absorption, names: tuple[str, ...]) -> TableDesign:
    design, levels = absorption.problem.design, absorption.levels
    assert isinstance(design, TableDesign)
    chosen = [design.slot_name(slot) in names for slot in levels.others[1:].tolist()]
    means = project(absorption.on_all_rows(), np.zeros((1, design.slots)), None).means[chosen]
    spans = dict(zip((own.start for own in levels.by_size), levels.spans, strict=True))
    terms: list[Term] = []
    for term, _, slots in design.placed:
        terms.append(term)
        if term.name in absorption.names and len(means):
            own = means[:, spans[slots.start]]
            terms.append(_LevelMeans(term.name, own - own[:, :1]))
    return replace(design, terms=tuple(terms))
