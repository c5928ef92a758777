"""Scattered columns held as each row's place along some axes. Only kernels sum them.

A number is binned once, whatever the number of curves and pairs that it is in. A gradient is then
a histogram of the rows' slopes, and a block of the Hessian a two-way histogram of their curvature,
as in Wood, Li, Shaddick and Augustin (2017), "Generalized additive models for gigadata". Nothing is
rounded: beside its bin, a row keeps its fraction of the way to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from slopewise.engine.blocks.compiled import CompiledScatteredRows, frozen
from slopewise.engine.blocks.scattered import ScatteredRows
from slopewise.engine.kernels import grid as kernels
from slopewise.engine.kernels.lanes import LINE
from slopewise.support.arrays import Array


class GridTerm(NamedTuple):
    """A table over two axes. With only one, the second is the same and has no step."""

    first: int  # slot
    slots: int
    down_axis: int
    down: int  # the step in slots, from one of that axis's places to the next
    across_axis: int
    across: int
    ordered: int  # how many of its axes have fractions; if just one, it is the first


@dataclass(frozen=True, eq=False)
class Grid:
    places: Array  # axes by rows; a row at -1 is nowhere, and so in none of the axis's terms
    fractions: Array  # of the way to the next place, for the first axes; there is at least one
    terms: Array  # lines of ``GridTerm``

    @classmethod
    def of(
        cls,
        numbers: Sequence[tuple[Array, Array]],
        codes: Sequence[Array],
        terms: Sequence[GridTerm],
    ) -> "Grid":
        """The axes are ``numbers``, each as knots and values, and then ``codes``."""
        rows = len(numbers[0][1])
        places = np.empty((len(numbers) + len(codes), rows), np.int32)
        fractions = np.empty((len(numbers), rows))
        for at, (knots, values) in enumerate(numbers):
            kernels.locate(frozen(knots), frozen(values), places[at], fractions[at])
        for at, line in enumerate(codes, len(numbers)):
            places[at] = line
        return cls(places, fractions, np.array(terms, np.int64))

    def __len__(self) -> int:
        return int(self.places.shape[1])

    @cached_property
    def _arrays(self) -> kernels.Grid:
        return frozen(self.places, None), frozen(self.fractions), frozen(self.terms, None)

    @cached_property
    def row_entries(self) -> int:
        return int(np.sum(1 << self.terms[:, -1]))

    def take(self, rows: Array | slice) -> "Grid":
        if isinstance(rows, slice):
            return Grid(self.places[:, rows], self.fractions[:, rows], self.terms)
        return Grid(self.places.take(rows, axis=1), self.fractions.take(rows, axis=1), self.terms)

    def only(self, terms: Array) -> "Grid":
        return Grid(*self._arrays[:2], self.terms[terms])

    def terms_of(self, slots: Array) -> Array:
        return np.searchsorted(self.terms[:, 0], slots, "right") - 1

    def add_scores(self, coef: Array, scores: Array) -> None:
        kernels.add_scores(self._arrays, frozen(coef), scores)

    def sums(self, weights: Array, width: int, is_squared: bool) -> Array:
        sums = np.zeros((len(weights), width))
        for line, own in zip(weights, sums, strict=True):
            kernels.add_sums(self._arrays, frozen(line), is_squared, own)
        return sums

    def entries(self) -> tuple[Array, Array]:
        """Slots and values, as rows by entries."""
        shape = len(self), self.row_entries
        slots, values = np.empty(shape, np.int32), np.empty(shape)
        kernels.list_entries(self._arrays, slots, values)
        return slots, values

    def shape_values(self, shapes: Array, widths: Array, factors: Array, more: int) -> Array:
        """Rows by shapes, and ``more`` columns that are not set. See ``joined_shapes``."""
        values = np.empty((len(self), widths.sum() + more + LINE))
        kernels.shape_values(self._arrays, shapes, widths, frozen(factors), values)
        return values[:, :-LINE]

    def histogram(self, first: int, second: int, weights: Array) -> Array:
        """Two terms' block of ``X'WX``."""
        table = np.zeros(self.terms[[first, second], 1])
        kernels.add_histogram(self._arrays, first, second, frozen(weights), table.reshape(-1))
        return table


def joined_shapes(matrices: Sequence[Array]) -> tuple[Array, Array]:
    """Each term's slots by shapes, end to end, and how many shapes each has."""
    flat = np.concatenate([*(one.ravel() for one in matrices), np.zeros(LINE)])
    return flat, np.array([one.shape[1] for one in matrices], np.int64)


class GridRows(CompiledScatteredRows):
    """The entries are listed only for the rare sums that need them."""

    _grid: Grid

    def __init__(self, grid: Grid, width: int) -> None:
        vars(self).update(_grid=grid, width=width)

    @property
    def grid(self) -> Grid:
        return self._grid

    @cached_property
    def _listed(self) -> CompiledScatteredRows:
        return CompiledScatteredRows.from_entries(*self.grid.entries(), self.width)

    def __getattr__(self, name: str) -> Any:
        if name not in ("starts", "slots", "values"):
            raise AttributeError(name)
        return getattr(self._listed, name)

    def __len__(self) -> int:
        return len(self.grid)

    @property
    def size(self) -> int:
        return len(self) * self.grid.row_entries

    @classmethod
    def joined(cls, parts: Sequence[ScatteredRows]) -> Self:
        grids = [one.grid for one in parts if one.grid is not None]
        places, fractions = [one.places for one in grids], [one.fractions for one in grids]
        return cls(Grid(np.hstack(places), np.hstack(fractions), grids[0].terms), parts[0].width)

    def take(self, rows: Array | slice) -> "GridRows":
        return GridRows(self.grid.take(rows), self.width)

    def some_values(self, count: int) -> Array:
        return self.take(slice(0, None, self.size // count + 1)).grid.entries()[1].ravel()

    def columns(self, chosen: Array) -> Any:
        return self._listed.columns(chosen)

    def squared(self) -> Any:
        return self._listed.squared()

    def scores(self, coef: Array) -> Array:
        scores = np.zeros((len(coef), len(self)))
        for line, own in zip(coef, scores, strict=True):
            self.grid.add_scores(line, own)
        return scores

    def combinations(self, matrix: Any) -> Array:
        values = np.zeros((matrix.shape[1], len(self)))
        for line, own in zip(matrix.T.toarray(), values, strict=True):
            terms = np.logical_or.reduceat(line != 0, self.grid.terms[:, 0])
            self.grid.only(terms).add_scores(line, own)
        return values.T

    def transpose_times(self, slopes: Array) -> Array:
        return self.grid.sums(slopes, self.width, is_squared=False)

    def add_transpose_times(self, slopes: Array, total: Array) -> None:
        total += self.transpose_times(slopes)

    def squares_times(self, weights: Array) -> Array:
        return self.grid.sums(weights, self.width, is_squared=True)

    def power_sums(self, weights: Array) -> Array:
        return np.vstack([self.transpose_times(weights[None]), self.squares_times(weights[None])])
