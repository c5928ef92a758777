"""The curvature of the loss by the weights of components. It holds for any strengths."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Coordinates
from slopewise.engine.hessian.level_sums import LevelGram, LevelSums
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.hessian.panels import Panels
from slopewise.engine.sources import Source
from slopewise.families import Family
from slopewise.support.arrays import Array


class Curvature(NamedTuple):
    """Of the summed loss."""

    grams: Array  # outputs by factored weights, twice
    diagonal: Array  # outputs by the other weights, unless those are eliminated
    gram: LevelGram | None = None  # if they are
    across: Array | None = None  # and then the factored weights by the levels


class GramSums:
    """Takes the sums over the rows, by the means that suits the components."""

    def __init__(self, coordinates: Coordinates, family: Family, dense: int) -> None:
        """``dense`` is the number of slots that are."""
        self._coordinates, self._family, self._dense = coordinates, family, dense
        self._factored = [one for one in coordinates.components if one.layout == "factored"]
        self._has_panels = any(x.shapes.ndim == 2 and x.slots[-1] >= dense for x in self._factored)
        self.levels = _eliminated(coordinates)

    @cached_property
    def _panels(self) -> Panels:
        return Panels(self._coordinates, self._dense)

    @cached_property
    def _slots(self) -> Array:
        slots = np.unique(np.concatenate([[0], *(one.slots for one in self._factored)]))
        total = self._coordinates.slots  # a few idle slots cost less than a copy
        return np.arange(total) if 1.05 * len(slots) > total else slots

    @cached_property
    def _inner(self) -> Coordinates:
        inner = (replace(x, slots=np.searchsorted(self._slots, x.slots)) for x in self._factored)
        return Coordinates(inner, len(self._slots))

    def roughly(self, source: Source, drawn: Source, coef: Array, least: Array) -> Curvature:
        """The Gram matrices are of the ``drawn`` rows that have at least so much curvature."""

        def grams(block: Block) -> Array:
            curvatures = block.curvatures(self._family, coef)
            return self._grams(block, curvatures * (curvatures >= least[:, None] * block.weights))

        diagonal = np.zeros((len(coef), 0))
        if self._coordinates.factored < self._coordinates.size:
            diagonal = source.reduce(lambda x: self._diagonal(x, x.curvatures(self._family, coef)))
        return Curvature(drawn.total(grams), diagonal)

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
            diagonal = self._diagonal(block, curvatures)
        return self._grams(block, curvatures), diagonal, *of_levels

    def _diagonal(self, block: Block, curvatures: Array) -> Array:
        return self._coordinates.pull_diagonal(block.gram_diagonal(curvatures))

    def _grams(self, block: Block, curvatures: Array) -> Array:
        if self._has_panels:
            return self._panels.grams(block, curvatures)
        if self._slots[-1] < block.dense.width:
            block = replace(block, scattered=None)
        if len(self._slots) < block.slots:
            block = block.columns(self._slots)
        return self._inner.pull_gram(block.grams(curvatures))


def _eliminated(coordinates: Coordinates) -> Levels | None:
    """The categories of all that is not factored, if each asks for it."""
    rest = [one for one in coordinates.components if one.layout != "factored"]
    widths = {one.category: one.effects for one in rest if one.category}
    if not rest or not all(one.category for one in rest):
        return None
    return Levels(tuple(widths), coordinates.slots, tuple(widths.values()))
