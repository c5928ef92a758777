"""A few rows from all over the data, which show what is usual in a column whatever its extremes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.engine.blocks.block import Block
from slopewise.support.arrays import Array

_ROWS = 21
_ENTRIES = 256
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and follow no period of the data
_TURNS = np.arange(_ROWS)


@dataclass(frozen=True, eq=False)
class RowSample:
    """``a + b`` keeps the rows with the least keys, so each block gives its share."""

    keys: Array
    values: Array  # rows by dense columns
    small_entry: float  # the least size among a few nonzero scattered values

    @classmethod
    def of(cls, block: Block) -> "RowSample":
        rows = np.flatnonzero(block.weights != 0)
        phase = int(block.numbers[0]) * _GOLDEN % 1 if len(block) else 0.0
        keys = (_TURNS[: len(rows)] + phase) / max(len(rows), 1)
        if len(rows) > _ROWS:
            rows = rows[((_TURNS * _GOLDEN + phase) % 1 * len(rows)).astype(np.intp)]
        small = np.inf
        if block.scattered is not None:
            sizes = np.abs(block.scattered.some_values(_ENTRIES))
            small = float(sizes.min(where=sizes > 0, initial=np.inf))
        return cls(keys, block.dense.take(rows).astype(np.float64), small)

    def __add__(self, other: "RowSample") -> "RowSample":
        keys = np.concatenate([self.keys, other.keys])
        kept = np.argsort(keys, kind="stable")[:_ROWS]
        values = np.concatenate([self.values, other.values])[kept]
        return RowSample(keys[kept], values, min(self.small_entry, other.small_entry))

    def columns(self, chosen: Array) -> "RowSample":
        return RowSample(self.keys, self.values[:, chosen], self.small_entry)

    @cached_property
    def median(self) -> Array:
        return np.sort(self.values, axis=0)[len(self.values) // 2]

    @cached_property
    def spread(self) -> Array:
        """The lower quartile of the nonzero distances from the median; 0 if there are none."""
        distances = np.sort(np.abs(self.values - self.median), axis=0)
        zeros = (distances == 0).sum(axis=0)
        places = np.minimum(zeros + (len(distances) - zeros) // 4, len(distances) - 1)
        return distances[places, np.arange(len(places))]
