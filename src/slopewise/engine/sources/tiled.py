"""Blocks that are too large to keep, and are made again a few rows at a time in every pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.sources.memory import MemorySource, gathered
from slopewise.engine.sources.source import Shape, Source, Tally, add
from slopewise.engine.sources.stores import Change, apply_all, narrowed

Result = TypeVar("Result")
_TILE_CELLS = 1 << 20
_KEPT_CELLS = 1 << 25
_SCORE_CELLS = 1 << 18
_FEW = 16  # outputs, whose scores take no more room than a stored block does


def made_dense(source: Source, change: Change, slots: int) -> Source:
    """``source.map``, for a change that gives every row this many dense slots."""
    shape = replace(source.shape, slots=slots, entries=source.shape.rows * slots)
    tiled = TiledSource(source, (change,), max(_TILE_CELLS // slots, 1024), shape, source.tally)
    if not isinstance(source, MemorySource) or shape.entries > _KEPT_CELLS:
        return tiled
    return MemorySource(tiled.total(lambda block: [block]), shape, source.tally)


def for_outputs(source: Source, outputs: int) -> Source:
    """The same rows, in blocks whose scores are few, or no more than the coefficients."""
    shape = source.shape
    rows = max(_SCORE_CELLS // outputs, 4 * shape.slots * shape.rows // max(shape.entries, 1))
    if rows >= min(shape.rows, shape.block_rows):
        return source
    if not isinstance(source, MemorySource):
        return TiledSource(source, (), rows, shape, source.tally) if outputs > _FEW else source
    blocks = [run for block in source.blocks for run in _equal_runs(block, rows)]
    # A score costs far more than an entry, so kernels pay even in a process that fits only once.
    if shape.rows * outputs >= Shape.COMPILED_FROM and shape.entries < shape.compiled_from < np.inf:
        blocks, shape = [block.compiled() for block in blocks], replace(shape, compiled_from=0)
    return MemorySource(blocks, shape, source.tally)


def _equal_runs(block: Block, most: int) -> Iterator[Block]:
    count = max(-(-len(block) // (most * block.dense.BLOCK_FACTOR)), 1)
    return block.runs(-(-len(block) // count))


@dataclass(frozen=True, eq=False)
class TiledSource(Source):
    whole: Source
    changes: tuple[Change, ...]
    rows: int  # of a tile
    shape: Shape
    tally: Tally

    def __post_init__(self) -> None:
        vars(self).update(is_remote=self.whole.is_remote, spare_bytes=self.whole.spare_bytes)

    def each(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        work = partial(_each_tile, (*self.changes, function), self.rows)
        return chain.from_iterable(self.whole.each(work))

    def total(self, function: Callable[[Block], Result]) -> Result:
        merged: Result = self.whole.total(partial(_by_tiles, (*self.changes, function), self.rows))
        return merged

    def first(self, function: Callable[[Block], Result]) -> Result:
        changes = (*self.changes, function)
        found: Result = self.whole.first(lambda block: apply_all(changes, next(block.runs(64))))
        return found

    def map(self, change: Callable[[Block], Block], *, keep: bool = False) -> "TiledSource":
        changed = replace(self, changes=(*self.changes, change))
        return replace(changed, shape=narrowed(changed)) if keep else changed

    def sample(self, pick: Callable[[Block], Block], rows: int) -> Source:
        return gathered(self, pick)

    def _mixtures(self, shuffler: np.random.Generator) -> Iterator[list[Block]]:
        for blocks in self.whole._mixtures(shuffler):
            yield [apply_all(self.changes, block) for block in blocks]


def _each_tile(changes: tuple[Change, ...], rows: int, block: Block) -> list[Any]:
    return [apply_all(changes, run) for run in block.runs(rows)]


def _by_tiles(changes: tuple[Change, ...], rows: int, block: Block) -> Any:
    return reduce(add, (apply_all(changes, run) for run in block.runs(rows)))
