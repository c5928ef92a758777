"""How often a column's labels repeat, from facts that merge."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.strings import take, to_numpy
from slopewise.data.reading.values import prose
from slopewise.support.arrays import Array, are_whole
from slopewise.support.numerics import hashing

_SKETCH = 4096
_HASHED_BYTES = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Profile:
    present: int
    least_hashes: Array  # a k-minimum-values sketch of the distinct values
    repeats: bool  # whether some value is known to occur twice
    rows: int = 0  # of text, with those that are empty
    is_whole: bool = True  # of numbers

    @classmethod
    def of_numbers(cls, values: Array, cells: Any) -> "Profile":
        values = values[~np.isnan(values)]
        is_whole = are_whole(values)
        if is_whole and np.abs(values).max(initial=0) >= 2**53:  # floats cannot tell these apart
            return cls.of_text(cells)
        hashes = np.unique(hashing.of_floats(values))
        return cls(
            present=len(values),
            least_hashes=hashes[:_SKETCH].copy(),
            repeats=len(hashes) < len(values),
            is_whole=is_whole,
        )

    @classmethod
    def of_text(cls, cells: Any) -> "Profile":
        cells = cells.cast(pa.string())
        filled = np.flatnonzero(~prose.absent(cells, ()))
        words = pc.unique(cells if len(filled) == len(cells) else take(cells, filled))
        return cls(
            present=len(filled),
            least_hashes=np.unique(text_hashes(words))[:_SKETCH].copy(),
            repeats=len(words) < len(filled),
            rows=len(cells),
        )

    def __add__(self, other: "Profile") -> "Profile":
        if not (self.present and other.present):
            return replace(self if self.present else other, rows=self.rows + other.rows)
        hashes = np.union1d(self.least_hashes, other.least_hashes)
        shared = len(hashes) < len(self.least_hashes) + len(other.least_hashes)
        return Profile(
            present=self.present + other.present,
            least_hashes=hashes[:_SKETCH].copy(),
            repeats=self.repeats or other.repeats or shared,
            rows=self.rows + other.rows,
            is_whole=self.is_whole and other.is_whole,
        )

    @property
    def distinct(self) -> float:
        if not self.repeats:
            return self.present
        if len(self.least_hashes) < _SKETCH:
            return len(self.least_hashes)
        return (_SKETCH - 1) * 2.0**64 / float(self.least_hashes[-1])


def text_hashes(words: Any) -> Array:
    """Of each word's length and first bytes."""
    if not len(words):
        return np.zeros(0, np.uint64)
    lengths = to_numpy(pc.binary_length(words), np.int32, 0)
    starts = pc.binary_slice(words.cast(pa.binary()), 0, _HASHED_BYTES)
    ends = np.cumsum(np.minimum(lengths, _HASHED_BYTES))
    content = np.frombuffer(starts.buffers()[2] or b"", np.uint8)[: ends[-1]]
    places = np.arange(len(content)) - np.repeat(np.r_[0, ends[:-1]], np.diff(ends, prepend=0))
    running = np.cumsum(content * hashing.mixed(np.arange(_HASHED_BYTES))[places])
    sums = np.diff(np.r_[np.uint64(0), running][np.r_[0, ends]])
    return hashing.mixed(sums + lengths.astype(np.uint64))
