"""The curvature of the loss by the weights of components. It holds for any strengths."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Coordinates
from slopewise.engine.hessian.level_sums import LevelGram, LevelSums
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.sources import Source
from slopewise.families import Family
from slopewise.support.arrays import Array

_TILE_CELLS = 1 << 21
_MOST_DENSE_ENTRIES = 32  # more dense columns than this are better left to BLAS


class Curvature(NamedTuple):
    """Of the summed loss."""

    grams: Array  # outputs by factored weights, twice
    diagonal: Array  # outputs by the other weights, unless those are eliminated
    gram: LevelGram | None = None  # if they are
    across: Array | None = None  # and then the factored weights by the levels


class GramSums:
    """Takes the sums over the rows, by the means that suits the components."""

    def __init__(self, coordinates: Coordinates, family: Family, compiled: bool) -> None:
        factored = [one for one in coordinates.components if one.layout == "factored"]
        self._coordinates, self._family, self._compiled = coordinates, family, compiled
        self._slots = np.unique(np.concatenate([[0], *(one.slots for one in factored)]))
        if 1.05 * len(self._slots) > coordinates.slots:  # a few idle slots cost less than a copy
            self._slots = np.arange(coordinates.slots)
        self._inner = Coordinates(
            (replace(one, slots=np.searchsorted(self._slots, one.slots)) for one in factored),
            len(self._slots),
        )
        self._last_shaped = max((x.slots.max() for x in factored if x.shapes.ndim == 2), default=0)
        self.levels = _eliminated(coordinates)

    def measure(self, source: Source, coef: Array) -> Curvature:
        grams, diagonal, *of_levels = source.reduce(partial(self._of_block, coef))
        if (levels := self.levels) is None:
            return Curvature(grams, diagonal)
        sums, inner = of_levels[0], self._inner
        across = np.zeros((inner.slots, len(levels.own)))
        places = np.searchsorted(self._slots, levels.others).clip(max=inner.slots - 1)
        is_used = self._slots[places] == levels.others
        across[places[is_used]] = np.vstack([sums.totals, sums.across])[is_used]
        gram = LevelGram.of(levels, sums, source.shape)
        return Curvature(grams, diagonal, gram, inner.pull(across.T).T)

    def _of_block(self, coef: Array, block: Block) -> tuple[Any, ...]:
        curvatures, of_levels = block.curvatures(self._family, coef), []
        diagonal = np.zeros((len(coef), 0))
        if (levels := self.levels) is not None:
            of_levels.append(LevelSums.of(levels, block, levels.codes(block), curvatures[0]))
        elif self._coordinates.factored < self._coordinates.size:
            diagonal = self._coordinates.pull_diagonal(block.gram_diagonal(curvatures))
        if self._slots[-1] < block.dense.width:
            block = replace(block, scattered=None)
        if len(self._slots) < block.slots:
            block = block.columns(self._slots)
        return self._grams(block, curvatures), diagonal, *of_levels

    def _grams(self, block: Block, curvatures: Array) -> Array:
        if block.scattered is not None and self._last_shaped >= block.dense.width:
            if not self._compiled:
                return self._by_shapes(block, curvatures)
            lengths = np.diff(block.scattered.starts)
            if block.dense.width <= _MOST_DENSE_ENTRIES and lengths.min() == lengths.max():
                return self._by_entries(block, curvatures)
        return self._inner.pull_gram(block.grams(curvatures))

    def _by_shapes(self, block: Block, curvatures: Array) -> Array:
        """From each shape's value at each row."""
        grams = np.zeros((len(curvatures), self._inner.size, self._inner.size))
        size = max(_TILE_CELLS // block.slots, 256)
        for number, run in enumerate(block.runs(size)):
            values = self._inner.pull(run.explicit().T)
            for gram, line in zip(grams, curvatures, strict=True):
                scaled = values * np.sqrt(line[number * size : (number + 1) * size, None])
                gram += scaled.T @ scaled
        return grams

    def _by_entries(self, block: Block, curvatures: Array) -> Array:
        """From the few slots that each row touches."""
        from slopewise.engine.kernels.entry_gram import add_lower_gram

        rows, width = block.scattered, block.dense.width
        assert rows is not None
        shape = (len(block), width + len(rows.slots) // len(block))
        slots, values = np.empty(shape, np.uint32), np.ones(shape)
        slots[:, :width], values[:, :width] = np.arange(width), block.dense.explicit().T
        np.add(rows.slots.reshape(len(block), -1), width, out=slots[:, width:], casting="unsafe")
        if rows.values is not None:
            values[:, width:] = rows.values.reshape(len(block), -1)
        halves = []
        for line in curvatures:
            lower = np.zeros((block.slots, block.slots))
            add_lower_gram(slots, values, np.ascontiguousarray(line), lower)
            halves.append(self._inner.pull_gram(lower))
        return np.stack([half + half.T for half in halves])


def _eliminated(coordinates: Coordinates) -> Levels | None:
    """The categories of all that is not factored, if each asks for it."""
    rest = [one for one in coordinates.components if one.layout != "factored"]
    widths = {one.category: one.effects for one in rest if one.category}
    if not rest or not all(one.category for one in rest):
        return None
    return Levels(tuple(widths), coordinates.slots, tuple(widths.values()))
