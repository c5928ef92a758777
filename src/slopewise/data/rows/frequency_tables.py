"""Whether each row stands for all the cases that have its values and its outcome."""

from functools import partial

import numpy as np

from slopewise.data.rows.chunks import Chunk
from slopewise.data.rows.row_hashes import ROWS_JUDGED, pattern_hashes, target_hashes
from slopewise.engine.sources.stores import Store
from slopewise.support.arrays import Array
from slopewise.support.numerics import hashing

_MOST_OUTCOMES = 1000


def is_frequency_table(store: Store, rows: int) -> bool:
    """Outcomes recur, no two rows are alike, and most share their pattern with another outcome."""
    outcomes = len(np.unique(np.concatenate(store.total(_some_outcomes))))
    if outcomes > min(rows / 2, _MOST_OUTCOMES):
        return False
    if len(store.handles) == 1 and store.first(_has_a_distinct_column):
        return False
    found = store.total(partial(_some_rows, -(-rows // ROWS_JUDGED)))
    patterns, targets = map(np.concatenate, zip(*found, strict=True))
    if len(np.unique(patterns + targets)) < len(patterns):
        return False
    alone = np.count_nonzero(np.unique(patterns, return_counts=True)[1] == 1)
    return bool(alone < len(patterns) / 2)


def _some_outcomes(chunk: Chunk) -> list[Array]:
    return [np.unique(chunk.target[chunk.weights > 0])[: _MOST_OUTCOMES + 1]]


def _has_a_distinct_column(chunk: Chunk) -> bool:
    """A quick look at a dense matrix, which spares hashing all of it."""
    if not (isinstance(chunk.matrix, np.ndarray) and chunk.matrix.size):
        return False
    values = chunk.matrix[:, 0][chunk.weights > 0]
    return len(np.unique(values)) > 0.75 * len(values)


def _some_rows(one_in: int, chunk: Chunk) -> list[tuple[Array, Array]]:
    """Patterns are of all the table's columns, whether the model reads them or not."""
    patterns = pattern_hashes(chunk, with_unused=True)
    for ids in (chunk.groups, *([] if chunk.clusters is None else chunk.clusters.T)):
        patterns = patterns if ids is None else hashing.mixed(patterns + ids.view(np.uint64))
    rows = (patterns % np.uint64(one_in) == 0) & (chunk.weights > 0)
    return [(patterns[rows], target_hashes(chunk)[rows])]
