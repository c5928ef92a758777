"""The compiled forms of ``support.scalars``.

Numba calls the scalar C library for ``exp`` and ``log``, which would stop a loop from vectorising.
The polynomials here are good to a few units in the last place.
"""

import math

import numpy as np

from slopewise.engine.kernels.compiler import inlined
from slopewise.engine.kernels.lanes import from_bits, least, polynomial, to_bits
from slopewise.support.numerics import scalars

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))
# Highest power first, and without the leading 1.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14, 0, -1))
_ATANH_SERIES = tuple(1 / power for power in range(21, 1, -2))


def exp(x: float) -> float:
    """Zero below -708, and infinite above 709."""
    bounded = x if abs(x) < 709.0 else 0.0
    power = np.floor(bounded * (1 / math.log(2)) + 0.5)
    rest = (bounded - power * _LN2_HIGH) - power * _LN2_LOW
    series = 1.0 + rest * polynomial(_EXP_SERIES, rest)
    # By way of 32 bits, since only AVX-512 converts whole vectors to 64.
    value: float = series * from_bits((np.int32(power) + 1023) << 52)
    value = value if x < 709.0 else x * math.inf
    return 0.0 if x < -708.0 else value


@inlined
def _log_of_sum(high: float, low: float) -> float:
    """``log(high + low)``, where ``low`` is a rounding error; by ``2 atanh(f / (2 + f))``."""
    power = (to_bits(high) - _BITS_OF_ROOT_HALF) >> 52
    fraction = from_bits(to_bits(high) - (power << 52)) - 1.0
    fraction += low * from_bits((1023 - least(power, 1023)) << 52)
    ratio = fraction / (2.0 + fraction)
    square = ratio * ratio
    series = 2.0 * ratio * (1.0 + square * polynomial(_ATANH_SERIES, square))
    value: float = np.float64(np.int32(power)) * math.log(2) + series
    beyond = high if high > 0 else -math.inf if high == 0 else math.nan
    return value if (high > 0) & (high < math.inf) else beyond


def log(x: float) -> float:
    is_subnormal = x < 1e-300
    scaled = x * 2.0**64 if is_subnormal else x
    return _log_of_sum(scaled, 0.0) - (64 * math.log(2) if is_subnormal else 0.0)


def log1p(x: float) -> float:
    rounded = 1.0 + x
    return _log_of_sum(rounded, x - (rounded - 1.0))


COMPILED_FORMS = {scalars.exp: exp, scalars.log: log, scalars.log1p: log1p}
