"""Copies of a row, as oversampling and repeated joins make them.

A copy in training gives its twin's answer away, so copies must share a fold, and are no evidence
for a weaker penalty. But where rows are alike by chance, as in a table of a few categories, they
are separate observations.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from slopewise.data.chunks import Chunk
from slopewise.data.dataset import Dataset
from slopewise.support import hashing
from slopewise.support.arrays import Array
from slopewise.support.devices import to_host
from slopewise.support.inputs import is_sparse
from slopewise.terms.columns import Column, Labels, Numbers, Vectors

ROWS_JUDGED = 200_000
_LEAST_PATTERNS = 30
_TELLING = 0.8
CROWD = 20
_MOST_COPIES = 8  # of the average row; more suggest a rule that few values decide
_COLUMNS_HASHED = 64


class Likeness(NamedTuple):
    """How alike a table's rows are. A pattern is the values of a row but for its target."""

    distinctive: bool  # chance would hardly ever repeat a row
    mixed: float  # the share of the weight whose pattern has several outcomes
    mean_weight: float
    distinct: float = 1.0  # the share of the rows that is left without their repeats

    @property
    def repeated(self) -> bool:
        return self.distinct < 1

    @property
    def is_tabulated(self) -> bool:
        """With a row for each outcome of a pattern, as in a contingency table."""
        return not self.repeated and self.mixed > 0.5

    @property
    def defies_counts(self) -> bool:
        """Dozens of observations of every pattern would not all have one outcome."""
        return self.distinctive and self.mixed == 0 and self.mean_weight >= CROWD


_KNOWN: WeakKeyDictionary[Dataset, Likeness] = WeakKeyDictionary()


def original_share(dataset: Dataset) -> float | None:
    """The share of the rows that are no copies. None if rows may be alike by chance.

    Chance would give some pattern several outcomes. Texts have those too, if labels are disputed.
    """
    alike = likeness(dataset)
    is_told_apart = alike.mixed <= (1 - _TELLING if dataset.text_columns else 0)
    if alike.distinctive and is_told_apart and alike.distinct * _MOST_COPIES >= 1:
        return alike.distinct
    return None


def likeness(dataset: Dataset) -> Likeness:
    if dataset not in _KNOWN:
        _KNOWN[dataset] = _measured(dataset)
    return _KNOWN[dataset]


def _measured(dataset: Dataset) -> Likeness:
    found = dataset.store.total(partial(_judged, -(-dataset.rows // ROWS_JUDGED)))
    features, targets, counts, weights = map(np.concatenate, zip(*found, strict=True))
    rows, first, places = np.unique(features + targets, return_index=True, return_inverse=True)
    if not len(rows):
        return Likeness(distinctive=False, mixed=0.0, mean_weight=0.0)
    patterns, pattern_of, outcomes = np.unique(
        features[first], return_inverse=True, return_counts=True
    )
    levels = sum(len(survey.labels) for survey in dataset.surveys)
    mixed = float(np.average(outcomes[pattern_of] > 1, weights=np.bincount(places, weights)))
    by_features = len(patterns) >= max(_LEAST_PATTERNS, 2 * levels) and 1 - mixed >= _TELLING
    by_target = len(np.unique(targets)) >= _TELLING * len(rows)
    return Likeness(
        distinctive=len(rows) >= _LEAST_PATTERNS and (by_features or by_target),
        mixed=mixed,
        mean_weight=float(weights.sum() / counts.sum()),
        distinct=float(len(rows) / counts.sum()),
    )


def with_copies_grouped(dataset: Dataset) -> Dataset:
    return replace(
        dataset,
        store=dataset.store.map(_grouped),
        extras=dataset.extras | {"groups"},
        known_surveys=dataset.surveys,
    )


def _grouped(chunk: Chunk) -> Chunk:
    return replace(chunk, groups=_feature_hashes(chunk) + target_hashes(chunk))


def _judged(one_in: int, chunk: Chunk) -> list[tuple[Array, ...]]:
    """The distinct rows of some patterns of features, with their counts and weights."""
    features, targets = _feature_hashes(chunk), target_hashes(chunk)
    rows = np.flatnonzero((features % np.uint64(one_in) == 0) & (chunk.weights > 0))
    _, first, places = np.unique((features + targets)[rows], return_index=True, return_inverse=True)
    sums = np.bincount(places), np.bincount(places, chunk.weights[rows])
    return [(features[rows[first]], targets[rows[first]], *sums)]


def target_hashes(chunk: Chunk) -> Array:
    return _combined([hashing.of_floats(line) for line in np.atleast_2d(chunk.target.T)], seed=1)


def _feature_hashes(chunk: Chunk) -> Array:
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
