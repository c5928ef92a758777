"""The weight of the rows that each pair of absorbed levels shares."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from slopewise.support.arrays import Array

_LOOSE_PAIRS = 1 << 22
PairList = tuple[Array, Array, Array]  # the later level, the earlier, and the weight


@dataclass(frozen=True, eq=False)
class PairTable:
    """Later levels by earlier ones. This is the path for small data, and the kernels' oracle."""

    matrix: Any

    @classmethod
    def of(cls, lists: tuple[PairList, ...], shape: tuple[int, int]) -> Self:
        from scipy.sparse import csr_array

        later, earlier, weights = map(np.concatenate, zip(*lists, strict=True))
        return cls(csr_array((weights, (later, earlier)), shape))

    def lines(self, span: slice) -> Self:
        """Without a copy."""
        from scipy.sparse import csr_array

        whole = self.matrix
        starts = whole.indptr[span.start : span.stop + 1]
        own = slice(starts[0], starts[-1])
        shape = len(starts) - 1, whole.shape[1]
        return type(self)(
            csr_array((whole.data[own], whole.indices[own], starts - starts[0]), shape)
        )

    def round_trips(self, factors: Array, columns: Array) -> Array:
        """``T' diag(factors) T columns``, for the table ``T``."""
        return self.matrix.T @ (factors[:, None] * (self.matrix @ columns))

    def joins(self) -> int:
        """The earlier levels, less the groups of them that no later level connects."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        pairs = self.matrix
        size, starts = sum(pairs.shape), np.r_[np.zeros(pairs.shape[1], np.int32), pairs.indptr]
        graph = csr_array((pairs.data, pairs.indices, starts), (size, size))
        groups = connected_components(graph, directed=False)[1][: pairs.shape[1]]
        return len(groups) - len(np.unique(groups))


@dataclass(frozen=True, eq=False)
class SharedRows:
    """Lists are summed only now and then, to merge quickly."""

    shape: tuple[int, int]  # all levels by those outside the largest category
    lists: tuple[PairList, ...]

    def __add__(self, other: "SharedRows") -> "SharedRows":
        lists = self.lists + other.lists
        sizes = [len(weights) for _, _, weights in lists]
        if sum(sizes) > 2 * max(sizes, default=0) + _LOOSE_PAIRS:
            summed = PairTable.of(lists, self.shape).matrix.tocoo()
            lists = ((summed.row, summed.col, summed.data),)
        return SharedRows(self.shape, lists)
