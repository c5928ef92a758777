"""Functions of one float, for a family's ``row_loss``.

Those of ``math`` work there too, but once compiled, only these serve many rows at a time.
"""

import math


def exp(x: float) -> float:
    return math.exp(x)


def log(x: float) -> float:
    return math.log(x)


def log1p(x: float) -> float:
    return math.log1p(x)
