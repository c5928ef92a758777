"""Many combinations of slots at each row, where each combination has few slots."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.support.arrays import Array

_TILE_CELLS = 1 << 20


def projections(block: Block, matrix: Any) -> Iterator[tuple[Block, Array]]:
    """Runs of rows, each with its product with a sparse matrix of slots by combinations."""
    width = block.dense.width
    dense, scattered = matrix[:width], matrix[width:]
    for run in block.runs(max(_TILE_CELLS // matrix.shape[1], 64)):
        values = np.zeros((len(run), matrix.shape[1]))
        if run.scattered is not None:
            values = run.scattered.combinations(scattered)
        if dense.nnz:
            values += run.dense.explicit().T @ dense
        yield run, values


def projection_moments(matrix: Any, block: Block) -> Array:
    """Two lines: the weighted sums of the combinations, and those of their squares."""
    total = np.zeros((2, matrix.shape[1]))
    for run, values in projections(block.with_weight(), matrix):
        total += run.weights @ values, run.weights @ values**2
    return total
