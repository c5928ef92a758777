"""Decide whether a model has a finite maximum-likelihood estimate.

A *margin* is a row's score for its own class less its score for another. The classes are
separated if some direction lowers no margin and raises at least one. After Newton's method, only
margins that have run far out can be raised, so the direction lies in the null space of the rest.
Under a penalty it must also be a direction that the penalty leaves free.
A verdict of "separated" always rests on such a direction, checked on every row.

Counts have margins too: the score of a zero may fall for ever, and others may not move.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import sums
from slopewise.engine.objective.far_cells import find_far_cells
from slopewise.engine.objective.objective import COSTLY_HESSIAN, Objective
from slopewise.errors import Advice, SeparationError
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor, find_dependence

_FAR_OUT = 9.0  # a probability of about 1e-4
_NULL_PIVOT = 1e-9
_NULL_ENTRY = 1e-10
_ROUNDING = 1e-8  # of a margin, relative to the size of the direction
_SHORT_STEP, _LEAST_PIVOT = 0.01, 1e-13
_MOST_CLASSES = 150  # the null space takes a sum for each pair
# The bounds of the linear programme: margins times directions, those that are not zero, and steps.
_MOST_CELLS, _MOST_ENTRIES, _MOST_STEPS = 20_000_000, 200_000, 5000

Selection = Callable[[Block], Array]  # classes by rows: which margins

CURES = (
    Advice('With alpha="auto", the default, the estimates are kept finite.', {"alpha": "auto"}),
    Advice("A penalty, such as alpha=0.01, gives a finite estimate.", {"alpha": 0.01}),
)


class UnsettledSeparation(SeparationError):
    cause = "the classes are all but separated, and it would take too long to tell if they are"

    def __init__(self, message: str = "") -> None:
        message = message or f"A finite estimate may not exist: {self.cause}."
        super().__init__(message, advice=CURES)


@dataclass(frozen=True)
class Separation:
    directions: Array  # slot coefficients that the data does not bound: any by outputs by slots
    slots: Array  # the slots, the intercept aside, that take part
    pairs: Array  # classes by classes, or the two ends: whether some of their rows are told apart


def find_separation(objective: Objective, params: Array, value: float) -> Separation | None:
    """``params`` and ``value`` are where Newton's method ended."""
    family, basis = objective.family, objective.basis
    if value < objective.separation_bound:
        return complete_separation(objective)
    fitted = partial(_margins, family=family, coef=basis.coefficients(params), with_offset=True)
    far_out = objective.source.reduce(lambda block: np.count_nonzero(fitted(block) > _FAR_OUT))
    is_finite = cache(partial(has_minimum_near, objective, params))
    if not far_out or (objective.size > COSTLY_HESSIAN and is_finite()):
        return None
    if family.outputs > _MOST_CLASSES:
        raise UnsettledSeparation
    if far := find_far_cells(objective):  # judge sizes by the usual rows
        coef = basis.coefficients(params)
        basis = replace(basis.without_derived(), scale=far.units(basis.scale), shift=None)
        objective, params = replace(objective, basis=basis), basis.parameters(coef)
    null, pivots = _null_space(objective, lambda block: fitted(block) <= _FAR_OUT)
    if not len(null):
        return None
    against_first = params[1:] - params[0] if family.has_free_shift else params
    direction = np.tensordot(against_first.ravel()[pivots], null, 1)
    pairs = _raised_pairs(objective, direction)
    if pairs is None:
        if is_finite():
            return None
        if far_out * len(null) > _MOST_CELLS:
            raise UnsettledSeparation
        direction = _best_direction(objective, null, lambda block: fitted(block) > _FAR_OUT)
        pairs = _raised_pairs(objective, direction)
    if pairs is None:
        return None
    along = partial(_margins, family=family, coef=basis.coefficients(direction))
    unbounded, _ = _null_space(objective, lambda block: along(block) <= _tolerance(direction))
    directions = np.stack([basis.coefficients(line) for line in [direction, *unbounded]])
    sizes = np.abs(directions).max(axis=1) * basis.scale
    slots = (sizes > 1e-6 * sizes.max(axis=1, keepdims=True)).any(axis=0)
    slots[0] = False
    return Separation(directions, slots, pairs)


def has_minimum_near(objective: Objective, params: Array) -> bool:
    """True proves that the classes are not separated.

    After a Newton step the rows' slopes, to first order, sum to zero. If the step moves all
    margins by well under 1, no slope has changed its sign, and so no direction can raise margins
    only (Stiemke's lemma). Rounding must not have hidden a flat direction.
    """
    hessian = objective.hessian(params)
    factor = Factor(hessian)
    if factor.smallest_pivot * hessian.diagonal().min() < _LEAST_PIVOT:
        return False
    step = objective.basis.coefficients(factor.solve(objective.evaluate(params).gradient))
    moves = partial(_margins, family=objective.family, coef=step)
    return not objective.source.reduce(lambda x: np.count_nonzero(np.abs(moves(x)) > _SHORT_STEP))


def complete_separation(objective: Objective) -> Separation:
    """Every row is on its own side, so the data bounds nothing."""
    basis, classes = objective.basis, len(objective.moments.target_sums)
    slots = basis.slots_in_use
    slots[0] = False
    intercept = np.zeros((1, objective.family.outputs, len(slots)))
    intercept[0, -1, 0] = 1
    return Separation(intercept, slots, ~np.eye(classes, dtype=bool))


def _margins(block: Block, family: Family, coef: Array, with_offset: bool = False) -> Array:
    """Lines by rows; NaN where there is none, and for rows without weight."""
    if with_offset:
        margins = family.response.fitted_margins(block.scores(coef), block.target)
    else:
        margins = family.response.margins(block.times(coef), block.target)
    margins[:, block.weights == 0] = np.nan
    return margins


def _tolerance(direction: Array) -> float:
    return _ROUNDING * max(float(np.abs(direction).sum()), 1.0)


def _null_space(objective: Objective, select: Selection) -> tuple[Array, Array]:
    """Directions that change none of the selected margins, and the parameter that is 1 in each."""
    far = find_far_cells(objective)
    family, basis = objective.family, objective.basis

    def gram(block: Block) -> Array:
        chosen = select(block)
        weights = np.ones(len(block)) if far is None else far.levelling(block)
        if not family.has_free_shift:
            return sums.gram(block, basis, weights * chosen.any(axis=0))
        members = [np.flatnonzero(block.target == k) for k in range(family.outputs)]

        def of_pair(a: int, b: int) -> Array | float:
            rows = np.concatenate(
                [members[a][chosen[b, members[a]]], members[b][chosen[a, members[b]]]]
            )
            if not len(rows):
                return 0.0
            return sums.gram(block.take(rows), basis, weights[rows])

        return sums.contrast_gram(family.outputs, basis.size, of_pair)[basis.size :, basis.size :]

    total = objective.source.reduce(gram)
    if objective.is_penalised:
        held = replace(objective, penalty=objective.penalty.at_unit_strength(basis.scale))
        lines = np.eye(len(total) // basis.size)
        total = total + objective.moments.rows * np.kron(lines, held.penalty_matrix)
    found, lengths = find_dependence(total, _NULL_PIVOT), np.sqrt(total.diagonal())
    null = found.combinations[found.passed]
    # A huge cell of another row would turn an entry that is only rounding into a margin.
    parts = np.abs(null) * lengths
    null[parts < _NULL_ENTRY * parts.max(axis=1, keepdims=True)] = 0
    null = np.pad(null, [(0, 0), (basis.size if family.has_free_shift else 0, 0)])
    return null.reshape(len(null), family.outputs, basis.size), np.flatnonzero(found.passed)


def _raised_pairs(objective: Objective, direction: Array) -> Array | None:
    """The class pairs with a margin that ``direction`` raises; None unless it separates."""
    family, tolerance = objective.family, _tolerance(direction)
    coef = objective.basis.coefficients(direction)

    def tally(block: Block) -> tuple[int, Array]:
        margins = _margins(block, family, coef)
        codes = block.target if family.has_free_shift else np.zeros(len(block), np.intp)
        raised = [np.bincount(codes, line > tolerance, len(margins)) for line in margins]
        return int(np.count_nonzero(margins < -tolerance)), np.array(raised)

    lowered, raised = objective.source.reduce(tally)
    if lowered or not raised.any():
        return None
    return raised + raised.T > 0 if family.has_free_shift else ~np.eye(2, dtype=bool)


def _best_direction(objective: Objective, null: Array, select: Selection) -> Array:
    """The direction in the span of ``null`` that raises the most of the selected margins."""
    from scipy import sparse
    from scipy.optimize import linprog

    family = objective.family
    coefs = [objective.basis.coefficients(line / np.abs(line).max()) for line in null]

    def constraints(block: Block) -> list[Array]:
        chosen = select(block)
        rows = np.flatnonzero(chosen.any(axis=0))
        some = block.take(rows)
        lines = np.stack([_margins(some, family, coef)[chosen[:, rows]] for coef in coefs], axis=1)
        lines[np.abs(lines) < _ROUNDING] = 0
        return [np.unique(lines[lines.any(axis=1)], axis=0)]

    margins = np.vstack(objective.source.reduce(constraints))
    rows, size = margins.shape
    if not rows:
        return np.zeros_like(null[0])
    if np.count_nonzero(margins) > _MOST_ENTRIES:
        raise UnsettledSeparation
    # Maximise the sum of t, where 0 <= t <= 1 and t <= margins @ x.
    answer = linprog(
        np.concatenate([np.zeros(size), -np.ones(rows)]),
        A_ub=sparse.hstack([sparse.csr_array(-margins), sparse.eye_array(rows)]),
        b_ub=np.zeros(rows),
        bounds=[(None, None)] * size + [(0, 1)] * rows,
        options={"maxiter": _MOST_STEPS},
    )
    if answer.status == 1:
        raise UnsettledSeparation
    if answer.x is None or answer.fun > -0.5:
        return np.zeros_like(null[0])
    return np.tensordot(answer.x[:size] / np.abs(null).max(axis=(1, 2)), null, 1)
