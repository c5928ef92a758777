"""A hash of each row. Its *pattern* is all of its values but the target."""

from typing import Any

import numpy as np

from slopewise.data.rows.chunks import Chunk
from slopewise.engine.blocks.device import DeviceRows
from slopewise.support.arrays import Array
from slopewise.support.devices import is_foreign
from slopewise.support.inputs import is_sparse
from slopewise.support.numerics import hashing
from slopewise.terms.columns import Column, Labels, Numbers, Vectors

ROWS_JUDGED = 200_000  # of more, a share is chosen by these hashes
_TILE_CELLS = 1 << 16


def target_hashes(chunk: Chunk) -> Array:
    return matrix_hashes(np.atleast_2d(chunk.target.T).T, seed=1)


def pattern_hashes(chunk: Chunk, with_unused: bool) -> Array:
    """Of the columns that the model reads, and perhaps of the table's others."""
    others = chunk.matrix, chunk.offset, chunk.unused if with_unused else None
    total = np.zeros(len(chunk), np.uint64)
    for column in chunk.columns.values():
        total = hashing.mixed(total + column_hashes(column))
    for matrix in (one for one in others if one is not None):
        total = hashing.mixed(total + matrix_hashes(matrix))
    return total


def row_hashes(chunk: Chunk, with_unused: bool) -> Array:
    return pattern_hashes(chunk, with_unused) + target_hashes(chunk)


def column_hashes(column: Column) -> Array:
    if isinstance(column, Labels):
        used, hashes = np.flatnonzero(column.counts()[:-1]), np.zeros(len(column.labels), np.int64)
        hashes[used] = hashing.of_texts(str(column.labels[at]) for at in used.tolist())
        return column.looked_up(hashes, 0, np.int64).view(np.uint64)
    if isinstance(column, Numbers):
        return hashing.of_floats(np.fmin(column.values, np.inf))
    if isinstance(column, Vectors):
        return matrix_hashes(column.values) * ~column.missing
    return column.hashes()


def rows_of(matrix: Any, rows: Array | slice) -> Any:
    """On the host."""
    return DeviceRows(matrix).take(rows) if is_foreign(matrix) else matrix[rows]


def matrix_hashes(matrix: Any, seed: int = 0) -> Array:
    rows, columns = matrix.shape
    factors = hashing.mixed(np.arange(columns), seed) | np.uint64(1)
    if is_sparse(matrix):
        return hashing.of_floats(matrix @ (factors / 2.0**64))
    sums, step = np.empty(rows, np.uint64), max(_TILE_CELLS // max(columns, 1), 1)
    for start in range(0, rows, step):
        tile = rows_of(matrix, slice(start, start + step))
        bits = np.add(tile, 0.0, dtype=np.float64).view(np.uint64)
        bits ^= bits >> np.uint64(32)  # or two signs would cancel
        sums[start : start + step] = np.einsum("ij,j->i", bits, factors)
    return hashing.mixed(sums, seed)
