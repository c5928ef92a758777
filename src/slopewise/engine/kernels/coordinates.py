"""Coordinate descent on a quadratic with a lasso penalty."""

from functools import partial

from slopewise.engine.kernels.adoption import adopt
from slopewise.engine.kernels.compiler import kernel, unsigned
from slopewise.engine.penalty import soft_threshold
from slopewise.support.arrays import Array


@partial(kernel, variant=adopt(soft_threshold))
def sweep(hessian: Array, thresholds: Array, params: Array, gradient: Array, order: Array) -> float:
    """Minimise along each parameter in turn, keep ``gradient`` true, and return the decrease."""
    decrease = 0.0
    for j in order:
        curvature, old = hessian[j, j], params[j]
        new = soft_threshold(curvature * old - gradient[j], thresholds[j]) / curvature
        if new != old:
            move = new - old
            params[j] = new
            decrease += 0.5 * curvature * move * move
            for k in range(unsigned(len(params))):
                gradient[k] += move * hessian[j, k]
    return decrease
