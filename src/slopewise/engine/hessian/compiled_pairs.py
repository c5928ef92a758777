"""The same as ``PairTable``, by compiled kernels."""

from itertools import pairwise
from operator import add
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from slopewise.engine.hessian.level_pairs import PairList, PairTable
from slopewise.engine.kernels import levels
from slopewise.engine.kernels.lanes import LINE, WIDTH
from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_total

_RUN_ENTRIES = 1 << 18  # worth a thread


def _aligned_zeros(rows: int, columns: int) -> Array:
    """Lanes that straddle two cache lines cost twice as much."""
    memory = np.zeros(rows * columns + LINE)
    first = -memory.ctypes.data % (8 * LINE) // 8
    return memory[first : first + rows * columns].reshape(rows, columns)


class CompiledPairTable(PairTable):
    @classmethod
    def of(cls, lists: tuple[PairList, ...], shape: tuple[int, int]) -> Self:
        size = sum(len(weights) for _, _, weights in lists)
        index = np.int32 if size < 2**31 else np.int64
        starts = np.zeros(shape[0] + 1, index)
        for later, _, _ in lists:
            levels.count_pairs(later, starts[1:])
        np.cumsum(starts, out=starts)
        free, partners, weights = starts.copy(), np.empty(size, index), np.empty(size)
        for pairs in lists:
            levels.place_pairs(*pairs, free, partners, weights)
        levels.merge_repeats(starts, partners, weights, np.full(shape[1], -1))
        return cls(csr_array((weights[: starts[-1]], partners[: starts[-1]], starts), shape))

    def round_trips(self, factors: Array, columns: Array) -> Array:
        table, count = self.matrix, columns.shape[1]
        padded = _aligned_zeros(len(columns), count + -count % (2 * WIDTH))
        padded[:, :count] = columns

        def of_run(run: tuple[int, int]) -> Array:
            first, stop = run
            sums, starts = _aligned_zeros(*padded.shape), table.indptr[first : stop + 1]
            own = factors[first:stop]
            levels.add_round_trips(starts, table.indices, table.data, own, padded, sums)
            return sums

        runs = -(-table.nnz // max(_RUN_ENTRIES, 4 * len(columns)))
        ends = np.linspace(0, len(factors), max(runs, 1) + 1).astype(int).tolist()
        return ordered_total(of_run, list(pairwise(ends)), add)[:, :count]

    def joins(self) -> int:
        table = self.matrix
        parents = np.arange(table.shape[1], dtype=table.indices.dtype)
        return levels.count_joins(table.indptr, table.indices, parents)
