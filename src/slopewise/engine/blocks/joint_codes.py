"""Small categories taken together as one, so that NumPy's sums visit each row a few times only."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False)
class JointCodes:
    """A cell is one level of each category in a set."""

    codes: Array  # sets of categories by rows: the row's cell
    members: Any  # sparse, cells by slots

    @classmethod
    def of(cls, slots: Array, width: int) -> "JointCodes":
        """``slots`` is rows by categories."""
        lines = np.ascontiguousarray(slots.T, np.int32)
        lows = lines.min(axis=1).tolist()
        spans = (lines.max(axis=1) + 1 - lows).tolist()
        # The cells of two sets then have far fewer pairs than there are rows.
        sets = _sets(spans, math.sqrt(len(slots)) / 2)
        codes, edges, members = np.empty((len(sets), len(slots)), np.intp), [0], []
        for line, (first, *rest) in zip(codes, sets, strict=True):
            own = lines[first] - lows[first]
            for at in rest:
                own *= spans[at]
                own += lines[at] - lows[at]
            np.add(own, edges[-1], out=line)
            levels = np.indices([spans[at] for at in (first, *rest)]).reshape(1 + len(rest), -1)
            members.append(levels.T + [lows[at] for at in (first, *rest)])
            edges.append(edges[-1] + len(members[-1]))
        sizes = np.repeat([len(one) for one in sets], np.diff(edges))
        entries = np.concatenate([one.ravel() for one in members])
        return cls(codes, _ones(entries, np.append(0, sizes.cumsum()), width))

    @cached_property
    def _by_slot(self) -> Any:
        return self.members.T

    @cached_property
    def _cells(self) -> Any:
        sets, rows = self.codes.shape
        return _ones(self.codes.T.ravel(), np.arange(rows + 1) * sets, self.members.shape[0])

    @cached_property
    def _by_cell(self) -> Any:
        return self._cells.T

    def scores(self, coef: Array) -> Array:
        return (self._cells @ (self.members @ coef.T)).T

    def transpose_times(self, slopes: Array) -> Array:
        return (self._by_slot @ (self._by_cell @ slopes.T)).T

    def gram(self, weights: Array) -> Array:
        size, weights = self.members.shape[0], np.ascontiguousarray(weights)
        half = np.zeros(size * size)
        for at, first in enumerate(self.codes * size):
            for second in self.codes[at:]:
                np.add.at(half, first + second, weights)
        half[:: size + 1] /= 2
        half = self._by_slot @ (self._by_slot @ half.reshape(size, size)).T
        return half + half.T


def _sets(spans: list[int], most: float) -> list[list[int]]:
    """The categories, from the smallest up, in sets of at most so many cells."""
    sets: list[list[int]] = []
    cells = math.inf
    for at in sorted(range(len(spans)), key=spans.__getitem__):
        if (cells := cells * spans[at]) > most:
            sets.append([])
            cells = spans[at]
        sets[-1].append(at)
    return sets


def _ones(columns: Array, starts: Array, width: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, width))
