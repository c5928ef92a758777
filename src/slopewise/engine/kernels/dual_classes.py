"""``kernels.dual`` for softmax.

Each slot's coefficients, and each part of a row but its first three numbers, are a run of classes
that is padded to whole vectors.
"""

import numpy as np

from slopewise.engine.kernels import elementary
from slopewise.engine.kernels.compiler import inlined, kernel, summing, unsigned
from slopewise.engine.kernels.dual import Entries, fetch_ahead, row_variance
from slopewise.engine.kernels.lanes import LINE, WIDTH, load, multiply_add, prefetch, repeat, store
from slopewise.support.arrays import Array

_exp = inlined(elementary.exp)
_CLOSE = 0.03  # the spread of a step, along which the probabilities are then taken to be straight


@inlined
def _add_run(total: Array, first: int, factor: float, run: Array, start: int, width: int) -> None:
    scale = repeat(factor)
    for k in range(0, width, WIDTH):
        store(total, first + k, multiply_add(scale, load(run, start + k), load(total, first + k)))


def _settle_row(
    alone: Array, reach: float, target: Array, is_quadratic: bool, work: Array, classes: int
) -> None:
    """Solve ``scores = alone - reach * slopes(scores)`` for the first two lines of ``work``.

    Newton's method, with the damping of Sun and Tran-Dinh (2019), "Generalized self-concordant
    functions: a recipe for Newton-type methods".
    """
    scores, slopes, chances, step, eased = work[0], work[1], work[2], work[3], work[4]
    span = range(unsigned(classes))
    for _ in range(100):
        top, total = scores[0], 0.0
        if is_quadratic:
            for k in span:
                chances[k] = target[k]
                total += target[k] * scores[k]
            for k in span:
                slopes[k] = chances[k] * (scores[k] - total)
        else:
            for k in span:
                top = max(top, scores[k])
            for k in span:
                chances[k] = _exp(scores[k] - top)
                total += chances[k]
            for k in span:
                chances[k] *= 1 / total
                slopes[k] = chances[k] - target[k]
        # The Jacobian is a diagonal less a product, which Sherman and Morrison's formula inverts.
        along = free = low = high = 0.0
        for k in span:
            inverse = 1 / (1 + reach * chances[k])
            step[k] = (alone[k] - scores[k] - reach * slopes[k]) * inverse
            eased[k] = chances[k] * inverse
            along += chances[k] * step[k]
            free += eased[k]
        mean = along / free
        for k in span:
            step[k] += reach * eased[k] * mean
            low, high = min(low, step[k]), max(high, step[k])
        is_last = is_quadratic or high - low < _CLOSE
        length = 1.0 if is_last else np.log1p(high - low) / (high - low)
        for k in span:
            scores[k] += length * step[k]
            slopes[k] += length * chances[k] * (step[k] - mean)
        if is_last:
            return


_settle = summing(_settle_row, "")


@kernel
def sweep(
    entries: Entries,
    dense: Array,
    variances: tuple[Array, Array],
    constants: tuple[int, bool],
    rows: Array,
    stride: float,
    coef: Array,
    order: Array,
) -> float:
    """``constants`` are the number of classes, and whether the loss is a quadratic model instead.

    That has the curvature of softmax at the probabilities that the targets then give.
    """
    (starts, slots, values), (of_dense, of_slots) = entries, variances
    (classes, is_quadratic), width, split = constants, (rows.shape[1] - 3) // 4, len(of_dense)
    work, gain = np.zeros((8, width)), 0.0
    settled, slopes, scores, alone, move = work[0], work[1], work[5], work[6], work[7]
    for turn in range(len(order)):
        i, ahead = order[turn], fetch_ahead(entries, dense, rows, order, turn)
        weight, parts = rows[i, 0], rows[i, 3:].reshape(4, width)
        for k in range(classes):
            scores[k] = parts[1, k]
        for j in range(split):
            _add_run(scores, 0, dense[i, j], coef, j * width, width)
        stop = starts[i + 1]
        for at in range(starts[i], stop):
            prefetch(slots, ahead + at - starts[i])
            prefetch(values, ahead + at - starts[i])
            for k in range(0, width, LINE):
                prefetch(coef, (split + slots[min(at + 6, stop - 1)]) * width + k)
            _add_run(scores, 0, values[at], coef, (split + slots[at]) * width, width)
        variance = row_variance(entries, dense, variances, rows, i)
        for k in range(classes):
            alone[k], settled[k] = scores[k] - variance * parts[2, k], scores[k]
        _settle(alone, variance * weight, parts[0], is_quadratic, work, classes)
        own_gain = 0.0
        for k in range(classes):
            move[k] = -weight * slopes[k] - parts[2, k]
            own_gain += move[k] * (scores[k] - parts[3, k])
            parts[2, k], parts[3, k] = -weight * slopes[k], settled[k]
        rows[i, 2] = 0.5 * abs(own_gain)
        gain += rows[i, 2]
        for j in range(split):
            _add_run(coef, j * width, stride * dense[i, j] * of_dense[j], move, 0, width)
        for at in range(starts[i], stop):
            factor = stride * values[at] * of_slots[slots[at] * (len(of_slots) > 1)]
            _add_run(coef, (split + slots[at]) * width, factor, move, 0, width)
    return gain
