"""The dual of a ridge model: one variable for each row.

Unlike a sum, a sweep visits the rows one after another, so it needs them all in memory.
"""

from typing import TYPE_CHECKING, cast

import numpy as np

from slopewise.engine.objective.objective import Objective
from slopewise.engine.sources import MemorySource
from slopewise.support.arrays import Array

if TYPE_CHECKING:
    from slopewise.engine.blocks.compiled import CompiledScatteredRows

_TURN_ENTRIES = 1 << 14  # blocks take turns, in case the rows are sorted
_FIRST_INTERCEPT_VARIANCE = 0.01  # of an average row's
_INTERCEPT_FREEDOM = 50  # with much more, every row's step would go into the intercept


def has_dual(objective: Objective) -> bool:
    """For one score over a large sparse matrix with more columns than rows, all under a ridge."""
    source, basis = objective.source, objective.basis
    if not (isinstance(source, MemorySource) and source.shape.is_compiled):
        return False
    first = source.blocks[0]
    return (
        objective.family.outputs == 1
        and objective.family.row_loss is not None
        and first.dense.width * len(first) < first.entries / 2
        and first.scattered is not None
        and first.scattered.values is not None
        and basis.size > objective.moments.rows
        and bool(objective.term_ridge.all())
        and not objective.penalty.has_blocks
    )


class Dual:
    """``kernels.dual`` describes the arrays."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._blocks = objective, cast("MemorySource", objective.source).blocks
        basis, moments = objective.basis, objective.moments
        terms, split = basis.plain[int(basis.has_intercept) :], moments.dense.stop
        self._coef, variances = np.zeros(len(basis.scale)), np.zeros(len(basis.scale))
        variances[terms] = 1 / objective.penalty.ridge[terms]
        squares = moments.scattered_sums[1]
        if basis.has_intercept:
            self._coef[0] = objective.start()[0, 0]
            variances[0] = _FIRST_INTERCEPT_VARIANCE * variances[split:] @ squares / moments.weight
        in_use = variances[split:][squares > 0]
        self._dense_variances = variances[:split].copy()
        self._variances = (
            in_use[:1].copy() if len(in_use) and np.ptp(in_use) == 0 else variances[split:]
        )
        self._dense = [np.ascontiguousarray(block.dense.explicit().T) for block in self._blocks]
        self._rows = [np.zeros((len(block), 6)) for block in self._blocks]
        for rows, block in zip(self._rows, self._blocks, strict=True):
            rows[:, 0] = objective.family.expand(block.target)[0]
            rows[:, 1] = block.weights / moments.weight
            rows[:, 2] = 0 if block.offset is None else block.offset[:, 0]
        self._shuffler, self._has_swept = np.random.default_rng(0), False

    def sweep(self) -> float:
        """Visit every row once, and return about what that gained."""
        from slopewise.engine.kernels.dual import sweep_kernel

        source, family = self._objective.source, self._objective.family
        sweep = sweep_kernel(family.row_loss)
        source.tally.passes += 1
        if self._has_swept and self._objective.basis.has_intercept:
            self._retie_intercept()
        orders = [self._shuffler.permutation(np.flatnonzero(rows[:, 1])) for rows in self._rows]
        turns, gain = 1 + source.shape.entries // (_TURN_ENTRIES * len(orders)), 0.0
        dense_coef, coef = np.split(self._coef, [len(self._dense_variances)])
        parts = [
            (
                cast("CompiledScatteredRows", block.scattered).entries,
                *(
                    self._variances,
                    coef,
                    dense,
                    self._dense_variances,
                    dense_coef,
                ),
                *(family.constants, rows),
            )
            for block, dense, rows in zip(self._blocks, self._dense, self._rows, strict=True)
        ]
        for turn in range(turns):
            for arguments, order in zip(parts, orders, strict=True):
                gain += sweep(*arguments, order[turn::turns].copy())
        self._has_swept = True
        return gain

    def _retie_intercept(self) -> None:
        """It has no ridge of its own, so each sweep ties it loosely to where the last one ended."""
        curvature = dual_sum = 0.0
        for rows in self._rows:
            curvatures = rows[:, 1] * self._objective.family.curvature(rows.T[4:5], rows.T[:1])[0]
            curvature += np.sum(curvatures / (1 + curvatures * rows[:, 5]))
            dual_sum += rows[:, 3].sum()
        freedom = min(_INTERCEPT_FREEDOM, self._objective.moments.rows / 20)
        self._dense_variances[0] = freedom / max(curvature, 1e-30)
        self._coef[0] += self._dense_variances[0] * dual_sum

    @property
    def params(self) -> Array:
        return self._objective.basis.parameters(self._coef[None])
