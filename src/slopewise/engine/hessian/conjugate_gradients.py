"""Hestenes and Stiefel (1952), "Methods of conjugate gradients for solving linear systems"."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from slopewise.support.arrays import Array, as_slice


@dataclass
class Progress:
    """Each array has an entry for each system. A size is a preconditioned residual's square."""

    first_size: Array
    size: Array
    gain: Array  # what the last step added to ``right @ solution``
    gained: Array  # by all steps
    steps: int = 0


IsDone = Callable[[Progress], Array]


def _dots(first: Array, second: Array) -> Array:
    return np.vecdot(first.reshape(len(first), -1), second.reshape(len(first), -1))


def conjugate_gradients(
    times: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    right: Array,
    is_done: IsDone,
    steps: int,
    start: Array | None = None,
) -> tuple[Array, Progress]:
    """Solve a system for each entry of the first axis of ``right``, all with one matrix.

    One that is done stops: in a singular system the rest is rounding, and has no solution.
    """
    solution = np.zeros_like(right) if start is None else start.copy()
    residual = right.copy() if start is None else right - times(start)
    direction = precondition(residual).copy()
    size, each = _dots(residual, direction), (-1, *[1] * (right.ndim - 1))
    progress = Progress(size.copy(), size, np.full(len(size), np.inf), np.zeros(len(size)))
    is_curved = np.ones(len(size), bool)
    while progress.steps < steps and (going := np.flatnonzero(is_curved & ~is_done(progress))).size:
        own = as_slice(going)
        product = times(along := direction[own])
        curvature = _dots(along, product)
        is_curved[own] = curvature > 0
        length = size[own] / np.where(curvature > 0, curvature, np.inf)
        solution[own] += length.reshape(each) * along
        residual[own] -= length.reshape(each) * product
        scaled = precondition(residual[own])
        new = _dots(residual[own], scaled)
        direction[own] = scaled + (new / size[own]).reshape(each) * along
        progress.gain[own], size[own] = length * size[own], new
        progress.gained[own] += progress.gain[own]
        progress.steps += 1
    return solution, progress
