"""Arithmetic on pairs of floats, ``high + low``, which carry about 32 digits.

``numpy.longdouble`` is plain float64 on Windows and Apple processors, so it is no substitute.
"""

import numpy as np

from slopewise.support.arrays import Array

Pair = tuple[Array, Array]


def exact_sum(a: Array, b: Array) -> Pair:
    """``a + b`` and its rounding error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _halves(a: Array) -> Pair:
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def exact_product(a: Array, b: Array) -> Pair:
    """``a * b`` and its rounding error (Dekker)."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def total(high: Array, low: Array) -> Pair:
    """Add pairs along the first axis."""
    error = low.sum(axis=0)
    while len(high) > 1:
        half = len(high) // 2
        sums, errors = exact_sum(high[:half], high[half : 2 * half])
        error = error + errors.sum(axis=0)
        high = np.concatenate([sums, high[2 * half :]])
    return exact_sum(high.sum(axis=0), error)


def dot(a: Pair, b: Pair) -> Pair:
    """The sum of ``a * b`` along the first axis."""
    high, low = exact_product(a[0], b[0])
    return total(high, low + a[0] * b[1] + a[1] * b[0])
