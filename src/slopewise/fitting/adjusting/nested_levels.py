"""Find the categories of a classical fit that are nested in one another."""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.levels import Levels
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.model import Model
from slopewise.support.arrays import Array, numbered
from slopewise.terms import Category, NestedCategory, Term
from slopewise.terms.designs.design import Placed
from slopewise.terms.features import Feature

_FIRST_ROWS = 1024  # which nearly always show that two categories are crossed

Relative = tuple[Feature, Array]  # with two lines: the codes of the levels that share rows


def with_nested_levels(model: Model, problem: Problem, found: Fit) -> Model:
    """It predicts otherwise only where a level is unknown."""
    relatives: dict[str, list[Relative]] = {}
    for small, large in combinations(_candidates(problem, found), 2):
        if (pairs := _nested_pairs(problem, small, large)) is not None:
            first, second = (model.design.named[one.term.name] for one in (small, large))
            relatives.setdefault(first.name, []).append((second, pairs))
            relatives.setdefault(second.name, []).append((first, pairs[::-1]))
    if not relatives:
        return model
    design = model.table_design()
    terms = tuple(_nested(term, relatives.get(term.name, [])) for term in design.terms)
    return replace(model, design=replace(design, terms=terms))


def _candidates(problem: Problem, found: Fit) -> list[Placed]:
    """Nested categories are absorbed, or take part in a redundancy. The smallest comes first."""
    absorbed = found.absorption.names if found.absorption else ()
    if not (found.redundant or len(absorbed) > 1):
        return []
    involved = np.zeros(problem.design.slots, bool)
    for item in found.redundant:
        involved[[item.slot, *item.determined_by]] = True
    crossed = {name for x in problem.design.terms if len(x.columns) > 1 for name in x.columns}
    placed = [
        one
        for one in problem.design.placed
        if isinstance(one.term, Category)
        and crossed.isdisjoint(one.term.columns)  # its interactions average over all rows
        and (one.term.name in absorbed or involved[one.slots].any())
    ]
    return sorted(placed, key=lambda one: one.term.slots)


def _nested_pairs(problem: Problem, small: Placed, large: Placed) -> Array | None:
    slots = tuple(range(one.slots.start, one.slots.stop) for one in (small, large))
    levels, source = Levels(slots, problem.design.slots), problem.raw_source
    first = source.first(lambda block: _cells(levels, block.take(slice(_FIRST_ROWS))))
    if not _is_nested(_pairs(levels, first)):
        return None
    pairs = _pairs(levels, source.reduce(partial(_cells, levels)))
    return pairs if _is_nested(pairs) else None


def _cells(levels: Levels, block: Block) -> list[Array]:
    small, large = levels.codes(block.with_weight()).astype(np.int64)
    return [numbered(small * levels.slots + large - levels.spans[1].start)[0]]


def _pairs(levels: Levels, cells: list[Array]) -> Array:
    return np.array(np.divmod(np.unique(np.concatenate(cells)), levels.slots))


def _is_nested(pairs: Array) -> bool:
    return any(len(np.unique(codes)) == len(codes) for codes in pairs)


def _nested(term: Term, relatives: list[Relative]) -> Term:
    if not (relatives and isinstance(term, Category)):
        return term
    relatives = sorted(relatives, key=lambda one: -np.count_nonzero(one[0].shares))
    return NestedCategory(
        term.feature,
        term.keeps_reference,
        label=term.group,
        relatives=tuple(feature for feature, _ in relatives),
        own_codes=tuple(tuple(pairs[0].tolist()) for _, pairs in relatives),
        their_codes=tuple(tuple(pairs[1].tolist()) for _, pairs in relatives),
    )
