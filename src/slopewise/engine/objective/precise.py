"""The least-squares gradient in extended precision, for refining an ill-conditioned fit."""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.objective import Objective, Point
from slopewise.support.arrays import Array
from slopewise.support.numerics import extended

_TILE_CELLS = 1 << 14


def evaluate_precisely(objective: Objective, params: Array, correction: Array) -> Point:
    """The objective at ``params + correction``, without rounding that sum."""
    basis, weight = objective.basis, objective.moments.weight
    coef, remainder = basis.coefficients(params), basis.coefficients(correction)
    squares, parts = objective.source.reduce(partial(_sums, coef=coef, remainder=remainder))
    high, low = extended.total(*np.stack(parts, axis=1))
    penalty = objective.penalty
    value = 0.5 * squares / weight + penalty.smooth_value(coef + remainder)
    gradient = (high + low) / weight + penalty.gradient(coef) + penalty.gradient(remainder)
    return Point(params, value, basis.pull(gradient))


def _sums(block: Block, coef: Array, remainder: Array) -> tuple[float, list[Array]]:
    squares, parts, width = 0.0, [], block.dense.width
    for run in block.runs(max(64, _TILE_CELLS // width)):
        raw = run.centred(None).dense.explicit()
        centre = np.zeros(width - 1) if run.dense.centre is None else run.dense.centre
        design = extended.exact_sum(raw, -np.concatenate([[0.0], centre])[:, None])
        rest = remainder.copy()
        rest[:, width:] += coef[:, width:]
        base, part = run.scores(rest), np.zeros((2, *coef.shape))
        for k, slopes in enumerate(coef[:, :width, None]):
            score, score_error = extended.dot(design, (slopes, np.zeros_like(slopes)))
            high, low = extended.exact_sum(score, -run.target[:, k])
            high, carry = extended.exact_sum(high, base[k])
            high, low = extended.exact_sum(high, low + carry + score_error)
            weighted, lost = extended.exact_product(high, run.weights)
            errors = weighted[:, None], (lost + low * run.weights)[:, None]
            part[:, k, :width] = extended.dot((design[0].T, design[1].T), errors)
            if run.scattered is not None:
                part[0, k, width:] = run.scattered.transpose_times(weighted[None])[0]
            squares += float(weighted @ high)
        parts.append(part)
    return squares, [np.stack(extended.total(*np.stack(parts, axis=1)))]
