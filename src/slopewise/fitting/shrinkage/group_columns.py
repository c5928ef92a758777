"""Columns that never change within a group of related rows, such as a hospital's size.

What a group's rows share by chance looks like an effect of these columns, and a curve or a pair
would pass through every group's mean. So they get only the detail that the groups can bear.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.data.rows.row_hashes import ROWS_JUDGED, column_hashes, target_hashes
from slopewise.fitting.rows.independence import with_fold_groups
from slopewise.support.arrays import Array
from slopewise.support.numerics import hashing
from slopewise.terms.axis import Axis

_GROUPS_A_KNOT = 30
_GROUPS_FOR_PAIRS = 1000


class Traits(NamedTuple):
    columns: frozenset[str] = frozenset()
    groups: int = 0

    def knots(self, axis: Axis, most: int) -> int:
        if axis.column not in self.columns or not axis.is_ordered:
            return most
        return int(np.clip(self.groups // _GROUPS_A_KNOT, 2, most))

    def allow(self, axis: Axis) -> bool:
        """A date that gets only a line gets no hour, weekday or season."""
        return (
            axis.part == "number"
            or axis.column not in self.columns
            or self.groups >= 3 * _GROUPS_A_KNOT
        )

    def allow_pair(self, first: Axis, second: Axis) -> bool:
        return self.groups >= _GROUPS_FOR_PAIRS or not {first.column, second.column} <= self.columns


def traits_of(dataset: Dataset, columns: list[str]) -> Traits:
    dataset = with_fold_groups(dataset) if dataset.has("clusters") else dataset
    if not dataset.has("groups"):
        return Traits()
    one_in = -(-dataset.rows // ROWS_JUDGED)
    found = dataset.store.total(partial(_distinct, columns, one_in))
    rows, groups, targets, *values = (
        len(np.unique(np.concatenate(parts))) for parts in zip(*found, strict=True)
    )
    constant = frozenset(name for name, own in zip(columns, values, strict=True) if own == groups)
    are_copies = len(constant) == len(columns) and targets == groups
    return Traits() if are_copies or rows < 2 * groups else Traits(constant, groups * one_in)


def _distinct(columns: list[str], one_in: int, chunk: Chunk) -> list[list[Array]]:
    """Of some groups: their rows, themselves, and each with the target and with each column."""
    assert chunk.groups is not None
    some = chunk.take(np.flatnonzero(hashing.scatter(chunk.groups, one_in, 0) == 0)).with_weight()
    assert some.groups is not None
    groups = hashing.mixed(some.groups)
    values = [target_hashes(some), *(column_hashes(some.columns[name]) for name in columns)]
    return [[some.row_numbers, np.unique(groups), *(np.unique(groups + own) for own in values)]]
