"""Coordinate descent on a quadratic with a lasso penalty."""

from slopewise.engine.kernels.lanes import kernel, unsigned
from slopewise.support.arrays import Array


@kernel
def sweep(hessian: Array, thresholds: Array, params: Array, gradient: Array, order: Array) -> float:
    """Minimise along each parameter in turn, keep ``gradient`` true, and return the decrease."""
    decrease = 0.0
    for j in order:
        bend, old = hessian[j, j], params[j]
        pull = bend * old - gradient[j]
        new = (pull - min(max(pull, -thresholds[j]), thresholds[j])) / bend
        if new != old:
            move = new - old
            params[j] = new
            decrease += 0.5 * bend * move * move
            for k in range(unsigned(len(params))):
                gradient[k] += move * hessian[j, k]
    return decrease
