"""The objective as gradient descent sees it: a gradient for each batch, a cost for each epoch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from slopewise.engine.blocks import Block, concatenate
from slopewise.engine.objective.objective import Objective, Point
from slopewise.engine.sources import gather
from slopewise.support.arrays import Array

Gradient = Callable[[Array], Array]
_EXPLICIT_CELLS = 1 << 20
_COST_CELLS = 1 << 15


class Batches(Protocol):
    epochs_at_once: int  # how many epochs' costs are best found together

    def gradients(self) -> Iterator[Gradient]:
        """One epoch's batches, each as the gradient of its mean loss plus the smooth penalty."""

    def costs(self, params: list[Array]) -> tuple[Array, Array]:
        """The objective and the accuracy on all rows, at each of ``params``."""


def batches(
    objective: Objective, size: int | None, shuffler: np.random.Generator | None
) -> Batches:
    shape = objective.source.shape
    if size is not None and size >= objective.moments.rows:
        size = None
    small = shape.rows * shape.slots <= _EXPLICIT_CELLS
    return (_ExplicitBatches if small else _BlockBatches)(objective, size, shuffler)


class _ExplicitBatches:
    """Small data, where an epoch costs only its NumPy calls: as few as possible are made."""

    def __init__(
        self, objective: Objective, size: int | None, shuffler: np.random.Generator | None
    ) -> None:
        self._rows = rows = gather(objective.source, Block.with_weight)
        self._family, self._size, self._shuffler = objective.family, size or len(rows), shuffler
        self._design = np.ascontiguousarray(objective.basis.pull(rows.explicit().T).T)
        self._target = objective.family.expand(rows.target)
        self._shares = rows.weights / rows.weights.sum()
        self._penalty = objective.penalty_gradient if objective.penalty.has_smooth_part else None
        self._lasso = objective.thresholds if objective.penalty.has_lasso else None
        self._in_order = list(self._split(np.arange(len(rows))))
        self.epochs_at_once = max(1, _COST_CELLS // self._target.size)

    def gradients(self) -> Iterator[Gradient]:
        if self._shuffler is None or len(self._in_order) == 1:
            return iter(self._in_order)
        return self._split(self._shuffler.permutation(len(self._rows)))

    def _split(self, order: Array) -> Iterator[Gradient]:
        for at in range(0, len(order), self._size):
            yield self._gradient_of(order[at : at + self._size])

    def _batch(self, rows: Array) -> tuple[Array, Array, Array, Array | None]:
        """The design, the matrix that averages over it, the target and the offset."""
        design, weights = self._design.take(rows, axis=1), self._rows.weights[rows]
        offset = None if self._rows.offset is None else self._rows.offset[rows].T
        return design, (design * (weights / weights.sum())).T, self._target[:, rows], offset

    def _gradient_of(self, rows: Array) -> Gradient:
        design, averaging, target, offset = self._batch(rows)
        slopes, penalty = self._family.slopes, self._penalty

        def gradient(params: Array) -> Array:
            scores = params.dot(design)
            slope = slopes(scores if offset is None else scores + offset, target).dot(averaging)
            return slope if penalty is None else slope + penalty(params)

        return gradient

    def costs(self, params: list[Array]) -> tuple[Array, Array]:
        stack, rows = np.array(params), self._rows
        epochs, outputs, size = stack.shape
        lines = stack.reshape(epochs * outputs, size)
        scores = (lines @ self._design).reshape(epochs, outputs, -1)
        if rows.offset is not None:
            scores += rows.offset.T
        cost = self._family.loss(scores, self._target) @ self._shares
        if self._penalty is not None:
            cost += 0.5 * (lines * self._penalty(lines)).reshape(epochs, -1).sum(axis=1)
        if self._lasso is not None:
            cost += (np.abs(stack) @ self._lasso).sum(axis=1)
        if self._family.classifies:
            return cost, self._family.hits(scores, rows.target) @ rows.weights / rows.weights.sum()
        return cost, np.zeros(epochs)


class _BlockBatches:
    """Large data. A batch may span blocks, and shuffling mixes rows as far as the source can."""

    epochs_at_once = 1

    def __init__(
        self, objective: Objective, size: int | None, shuffler: np.random.Generator | None
    ) -> None:
        self._objective, self._size, self._shuffler = objective, size, shuffler
        self._last: Point | None = None

    def _point(self, params: Array) -> Point:
        # An epoch's cost and the next full-batch gradient come from the same pass.
        if self._last is None or self._last.params is not params:
            self._last = self._objective.evaluate(params)
        return self._last

    def gradients(self) -> Iterator[Gradient]:
        if self._size is None:
            yield lambda params: self._point(params).gradient
            return
        left: list[Block] = []
        for block in map(Block.with_weight, self._objective.source.stream(self._shuffler)):
            needed = self._size - sum(map(len, left))
            left.append(block.take(slice(needed)))
            if len(block) >= needed:
                runs = [concatenate(left), *block.take(slice(needed, None)).runs(self._size)]
                left = [runs.pop()] if len(runs[-1]) < self._size else []
                yield from (partial(self._gradient, run) for run in runs)
        if sum(map(len, left)):
            yield partial(self._gradient, concatenate(left))

    def _gradient(self, batch: Block, params: Array) -> Array:
        objective = self._objective
        coef = objective.basis.coefficients(params)
        slope = batch.loss_sums(objective.family, coef).gradient / batch.weights.sum()
        return objective.basis.pull(slope + objective.penalty.gradient(coef))

    def costs(self, params: list[Array]) -> tuple[Array, Array]:
        points = [self._point(one) for one in params]
        values = [p.value + np.sum(np.abs(p.params) @ self._objective.thresholds) for p in points]
        return np.array(values), np.array([p.accuracy for p in points])
