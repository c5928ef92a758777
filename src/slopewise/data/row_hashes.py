"""How alike a table's rows are. A pattern is the values of a row but for its target."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from slopewise.data.chunks import Chunk
from slopewise.engine.sources.stores import Store
from slopewise.support import hashing
from slopewise.support.arrays import Array
from slopewise.support.devices import to_host
from slopewise.support.inputs import is_sparse
from slopewise.terms.columns import Column, Labels, Numbers, Vectors

ROWS_JUDGED = 200_000
_LEAST_PATTERNS = 30
TELLING = 0.8
_COLUMNS_HASHED = 64
_ROWS_AN_OUTCOME = 4  # with fewer, the outcomes that were seen are not all that there are
_UNLIKELY = 5e-3


class Likeness(NamedTuple):
    distinctive: bool  # chance would hardly ever repeat a row
    mixed: float  # the share of the weight whose pattern has several outcomes
    distinct: float = 1.0  # the share of the rows that is left without their repeats
    is_even: bool = False  # a pattern's rows cover the outcomes more evenly than a sample's would

    @property
    def repeated(self) -> bool:
        return self.distinct < 1

    @property
    def is_mixed(self) -> bool:
        return self.mixed > 0.5


def measure_likeness(store: Store, size: int, levels: int) -> Likeness:
    """Of ``size`` rows, whose categories have so many ``levels`` in all."""
    found = store.total(partial(_judged, -(-size // ROWS_JUDGED)))
    features, targets, counts, weights = map(np.concatenate, zip(*found, strict=True))
    rows, first, places = np.unique(features + targets, return_index=True, return_inverse=True)
    if not len(rows):
        return Likeness(distinctive=False, mixed=0.0)
    patterns, pattern_of, outcomes = np.unique(
        features[first], return_inverse=True, return_counts=True
    )
    mixed = float(np.average(outcomes[pattern_of] > 1, weights=np.bincount(places, weights)))
    by_features = len(patterns) >= max(_LEAST_PATTERNS, 2 * levels) and 1 - mixed >= TELLING
    kinds = len(np.unique(targets))
    by_target = kinds >= TELLING * len(rows)
    return Likeness(
        distinctive=len(rows) >= _LEAST_PATTERNS and (by_features or by_target),
        mixed=mixed,
        distinct=float(len(rows) / counts.sum()),
        is_even=_is_even(pattern_of, np.bincount(places, counts), kinds),
    )


def _is_even(pattern_of: Array, rows: Array, outcomes: int) -> bool:
    """A table has a row for each outcome. That is the lower tail of Pearson's chi-squared.

    ``rows`` counts those of each distinct pattern and outcome.
    """
    sizes, squares = np.bincount(pattern_of, rows), np.bincount(pattern_of, rows**2)
    sizes, squares = sizes[sizes > 1], squares[sizes > 1]
    if not len(sizes) or not 1 < outcomes <= rows.sum() / _ROWS_AN_OUTCOME:
        return False
    half_step = np.mean(outcomes / sizes)  # the statistic is discrete
    statistic = np.sum(outcomes * squares / sizes - sizes) + half_step
    scale = 2 * np.mean(1 - 1 / sizes)  # its variance over its mean
    df = len(sizes) * (outcomes - 1)
    # Above its mean it is never unlikely, so most fits need not load SciPy's special functions.
    return bool(
        statistic < df and scipy.special.gammainc(df / scale, statistic / scale) < _UNLIKELY
    )


def _judged(one_in: int, chunk: Chunk) -> list[tuple[Array, ...]]:
    """The distinct rows of some patterns of features, with their counts and weights."""
    features, targets = feature_hashes(chunk), target_hashes(chunk)
    rows = np.flatnonzero((features % np.uint64(one_in) == 0) & (chunk.weights > 0))
    _, first, places = np.unique((features + targets)[rows], return_index=True, return_inverse=True)
    sums = np.bincount(places), np.bincount(places, chunk.weights[rows])
    return [(features[rows[first]], targets[rows[first]], *sums)]


def target_hashes(chunk: Chunk) -> Array:
    return _combined([hashing.of_floats(line) for line in np.atleast_2d(chunk.target.T)], seed=1)


def feature_hashes(chunk: Chunk) -> Array:
    matrix = chunk.matrix
    if is_sparse(matrix):
        return hashing.of_floats(matrix @ (hashing.mixed(np.arange(matrix.shape[1])) / 2.0**64))
    if matrix is None and not chunk.columns:
        return np.zeros(len(chunk), np.uint64)
    if matrix is not None:
        return _dense_hashes(matrix)
    return _combined(list(map(column_hashes, chunk.columns.values())))


def _dense_hashes(matrix: Array) -> Array:
    step = -(-matrix.shape[1] // _COLUMNS_HASHED)
    return _combined([hashing.of_floats(line) for line in to_host(matrix[:, ::step]).T])


def column_hashes(column: Column) -> Array:
    if isinstance(column, Labels):
        hashes = hashing.of_texts(map(str, column.labels))
        return column.looked_up(hashes, 0, np.int64).view(np.uint64)
    if isinstance(column, Numbers):
        return hashing.of_floats(np.nan_to_num(column.values, nan=np.inf))
    if isinstance(column, Vectors):
        return _dense_hashes(column.values) * ~column.missing
    return column.hashes()


def _combined(hashes: list[Array], seed: int = 0) -> Array:
    total = np.zeros(len(hashes[0]), np.uint64)
    for own in hashes:
        total = hashing.mixed(total + own, seed)
    return total
