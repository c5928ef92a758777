"""Rows that have one level of each of a few large categories, a line at a time."""

import numpy as np

from slopewise.engine.blocks.scattered import ScatteredRows
from slopewise.engine.kernels import levels
from slopewise.support.arrays import Array


class CompiledCodes(ScatteredRows):
    """Made by ``from_codes``. Tight loops over one category keep many cache misses in flight."""

    is_small, _shortcut = False, None

    @property
    def _codes(self) -> Array:
        return self.slots.reshape(len(self), int(self.starts[:2].max()))

    def scores(self, coef: Array) -> Array:
        scores = np.zeros((len(coef), len(self)))
        self.add_scores(coef, scores)
        return scores

    def add_scores(self, coef: Array, total: Array) -> None:
        codes = self._codes
        for line, own in zip(total, np.ascontiguousarray(coef), strict=True):
            levels.add_looked_up(codes, own, line)

    def transpose_times(self, slopes: Array) -> Array:
        total = np.zeros((len(slopes), self.width))
        self.add_transpose_times(slopes, total)
        return total

    def add_transpose_times(self, slopes: Array, total: Array) -> None:
        for line, sums in zip(slopes, total, strict=True):
            levels.add_by_level(self._codes, np.ascontiguousarray(line), sums)
