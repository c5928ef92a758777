"""Dense columns in NumPy: the path for small data, and the oracle for the compiled one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import ClassVar, NamedTuple, Self

import numpy as np

from slopewise.families import Family
from slopewise.support.arrays import Array, picked

_TILE_CELLS = 1 << 17


class RowSums(NamedTuple):
    loss: float
    hits: float  # the weight of the rows that are classed rightly
    gradient: Array
    slopes: Array  # each row's weighted derivatives; a device gives them only beside a base


class ColumnSums(NamedTuple):
    """Sums of ``x - shift`` and its square, and the range of the rows that have weight."""

    shift: Array
    first: Array
    second: Array
    low: Array
    high: Array


def without_weightless(family: Family, scores: Array, weights: Array) -> Array:
    """Where the loss can overflow, a row without weight scores 0: no weight cancels infinity."""
    is_safe = family.greatest_curvature < np.inf or weights.all()
    return scores if is_safe else np.where(weights > 0, scores, 0)


def row_sums(
    family: Family, scores: Array, target: Array, weights: Array
) -> tuple[float, float, Array]:
    """The weighted loss, the weight of the rows classed rightly, and the weighted slopes."""
    scores = without_weightless(family, scores, weights)
    values, slopes = family.loss_and_slopes(scores, family.expand(target))
    hits = float(family.hits(scores, target) @ weights) if family.classifies else 0.0
    return float(values @ weights), hits, slopes * weights


@dataclass(frozen=True, eq=False)
class DenseRows:
    """The columns ``[1, values - centre]``. Centring after multiplying would cancel badly."""

    values: Array
    centre: Array | None = None
    resident: bool = False  # small enough to keep a centred copy

    BLOCK_FACTOR: ClassVar[int] = 1  # how many times the usual block size suits these rows

    @property
    def width(self) -> int:
        return int(self.values.shape[1]) + 1

    def take(self, rows: Array | slice) -> Array:
        """Some rows of the values, in NumPy."""
        return self.values[rows]

    def part(self, rows: Array | slice) -> Self:
        return replace(self, values=picked(self.values, rows))

    def columns(self, chosen: Array) -> Self:
        values = self.values[:, chosen]
        return replace(
            self, values=values, centre=None if self.centre is None else self.centre[chosen]
        )

    def explicit(self, rows: slice = slice(None), dtype: type = np.float64) -> Array:
        """A centred copy, with one line for each column."""
        values = self.take(rows)
        by_column = self.resident or self.width < 32 or values.strides[0] < values.strides[1]
        matrix: Array = np.empty((self.width, len(values)), dtype, order="C" if by_column else "F")
        matrix[0] = 1
        np.subtract(values.T, 0.0 if self.centre is None else self.centre[:, None], out=matrix[1:])
        return matrix

    @cached_property
    def whole(self) -> Array:
        """``explicit``, kept. Only for resident rows."""
        return self.explicit()

    def tiles(self, least: int = 64) -> Iterator[tuple[slice, Array]]:
        """Explicit runs of rows that stay in the cache."""
        if self.resident:
            yield slice(None), self.whole
            return
        size = max(least, _TILE_CELLS // self.width)
        for start in range(0, max(self.values.shape[0], 1), size):
            rows = slice(start, start + size)
            yield rows, self.explicit(rows)

    def scores(self, coef: Array) -> Array:
        if (
            self.centre is None
            and self.values.dtype == np.float64
            and min(self.values.strides) == 8
        ):
            return coef[:, 1:] @ self.values.T + coef[:, :1]
        if self.resident:
            return coef @ self.whole
        parts = [coef @ tile for _, tile in self.tiles()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def transpose_times(self, slopes: Array) -> Array:
        return reduce(np.add, (slopes[:, rows] @ tile.T for rows, tile in self.tiles()))

    def squares_times(self, weights: Array) -> Array:
        return reduce(np.add, (weights[:, rows] @ (tile * tile).T for rows, tile in self.tiles()))

    def row_squares(self, factors: Array) -> Array:
        used = np.flatnonzero(factors[1:])
        if 4 * len(used) < self.width - 1:  # so few are quicker to pick out
            return self.columns(used).row_squares(factors[np.r_[0, used + 1]])
        return np.hstack([factors @ np.square(tile) for _, tile in self.tiles()])

    def gram(self, weights: Array, extra: Array | None = None) -> Array:
        """``X'WX``, with the lines of ``extra`` as further columns. No weight is negative."""
        roots, gram = np.sqrt(weights), np.zeros(())
        for rows, tile in self.tiles(least=512):
            scaled = (tile if extra is None else np.vstack([tile, extra[:, rows]])) * roots[rows]
            gram = gram + scaled @ scaled.T
        return gram

    def loss_sums(
        self, family: Family, coef: Array, base: Array | None, target: Array, weights: Array
    ) -> RowSums:
        """Loss and gradient, when ``base`` is the part of the scores from other columns."""
        total, hits, gradient, slopes = 0.0, 0.0, np.zeros(()), []
        for rows, tile in self.tiles():
            scores = coef @ tile if base is None else coef @ tile + base[:, rows]
            loss, right, derivatives = row_sums(family, scores, target[rows], weights[rows])
            total, hits = total + loss, hits + right
            slopes.append(derivatives)
            gradient = gradient + slopes[-1] @ tile.T
        return RowSums(total, hits, gradient, np.concatenate(slopes, axis=1))

    def column_sums(self, weights: Array) -> ColumnSums:
        shift = self._heaviest_row(weights)
        first = second = np.zeros(())
        low = high = shift
        with np.errstate(invalid="ignore", over="ignore"):
            for rows, tile in self.tiles():
                values, weight = tile[1:], weights[rows]
                shifted = values - shift[:, None]
                first, second = first + shifted @ weight, second + (shifted * shifted) @ weight
                present = values if weight.all() else values[:, weight > 0]
                low = np.minimum(low, present.min(axis=1, initial=np.inf))
                high = np.maximum(high, present.max(axis=1, initial=-np.inf))
        return ColumnSums(shift, first, second, low, high)

    def _heaviest_row(self, weights: Array) -> Array:
        row = int(np.argmax(weights))
        return self.take(slice(row, row + 1))[0].astype(np.float64)
