"""Copies of rows, as a join or oversampling makes them.

Rows are also alike by chance, as in a table of a few categories. But chance leaves near misses
too: the same pattern with another outcome, or the same outcome with another pattern. Rows are
copies where one of those kinds is all but absent.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.data.chunks import Chunk
from slopewise.data.row_hashes import ROWS_JUDGED, pattern_hashes, row_hashes, target_hashes
from slopewise.engine.sources.stores import Store
from slopewise.families.responses import Response
from slopewise.support.arrays import Array

_LEAST_SAMPLE = 5000  # rows
_ALL_BUT_ABSENT = 0.2  # of the near misses that chance would leave
_UNLIKELY = 0.01
# A row that recurs so many times more often than is usual, or than there are rows that recur, is
# a common one and no copy, as a row of zeros may be.
_COMMON = 5


class Copies(NamedTuple):
    share: float  # of the rows, that are left when each counts once
    design_effect: float  # how many times too much evidence there seems to be


def find_copies(
    store: Store, rows: int, levels: int, response: Response, are_counts: bool
) -> Copies | None:
    """The categories have so many ``levels`` in all. Weights that are counts repeat their row."""
    # As with birthdays, this many rows hold ten pairs of copies if one row in five is a copy.
    share = max(_LEAST_SAMPLE, 10 * math.sqrt(rows)) / rows
    sample = store.total(partial(_sample, share, response, are_counts))
    patterns, targets, values, repeats = map(np.concatenate, zip(*sample, strict=True))
    _, first, places = np.unique(patterns + targets, return_index=True, return_inverse=True)
    repeats = np.bincount(places, repeats)
    if not (is_repeated := repeats > 1).any():
        return None
    patterns, targets = patterns[first], targets[first]
    if not (
        _decides(patterns, targets, is_repeated, levels)
        or (_decides(targets, patterns, is_repeated, levels) and _is_fine(values, is_repeated))
    ):
        return None
    found = store.total(partial(_tally, -(-rows // ROWS_JUDGED), response, are_counts))
    hashes, *sums = map(np.concatenate, zip(*found, strict=True))
    places = np.unique(hashes, return_inverse=True)[1]
    repeats, weights, squares = (np.bincount(places, line) for line in sums)
    several = repeats[repeats > 1]
    usual = min(len(several), np.median(several)) if len(several) else 0
    is_common = repeats > _COMMON * usual
    if is_common[repeats > 1].all():
        return None
    return Copies(
        share=float(np.where(is_common, repeats, 1).sum() / repeats.sum()),
        design_effect=float(np.where(is_common, squares, weights**2).sum() / squares.sum()),
    )


def _decides(keys: Array, others: Array, is_repeated: Array, levels: int) -> bool:
    """Whether rows that share a key share the rest too. Each entry is a distinct row."""
    _, places, variants = np.unique(keys, return_inverse=True, return_counts=True)
    if len(variants) < 2 * levels:  # a category may simply decide the target
        return False
    _, kinds, sizes = np.unique(others, return_inverse=True, return_counts=True)
    chances = sizes[kinds] / len(others)  # that an independent row would have the same rest
    is_missed = variants[places] > 1
    hits = chances[is_repeated & ~is_missed]
    expected = np.sum(1 - hits) + np.sum(((1 - chances) / variants[places])[is_missed])
    misses = np.count_nonzero(variants > 1)
    return bool(misses <= _ALL_BUT_ABSENT * expected and np.log(hits).sum() < math.log(_UNLIKELY))


def _is_fine(values: Array, is_repeated: Array) -> bool:
    """Whether the target is written too finely to tie by chance: few values are one step apart."""
    steps = np.diff(np.unique(values))
    neighbours = np.count_nonzero(steps < 1.5 * steps.min(initial=np.inf))
    return bool(neighbours <= _ALL_BUT_ABSENT * np.count_nonzero(is_repeated))


def _repeats(response: Response, are_counts: bool, chunk: Chunk) -> Array:
    return chunk.weights / response.trials(chunk.target) if are_counts else np.ones(len(chunk))


def _sample(
    share: float, response: Response, are_counts: bool, chunk: Chunk
) -> list[tuple[Array, ...]]:
    if share < 1:
        generator = np.random.default_rng(int(chunk.numbers[0]))
        size = math.ceil(share * len(chunk))
        chunk = chunk.take(np.sort(generator.choice(len(chunk), size, replace=False)))
    values = np.atleast_2d(chunk.target.T)[0]
    repeats = _repeats(response, are_counts, chunk)
    lines = pattern_hashes(chunk), target_hashes(chunk), values, repeats
    return [tuple(line[chunk.weights > 0] for line in lines)]


def _tally(
    one_in: int, response: Response, are_counts: bool, chunk: Chunk
) -> list[tuple[Array, ...]]:
    """Of some distinct rows: the hash, the repeats, their weight, and that of their squares."""
    hashes, repeats = row_hashes(chunk), _repeats(response, are_counts, chunk)
    rows = np.flatnonzero((hashes % np.uint64(one_in) == 0) & (chunk.weights > 0))
    found, places = np.unique(hashes[rows], return_inverse=True)
    weights, repeats = (chunk.weights / response.trials(chunk.target))[rows], repeats[rows]
    return [(found, *(np.bincount(places, x) for x in (repeats, weights, weights**2 / repeats)))]
