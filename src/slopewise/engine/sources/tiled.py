"""Blocks that are too large to keep, and are made again a few rows at a time in every pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.sources.memory import MemorySource, gathered
from slopewise.engine.sources.source import Shape, Source, Tally, add
from slopewise.engine.sources.stores import Change, apply_all

Result = TypeVar("Result")
_TILE_CELLS = 1 << 20
_KEPT_CELLS = 1 << 25


def made_dense(source: Source, change: Change, slots: int) -> Source:
    """``source.map``, for a change that gives every row this many dense slots."""
    shape = replace(source.shape, slots=slots, entries=source.shape.rows * slots)
    tiled = TiledSource(source, (change,), shape, source.tally)
    if not isinstance(source, MemorySource) or shape.entries > _KEPT_CELLS:
        return tiled
    return MemorySource(tiled.total(lambda block: [block]), shape, source.tally)


@dataclass(frozen=True, eq=False)
class TiledSource(Source):
    whole: Source
    changes: tuple[Change, ...]
    shape: Shape
    tally: Tally

    def __post_init__(self) -> None:
        vars(self).update(is_remote=self.whole.is_remote, spare_bytes=self.whole.spare_bytes)

    def _tiled(self, function: Callable[[Block], Result]) -> Callable[[Block], Result]:
        rows = max(_TILE_CELLS // self.shape.slots, 1024)
        return partial(_by_tiles, (*self.changes, function), rows)

    def each(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        return self.whole.each(self._tiled(function))

    def total(self, function: Callable[[Block], Result]) -> Result:
        return self.whole.total(self._tiled(function))

    def first(self, function: Callable[[Block], Result]) -> Result:
        changes = (*self.changes, function)
        found: Result = self.whole.first(lambda block: apply_all(changes, next(block.runs(64))))
        return found

    def map(self, change: Callable[[Block], Block], *, keep: bool = False) -> "TiledSource":
        return replace(self, changes=(*self.changes, change))

    def sample(self, pick: Callable[[Block], Block]) -> Source:
        return gathered(self, pick)

    def _mixtures(self, shuffler: np.random.Generator) -> Iterator[list[Block]]:
        for blocks in self.whole._mixtures(shuffler):
            yield [apply_all(self.changes, block) for block in blocks]


def _by_tiles(changes: tuple[Change, ...], rows: int, block: Block) -> Any:
    return reduce(add, (apply_all(changes, run) for run in block.runs(rows)))
