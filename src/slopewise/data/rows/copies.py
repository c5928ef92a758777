"""Copies of rows, as a join or oversampling makes them.

Rows are also alike by chance, as in a table of a few categories. But chance leaves near misses
too: rows that differ in one column, and might as well have agreed in it. Repeated rows are copies
where such neighbours are too few to explain them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.data.rows.chunks import Chunk
from slopewise.data.rows.row_hashes import (
    ROWS_JUDGED,
    column_hashes,
    matrix_hashes,
    row_hashes,
    rows_of,
)
from slopewise.engine.sources.stores import Store
from slopewise.families.responses import Classes, Response
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_sparse
from slopewise.support.numerics import hashing
from slopewise.terms.columns import Numbers

_LEAST_SAMPLE, _FEWEST = 5000, 10  # rows
_MOST_COLUMNS = 32  # of a matrix, that are looked at one by one
_LIKELY = 0.5  # twins that a row would have by chance
_BEYOND_CHANCE = 5  # times as many repeated rows as chance would give
# A row that recurs so many times more often than is usual is a common one and no copy, as a row
# of zeros may be. Where only a few rows recur, few copies of each are usual.
_COMMON = 5


class Copies(NamedTuple):
    share: float  # of the rows, that are left when each counts once
    design_effect: float  # how many times too much evidence there seems to be
    with_unused: bool  # whether it takes the table's unused columns to tell them


class _Cells(NamedTuple):
    """Of one column."""

    values: Array  # numbers, or else hashes

    @property
    def hashes(self) -> Array:
        return self.values if self.values.dtype.kind == "u" else hashing.of_floats(self.values)

    def odds(self) -> Array:
        """That another row has each one's value. On a grid, the next values speak for it too."""
        found, places, sizes = np.unique(self.values, return_inverse=True, return_counts=True)
        others = sizes - 1.0
        if found.dtype.kind == "f" and np.isfinite(steps := np.diff(found)).any():
            is_next = steps < 1.5 * np.nanmin(steps)
            others[1:] += is_next * sizes[:-1] / 2
            others[:-1] += is_next * sizes[1:] / 2
        return (others / np.maximum(len(places) - sizes, 1))[places]


def find_copies(
    store: Store, rows: int, levels: int, response: Response, are_counts: bool
) -> Copies | None:
    """The categories have so many ``levels`` in all. Weights that are counts repeat their row."""
    # As with birthdays, this many rows hold ten pairs of copies if one row in five is a copy.
    sample = store.total(partial(_sample, max(_LEAST_SAMPLE, 10 * math.sqrt(rows)) / rows))
    repeats = np.concatenate([_repeats(response, are_counts, chunk) for chunk in sample])
    with_others = _distinct(sample, repeats, with_unused=True)
    for with_unused in (False, True)[: 1 + (sample[0].unused is not None)]:
        is_alone = sample[0].unused is None or with_unused
        first, is_repeated = with_others if is_alone else _distinct(sample, repeats, False)
        # A join may add columns in which copies differ, but it repeats most of the rows.
        is_told_apart = is_repeated.sum() > 2 * with_others[1].sum() and is_repeated.mean() < 0.5
        # With few distinct rows, a category or a rule may simply decide the target.
        if is_told_apart or not is_repeated.any() or len(first) < max(2 * levels, _FEWEST):
            continue
        each = (_columns(chunk, isinstance(response, Classes), with_unused) for chunk in sample)
        columns = [_Cells(np.concatenate(parts)[first]) for parts in zip(*each, strict=True)]
        if _is_beyond_chance(columns, is_repeated):
            tally = partial(_tally, -(-rows // ROWS_JUDGED), response, are_counts, with_unused)
            return _measured(store.total(tally), with_unused)
    return None


def _distinct(sample: list[Chunk], repeats: Array, with_unused: bool) -> tuple[Array, Array]:
    """The place of each distinct row, and whether it is repeated."""
    hashes = np.concatenate([row_hashes(chunk, with_unused) for chunk in sample])
    _, first, places = np.unique(hashes, return_index=True, return_inverse=True)
    return first, np.bincount(places, repeats, len(first)) > 1


def _is_beyond_chance(columns: list[_Cells], is_repeated: Array) -> bool:
    """Each column has a cell for each distinct row."""
    hashes = [hashing.mixed(column.hashes, seed) for seed, column in enumerate(columns)]
    total, twins, by_chance = np.sum(hashes, axis=0), np.zeros(len(is_repeated)), 0.0
    for column, own in zip(columns, hashes, strict=True):
        _, places, sizes = np.unique(total - own, return_inverse=True, return_counts=True)
        if len(sizes) < len(places):
            expected = (sizes[places] - 1) * column.odds()
            twins, by_chance = twins + expected, max(by_chance, expected.sum() / 2)
        unexplained = np.count_nonzero(is_repeated & (twins < _LIKELY))
        if unexplained <= max(np.count_nonzero(is_repeated) / 2, 1 + _BEYOND_CHANCE * by_chance):
            return False
    return True


def _columns(chunk: Chunk, classifies: bool, with_unused: bool) -> Iterator[Array]:
    """The target's first, since it most often settles the matter."""
    yield from [hashing.mixed(chunk.target)] if classifies else chunk.target.T
    for column in chunk.columns.values():
        yield column.values if isinstance(column, Numbers) else column_hashes(column)
    if is_sparse(chunk.matrix):
        yield matrix_hashes(chunk.matrix)
    elif chunk.matrix is not None:
        yield from chunk.matrix[:, :_MOST_COLUMNS].T.astype(np.float64)
        yield matrix_hashes(chunk.matrix[:, _MOST_COLUMNS:])
    yield from () if chunk.offset is None else chunk.offset.T
    yield from chunk.unused.T if with_unused and chunk.unused is not None else ()


def _measured(found: list[tuple[Array, ...]], with_unused: bool) -> Copies | None:
    hashes, *sums = map(np.concatenate, zip(*found, strict=True))
    places = np.unique(hashes, return_inverse=True)[1]
    repeats, weights, squares = (np.bincount(places, line) for line in sums)
    if not len(several := repeats[repeats > 1]):
        return None
    is_common = repeats > _COMMON * min(len(several) ** 2, np.median(several))
    return Copies(
        share=float(np.where(is_common, repeats, 1).sum() / repeats.sum()),
        design_effect=float(np.where(is_common, squares, weights**2).sum() / squares.sum()),
        with_unused=with_unused,
    )


def _repeats(response: Response, are_counts: bool, chunk: Chunk) -> Array:
    return chunk.weights / response.trials(chunk.target) if are_counts else np.ones(len(chunk))


def _sample(share: float, chunk: Chunk) -> list[Chunk]:
    rows = np.arange(len(chunk))
    if share < 1:
        generator = np.random.default_rng(int(chunk.numbers[0]))
        rows = np.sort(generator.choice(len(chunk), math.ceil(share * len(chunk)), replace=False))
    rows = rows[chunk.weights[rows] > 0]
    matrix = None if chunk.matrix is None else rows_of(chunk.matrix, rows)
    return [replace(replace(chunk, matrix=None).take(rows), matrix=matrix)]


def _tally(
    one_in: int, response: Response, are_counts: bool, with_unused: bool, chunk: Chunk
) -> list[tuple[Array, ...]]:
    """Of some distinct rows: the hash, the repeats, their weight, and that of their squares."""
    hashes, repeats = row_hashes(chunk, with_unused), _repeats(response, are_counts, chunk)
    rows = np.flatnonzero((hashes % np.uint64(one_in) == 0) & (chunk.weights > 0))
    found, places = np.unique(hashes[rows], return_inverse=True)
    weights, repeats = (chunk.weights / response.trials(chunk.target))[rows], repeats[rows]
    return [(found, *(np.bincount(places, x) for x in (repeats, weights, weights**2 / repeats)))]
