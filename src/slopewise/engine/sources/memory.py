"""Blocks that are views of arrays in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from slopewise.engine.blocks import Block, concatenate
from slopewise.engine.sources.source import Shape, Source, Tally, add, gather
from slopewise.support.system.threads import ordered_map, ordered_total

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class MemorySource(Source):
    blocks: list[Block]
    shape: Shape
    tally: Tally = field(default_factory=Tally)

    @classmethod
    def of(
        cls, rows: Block, *, compiled: bool | None = None, compiled_from: float | None = None
    ) -> "MemorySource":
        """Split rows into blocks.

        Kernels are used from ``compiled_from`` entries on, unless ``compiled`` says otherwise.
        """
        shape = Shape(len(rows), rows.slots, rows.entries)
        if compiled is not None:
            compiled_from = 0 if compiled else np.inf
        if compiled_from is not None:
            shape = replace(shape, compiled_from=compiled_from)
        size = -(-len(rows) // shape.count_blocks(rows.dense.BLOCK_FACTOR))
        if shape.is_compiled:
            size = max(size, 64)
            return cls([block.compiled() for block in _runs_for_kernels(rows, size)], shape)
        if shape.is_tiny:
            return cls([replace(rows, dense=replace(rows.dense, resident=True))], shape)
        return cls(list(rows.runs(min(shape.block_rows, size))), shape)

    def each(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        if len(self.blocks) == 1:
            return iter([function(self.blocks[0])])
        return ordered_map(function, self.blocks)

    def total(self, function: Callable[[Block], Result]) -> Result:
        if len(self.blocks) == 1:
            return function(self.blocks[0])
        return ordered_total(function, self.blocks, add)

    def map(self, change: Callable[[Block], Block], *, keep: bool = False) -> "MemorySource":
        if not keep:
            return MemorySource([change(block) for block in self.blocks], self.shape, self.tally)
        blocks = list(self.each(change))
        shape = replace(
            self.shape,
            rows=sum(map(len, blocks)),
            slots=blocks[0].slots,
            entries=sum(block.entries for block in blocks),
        )
        if 2 * shape.entries > self.shape.entries:
            return MemorySource(blocks, shape, self.tally)
        if len(blocks) > 2 and shape.rows < 2 * shape.block_rows:
            # So little is left that handing many blocks to threads would cost more than the sums.
            rows = concatenate(blocks).compiled() if self.shape.is_compiled else concatenate(blocks)
            blocks = list(rows.runs(len(rows) if shape.is_tiny else (len(rows) + 1) // 2))
        return MemorySource(blocks, shape)

    def sample(self, pick: Callable[[Block], Block], rows: int) -> Source:
        return gathered(self, pick)

    def first(self, function: Callable[[Block], Result]) -> Result:
        return function(self.blocks[0])

    def _mixtures(self, shuffler: np.random.Generator) -> Iterator[list[Block]]:
        parts = min(len(self.blocks), 64)
        orders = [shuffler.permutation(len(block)) for block in self.blocks]
        for part in range(parts):
            yield [
                block.take(order[part::parts])
                for block, order in zip(self.blocks, orders, strict=True)
            ]


def _runs_for_kernels(rows: Block, size: int) -> list[Block]:
    """Kernels need weights side by side. Equal ones share a run, which stays in the cache."""
    if rows.weights.strides != (0,):
        return list(rows.runs(size))
    weights = rows.weights[:size].copy()
    weights.flags.writeable = False
    return [run.weighted(weights[: len(run)]) for run in rows.runs(size)]


def gathered(source: Source, pick: Callable[[Block], Block]) -> MemorySource:
    """The rows that ``pick`` keeps, summed by the same means as all of them."""
    return MemorySource.of(gather(source, pick), compiled=source.shape.is_compiled)
