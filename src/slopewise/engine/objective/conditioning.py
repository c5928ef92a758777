"""Find redundant columns, and choose coordinates in which the others are well conditioned.

A Gram matrix cannot tell a redundant column from one that is 99.9999999% determined. So each
suspect is replaced by its residual from the earlier columns, formed on the rows, and the test is
repeated. This is a QR factorisation carried only as far as the data calls for.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from slopewise.engine.objective.basis import Basis
from slopewise.engine.objective.far_cells import FarCells, find_far_cells, levelled
from slopewise.engine.objective.objective import Objective
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Dependence, Factor, find_dependence

_SUSPECT = 1e-8  # the unexplained share of a column's square
_PIVOT_NOISE = 1e-15
_EXACT_FOR_INDICATORS = 1e-11  # whole numbers leave a residual of a row or more, or none
_LEAST_SIGNAL = 1e-5  # a residual above this share of the column's spread is never rounding
_ROUNDS = 8


@dataclass(frozen=True)
class Redundancy:
    slot: int
    determined_by: list[int]
    alias: Array = field(compare=False)  # a change of the slots' coefficients that moves no row


def is_well_conditioned(objective: Objective) -> bool:
    basis = objective.basis
    if basis.has_intercept and not len(basis.derived):
        # Standardised columns have no eigenvalue above their number, so a ridge may settle it.
        ridge = objective.term_ridge
        if ridge.min(initial=1) > _SUSPECT * basis.size:
            return True
    gram = objective.design_gram
    return Factor(gram).condition(gram) < 1 / _SUSPECT


def condition(
    objective: Objective,
    indicators: Array,
    far_cells: Callable[[Objective], FarCells | None] = find_far_cells,
) -> tuple[Objective, list[Redundancy]]:
    """The objective in safe coordinates, and the slots that were left out of them."""
    if is_well_conditioned(objective):
        return objective, []
    judged, penalty = objective, objective.penalty
    if penalty.has_blocks:  # whether a column is redundant does not depend on their strength
        blocks = penalty.at_unit_strength(objective.basis.scale).blocks
        judged = replace(objective, penalty=replace(penalty, blocks=blocks))
        indicators = indicators & ~penalty.in_blocks  # a block's entries are not whole numbers
    droppable = np.ones(len(indicators), dtype=bool)
    safe, redundant = _orthogonalise(judged, droppable, indicators)
    if redundant and (far := far_cells(objective)):
        # What is rounding beside a few huge rows may be signal in all the others.
        _, confirmed = _orthogonalise(levelled(judged, far), droppable, np.zeros_like(droppable))
        droppable = np.isin(np.arange(len(droppable)), [item.slot for item in confirmed])
        if not all(droppable[item.slot] for item in redundant):
            safe, redundant = _orthogonalise(judged, droppable, indicators)
    if judged is not objective:
        safe = _keeping_all(replace(objective, basis=safe.basis.without_derived()))
    return safe, redundant


def conditioned_at(objective: Objective, coef: Array) -> Objective:
    """In coordinates that suit the curvature at ``coef``, which may have left huge rows behind."""
    family, basis = objective.family, objective.basis.without_derived()
    source = objective.source.map(
        lambda block: block.weighted(block.curvatures(family, coef).sum(axis=0))
    )
    local = replace(objective, source=source, basis=basis, memo={})
    return replace(objective, basis=_keeping_all(local).basis)


def _keeping_all(objective: Objective) -> Objective:
    none = np.zeros(len(objective.basis.scale), dtype=bool)
    return objective if is_well_conditioned(objective) else _orthogonalise(objective, none, none)[0]


def _dependence(gram: Array, thresholds: Array, ranks: Array | None) -> Dependence:
    """Of each column on those of lower rank, and on the earlier ones of its own."""
    if ranks is None:
        return find_dependence(gram, thresholds)
    order = np.argsort(ranks, kind="stable")
    found, back = find_dependence(gram[np.ix_(order, order)], thresholds[order]), np.argsort(order)
    combinations = found.combinations[np.ix_(back, back)]
    return Dependence(
        found.passed[back], combinations, found.unexplained[back], found.cancellation[back]
    )


def _orthogonalise(
    objective: Objective, droppable: Array, indicators: Array
) -> tuple[Objective, list[Redundancy]]:
    moments, scale = objective.moments, objective.basis.scale
    redundant: list[Redundancy] = []
    rounding = max(1e-13, 2 * moments.precision) * np.hypot(moments.mean, moments.deviation)
    if objective.basis.shift is not None:  # exact whole-number sums tell more here than centring
        objective = replace(objective, basis=replace(objective.basis, shift=None))

    def noise(lines: Array, origin: Array) -> Array:
        """What rounding of the input would leave of each combination of slots."""
        own = np.abs(lines[np.arange(len(lines)), origin]) * droppable[origin]
        return np.minimum(np.abs(lines) @ rounding, _LEAST_SIGNAL * own * scale[origin])

    for _ in range(_ROUNDS):
        basis, gram, origin = objective.basis, objective.design_gram, objective.basis.origins
        squares = np.maximum(gram.diagonal(), 1e-290)
        columns = basis.coefficients(np.eye(basis.size))
        thresholds = np.maximum(_SUSPECT, noise(columns, origin) ** 2 / squares)
        ranks = None if objective.ranks is None else objective.ranks[origin]
        found = _dependence(gram, thresholds, ranks)
        suspect = found.passed | (found.unexplained < _SUSPECT * found.cancellation)
        if not suspect.any():
            break
        lines = basis.coefficients(found.combinations)
        residual = np.sqrt(
            np.maximum(found.unexplained, _PIVOT_NOISE * found.cancellation) * squares
        )
        whole_numbers = indicators[origin] & (found.unexplained < _EXACT_FOR_INDICATORS)
        exact = (
            found.passed & droppable[origin] & ((residual <= noise(lines, origin)) | whole_numbers)
        )
        for line, slot in zip(lines[exact], origin[exact].tolist(), strict=True):
            shares = np.abs(line) * scale
            others = np.flatnonzero(shares > 1e-5 * shares[slot]).tolist()
            redundant.append(Redundancy(slot, [j for j in others if j not in (0, slot)], line))
        split, replaced = len(basis.plain), suspect & ~exact
        derived = [basis.derived[~suspect[split:]], lines[replaced] / residual[replaced, None]]
        stand_ins = [*origin[split:][~suspect[split:]].tolist(), *origin[replaced].tolist()]
        safer = Basis(
            plain=basis.plain[~suspect[:split]],
            scale=scale,
            derived=np.vstack(derived),
            replaced=tuple(stand_ins),
        )
        objective = replace(objective, basis=safer)
    return objective, sorted(redundant, key=lambda item: item.slot)
