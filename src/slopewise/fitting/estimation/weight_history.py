"""The weights that a descent passes through, in the data's units."""

import math
from typing import NamedTuple

import numpy as np

from slopewise.engine.objective import Basis
from slopewise.engine.solvers.descent import GradientDescent
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array

_MOST_KEPT = 1 << 22  # weights, over all epochs
_MOST_PRINTED = 6  # coefficients


class WeightHistory(NamedTuple):
    epochs: Array
    coef: Array  # one ``coef_`` for each of those
    intercept: Array


class Trail:
    """It keeps every epoch, or for a large model evenly spaced ones and the last."""

    def __init__(
        self, problem: Problem, basis: Basis, centre: Array | None, settings: GradientDescent
    ) -> None:
        self._target, self._slots = problem.target, problem.design.coef_slots
        self._basis, self._centre, self._settings = basis, centre, settings
        outputs = problem.target.family.outputs
        room = max(_MOST_KEPT // (outputs * problem.design.slots) - 1, 1)
        self._stride = max(math.ceil(settings.epochs / room), 1)
        self._epochs = np.r_[0 : settings.epochs : self._stride, settings.epochs]
        self._params = np.empty((len(self._epochs), outputs, basis.size))

    def add(self, epoch: int, cost: float, accuracy: float | None, params: Array) -> None:
        every, is_last = self._settings.print_every, epoch == self._settings.epochs
        if is_last or epoch % self._stride == 0:
            self._params[-1 if is_last else epoch // self._stride] = params
        if every and (is_last or epoch % every == 0):
            print(self._line(epoch, cost, accuracy, params))

    def history(self) -> WeightHistory:
        return WeightHistory(self._epochs, *self._weights(self._params))

    def _weights(self, params: Array) -> tuple[Array, Array]:
        epochs, outputs, size = params.shape
        coef = self._basis.coefficients(params.reshape(epochs * outputs, size))
        coef = coef.reshape(epochs, outputs, -1)
        centre = np.zeros(0) if self._centre is None else self._centre
        intercept = coef[..., 0] - coef[..., 1 : 1 + len(centre)] @ centre
        return self._target.laid_out(coef[..., self._slots], intercept)

    def _line(self, epoch: int, cost: float, accuracy: float | None, params: Array) -> str:
        parts = [f"epoch {epoch:>6}", f"cost {cost:.8g}"]
        if accuracy is not None:
            parts.append(f"accuracy {accuracy:.4f}")
        if len(params) * len(self._slots) <= _MOST_PRINTED:
            coef, intercept = self._weights(params[None])
            parts += [f"W {_written(coef.squeeze())}", f"b {_written(intercept.squeeze())}"]
        return "  ".join(parts)


def _written(weights: Array) -> str:
    return f"[{' '.join(map(_written, weights))}]" if weights.ndim else f"{weights + 0.0:.6g}"
