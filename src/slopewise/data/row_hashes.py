"""A hash of each row. Its *pattern* is all of its values but the target."""

import numpy as np

from slopewise.data.chunks import Chunk
from slopewise.support import hashing
from slopewise.support.arrays import Array
from slopewise.support.devices import to_host
from slopewise.support.inputs import is_sparse
from slopewise.terms.columns import Column, Labels, Numbers, Vectors

ROWS_JUDGED = 200_000  # of more, a share is chosen by these hashes
_TILE_CELLS = 1 << 16


def target_hashes(chunk: Chunk) -> Array:
    return _dense_hashes(np.atleast_2d(chunk.target.T).T, seed=1)


def pattern_hashes(chunk: Chunk) -> Array:
    """Of the columns that the model reads."""
    matrix, hashes = chunk.matrix, list(map(column_hashes, chunk.columns.values()))
    if is_sparse(matrix):
        hashes.append(
            hashing.of_floats(matrix @ (hashing.mixed(np.arange(matrix.shape[1])) / 2.0**64))
        )
    elif matrix is not None:
        hashes.append(_dense_hashes(matrix))
    if chunk.offset is not None:
        hashes.append(_dense_hashes(chunk.offset))
    total = np.zeros(len(chunk), np.uint64)
    for own in hashes:
        total = hashing.mixed(total + own)
    return total


def row_hashes(chunk: Chunk) -> Array:
    return pattern_hashes(chunk) + target_hashes(chunk)


def column_hashes(column: Column) -> Array:
    if isinstance(column, Labels):
        hashes = hashing.of_texts(map(str, column.labels))
        return column.looked_up(hashes, 0, np.int64).view(np.uint64)
    if isinstance(column, Numbers):
        return hashing.of_floats(np.nan_to_num(column.values, nan=np.inf))
    if isinstance(column, Vectors):
        return _dense_hashes(column.values) * ~column.missing
    return column.hashes()


def _dense_hashes(matrix: Array, seed: int = 0) -> Array:
    rows, columns = matrix.shape
    factors = hashing.mixed(np.arange(columns), seed) | np.uint64(1)
    sums, step = np.empty(rows, np.uint64), max(_TILE_CELLS // max(columns, 1), 1)
    for start in range(0, rows, step):
        tile = np.add(to_host(matrix[start : start + step, :]), 0.0, dtype=np.float64)
        bits = tile.view(np.uint64)
        bits ^= bits >> np.uint64(32)  # or two signs would cancel
        sums[start : start + step] = np.einsum("ij,j->i", bits, factors)
    return hashing.mixed(sums, seed)
