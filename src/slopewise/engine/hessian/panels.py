"""Sums over rows by the weights of components whose shapes span many scattered slots.

A *panel* is a run of slots that no shape leaves, such as one curve's. Few weights are quickest
summed from each shape's value at each row. Many are quicker from two-way histograms of the slots.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Coordinates
from slopewise.engine.sources.source import add
from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_map, ordered_total

if TYPE_CHECKING:
    from slopewise.engine.blocks.grid import Grid

Result = TypeVar("Result")
_TILE_CELLS, _LEAST_ROWS = 1 << 18, 2048
_SPARSE = 0.7  # the share of the curvatures below which each line takes only its own rows
_SHARED_WORK = 1 << 24  # products, from which two tiles repay a second thread
# What a histogram costs, in products of two shapes' values: for each two entries of a row, for each
# of its cells and each shape that it is multiplied by, and for the call.
_ENTRY_COST, _CELL_COST, _CALL_COST = 18, 1, 2e5


class _Panel(NamedTuple):
    first: int  # among the dense slots, or among the scattered
    weights: Array
    shapes: Array  # its slots by these weights

    @property
    def slots(self) -> slice:
        return slice(self.first, self.first + len(self.shapes))


class _OnGrid(NamedTuple):
    terms: Array  # of each panel
    shapes: list[Array]  # over all slots of those terms
    joined: tuple[Array, Array]


class Panels:
    """Values come panel by panel, the dense one last. ``restored`` undoes that order."""

    def __init__(self, coordinates: Coordinates, dense: int) -> None:
        """``dense`` is the number of slots that are."""
        self.size, pieces = coordinates.factored, list(_pieces(coordinates, dense))
        self._dense = _panel([one for one in pieces if one[0][0] < dense], 0, dense)
        runs: list[list[tuple[Array, Array, Array]]] = []
        spans: list[list[int]] = []
        scattered = [(int(x[0].min()), int(x[0].max()), x) for x in pieces if x[0][0] >= dense]
        for first, last, piece in sorted(scattered, key=lambda one: one[0]):
            if not runs or first >= spans[-1][1]:
                runs.append([])
                spans.append([first, 0])
            runs[-1].append(piece)
            spans[-1][1] = max(spans[-1][1], last + 1)
        self._scattered = [
            _panel(run, first, end)._replace(first=first - dense)
            for run, (first, end) in zip(runs, spans, strict=True)
        ]
        panels = *self._scattered, self._dense
        self._places = np.argsort(np.concatenate([one.weights for one in panels]))
        self._edges = np.cumsum([0, *(len(one.weights) for one in self._scattered)]).tolist()
        self._on_grid: _OnGrid | None = None

    def restored(self, matrices: Array) -> Array:
        return matrices.take(self._places, axis=-2).take(self._places, axis=-1)

    def _fitted(self, grid: "Grid") -> _OnGrid:
        """All blocks of a source have the same terms."""
        if self._on_grid is None:
            from slopewise.engine.blocks.grid import joined_shapes

            terms = grid.terms_of(np.array([one.first for one in self._scattered], int))
            shapes = []
            for one, (first, slots) in zip(self._scattered, grid.terms[terms, :2], strict=True):
                shapes.append(np.zeros((slots, len(one.weights))))
                shapes[-1][one.first - first :][: len(one.shapes)] = one.shapes
            self._on_grid = _OnGrid(terms, shapes, joined_shapes(shapes))
        return self._on_grid

    def values(self, run: Block, factors: Array) -> Array:
        """Rows by weights: every shape's value, times the row's factor."""
        rows, split = run.scattered, self._edges[-1]
        assert rows is not None
        dense = run.dense.explicit().T @ self._dense.shapes
        if rows.grid is not None:
            terms, _, joined = self._fitted(rows.grid)
            values = rows.grid.only(terms).shape_values(*joined, factors, self.size - split)
            np.multiply(dense, factors[:, None], out=values[:, split:])
            return values
        columns = rows.matrix.tocsc()
        values = np.hstack(
            [*(_columns(columns, x.slots) @ x.shapes for x in self._scattered), dense]
        )
        values *= factors[:, None]
        return values

    def total(self, block: Block, function: Callable[[Block, slice], Result]) -> Result:
        """Over tiles of rows whose values suit the cache, on all threads."""
        count = -(-len(block) // max(_TILE_CELLS // self.size, _LEAST_ROWS)) or 1
        count += count % 2 * (len(block) * self.size**2 > _SHARED_WORK)
        if count == 1:
            return function(block, slice(None))
        size = -(-len(block) // count)
        tiles = [slice(at, at + size) for at in range(0, len(block), size)]
        return ordered_total(lambda rows: function(block.take(rows), rows), tiles, add)

    def grams(self, block: Block, curvatures: Array) -> Array:
        """One for each line of ``curvatures``."""
        if len(curvatures) > 1 and np.count_nonzero(curvatures) < _SPARSE * curvatures.size:
            each = ((np.flatnonzero(line), line) for line in curvatures)
            found = ordered_map(lambda x: self.grams(block.take(x[0]), x[1][None, x[0]]), each)
            return np.concatenate(list(found))
        assert block.scattered is not None
        if (grid := block.scattered.grid) is not None and self._suits_histograms(grid):
            return self.restored(
                np.stack([self._by_histograms(block, grid, x) for x in curvatures])
            )
        return self.restored(self.total(block, partial(self._by_values, np.sqrt(curvatures))))

    def _by_values(self, roots: Array, run: Block, rows: slice) -> Array:
        if len(roots) == 1:
            values = self.values(run, roots[0, rows])
            return (values.T @ values)[None]
        values, grams = (
            self.values(run, np.ones(len(run))),
            np.empty((len(roots), *[self.size] * 2)),
        )
        scaled = np.empty(values.shape)
        for gram, line in zip(grams, roots, strict=True):
            np.multiply(values, line[rows, None], out=scaled)
            np.matmul(scaled.T, scaled, out=gram)
        return grams

    def _suits_histograms(self, grid: "Grid") -> bool:
        terms, shapes, _ = self._fitted(grid)
        entries, slots = grid.only(terms).row_entries + len(terms), sum(map(len, shapes))
        cost = _ENTRY_COST * len(grid) * entries**2 + _CALL_COST * len(terms) ** 2
        cost += _CELL_COST * slots * sum(one.size + 8 * len(one) for one in shapes)
        return bool(cost < len(grid) * self.size**2)

    def _by_histograms(self, block: Block, grid: "Grid", curvatures: Array) -> Array:
        assert block.scattered is not None
        (terms, shapes, _), edges = self._fitted(grid), self._edges
        dense = self._dense.shapes.T @ block.dense.explicit()
        weighted, lower = dense * curvatures, np.zeros((self.size, self.size))
        across = block.scattered.transpose_times(weighted)

        def strip(at: int) -> Array:
            """This panel's weights, by its own and all earlier ones."""
            tables = (grid.histogram(terms[at], term, curvatures) for term in terms[: at + 1])
            halves = [table @ own for table, own in zip(tables, shapes, strict=False)]
            halves[-1] /= 2
            return shapes[at].T @ np.hstack(halves)

        for at, found in enumerate(ordered_map(strip, range(len(terms)))):
            own, panel = slice(*edges[at : at + 2]), self._scattered[at]
            lower[own, : own.stop] = found
            lower[edges[-1] :, own] = across[:, panel.slots] @ panel.shapes
        lower[edges[-1] :, edges[-1] :] = weighted @ dense.T / 2
        return lower + lower.T


def _pieces(coordinates: Coordinates, dense: int) -> Iterator[tuple[Array, Array, Array]]:
    """Slots, weights and shapes, with no piece among both the dense slots and the others."""
    for one, span in zip(coordinates.components, coordinates.spans, strict=True):
        weights = np.arange(span.start, span.stop)
        if one.layout != "factored":
            return
        if one.shapes.ndim == 2:
            yield one.slots, weights, one.shapes
            continue
        for own in (one.slots < dense, one.slots >= dense):
            if own.any():
                yield one.slots[own], weights[own], np.diag(one.shapes[own])


def _panel(pieces: list[tuple[Array, Array, Array]], first: int, end: int) -> _Panel:
    weights = np.concatenate([np.zeros(0, int), *(own for _, own, _ in pieces)])
    whole, filled = np.zeros((end - first, len(weights))), 0
    for slots, own, shapes in pieces:
        whole[slots - first, filled : filled + len(own)] = shapes
        filled += len(own)
    return _Panel(first, weights, whole)


def _columns(matrix: Any, own: slice) -> Any:
    """As ``matrix[:, own]``, without a copy."""
    starts = matrix.indptr[own.start : own.stop + 1]
    entries, shape = slice(starts[0], starts[-1]), (matrix.shape[0], len(starts) - 1)
    return type(matrix)((matrix.data[entries], matrix.indices[entries], starts - starts[0]), shape)
