"""The exact minimum of weighted pinball losses plus a quadratic, for rows in memory.

It is the Frisch-Newton method of Portnoy and Koenker (1997), "The Gaussian hare and the Laplacian
tortoise", with Mehrotra's predictor and corrector. A residual is ``above - below``. A row's dual,
which is minus its slope, lies between ``quantile - 1`` and ``quantile``; ``room`` is how far it is
from each of those ends.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.support.system import progress

_STEPS = 150
_TO_BOUNDARY = 0.9995
_DAMPING = 1e-14  # of the diagonal. Where the minimum is not unique, rounding would move it about
_CLOSE = 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class Programme:
    """Of a change of the parameters, which takes ``times(change)`` off the residuals."""

    residuals: Array
    weights: Array
    barriers: Array  # of each row, over its weight. A row that sums up many needs only one's
    quantiles: Array
    times: Callable[[Array], Array]
    transpose_times: Callable[[Array], Array]
    gram: Callable[[Array], Array]  # of a weight for each row
    hessian: Array | None  # of the quadratic
    gradient: Array  # of that, with no change


class Answer(NamedTuple):
    change: Array
    is_on_fit: Array  # the rows that have no residual at the minimum
    gap: float  # of the objective, by duality


class _Step(NamedTuple):
    change: Array
    parts: Array  # above and below, by rows
    room: Array


_SIGNS = np.array([[1.0], [-1.0]])


def interior_point(programme: Programme, unit: float) -> Answer:
    """``unit`` is the size of a small residual."""
    weights, barriers = programme.weights, programme.barriers
    total, (parts, room) = weights @ barriers, _centred(programme.residuals, unit * barriers)
    change, infeasible, mean = np.zeros(len(programme.gradient)), 1.0, unit
    for _ in range(_STEPS):
        progress.report("Fitting")
        towards = _newton(programme, change, parts, room)
        step = towards(-parts * room)
        primal, dual = _lengths(programme, parts, room, step, 1.0)
        reached = ((parts + primal * step.parts) * (room + dual * step.room) @ weights).sum()
        aim = mean * min(reached / (2 * total * mean), 1) ** 3
        step = towards(aim * barriers - parts * room - primal * dual * step.parts * step.room)
        primal, dual = _lengths(programme, parts, room, step, _TO_BOUNDARY)
        change, parts = change + primal * step.change, parts + primal * step.parts
        room, infeasible = room + dual * step.room, infeasible * (1 - dual)
        mean = float((parts * room @ weights).sum()) / (2 * total)
        if max(mean / unit, infeasible) < _CLOSE:
            break
    is_on_fit = parts.max(axis=0) < unit * room.min(axis=0)
    return Answer(change, is_on_fit, float(total * (2 * mean + infeasible * unit)))


def _centred(residuals: Array, product: Array) -> tuple[Array, Array]:
    """The start on the central path, where each part times its room is the same."""
    small = 2 * product / (2 * product + np.abs(residuals) + np.hypot(residuals, 2 * product))
    room = np.where(residuals * _SIGNS > 0, small, 1 - small)
    return product / room, room


def _newton(
    programme: Programme, change: Array, parts: Array, room: Array
) -> Callable[[Array], _Step]:
    """The step that changes each part times its room by a given amount, to first order."""
    weights, ratios = programme.weights, parts / room
    curvatures = 1 / (ratios[0] + ratios[1])
    duals, pull = programme.quantiles - room[0], programme.gradient
    matrix = programme.gram(weights * curvatures)
    if programme.hessian is not None:
        matrix, pull = matrix + programme.hessian, pull + programme.hessian @ change
    np.einsum("ii->i", matrix)[:] *= 1 + _DAMPING
    factor = Factor(matrix)

    def towards(wanted: Array) -> _Step:
        own = wanted / room
        moves = curvatures * (own[1] - own[0])
        step = factor.solve(programme.transpose_times(weights * (duals + moves)) - pull)
        rises = (moves - curvatures * programme.times(step)) * _SIGNS
        return _Step(step, own + ratios * rises, -rises)

    return towards


def _lengths(
    programme: Programme, parts: Array, room: Array, step: _Step, share: float
) -> tuple[float, float]:
    """The longest primal and dual steps that keep all above zero. A quadratic ties the two."""
    steepest = (-float((step.parts / parts).min()), -float((step.room / room).min()))
    primal, dual = (share / max(one, share) for one in steepest)
    return (primal, dual) if programme.hessian is None else (min(primal, dual),) * 2
