"""The greatest marginal likelihood, from a start that the learner of strengths has found."""

from typing import NamedTuple

import numpy as np

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.mixed.linear import LinearMarginal
from slopewise.engine.mixed.marginal import Marginal, Mode
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.support.arrays import Array

NEAR = 2e-7  # of log-likelihood: one Newton step from the last digits
_STEPS, _ROUNDS = 200, 20
_NUDGE = 1e-4  # of a standard error
_FLAT = 1e-7  # an eigenvalue, at a unit diagonal
_EXACT = 1e-12
_AS_IT_WAS = 1e-3  # a step, in standard errors, that hardly changes the Hessian


class Maximum(NamedTuple):
    mode: Mode
    gap: float  # of log-likelihood
    history: list[float]
    covariance: Array | None = None  # of the fixed parameters
    # Any by those, twice: how their estimated covariance varies, one standard error each way.
    variation: Array | None = None


def _inverse_root(hessian: Array) -> tuple[Array, Array]:
    """Lines whose squares add up to the inverse, but for flat directions; and each one's sign."""
    scale = 1 / np.sqrt(np.maximum(np.abs(hessian.diagonal()), 1e-300))
    values, vectors = np.linalg.eigh(hessian * scale * scale[:, None])
    kept = np.abs(values) > _FLAT
    return (vectors[:, kept] / np.sqrt(np.abs(values[kept]))).T * scale, np.sign(values[kept])


def approach(marginal: Marginal, start: Array, tolerance: float = NEAR) -> Maximum:
    def curvature(params: Array) -> Solve:
        """Far from the maximum, no step may much more than double a standard deviation."""
        layout, gradient = marginal.mixed.layout, marginal.evaluate(params).gradient
        pairs = zip(layout.matrices(params), layout.information, strict=True)
        reach = [
            np.full(x.shape, np.sqrt(np.mean(np.sum(x**2, axis=1)) + 1 / own)) for x, own in pairs
        ]
        damping = np.zeros(len(params))
        damping[: layout.size] = np.abs(gradient[: layout.size]) / layout.entries(reach)
        root = _inverse_root(marginal.curvature(params) + np.diag(damping))[0]
        return lambda gradient: root @ gradient @ root

    found = quasi_newton(marginal, start, curvature, tolerance=tolerance, steps=_STEPS)
    return Maximum(marginal.mode(found.params), found.gap, found.history)


def finished(marginal: Marginal, near: Maximum) -> Maximum:
    """Newton's steps end it, with the Hessian that the standard errors need."""
    mode, gap, history, *_ = near
    for _ in range(_ROUNDS):
        hessian, changes = _differences(marginal, mode)
        (root, signs), point = _inverse_root(hessian), mode.point
        if (signs < 0).any():  # a saddle, as where a variance of zero should grow
            way = root[signs < 0][0]
            tried = (marginal.evaluate(point.params + size * way) for size in (1, -1, 0.1, -0.1))
            if lower := next((one for one in tried if one.value < point.value - _EXACT**0.5), None):
                mode = approach(marginal, lower.params).mode
                continue
        for _ in range(_ROUNDS):
            pull = root @ point.gradient
            if (gap := 0.5 * float(pull @ pull)) < _EXACT:
                break
            if (lower := line_search(marginal.evaluate, point, -pull @ root, extend=False)) is None:
                break
            history.append((point := lower).value)
        moved, mode = np.abs(point.params - mode.point.params), marginal.mode(point.params)
        if (moved * np.sqrt(np.abs(hessian.diagonal())) < _AS_IT_WAS).all():
            break
    return Maximum(mode, gap, history, *_uncertainty(marginal, mode, hessian, changes))


def _differences(marginal: Marginal, mode: Mode) -> tuple[Array, Array]:
    """The Hessian; and for a linear model, the derivatives of the fixed terms' covariance."""
    params, is_linear = mode.point.params, isinstance(marginal, LinearMarginal)
    hessian, places = marginal.curvature(params).copy(), marginal.examined
    covariance, changes, columns = marginal.fixed_covariance(mode) if is_linear else 0, [], []
    for at in places:
        nudge = _NUDGE / np.sqrt(max(abs(hessian[at, at]), 1))
        moved = marginal.mode(params + nudge * (np.arange(len(params)) == at))
        columns.append((moved.point.gradient - mode.point.gradient) / nudge)
        changes += [(marginal.fixed_covariance(moved) - covariance) / nudge] if is_linear else []
    lines = np.array(columns)
    lines[:, places] = (lines[:, places] + lines[:, places].T) / 2
    hessian[places], hessian[:, places] = lines, lines.T
    return hessian, np.array(changes)


def _uncertainty(
    marginal: Marginal, mode: Mode, hessian: Array, changes: Array
) -> tuple[Array, Array | None]:
    size, fixed = marginal.mixed.layout.size, len(mode.fixed)
    if isinstance(marginal, LinearMarginal):
        covariance = marginal.fixed_covariance(mode)
        by_noise = covariance[None] * np.sqrt(2 / marginal.freedom)
        return covariance, np.vstack(
            [np.tensordot(_inverse_root(hessian)[0], changes, 1), by_noise]
        )
    root, signs = _inverse_root(hessian[: size + fixed, : size + fixed])  # theta is taken as known
    if (signs < 0).any() or np.linalg.matrix_rank(root[:, size:]) < fixed:
        return marginal.fixed_covariance(mode), None
    return root[:, size:].T @ root[:, size:], None
