"""What is left of the other categories' Hessian once the largest is eliminated."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.engine.hessian.hessian import Factored
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.support.system.compiling import can_compile

_MOST_LINKED = 12_000  # effects; a dense matrix of them takes over a gigabyte
_FEW = 200  # effects, that are not worth taking apart
_TILE_CELLS = 1 << 20
_FULL = 4  # cells for each entry of a table that may as well be dense
_COMPILED_PAIRS = 1_000_000  # of entries; a fit takes them a dozen times, which repays the loading


class Complement(Factored):
    """Crossed categories leave it dense. Nested ones leave many small groups of linked effects."""

    def __init__(self, matrix: Any) -> None:
        """``matrix`` is dense or sparse."""
        from scipy.sparse.csgraph import connected_components

        if isinstance(matrix, np.ndarray):
            self._factor: Factor | None = Factor(matrix)
            return
        size = matrix.shape[0]
        is_full = size <= _FEW or 2 * matrix.nnz > size**2
        labels = np.zeros(size, int) if is_full else connected_components(matrix, False)[1]
        sizes = np.bincount(labels)
        cure = "Use fewer crossed factors, or fewer slopes."
        limits.check("linked effects besides the largest factor's", sizes.max(), _MOST_LINKED, cure)
        self._factor = None
        if size <= _MOST_LINKED and 8 * sizes @ sizes > size**2:
            self._factor = Factor(matrix.toarray())
        else:
            self._groups = list(_stacks(matrix.tocoo(), labels, sizes))

    @cached_property
    def inverse(self) -> Any:
        """Dense, or sparse."""
        from scipy.sparse import csr_array

        if self._factor:
            return self._factor.inverse()
        parts = [
            (np.linalg.inv(stack), *np.broadcast_arrays(members[..., None], members[:, None]))
            for members, stack in self._groups
        ]
        values, rows, columns = (
            np.concatenate([part.ravel() for part in own]) for own in zip(*parts, strict=True)
        )
        return csr_array((values, (rows, columns)))

    def solve(self, right: Array) -> Array:
        return self._factor.solve_each(right) if self._factor else right @ self.inverse

    @property
    def log_determinant(self) -> float:
        if self._factor:
            return self._factor.log_determinant
        return float(sum(np.linalg.slogdet(stack)[1].sum() for _, stack in self._groups))

    @property
    def inverse_diagonal(self) -> Array:
        return self.inverse.diagonal()


def _stacks(matrix: Any, labels: Array, sizes: Array) -> Iterator[tuple[Array, Array]]:
    """For each size of group: the members of all such groups, and their matrices."""
    order, places = np.lexsort((labels, sizes[labels])), np.empty(len(labels), int)
    for size in np.unique(sizes).tolist():
        members = order[sizes[labels[order]] == size]
        places[members] = np.arange(len(members))
        own, stack = sizes[labels[matrix.row]] == size, np.zeros((len(members), size))
        stack[places[matrix.row[own]], places[matrix.col[own]] % size] = matrix.data[own]
        yield members.reshape(-1, size), stack.reshape(-1, size, size)


def _entries(matrix: Any) -> tuple[Array, ...]:
    """Of one type each, so that a kernel is compiled once."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data


def less_product(matrix: Any, left: Any, right: Any) -> Any:
    """``matrix - left' right``, of sparse matrices. It is dense where that is much quicker."""
    size, pairs = matrix.shape[0], np.diff(left.indptr) @ np.diff(right.indptr).astype(np.int64)
    if _FULL * left.nnz > left.shape[0] * size and size <= _MOST_LINKED:
        return matrix.toarray() - left.toarray().T @ right.toarray()
    if pairs < max(_COMPILED_PAIRS, size**2) or size > _MOST_LINKED or not can_compile():
        return matrix - left.T.tocsr() @ right
    from slopewise.engine.kernels.levels import subtract_products

    subtract_products(_entries(left), _entries(right), dense := matrix.toarray())
    return dense


def product_at(left: Any, right: Any, rows: Array, columns: Array) -> Array:
    """Some entries of a sparse matrix times a symmetric one, where the whole may be too large."""
    counts = np.diff(left.indptr)[rows]
    if not isinstance(right, np.ndarray) or left.nnz * len(right) <= 8 * counts.sum():
        return np.asarray((left @ right)[rows, columns])
    found, tiles = np.zeros(len(rows)), int(counts.sum()) // _TILE_CELLS + 1
    if counts.sum() >= _COMPILED_PAIRS and can_compile():
        from slopewise.engine.kernels.levels import fill_products_at

        fill_products_at(
            _entries(left), right, rows.astype(np.int64), columns.astype(np.int64), found
        )
        return found
    for own in np.array_split(np.flatnonzero(counts), tiles):
        sizes = counts[own]
        firsts = np.cumsum(sizes) - sizes
        entries = np.repeat(left.indptr[rows[own]] - firsts, sizes) + np.arange(sizes.sum())
        cells = np.repeat(columns[own] * np.int64(len(right)), sizes) + left.indices[entries]
        found[own] = np.add.reduceat(left.data[entries] * right.take(cells), firsts)
    return found
