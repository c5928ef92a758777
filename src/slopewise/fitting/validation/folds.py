"""Split rows into training and held-out parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from slopewise.data.dataset import Dataset, Selection
from slopewise.data.rows.chunks import Chunk
from slopewise.errors import InputError
from slopewise.fitting.rows.independence import with_fold_groups
from slopewise.fitting.spec.folds import Folds
from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import scatter

_NEVER = -1  # the fold of rows that are always trained on


@dataclass(frozen=True, eq=False)
class Split:
    """Each part's rows are picked out when they are first asked for."""

    dataset: Dataset
    in_training: Selection
    in_test: Selection

    @cached_property
    def training(self) -> Dataset:
        return self.dataset.where(self.in_training)

    @cached_property
    def test(self) -> Dataset:
        return self.dataset.where(self.in_test)

    def training_shares(self) -> Array:
        """Of the weight of each row in memory, by its number."""
        chunk = self.dataset.chunk
        assert chunk is not None
        shares = np.zeros(chunk.numbers[-1] + 1)
        shares[chunk.row_numbers] = self.in_training(chunk)
        return shares


def splits(dataset: Dataset, cv: Any) -> Iterator[Split]:
    folds = Folds(int(cv)) if isinstance(cv, Integral) else cv
    if not isinstance(folds, Folds):
        yield from _given_splits(dataset, cv)
        return
    seed = folds.seed + 1000 * dataset.depth
    if folds.split == "time":
        yield from _in_time(dataset, folds.count)
        return
    dataset = with_fold_groups(dataset)
    if dataset.are_counts and dataset.weights == "whole" and not dataset.has("groups"):
        for fold in range(folds.count):
            share = partial(_dealt, folds.count, seed, fold)
            yield Split(dataset, partial(_rest, share), share)
        return
    if (chunk := dataset.chunk) is None:
        fold_of = partial(_streamed_folds, folds.count, seed)
        present = list(range(folds.count))
    else:
        rows = _with_weight(chunk)
        assigned = _assign(rows, folds, dataset.target.classifies)
        fold_of = partial(_look_up, _by_number(rows, assigned))
        present = [fold for fold in np.unique(assigned).tolist() if fold != _NEVER]
    for fold in reversed(present):
        yield _split_at(dataset, fold_of, fold, np.not_equal)


def _split_at(dataset: Dataset, fold_of: Selection, fold: int, trains: np.ufunc) -> Split:
    """``trains`` is how the fold of a training row relates to the one that is held out."""
    return Split(dataset, *(partial(_compare, one, fold_of, fold) for one in (trains, np.equal)))


def _in_time(dataset: Dataset, count: int) -> Iterator[Split]:
    """Stretches of about as many rows. The rows of one time stay together."""
    times = np.sort(np.concatenate(dataset.store.total(_times)))
    firsts = -(-np.arange(1, count + 1) * len(times) // (count + 1))
    starts = np.unique(times[firsts[firsts < len(times)]])
    stretch_of = partial(_stretch, starts[starts > times[0]])
    for stretch in range(np.count_nonzero(starts > times[0]), 0, -1):
        yield _split_at(dataset, stretch_of, stretch, np.less)


def _time_of(chunk: Chunk) -> Array:
    """A row whose date is missing is never held out."""
    return chunk.row_numbers if chunk.time is None else np.nan_to_num(chunk.time, nan=-np.inf)


def _times(chunk: Chunk) -> list[Array]:
    return [_time_of(chunk)[chunk.weights > 0]]


def _stretch(starts: Array, chunk: Chunk) -> Array:
    return starts.searchsorted(_time_of(chunk), side="right")


def _with_weight(chunk: Chunk) -> Chunk:
    """Only what decides a row's fold."""
    keys = Chunk(
        numbers=chunk.numbers, weights=chunk.weights, target=chunk.target, groups=chunk.groups
    )
    return keys.with_weight()


def _dealt(count: int, seed: int, fold: int, chunk: Chunk) -> Array:
    """The share of each row's count that falls to a fold, as if the row were repeated."""
    generator = np.random.default_rng([seed, int(chunk.numbers[0])])
    left = np.round(chunk.weights).astype(np.int64)
    for earlier in range(fold + 1):
        own = generator.binomial(left, 1 / (count - earlier))
        left -= own
    return own / np.maximum(chunk.weights, 1)


def _rest(share: Callable[[Chunk], Array], chunk: Chunk) -> Array:
    return np.where((kept := 1 - share(chunk)) > 1e-13, kept, 0)


def _compare(relation: Any, fold_of: Any, fold: int, chunk: Chunk) -> Array:
    return relation(fold_of(chunk), fold)


def _by_number(rows: Chunk, values: Array) -> Array:
    table = np.full(rows.numbers[-1] + 2, _NEVER, np.int32)
    table[rows.row_numbers] = values
    return table


def _look_up(table: Array, chunk: Chunk) -> Array:
    return table.take(chunk.row_numbers, mode="clip")


def _assign(chunk: Chunk, folds: Folds, stratified: bool) -> Array:
    rows, generator = len(chunk), np.random.default_rng(folds.seed)
    if chunk.groups is None:
        return _assign_rows(chunk, folds, stratified)
    _, first, places, sizes = np.unique(
        chunk.groups, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) > 0.9 * rows:  # the few rows that share a group follow its first
        return _assign_rows(chunk, folds, stratified)[first][places]
    order, classes = generator.permutation(len(sizes)), np.zeros(len(sizes))
    if stratified and (chunk.target[first][places] == chunk.target).all():
        classes = chunk.target[first]
    order = order[np.lexsort((-sizes[order], classes[order]))]
    # Deal the groups out there and back, largest first, so that the folds come out even.
    turn = np.argsort(order) % (2 * folds.count)
    return np.minimum(turn, 2 * folds.count - 1 - turn)[places]


def _assign_rows(chunk: Chunk, folds: Folds, stratified: bool) -> Array:
    rows = len(chunk)
    order = np.random.default_rng(folds.seed).permutation(rows)
    if stratified:
        codes = chunk.target.astype(np.min_scalar_type(chunk.target.max(initial=0)))  # sorts sooner
        order = order[np.argsort(codes[order], kind="stable")]
    assigned = np.empty(rows, np.int32)
    assigned[order] = np.arange(rows) % folds.count
    if stratified:
        assigned[np.bincount(chunk.target)[chunk.target] == 1] = _NEVER
    return assigned


def _streamed_folds(count: int, seed: int, chunk: Chunk) -> Array:
    """By a hash, which needs no view of the other rows."""
    return scatter(chunk.row_numbers if chunk.groups is None else chunk.groups, count, seed)


def _given_splits(dataset: Dataset, cv: Any) -> Iterator[Split]:
    if dataset.chunk is None:
        raise InputError("For data that is not in memory, cv must be a number or Folds.")
    pairs = cv
    if hasattr(cv, "split"):
        rows = _with_weight(dataset.chunk)
        groups = {} if rows.groups is None else {"groups": rows.groups}
        positions = cv.split(rows.row_numbers[:, None], rows.target, **groups)
        pairs = ([rows.row_numbers[part] for part in pair] for pair in positions)
    for train, test in pairs:
        yield Split(dataset, partial(_among, train), partial(_among, test))


def _among(numbers: Array, chunk: Chunk) -> Array:
    return np.isin(chunk.row_numbers, numbers)
