"""Find redundant columns, and choose coordinates in which the others are well conditioned.

A Gram matrix cannot tell a redundant column from one that is 99.9999999% determined. So each
suspect is replaced by its residual from the earlier columns, formed on the rows, and the test is
repeated. This is a QR factorisation carried only as far as the data calls for.
"""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.engine.objective.basis import Basis
from slopewise.engine.objective.objective import Objective
from slopewise.support.arrays import Array
from slopewise.support.linalg import Factor, find_dependence

_SUSPECT = 1e-8  # the unexplained share of a column's square
_PIVOT_NOISE = 1e-15
_EXACT_FOR_INDICATORS = 1e-11  # whole numbers leave a residual of a row or more, or none
_LEAST_SIGNAL = 1e-5  # a residual above this share of the column's spread is never rounding
_ROUNDS = 8


@dataclass(frozen=True)
class Redundancy:
    slot: int
    determined_by: list[int]


def is_well_conditioned(objective: Objective) -> bool:
    basis = objective.basis
    if basis.has_intercept and not len(basis.derived):
        # Standardised columns have no eigenvalue above their number, so a ridge may settle it.
        ridge = objective.term_ridge
        if ridge.min(initial=1) > _SUSPECT * basis.size:
            return True
    gram = objective.design_gram
    return Factor(gram).condition(gram) < 1 / _SUSPECT


def condition(objective: Objective, indicators: Array) -> tuple[Objective, list[Redundancy]]:
    """The objective in safe coordinates, and the slots that were left out of them."""
    moments, scale = objective.moments, objective.basis.scale
    redundant: list[Redundancy] = []
    if is_well_conditioned(objective):
        return objective, redundant
    rounding = max(1e-13, 2 * moments.precision) * np.hypot(moments.mean, moments.deviation)
    if objective.basis.shift is not None:  # exact whole-number sums tell more here than centring
        objective = replace(objective, basis=replace(objective.basis, shift=None))
    indicators = indicators & ~objective.penalty.in_blocks  # a block's entries are not whole
    origin = objective.basis.plain  # the slot that each parameter stands for

    def noise(lines: Array) -> Array:
        """What rounding of the input would leave of each combination of slots."""
        own = np.abs(lines[np.arange(len(lines)), origin])
        return np.minimum(np.abs(lines) @ rounding, _LEAST_SIGNAL * own * scale[origin])

    for _ in range(_ROUNDS):
        basis, gram = objective.basis, objective.design_gram
        squares = np.maximum(gram.diagonal(), 1e-290)
        columns = basis.coefficients(np.eye(basis.size))
        found = find_dependence(gram, np.maximum(_SUSPECT, noise(columns) ** 2 / squares))
        suspect = found.passed | (found.unexplained < _SUSPECT * found.cancellation)
        if not suspect.any():
            break
        lines = basis.coefficients(found.combinations)
        residual = np.sqrt(
            np.maximum(found.unexplained, _PIVOT_NOISE * found.cancellation) * squares
        )
        whole_numbers = indicators[origin] & (found.unexplained < _EXACT_FOR_INDICATORS)
        exact = found.passed & ((residual <= noise(lines)) | whole_numbers)
        for line, slot in zip(lines[exact], origin[exact].tolist(), strict=True):
            shares = np.abs(line) * scale
            others = np.flatnonzero(shares > 1e-5 * shares[slot]).tolist()
            redundant.append(Redundancy(slot, [j for j in others if j not in (0, slot)]))
        split, replaced = len(basis.plain), suspect & ~exact
        derived = [basis.derived[~suspect[split:]], lines[replaced] / residual[replaced, None]]
        origin = np.concatenate([origin[~suspect], origin[replaced]])
        safer = Basis(basis.plain[~suspect[:split]], scale, np.vstack(derived))
        objective = replace(objective, basis=safer)
    return objective, sorted(redundant, key=lambda item: item.slot)
