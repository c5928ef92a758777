"""Columns that name their rows instead of describing them, judged from facts that merge."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.column_names import (
    is_named_code,
    is_named_id,
    is_named_serial,
    is_named_trend,
    words_of,
)
from slopewise.data.reading import prose
from slopewise.data.reading.kinds import MOST_GROUPS, is_free_text
from slopewise.data.reading.strings import to_numpy
from slopewise.support import hashing
from slopewise.support.arrays import Array
from slopewise.terms.columns import Column, Numbers

ROW_NUMBERS, IDENTIFIER, CODES = "row numbers", "an identifier", "codes"
_SKETCH = 4096
_HASHED_BYTES = 64


@dataclass(frozen=True, eq=False, kw_only=True)
class Profile:
    present: int
    least_hashes: Array  # a k-minimum-values sketch of the distinct values
    repeats: bool  # whether some value is known to occur twice
    rows: int = 0  # of text, with those that are empty
    filled: int = 0
    is_whole: bool = False
    run: tuple[float, float] | None = None  # the ends, if the values count up by one

    @classmethod
    def of_numbers(cls, column: Numbers) -> "Profile":
        values = column.values[~column.missing]
        counts_up = len(values) and (np.diff(values) == 1).all()
        hashes = np.unique(hashing.of_floats(values))
        return cls(
            present=len(values),
            least_hashes=hashes[:_SKETCH].copy(),
            repeats=len(hashes) < len(values),
            is_whole=bool((values == np.floor(values)).all()),
            run=(values[0], values[-1]) if counts_up else None,
        )

    @classmethod
    def of_text(cls, cells: Any) -> "Profile":
        words = pc.unique(cells.cast(pa.string()).drop_null())
        hashes, present = np.unique(_hashes(words)), len(cells) - cells.null_count
        return cls(
            present=present,
            least_hashes=hashes[:_SKETCH].copy(),
            repeats=len(words) < present,
            rows=len(cells),
            filled=int(np.count_nonzero(~prose.absent(cells.cast(pa.string()), ()))),
        )

    def __add__(self, other: "Profile") -> "Profile":
        if not (self.present and other.present):
            return replace(self if self.present else other, rows=self.rows + other.rows)
        hashes, run = np.union1d(self.least_hashes, other.least_hashes), None
        if self.run and other.run and other.run[0] == self.run[1] + 1:
            run = self.run[0], other.run[1]
        shared = len(hashes) < len(self.least_hashes) + len(other.least_hashes)
        return Profile(
            present=self.present + other.present,
            least_hashes=hashes[:_SKETCH].copy(),
            repeats=self.repeats or other.repeats or shared,
            rows=self.rows + other.rows,
            filled=self.filled + other.filled,
            is_whole=self.is_whole and other.is_whole,
            run=run,
        )

    @property
    def distinct(self) -> float:
        if not self.repeats:
            return self.present
        if len(self.least_hashes) < _SKETCH:
            return len(self.least_hashes)
        return (_SKETCH - 1) * 2.0**64 / float(self.least_hashes[-1])


def _hashes(words: Any) -> Array:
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


def may_identify(name: str, column: Column, unnamed: bool) -> bool:
    """A quick look, which spares most numbers a profile."""
    if not isinstance(column, Numbers) or column.kind != "number":
        return False
    head = column.values[:100][~np.isnan(column.values[:100])]
    named = unnamed or is_named_id(name) or is_named_serial(name) or is_named_code(name)
    return bool((head == np.floor(head)).all() and (named or (np.diff(head) == 1).all()))


def judge_numbers(name: str, profile: Profile, unnamed: bool) -> str | None:
    """Why the column is no measurement, if it is none."""
    if profile.present < 3 or not profile.is_whole:
        return None
    is_serial, is_long = unnamed or is_named_serial(name), profile.present >= 20
    if is_named_code(name) and profile.distinct > 2:
        return IDENTIFIER if is_free_text(profile.distinct, profile.present) else CODES
    if is_named_id(name):
        return IDENTIFIER
    words, is_trend = words_of(name), is_named_trend(name)
    if profile.run and (is_serial or (profile.run[0] in (0, 1) and is_long and not is_trend)):
        return ROW_NUMBERS
    is_label = unnamed or (is_serial and is_long and (words[-1] != "index" or len(words) == 1))
    return ROW_NUMBERS if is_label and not profile.repeats else None


def is_grouping(profile: Profile) -> bool:
    """An identifier of a few groups, such as shops, makes a good category."""
    return profile.repeats and profile.distinct <= MOST_GROUPS
