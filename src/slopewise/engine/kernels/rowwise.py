"""Losses of a tile of rows. Each overwrites the scores with their weighted derivatives.

Numba calls the scalar C library for ``exp`` and ``log``, which would stop these loops from
vectorising. The polynomials here are good to two units in the last place.
"""

import math

import numpy as np

from slopewise.engine.kernels.lanes import from_bits, inlined, kernel, summing_kernel, unsigned
from slopewise.support.arrays import Array

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Highest power first, and without the leading 1.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14, 0, -1))
_ATANH_SERIES = tuple(1 / power for power in range(33, 1, -2))


@inlined
def _polynomial(series: tuple[float, ...], x: float) -> float:
    """Odd and even powers are summed side by side, which halves the wait for each product."""
    square, odd, even = x * x, series[0], series[1]
    for term in range(2, len(series), 2):
        odd, even = odd * square + series[term], even * square + series[term + 1]
    return odd * x + even


@inlined
def exp_nonpositive(x: float) -> float:
    """``exp(x)`` for ``x <= 0``; zero below the smallest normal number."""
    bounded = x if x > -708.0 else -708.0
    power = np.floor(bounded * (1 / math.log(2)) + 0.5)
    rest = (bounded - power * _LN2_HIGH) - power * _LN2_LOW
    series = 1.0 + rest * _polynomial(_EXP_SERIES, rest)
    # By way of 32 bits, since only AVX-512 converts whole vectors to 64.
    value: float = series * from_bits((np.int32(power) + 1023) << 52)
    return value if x > -708.0 else 0.0


@inlined
def log1p_unit(x: float) -> float:
    """``log(1 + x)`` for ``0 <= x <= 1``, as ``2 atanh(x / (2 + x))``."""
    ratio = x / (2.0 + x)
    square = ratio * ratio
    return 2.0 * ratio * (1.0 + square * _polynomial(_ATANH_SERIES, square))


@summing_kernel
def logistic(scores: Array, target: Array, weights: Array, count: int) -> tuple[float, float]:
    loss = hits = 0.0
    for i in range(unsigned(count)):
        score, weight, positive = scores[i], weights[i], target[i] > 0
        against = -score if positive else score
        small = exp_nonpositive(-abs(score))
        loss += weight * (log1p_unit(small) + (0.0 if against < 0 else against))
        hits += weight if (score > 0) == positive else 0.0
        wrong = weight * (small if against < 0 else 1.0) / (1.0 + small)
        scores[i] = -wrong if positive else wrong
    return loss, hits


@summing_kernel
def squared(scores: Array, target: Array, weights: Array, count: int) -> tuple[float, float]:
    loss = 0.0
    for i in range(unsigned(count)):
        error = scores[i] - target[i]
        scores[i] = weights[i] * error
        loss += scores[i] * error
    return 0.5 * loss, 0.0


@kernel
def softmax(scores: Array, codes: Array, weights: Array, rows: int) -> tuple[float, float]:
    """``scores`` is classes by rows, so that every inner loop runs along the rows."""
    classes = len(scores)
    top, own, others = np.empty(rows), np.empty(rows), np.zeros(rows)
    best = np.zeros(rows, np.int64)
    for i in range(rows):
        top[i], own[i] = scores[0, i], scores[codes[i], i]
    for k in range(1, classes):
        for i in range(rows):
            best[i] = k if scores[k, i] > top[i] else best[i]
            top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
    for k in range(classes):
        for i in range(rows):
            scores[k, i] = exp_nonpositive(scores[k, i] - top[i])
            others[i] += 0.0 if codes[i] == k else scores[k, i]
    loss = hits = 0.0
    for i in range(rows):
        power = scores[codes[i], i]
        loss += weights[i] * (math.log1p(others[i] + (power - 1.0)) + (top[i] - own[i]))
        hits += weights[i] if best[i] == codes[i] else 0.0
        scores[codes[i], i] = -others[i]
        top[i] = weights[i] / (others[i] + power)
    for k in range(classes):
        for i in range(rows):
            scores[k, i] *= top[i]
    return loss, hits
