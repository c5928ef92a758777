"""Columns of which a row touches only a few: category levels and sparse input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from slopewise.engine.blocks.joint_codes import JointCodes
from slopewise.support.arrays import Array

if TYPE_CHECKING:
    from slopewise.engine.blocks.grid import Grid

_FEW_CODES = 3  # in a row; no more are not worth joining, but for a Gram matrix
_SMALL_CELLS = 1 << 17  # with no more, a dense copy costs less than SciPy's overhead
_FILLED_FROM = 10  # cells for each entry; with no more, dense products are quicker


@dataclass(frozen=True, eq=False)
class ScatteredRows:
    """Row ``i`` has ``values`` in ``slots[starts[i]:starts[i + 1]]``. These are never centred."""

    starts: Array
    slots: Array
    values: Array | None  # None for category codes, which count 1 each
    width: int

    @property
    def grid(self) -> "Grid | None":
        """The same rows as places along axes, if that is how they are held."""
        return None

    @classmethod
    def from_codes(cls, codes: Array, width: int) -> Self:
        """From one column of slot numbers for each category."""
        rows, categories = codes.shape
        return cls(np.arange(rows + 1) * categories, codes.reshape(-1), None, width)

    @classmethod
    def from_entries(cls, slots: Array, values: Array, width: int) -> Self:
        """From two matrices of rows by entries. Only entries of value 0 may repeat a row's slot."""
        return replace(cls.from_codes(slots, width), values=values.reshape(-1))

    @classmethod
    def joined(cls, parts: Sequence["ScatteredRows"]) -> Self:
        """Consecutive runs of one matrix are joined without a copy."""
        lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        values = [part.values for part in parts if part.values is not None]
        slots = _end_to_end([part.slots for part in parts])
        return cls(
            np.cumsum(lengths), slots, _end_to_end(values) if values else None, parts[0].width
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def size(self) -> int:
        """The number of entries."""
        return len(self.slots)

    def some_values(self, count: int) -> Array:
        """About so many, from all over; none of codes."""
        return np.zeros(0) if self.values is None else self.values[:: self.size // count + 1]

    def take(self, rows: Array | slice) -> Self:
        if isinstance(rows, slice):
            first, stop, _ = rows.indices(len(self))
            entries: Array | slice = slice(self.starts[first], self.starts[stop])
            starts = self.starts[first : stop + 1] - self.starts[first]
        elif self.values is None and self._per_row:
            codes = self.slots.reshape(len(self), self._per_row).take(rows, axis=0)
            return self.from_codes(codes, self.width)
        else:
            lengths = self.starts[rows + 1] - self.starts[rows]
            starts = np.concatenate([[0], np.cumsum(lengths)])
            entries = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        values = None if self.values is None else self.values[entries]
        return replace(self, starts=starts, slots=self.slots[entries], values=values)

    def columns(self, chosen: Array) -> Self:
        renumbered = np.full(self.width, -1, np.int32)
        renumbered[chosen] = np.arange(len(chosen))
        slots = renumbered[self.slots]
        kept = np.flatnonzero(slots >= 0)
        values = None if self.values is None else self.values[kept]
        return type(self)(np.searchsorted(kept, self.starts), slots[kept], values, len(chosen))

    @cached_property
    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        values = np.ones(len(self.slots)) if self.values is None else self.values
        return csr_array((values, self.slots, self.starts), shape=(len(self), self.width))

    @property
    def is_small(self) -> bool:
        return len(self.slots) > 0 and max(len(self), self.width) * self.width <= _SMALL_CELLS

    @cached_property
    def _entry_rows(self) -> Array:
        return np.arange(len(self)).repeat(self.starts[1:] - self.starts[:-1])

    @cached_property
    def _filled(self) -> Array:
        rows, values = len(self), np.ones(len(self.slots)) if self.values is None else self.values
        cells = np.multiply(self.slots, rows, dtype=np.intp) + self._entry_rows
        return np.bincount(cells, values, self.width * rows).reshape(self.width, rows)

    def explicit(self) -> Array:
        """Slots by rows."""
        return self._filled if self.is_small else self.matrix.toarray().T

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    @cached_property
    def _per_row(self) -> int:
        """The entries of each row, or 0 where they differ."""
        lengths = self.starts[1:] - self.starts[:-1]
        return int(lengths[0]) if len(lengths) and (lengths == lengths[0]).all() else 0

    @cached_property
    def _joint_codes(self) -> JointCodes | None:
        """Where every row has a level of each category."""
        if self.values is not None or not self._per_row:
            return None
        return JointCodes.of(self.slots.reshape(len(self), -1), self.width)

    @property
    def _shortcut(self) -> JointCodes | None:
        rows = len(self)
        is_worthwhile = rows > self.width and len(self.slots) > _FEW_CODES * rows
        return self._joint_codes if is_worthwhile else None

    def scores(self, coef: Array) -> Array:
        if len(coef) == 1 and self.values is None and self.is_small:
            return np.bincount(self._entry_rows, coef[0].take(self.slots), len(self))[None]
        return (self.matrix @ coef.T).T

    def scores_for_sums(self, coef: Array) -> Array:
        """Their last digit may depend on the other rows, which would part ties in a prediction."""
        return coef @ self._filled if self.is_small else (self._shortcut or self).scores(coef)

    def combinations(self, matrix: Any) -> Array:
        """The product with a sparse matrix, each of whose columns has few slots."""
        values: Array = (self.matrix @ matrix).toarray()
        return values

    def add_scores(self, coef: Array, total: Array) -> None:
        total += self.scores(coef)

    def transpose_times(self, slopes: Array) -> Array:
        if self.is_small:
            return slopes @ self._filled.T
        if joint := self._shortcut:
            return joint.transpose_times(slopes)
        return (self._transposed @ slopes.T).T

    def add_transpose_times(self, slopes: Array, total: Array) -> None:
        total += self.transpose_times(slopes)

    def squares_times(self, weights: Array) -> Array:
        return self.squared().transpose_times(weights)

    def power_sums(self, weights: Array) -> Array:
        """Two lines: the weighted sums of the values, and of their squares."""
        first = self.transpose_times(weights[None])
        second = first if self.values is None else self.squares_times(weights[None])
        return np.vstack([first, second])

    def squared(self) -> Self:
        if self.values is None:
            return self
        return replace(self, values=np.square(self.values, dtype=np.float64))

    def gram(self, weights: Array) -> Array:
        if not self.is_small and self._joint_codes:
            return self._joint_codes.gram(weights)
        if not self.is_small and len(self) * self.width > _FILLED_FROM * len(self.slots):
            return (self.matrix.T @ self.matrix.multiply(weights[:, None])).toarray()
        scaled = self.explicit() * np.sqrt(weights)
        return scaled @ scaled.T


def _end_to_end(parts: list[Array]) -> Array:
    first = parts[0]
    is_one = all(part.base is first.base and part.flags.c_contiguous for part in parts)
    touches = (a.ctypes.data + a.nbytes == b.ctypes.data for a, b in pairwise(parts))
    if len(parts) > 1 and first.base is not None and is_one and all(touches):
        return as_strided(first, (sum(map(len, parts)),), (first.itemsize,), writeable=False)
    return np.concatenate(parts)
