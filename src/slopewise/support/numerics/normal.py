"""The normal distribution's tail from arithmetic alone, so that kernels, devices, SQL and ONNX
all have it.

The form is that of Shepherd and Laframboise (1981), "Chebyshev approximation of
(1 + 2x) exp(x^2) erfc x". The relative error is under 1e-15 for every ``x``.
"""

import math
from typing import TypeVar

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression

Numeric = TypeVar("Numeric", float, Array, Expression)
PEAK = 1 / math.sqrt(2 * math.pi)  # of the density
# Of (1 + x) exp(x^2 / 2) P(Z > x), in powers of (x - 5) / (x + 5), highest first.
_SERIES = (
    (-3.9886338590692045e-10, -2.8233272215141205e-10, 4.500725392479864e-09),
    (3.6280682399194867e-09, -3.120147211147667e-08, -2.6287875968778985e-08),
    (1.9663442631364518e-07, 1.278804945396261e-07, -1.3077682743993349e-06),
    (-7.034836922558877e-08, 9.060011716331426e-06, -9.896096712884405e-06),
    (-5.3607652870422455e-05, 0.00018233414474988366, 7.79161509574746e-06),
    (-0.0016760723444742157, 0.006522000665119207, -0.015170415402525146),
    (0.02453696324390185, -0.02640104296630763, 0.010002352385220747),
    (0.03103036842596369, -0.09155228183400893, 0.46151582985003775),
)


def scaled_tail(x: Numeric) -> Numeric:
    """``exp(x^2 / 2) P(Z > x)``, for ``x >= 0``."""
    t = (x - 5.0) / (x + 5.0)
    cube, total = t * t * t, t * 0.0
    for group in range(len(_SERIES)):  # in threes, since SQL engines limit an expression's depth
        a, b, c = _SERIES[group]
        total = total * cube + ((t * a + b) * t + c)
    return total / (x + 1.0)
