"""What every source offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from slopewise.engine.blocks import Block, concatenate
from slopewise.support.system.compiling import can_compile

Result = TypeVar("Result")

_LARGE_FROM = 2_000_000  # entries
_RESIDENT_UP_TO = 1 << 18
_BLOCK_ENTRIES, _BLOCKS = 1 << 21, 16
_THREAD_ENTRIES = 1 << 20  # beside which handing a block to a thread costs little
_GRAM_SLOTS, _GRAM_WORK = 4096, 256  # of the widest Gram matrix; products for each of its cells


@dataclass(frozen=True)
class Shape:
    """The size of all the data. Choices depend on this alone, never on the machine."""

    rows: int
    slots: int
    entries: int
    # Below this many entries, loading Numba costs more than it saves.
    compiled_from: float = field(default_factory=lambda: Shape.COMPILED_FROM)

    COMPILED_FROM: ClassVar[int] = _LARGE_FROM

    def __post_init__(self) -> None:
        if not can_compile():
            object.__setattr__(self, "compiled_from", float("inf"))

    @property
    def is_large(self) -> bool:
        return self.entries >= _LARGE_FROM

    @property
    def is_compiled(self) -> bool:
        return self.entries >= self.compiled_from

    @property
    def is_tiny(self) -> bool:
        return self.entries <= _RESIDENT_UP_TO

    @property
    def block_rows(self) -> int:
        # Python runs from cold caches between blocks, so larger data has larger blocks.
        entries = min(max(self.entries // _BLOCKS, _BLOCK_ENTRIES), 4 * _BLOCK_ENTRIES)
        rows = min(1 << 16, entries * self.rows // max(self.entries, 1))
        # Each block returns a gradient, which should be much smaller than the block.
        enough = 8 * self.slots * self.rows // max(self.entries, 1)
        return max(rows, enough, 64)

    def count_blocks(self, factor: int = 1) -> int:
        """For rows in memory, whose blocks may be ``factor`` times the usual size.

        It is a multiple of 16 where the blocks are then still worth a thread, or else of 8, 4 or 2,
        so that as many cores are equally busy.
        """
        needed = max(-(-self.rows // (self.block_rows * factor)), 2)
        most = self.entries // max(_THREAD_ENTRIES * factor, 8 * self.slots)
        if self.slots <= _GRAM_SLOTS:  # each block may return such a matrix
            most = min(most, self.entries**2 // (_GRAM_WORK * self.slots**2 * max(self.rows, 1)))
        if self.is_large and 32 * self.slots <= self.entries:
            most = max(most, 4)
        counts = (needed + -needed % cores for cores in (16, 8, 4))
        return next((count for count in counts if count <= most), needed - needed % 2)


@dataclass
class Tally:
    passes: int = 0


def add(first: Any, second: Any) -> Any:
    """Merge two results: tuples member by member, anything else with ``+``."""
    if isinstance(first, tuple):
        return tuple.__new__(type(first), map(add, first, second))
    return first + second


class Source(ABC):
    shape: Shape
    tally: Tally  # shared with the sources made by ``map``

    is_remote = False  # whether rows should stay where they are, and every pass is a round trip
    spare_bytes = math.inf  # for rows brought together in memory

    @abstractmethod
    def first(self, function: Callable[[Block], Result]) -> Result:
        """``function`` of the first block."""

    @cached_property
    def has_offset(self) -> bool:
        return self.first(lambda block: block.offset is not None)

    @cached_property
    def has_clusters(self) -> bool:
        return self.first(lambda block: block.clusters is not None)

    @cached_property
    def has_time(self) -> bool:
        return self.first(lambda block: block.time is not None)

    @abstractmethod
    def each(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        """``function`` of every block, in order."""

    @abstractmethod
    def map(self, change: Callable[[Block], Block], *, keep: bool = False) -> "Source":
        """The same rows, with ``change`` applied to each block. ``keep`` marks a costly change."""

    def total(self, function: Callable[[Block], Result]) -> Result:
        """Add up ``function`` over the blocks in a fixed order, which fixes the rounding."""
        merged: Result = reduce(add, self.each(function))
        return merged

    def reduce(self, function: Callable[[Block], Result]) -> Result:
        """``total``, counted as a pass over the data."""
        self.tally.passes += 1
        return self.total(function)

    def apart(self) -> Self:
        """With a tally of its own, for reading that is no pass over the data."""
        source = copy(self)
        vars(source)["tally"] = Tally()
        return source

    @abstractmethod
    def sample(self, pick: Callable[[Block], Block], rows: int) -> "Source":
        """What ``pick`` keeps of each block, about so many ``rows`` in all, for quick passes."""

    def on_the_spot(self, work: Callable[["Source"], Result]) -> Result:
        """For work of many passes. It runs where the rows are, if that is one place."""
        return work(self)

    def stream(self, shuffler: np.random.Generator | None) -> Iterator[Block]:
        """All rows, one block at a time, for mini-batches."""
        self.tally.passes += 1
        if shuffler is None:
            return self.each(lambda block: block)
        mixed = map(concatenate, self._mixtures(shuffler))
        return (block.take(shuffler.permutation(len(block))) for block in mixed)

    @abstractmethod
    def _mixtures(self, shuffler: np.random.Generator) -> Iterator[list[Block]]:
        """All rows, in lists that each come from all over the data."""


def gather(source: Source, pick: Callable[[Block], Block]) -> Block:
    """Bring the rows that ``pick`` keeps of each block together in memory."""
    return concatenate(source.reduce(lambda block: [pick(block)]))
