"""Categories whose levels are eliminated from a Hessian: fixed effects, and random ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from slopewise.engine.blocks import Block, ScatteredRows
from slopewise.support.arrays import Array


def indicators(codes: Array, levels: int, is_compiled: bool) -> ScatteredRows:
    """``codes`` is rows by categories."""
    if not is_compiled:
        return ScatteredRows.from_codes(codes, levels)
    from slopewise.engine.blocks.compiled_codes import CompiledCodes

    return CompiledCodes.from_codes(codes, levels)


@dataclass(frozen=True)
class Levels:
    """Numbers the effects of all these categories in one run, the largest category last.

    A level has one effect or, with random slopes, several: the first of every level, then the
    second, and so on. A row then has a value for each.
    """

    categories: tuple[range, ...]  # the slots of each
    slots: int
    widths: tuple[int, ...] = ()  # each one's effects for a level, unless all count 1

    def __getstate__(self) -> dict[str, object]:
        return {"categories": self.categories, "slots": self.slots, "widths": self.widths}

    @cached_property
    def by_size(self) -> list[range]:
        return sorted(self.categories, key=len)

    @cached_property
    def spans(self) -> list[slice]:
        """Of each category's numbers."""
        ends = accumulate(map(len, self.by_size))
        return [slice(end - len(own), end) for own, end in zip(self.by_size, ends, strict=True)]

    @cached_property
    def own(self) -> Array:
        """The slot of each level."""
        return np.concatenate([np.arange(own.start, own.stop) for own in self.by_size])

    @cached_property
    def others(self) -> Array:
        """The remaining slots, from the intercept's on."""
        return np.delete(np.arange(self.slots), self.own)

    @cached_property
    def widths_by_size(self) -> list[int]:
        widths = dict(zip(self.categories, self.widths, strict=False))
        return [widths.get(own, 1) for own in self.by_size]

    @cached_property
    def lines(self) -> list[slice]:
        """Of each category, in ``codes`` and ``values``."""
        widths = self.widths_by_size
        return [slice(end - own, end) for own, end in zip(widths, accumulate(widths), strict=True)]

    @property
    def rest(self) -> int:
        """How many effects lie outside the largest category."""
        return self.spans[-1].start

    def places(self, block: Block) -> Iterator[Array | slice]:
        """For each line of ``codes``, where its entries are among the block's scattered ones."""
        assert block.scattered is not None
        entries, first, each = block.scattered.slots, block.dense.width, self.lines[-1].stop
        pairs = list(zip(self.by_size, self.widths_by_size, strict=True))
        for own, width in pairs:
            if len(entries) == each * len(block):
                before = sum(size for other, size in pairs if other.start < own.start)
                yield from (slice(before + at, None, each) for at in range(width))
            else:
                is_own = (entries >= own.start - first) & (entries < own.stop - first)
                yield from np.flatnonzero(is_own).reshape(-1, width).T

    def codes(self, block: Block) -> Array:
        """The number of each row's effects: a line for each category, or each of its slopes."""
        assert block.scattered is not None
        shifts = [
            span.start - own.start for own, span in zip(self.by_size, self.spans, strict=True)
        ]
        shifts = np.repeat(shifts, self.widths_by_size).tolist()
        codes = np.empty((len(block), len(shifts)), np.int32).T
        for line, places, shift in zip(codes, self.places(block), shifts, strict=True):
            slots = block.scattered.slots[places]
            np.add(slots, block.dense.width + shift, out=line, dtype=np.int32)
        return codes

    def values(self, block: Block) -> Array | None:
        """Laid out as ``codes``. None if all are 1."""
        assert block.scattered is not None
        if not self.widths or (values := block.scattered.values) is None:
            return None
        return np.array([values[places] for places in self.places(block)])

    def members(self, block: Block, codes: Array) -> ScatteredRows:
        """The levels' indicators, summed by the same means as the block's own columns."""
        return indicators(codes.T, len(self.own), type(block.scattered) is not ScatteredRows)

    def other_entries(self, block: Block) -> ScatteredRows | None:
        """The remaining scattered slots, if there are any."""
        chosen = self.others[block.dense.width :] - block.dense.width
        assert block.scattered is not None
        return block.scattered.columns(chosen) if len(chosen) else None
