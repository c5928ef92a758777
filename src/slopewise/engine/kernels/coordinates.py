"""Coordinate descent on a quadratic with a lasso penalty."""

from slopewise.engine.kernels.lanes import inlined, kernel, unsigned
from slopewise.engine.penalty import soft_threshold
from slopewise.support.arrays import Array

_soft_threshold = inlined(soft_threshold)


@kernel
def sweep(hessian: Array, thresholds: Array, params: Array, gradient: Array, order: Array) -> float:
    """Minimise along each parameter in turn, keep ``gradient`` true, and return the decrease."""
    decrease = 0.0
    for j in order:
        bend, old = hessian[j, j], params[j]
        new = _soft_threshold(bend * old - gradient[j], thresholds[j]) / bend
        if new != old:
            move = new - old
            params[j] = new
            decrease += 0.5 * bend * move * move
            for k in range(unsigned(len(params))):
                gradient[k] += move * hessian[j, k]
    return decrease
