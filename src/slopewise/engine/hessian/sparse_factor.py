"""A sparse Cholesky factor, taken as far as it is cheap, to precondition conjugate gradients.

Each round eliminates unknowns of few links, no two of which are linked, as in cyclic reduction. So
chains, bands and trees of levels vanish in linear time, where the diagonal alone would take a step
for each link of the chain. What is left is well linked, and its diagonal serves.
"""

from typing import Any, NamedTuple

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import mixed

_MOST_FILL = 4  # entries, for each of the matrix's
_MOST_ROUNDS = 500
_ROUNDING = 1e-10  # of a diagonal entry: a pivot below this is that of a singular direction


class _Round(NamedTuple):
    gone: Array
    linked: Array  # the unknowns that are left, and are linked to one that is gone
    shares: Any  # sparse, gone by linked: the links over the pivots


class SparseFactor:
    def __init__(self, matrix: Any, effort: int) -> None:
        """``matrix`` is CSR, symmetric and positive semidefinite. All rounds together go through
        ``effort`` times its entries at most.
        """
        first, most, work = matrix.diagonal(), _MOST_FILL * matrix.nnz, effort * matrix.nnz
        left, self._rounds = np.flatnonzero(first > 1e-290), list[_Round]()
        matrix, self._inverse = matrix[left][:, left], np.zeros(len(first))
        while True:
            pivots = matrix.diagonal()
            self._inverse[left] = 1 / np.where(
                pivots > _ROUNDING * first[left], pivots, first[left]
            )
            if (
                not len(left)
                or (work := work - matrix.nnz) < 0
                or len(self._rounds) == _MOST_ROUNDS
            ):
                return
            if not len(gone := _cheapest(matrix, left, min(most - matrix.nnz, matrix.nnz))):
                return
            kept = np.delete(np.arange(len(left)), gone)
            links = matrix[gone][:, kept]
            shares = links.multiply(self._inverse[left[gone], None]).tocsr()
            linked = np.unique(links.indices)
            self._rounds.append(_Round(left[gone], left[kept[linked]], shares[:, linked]))
            matrix, left = matrix[kept][:, kept] - links.T.tocsr() @ shares, left[kept]

    def solve(self, right: Array) -> Array:
        """For each line. Exact, if all unknowns were eliminated."""
        found = right.T.copy()
        for gone, linked, shares in self._rounds:
            found[linked] -= shares.T @ found[gone]
        found *= self._inverse[:, None]
        for gone, linked, shares in reversed(self._rounds):
            found[gone] -= shares @ found[linked]
        return found.T


def _cheapest(matrix: Any, names: Array, room: int) -> Array:
    """Unknowns with fewer links than any of their neighbours, that add ``room`` entries at most."""
    links = np.diff(matrix.indptr).astype(np.int64)
    order, ranks = np.lexsort((mixed(names), links)), np.empty(len(links), np.int64)
    ranks[order] = np.arange(len(order))
    least, is_linked = ranks.copy(), links > 0
    least[is_linked] = np.minimum.reduceat(ranks[matrix.indices], matrix.indptr[:-1][is_linked])
    chosen = order[(ranks <= least)[order]]
    others = np.maximum(links[chosen] - 1, 0)
    return np.sort(chosen[np.cumsum(np.maximum(others * (others - 3), 0)) <= room])
