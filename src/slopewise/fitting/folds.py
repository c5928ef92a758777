"""Split rows into training and held-out parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from slopewise.data.dataset import Dataset, RowKeys
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.checks import check_choice, check_whole

Split = tuple[Dataset, Dataset]
_NEVER = -1  # the fold of rows that are always trained on


@dataclass(frozen=True)
class Folds:
    """How to cross-validate.

    ``split="random"`` is seeded, keeps each class's share in every fold, and keeps the rows of a
    group together. ``split="time"`` takes the rows to be in time order, and tests each stretch on
    a model of the stretches before it.
    """

    count: int = 5
    split: str = "random"
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("The number of folds", self.count, least=2)
        check_choice("split", self.split, ("random", "time"))
        check_whole("seed", self.seed, least=0)


def splits(dataset: Dataset, cv: Any) -> Iterator[Split]:
    folds = Folds(int(cv)) if isinstance(cv, Integral) else cv
    keys = dataset.keys()
    if not isinstance(folds, Folds):
        yield from _given_splits(dataset, keys, cv)
        return
    if keys is None:
        fold_of = partial(
            _streamed_folds,
            folds=replace(folds, seed=folds.seed + 1000 * dataset.depth),
            rows=dataset.rows,
        )
        present = list(range(folds.count))
    else:
        assigned = _assign(keys, folds, dataset.target.classifies)
        fold_of = partial(_look_up, _by_number(keys, assigned))
        present = [fold for fold in np.unique(assigned).tolist() if fold != _NEVER]
    trains = np.less if folds.split == "time" else np.not_equal
    for fold in reversed(present):
        yield (
            dataset.where(partial(_compare, trains, fold_of, fold)),
            dataset.where(partial(_compare, np.equal, fold_of, fold)),
        )


def _compare(relation: Any, fold_of: Any, fold: int, keys: RowKeys) -> Array:
    return relation(fold_of(keys), fold)


def _by_number(keys: RowKeys, values: Array) -> Array:
    table = np.full(int(keys.numbers.max()) + 2, _NEVER, np.int32)
    table[keys.numbers] = values
    return table


def _look_up(table: Array, keys: RowKeys) -> Array:
    return table.take(keys.numbers, mode="clip")


def _assign(keys: RowKeys, folds: Folds, stratified: bool) -> Array:
    rows, generator = len(keys.numbers), np.random.default_rng(folds.seed)
    if folds.split == "time":
        return np.arange(rows) * min(folds.count + 1, rows) // rows - 1
    if keys.groups is not None:
        _, places, sizes = np.unique(keys.groups, return_inverse=True, return_counts=True)
        order = generator.permutation(len(sizes))
        order = order[np.argsort(-sizes[order], kind="stable")]
        # Deal the groups out there and back, largest first, so that the folds come out even.
        turn = np.argsort(order) % (2 * folds.count)
        return np.minimum(turn, 2 * folds.count - 1 - turn)[places]
    order = generator.permutation(rows)
    if stratified:
        order = order[np.argsort(keys.target[order], kind="stable")]
    assigned = np.empty(rows, np.int32)
    assigned[order] = np.arange(rows) % folds.count
    if stratified:
        assigned[np.bincount(keys.target)[keys.target] == 1] = _NEVER
    return assigned


def _streamed_folds(keys: RowKeys, folds: Folds, rows: int) -> Array:
    """By a hash, which needs no view of the other rows."""
    if folds.split == "time":
        return np.minimum(keys.numbers * (folds.count + 1) // rows, folds.count) - 1
    return scatter(keys.numbers if keys.groups is None else keys.groups, folds.count, folds.seed)


def scatter(numbers: Array, parts: int, seed: int) -> Array:
    """A part for each number, as if at random, but always the same."""
    mixed = numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x2545F4914F6CDD1D % 2**64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(31)
    return (mixed % np.uint64(parts)).astype(np.int32)


def _given_splits(dataset: Dataset, keys: RowKeys | None, cv: Any) -> Iterator[Split]:
    if keys is None:
        raise InputError("For data that is not in memory, cv must be a number or Folds.")
    pairs = cv
    if hasattr(cv, "split"):
        groups = {} if keys.groups is None else {"groups": keys.groups}
        positions = cv.split(keys.numbers[:, None], keys.target, **groups)
        pairs = ([keys.numbers[part] for part in pair] for pair in positions)
    for train, test in pairs:
        yield dataset.where(partial(among, train)), dataset.where(partial(among, test))


def among(numbers: Array, keys: RowKeys) -> Array:
    return np.isin(keys.numbers, numbers)
