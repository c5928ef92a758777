"""What every source offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from slopewise.arrays import Array
from slopewise.blocks import Block, concatenate

Result = TypeVar("Result")

_COMPILED_FROM = 2_000_000  # entries; below this, loading Numba costs more than it saves
_RESIDENT_UP_TO = 1 << 18
_BLOCK_ENTRIES = 1 << 21


@dataclass(frozen=True)
class Shape:
    """The size of all the data. Choices depend on this alone, never on the machine."""

    rows: int
    slots: int
    entries: int

    @property
    def is_large(self) -> bool:
        return self.entries >= _COMPILED_FROM

    @property
    def is_tiny(self) -> bool:
        return self.entries <= _RESIDENT_UP_TO

    @property
    def block_rows(self) -> int:
        rows = min(1 << 15, _BLOCK_ENTRIES * self.rows // max(self.entries, 1))
        # Each block returns a gradient, which should be much smaller than the block.
        enough = 8 * self.slots * self.rows // max(self.entries, 1)
        return max(rows, enough, 64)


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

    @cached_property
    def _no_rows(self) -> Block:
        return self.fetch(0, np.zeros(0, dtype=np.intp))

    @property
    def has_offset(self) -> bool:
        return self._no_rows.offset is not None

    @property
    def has_clusters(self) -> bool:
        return self._no_rows.clusters is not None

    @abstractmethod
    def each(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        """``function`` of every block, in order."""

    @abstractmethod
    def map(self, change: Callable[[Block], Block], *, keep: bool = False) -> "Source":
        """The same rows, with ``change`` applied to each block. ``keep`` marks a costly change."""

    def reduce(self, function: Callable[[Block], Result]) -> Result:
        """Add up ``function`` over the blocks in their order, which fixes the rounding."""
        self.tally.passes += 1
        total: Result = reduce(add, self.each(function))
        return total

    def stream(self, shuffler: np.random.Generator | None) -> Iterator[Block]:
        """All rows, one block at a time, for mini-batches."""
        self.tally.passes += 1
        if shuffler is None:
            return self.each(lambda block: block)
        return self._shuffled(shuffler)

    @abstractmethod
    def fetch(self, number: int, rows: Array) -> Block:
        """Some rows of one block."""

    @property
    @abstractmethod
    def lengths(self) -> list[int]:
        """The number of rows in each block."""

    def _shuffled(self, shuffler: np.random.Generator) -> Iterator[Block]:
        """Each new block has a random share of every old one, so sorted data is mixed too."""
        lengths = self.lengths
        parts = len(lengths)
        steps = [_coprime_step(length, shuffler) for length in lengths]
        firsts = [int(shuffler.integers(max(length, 1))) for length in lengths]
        for part in range(parts):
            pieces = [
                # Stepping round a block visits each row once, with no permutation to keep.
                self.fetch(number, (first + step * np.arange(part, length, parts)) % max(length, 1))
                for number, (length, first, step) in enumerate(
                    zip(lengths, firsts, steps, strict=True)
                )
            ]
            mixed = concatenate(pieces)
            yield mixed.take(shuffler.permutation(len(mixed)))


def _coprime_step(length: int, shuffler: np.random.Generator) -> int:
    step = int(shuffler.integers(1, max(length, 2)))
    while math.gcd(step, max(length, 1)) != 1:
        step += 1
    return step


def gather(source: Source, pick: Callable[[Block], Block]) -> Block:
    """Bring the rows that ``pick`` keeps of each block together in memory."""
    return concatenate(source.reduce(lambda block: [pick(block)]))
