"""Tell a minimum from a point where a few huge rows only make it look like one.

Such a row's curvature is so great that every step, and so every estimate of the gap, is tiny. In
effect the row is a constraint on its score. The point is a minimum if multipliers of the right sign
on these constraints cancel the gradient of the other rows: the Karush-Kuhn-Tucker conditions.
What they cannot cancel points the way down.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.far_cells import FarCells
from slopewise.engine.objective.objective import Objective
from slopewise.engine.penalty import soft_threshold
from slopewise.families import Family
from slopewise.support.arrays import Array

_AT_ZERO = 1e-6  # a coefficient that changes usual scores by less is held there by a huge row


class HiddenDescent(NamedTuple):
    step: Array  # of the coefficients
    gain: float  # as the other rows' curvature predicts it


class _FarRows(NamedTuple):
    cells: Array  # far slots by rows
    scores: Array
    target: Array
    weights: Array


def hidden_descent(objective: Objective, far: FarCells, coef: Array) -> HiddenDescent:
    family, penalty, slots = objective.family, objective.penalty, far.slots[1:]
    weight = objective.moments.weight
    gradient, diagonal, parts = objective.source.reduce(
        partial(_split_sums, far=far, family=family, coef=coef)
    )
    rows = _FarRows(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))
    diagonal = np.maximum(diagonal + weight * penalty.diagonal[slots], 1e-200)
    slopes = family.loss_and_slopes(rows.scores, rows.target)[1] * rows.weights
    curvatures = family.curvature(rows.scores, rows.target) * rows.weights
    binding = curvatures * ((1 / diagonal) @ rows.cells**2) > 1  # outputs by rows
    loose = ~binding.any(axis=0)
    gradient = gradient + slopes[:, loose] @ rows.cells[:, loose].T
    gradient += weight * penalty.gradient(coef)[:, slots]
    thresholds = weight * penalty.lasso[slots]
    at_zero = np.abs(coef[:, slots]) * far.usual[1:] < _AT_ZERO
    gradient += np.where(at_zero, 0, thresholds * np.sign(coef[:, slots]))

    roots = np.sqrt(diagonal)
    residual = _least_residual(
        (gradient / roots).ravel(),
        _constraints(family, rows, binding) / roots.ravel(),
        (at_zero * thresholds / roots).ravel(),
    ).reshape(roots.shape)
    step = np.zeros(coef.shape)
    step[:, slots] = -residual / roots
    if far.centre is not None:
        centre = objective.source.first(lambda block: block.dense.centre)
        step[:, 0] = step[:, objective.moments.dense] @ (
            (0 if centre is None else centre) - far.centre
        )
    return HiddenDescent(step, 0.5 * float(np.sum(residual**2)) / weight)


def _split_sums(
    block: Block, far: FarCells, family: Family, coef: Array
) -> tuple[Array, Array, list[_FarRows]]:
    """The usual rows' gradient and curvature in the far slots, and the far rows themselves."""
    narrow, scores = far.narrow(block), block.safe_scores(family, coef)
    target = family.expand(block.target)
    is_far = far.excess(narrow) > 1
    weights, rows = np.where(is_far, 0, block.weights), np.flatnonzero(is_far)
    cells = narrow.take(rows).explicit()[1:]
    return (
        narrow.transpose_times(family.loss_and_slopes(scores, target)[1] * weights)[:, 1:],
        narrow.gram_diagonal(family.curvature(scores, target) * weights)[:, 1:],
        [_FarRows(cells, scores[:, rows], target[:, rows], block.weights[rows])],
    )


def _constraints(family: Family, rows: _FarRows, binding: Array) -> Array:
    """One line for each direction that a binding row's gradient can have.

    Those are its gradients where a score is far too high, or far too low.
    """
    lines = []
    for output, chosen in enumerate(binding):
        scores, target = rows.scores[:, chosen], rows.target[:, chosen]
        slopes = family.loss_and_slopes(scores, target)[1]
        distance = 50 + 2 * (
            np.ptp(scores, axis=0) + np.abs(scores[output]) + np.abs(slopes[output])
        )
        for sign in (1,) if family.has_free_shift else (1, -1):
            moved = scores.copy()
            moved[output] += sign * distance
            with np.errstate(all="ignore"):
                far_slopes = np.nan_to_num(family.loss_and_slopes(moved, target)[1])
            far_slopes /= np.maximum(np.abs(far_slopes).max(axis=0), 1e-300)
            lines.append(np.einsum("ki,ji->ikj", far_slopes, rows.cells[:, chosen]))
    return np.concatenate(lines).reshape(-1, len(binding) * len(rows.cells))


def _least_residual(gradient: Array, constraints: Array, slack: Array) -> Array:
    """What is left after adding multiples of ``constraints``, and up to ``slack`` either way."""
    from scipy.optimize import lsq_linear

    lengths = np.abs(constraints).max(axis=1)
    units = constraints[lengths > 0] / lengths[lengths > 0, None]
    units = units[np.unique(units.round(4), axis=0, return_index=True)[1]]
    tied = units.any(axis=0)
    residual = soft_threshold(gradient, slack)
    if tied.any():
        size = np.abs(gradient[tied]).max() or 1.0
        limits = slack[tied & (slack > 0)] / size
        matrix = np.hstack([units[:, tied].T, np.eye(tied.sum())[:, slack[tied] > 0]])
        bounds = np.r_[np.zeros(len(units)), -limits], np.r_[np.full(len(units), np.inf), limits]
        residual[tied] = size * lsq_linear(matrix, -gradient[tied] / size, bounds, "bvls").fun
    return residual
