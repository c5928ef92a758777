"""The step of proximal Newton: the minimum of a quadratic model plus the lasso penalty.

Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized linear models via
coordinate descent"; O'Donoghue and Candès (2015), "Adaptive restart for accelerated gradient
schemes".
"""

from collections.abc import Callable

import numpy as np

from slopewise.engine.objective.objective import LEAST_CURVATURE
from slopewise.engine.penalty import soft_threshold
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.support.system.compiling import can_compile

_ROUNDS = 60
_SINGLE_FROM = 150  # nonzero parameters
_ACCELERATED_STEPS = 3000


def plain_sweep(
    hessian: Array, thresholds: Array, params: Array, gradient: Array, order: Array
) -> float:
    """The twin of ``kernels.coordinates.sweep``."""
    decrease = 0.0
    for j in order[((params != 0) | (np.abs(gradient) > thresholds))[order]].tolist():
        curvature, old, threshold = hessian.item(j, j), params.item(j), thresholds.item(j)
        new = soft_threshold(curvature * old - gradient.item(j), threshold) / curvature
        if move := new - old:
            params[j] = new
            decrease += 0.5 * curvature * move * move
            gradient += move * hessian[j]
    return decrease


def is_easy(hessian: Array, params: Array) -> bool:
    """Whether the model is large, and no term in use is close to a combination of the others."""
    face = np.flatnonzero(params)
    return len(face) >= _SINGLE_FROM and Factor(hessian[np.ix_(face, face)]).smallest_pivot > 0.01


def damped(hessian: Array, easy: bool) -> Array:
    """A copy that rounding has not made indefinite: in float32, if the model is easy."""
    easy = easy and hessian.diagonal().min(initial=1) > 1e-20
    copy: Array = hessian.astype(np.float32 if easy else np.float64)
    diagonal = np.einsum("ii->i", copy)
    diagonal += 1e-5 * diagonal if easy else 1e-13 * diagonal + LEAST_CURVATURE
    return copy


def by_coordinates(
    hessian: Array,
    gradient: Array,
    start: Array,
    thresholds: Array,
    compiled: bool,
    negligible: float,
) -> Array:
    """Sweeps find which parameters are zero, and a Newton step on the rest makes those exact.

    A float32 Hessian marks a well-conditioned model, where sweeps alone can be trusted. They end
    once what is left to gain is a small share, or ``negligible``.
    """
    sweep, compiled = plain_sweep, compiled and can_compile()
    if compiled:
        from slopewise.engine.kernels.coordinates import sweep
    params, gradient = start.copy(), gradient.copy()
    # As many sweeps as one factorisation costs.
    patience = max(len(params) // 6, 8) if compiled else 2
    total, shuffler = 0.0, np.random.default_rng(0)
    for _ in range(_ROUNDS):
        previous = np.inf
        for _ in range(patience):
            # In a fixed order, columns that share a factor undo each other's moves for ages.
            gain = sweep(hessian, thresholds, params, gradient, shuffler.permutation(len(params)))
            total += gain
            # If gains go on shrinking at this rate, what is left is gain * rate / (1 - rate).
            rate = gain / previous if previous < np.inf else 1
            settled = gain == 0 or gain * rate < max(0.01 * total, negligible) * (1 - rate)
            if settled and hessian.dtype == np.float32:
                return params
            if settled:
                break
            previous = gain
        signs = np.sign(params)
        _step_on_face(hessian, thresholds, params, gradient)
        idle = (params != 0) | (np.abs(gradient) <= thresholds * (1 + 1e-12)) | (thresholds == 0)
        if np.array_equal(signs, np.sign(params)) and idle.all():
            break
    return params


def _step_on_face(hessian: Array, thresholds: Array, params: Array, gradient: Array) -> None:
    """Newton's step with the signs held, cut short or projected where a parameter reaches zero."""
    face = np.flatnonzero((params != 0) | (thresholds == 0))
    own, curvature = params[face], hessian[np.ix_(face, face)].astype(np.float64)
    slope = gradient[face] + thresholds[face] * np.sign(own)
    step = -Factor(curvature).solve(slope)
    crossing = (thresholds[face] > 0) & (own * step < 0)
    reach = np.full(len(face), np.inf)
    reach[crossing] = -own[crossing] / step[crossing]
    first = min(reach.min(initial=1), 1)
    lengths = [first, *(length for length in (1, 1 / 2, 1 / 4, 1 / 16) if length > first)]
    moves = np.array([np.where(reach <= length, -own, length * step) for length in lengths])
    changes = moves @ slope + 0.5 * np.sum(moves @ curvature * moves, axis=1)
    if changes.min() < 0:
        move = moves[np.argmin(changes)]
        params[face] += move
        gradient += move @ hessian[face]


def by_products(
    times: Callable[[Array], Array],
    diagonal: Array,
    gradient: Array,
    start: Array,
    thresholds: Array,
) -> Array:
    """Accelerated proximal gradient with restarts, when the Hessian is too large to form."""
    params, slope = start, gradient
    ahead, ahead_slope = params, slope
    lipschitz, momentum, first_gain = 1.0, 1.0, None
    for _ in range(_ACCELERATED_STEPS):
        metric = lipschitz * diagonal
        new = soft_threshold(ahead - ahead_slope / metric, thresholds / metric)
        move = new - ahead
        product, gain = times(move), float(np.vdot(move, metric * move))
        if np.vdot(move, product) > gain:
            lipschitz *= 2
            continue
        first_gain = gain * lipschitz if first_gain is None else first_gain
        if gain * lipschitz <= 1e-4 * first_gain:
            return new
        if np.vdot(metric * move, new - params) < 0:
            momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        carry, new_slope = (momentum - 1) / following, ahead_slope + product
        ahead, ahead_slope = new + carry * (new - params), new_slope + carry * (new_slope - slope)
        params, slope, momentum, lipschitz = new, new_slope, following, lipschitz * 0.97
    return params
