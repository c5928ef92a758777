"""Small data as one scaled matrix. There a pass costs only its NumPy calls, so few are made."""

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.basis import Basis
from slopewise.families import Family
from slopewise.support.arrays import Array


class ExplicitRows:
    def __init__(self, block: Block, basis: Basis, family: Family) -> None:
        self.block = block
        self.design = np.ascontiguousarray(basis.pull(block.explicit().T).T)
        self.target = family.expand(block.target)
        self.shares = block.weights / block.weights.sum()


class ExplicitLogistic:
    """``losses.Logistic`` with each row's sign folded into the matrix, and ``exp`` taken once."""

    def __init__(self, rows: ExplicitRows) -> None:
        sign, offset = 1 - 2 * rows.target, rows.block.offset
        self._against, self._shares = rows.design * sign, rows.shares
        self._averaging = (self._against * rows.shares).T
        self._offset = None if offset is None else offset.T * sign
        self._last: tuple[Array, Array] = np.zeros(0), np.zeros(0)

    def evaluate(self, params: Array) -> tuple[float, Array]:
        """The mean loss and its gradient."""
        against = params.dot(self._against)
        if self._offset is not None:
            against += self._offset
        small = np.exp(-np.abs(against))
        likelier = 1 / (1 + small)
        rarer = small * likelier
        self._last = params, likelier * rarer
        value = (np.log1p(small) + np.maximum(against, 0))[0].dot(self._shares)
        return float(value), np.where(against < 0, rarer, likelier).dot(self._averaging)

    def hessian(self, params: Array) -> Array:
        if self._last[0] is not params:
            self.evaluate(params)
        return (self._against * self._last[1]).dot(self._averaging)
