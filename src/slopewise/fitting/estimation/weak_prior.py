"""The weakly informative prior of terms that the rows bound poorly, or not at all.

A ridge on the coefficients of levels would draw them towards the reference. This prior draws them
towards each other, so it gives the same predictions under any coding.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.conditioning import Redundancy
from slopewise.engine.objective.separation import Separation
from slopewise.engine.penalty import Penalty, PenaltyBlock
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import semidefinite_root
from slopewise.terms import Gap
from slopewise.terms.designs.design import Design, Placed

_ROUNDING = 1e-6  # of a direction, as where the separated slots are picked


def plain_ridge(problem: Problem, strength: float, slots: Array) -> Penalty:
    """Whatever ``scale`` is, so that what it does never depends on a dense column's units."""
    return Penalty.elastic_net(strength, 0, problem.units("auto"), slots & problem.has_coef)


def holding(
    problem: Problem, strength: float, separation: Separation, redundant: list[Redundancy]
) -> Penalty:
    """Of terms with levels, it bears only on the combinations that the rows leave unbounded."""
    directions = (separation.directions * separation.slots).reshape(-1, len(separation.slots))
    sizes = np.abs(directions * problem.spread).max(axis=1)
    directions = directions[sizes > 0] / sizes[sizes > 0, None]
    plain, blocks = separation.slots.copy(), []
    for terms in _coded_together(problem.design, redundant):
        slots = np.sort(np.r_[tuple(one.slots for one in terms)])
        if separation.slots[slots].any():
            plain[slots] = False
            root, has_coef = _effects_root(problem, terms, slots), problem.has_coef[slots]
            if len(directions):  # under complete separation none is singled out
                lines, sizes, _ = np.linalg.svd(root @ directions[:, slots].T, full_matrices=False)
                root = lines[:, sizes > _ROUNDING].T @ root
            root = root[:, has_coef]
            blocks.append(PenaltyBlock(slots[has_coef], strength * root.T @ root))
    return replace(plain_ridge(problem, strength, plain), blocks=tuple(blocks))


def _coded_together(design: Design, redundant: list[Redundancy]) -> list[list[Placed]]:
    """The sets of terms among which a change of reference moves the coefficients."""
    placed = [one for one in design.placed if not isinstance(one.term, Gap)]

    def columns_at(slots: Iterable[int]) -> set[str]:
        owners = (x for x in placed for slot in slots if x.slots.start <= slot < x.slots.stop)
        return {name for one in owners for name in one.term.columns}

    links = [set(one.term.columns) for one in placed if one.term.has_levels]
    links += [columns_at([item.slot, *item.determined_by]) for item in redundant]
    joined: list[set[str]] = []
    for link in links:
        met = [one for one in joined if one & link]
        joined = [*(one for one in joined if one not in met), link.union(*met)]
    sets = ([one for one in placed if set(one.term.columns) <= columns] for columns in joined)
    return [terms for terms in sets if any(one.term.has_levels for one in terms)]


def _effects_root(problem: Problem, terms: list[Placed], slots: Array) -> Array:
    """Lines over ``slots``, whose squares add up how far each level's effect is from the mean.

    With interactions those are the effects of the rows, of which each level's count as one.
    """
    shares = problem.moments.mean[slots]
    if len(terms) == 1 and not terms[0].term.is_dense:
        seen = np.eye(len(slots))[shares > 0]
        # So scaled, one level has the prior's deviation from the mean of the others.
        return (seen - seen.mean(axis=0)) * np.sqrt(len(seen) / (len(seen) - 1))
    is_level = problem.design.indicators[slots] & (shares > 0)
    rarity = np.divide(1, shares, out=np.zeros(len(slots)), where=is_level)
    gram = problem.source.reduce(partial(_gram_by_level, np.r_[0, slots], np.r_[0, rarity]))
    root = semidefinite_root(gram / problem.moments.weight)
    constant = root[:, :1] / np.linalg.norm(root[:, 0])
    return (root - constant @ (constant.T @ root))[:, 1:]


def _gram_by_level(slots: Array, rarity: Array, block: Block) -> Array:
    rows = block.columns(slots)
    return rows.gram(rows.weights * (rows.times(rarity[None])[0] if rarity.any() else 1))
