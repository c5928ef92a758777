"""What a model knows of each column that it reads."""

import contextlib
import datetime as dt
import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.labels import MISSING_LEVEL, LabelIndex
from slopewise.support.notes import quote
from slopewise.terms.columns import Column, Labels, Numbers, Vectors
from slopewise.terms.text.column import LONG_TEXT, TEXT, TEXT_KINDS, Texts

KINDS = {
    "number": "a number",
    "date": "a date, as days since 1970",
    "time": "a time, as hours",
    "category": "a category",
    "vector": "a vector",
    TEXT: "text: words, pairs of words and runs of letters",
    LONG_TEXT: "text: words and pairs of words",
}

_EXAMPLES = {"date": "a date such as 2024-01-31", "time": "a time such as 08:30"}
_MANY_LABELS = 10_000


@dataclass(frozen=True, kw_only=True)
class Feature:
    name: str
    kind: str = "number"
    has_gaps: bool = False  # in training
    fill: float | None = None  # for a missing number; None if one is an error
    fills: tuple[float, ...] = ()  # for a missing vector
    range: tuple[float, float] | None = None  # of the training values
    levels: tuple[str, ...] = ()  # the reference first
    shares: tuple[float, ...] = ()  # of the training weight, for each level
    spellings: dict[str, str] = field(
        default_factory=dict, hash=False
    )  # the level of each other one seen

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def is_text(self) -> bool:
        return self.kind in TEXT_KINDS

    @property
    def is_plain(self) -> bool:
        """Whether a row has one value, and not many."""
        return not self.is_text and self.kind != Vectors.kind

    @cached_property
    def index(self) -> LabelIndex:
        return LabelIndex(self.levels, self.spellings)

    @cached_property
    def share_line(self) -> Array:
        return np.array(self.shares)

    def code_of(self, label: object) -> int:
        """One past the last level stands for any that was not in training."""
        found = self.index.find(label)
        return len(self.levels) if found is None else found

    def number_of(self, value: object, asker: str) -> float:
        """A value that a user writes for this column, as its terms see it."""
        with contextlib.suppress(ValueError):
            if math.isfinite(number := _number(str(value), self.kind)):
                return number
        wanted = _EXAMPLES.get(self.kind, "a number")
        raise InputError(
            f"{asker} needs {wanted} for {quote(self.name)}, not {quote(value)}.", column=self.name
        )

    @property
    def missing_code(self) -> int:
        last = len(self.levels) - 1
        if self.levels[0] == MISSING_LEVEL:
            return 0
        return last if self.levels[last] == MISSING_LEVEL else last + 1

    def typical(self, rows: int) -> Column:
        """The mean; or a level that is unseen, and so gets the average effect."""
        if self.is_category:
            return Labels(np.zeros(rows, np.int32), [f"?{max(self.levels, key=len)}?"])
        if self.is_text:
            return Texts.blank(rows, self.kind)
        if self.kind == Vectors.kind:
            return Vectors(np.tile(self.fills, (rows, 1)), np.zeros(rows, bool))
        return Numbers(np.full(rows, self.fill, np.float64), self.kind)

    def codes(self, column: Labels) -> Array:
        labels, absent = column.labels, len(self.levels)
        if len(labels) == absent and tuple([f"{x}" for x in labels]) == self.levels:
            is_whole = not column.missing.any()
            return column.codes if is_whole else column.looked_up(range(absent), self.missing_code)
        if len(labels) >= max(absent, _MANY_LABELS):
            return column.looked_up(self._find_many(column), self.missing_code)
        return column.looked_up(self.index.find_all(labels, absent), self.missing_code)

    def _find_many(self, column: Labels) -> Array:
        """Arrow finds those that are spelled as in training, sooner than an index is built."""
        from slopewise.terms.text.strings import from_strings, places_among

        labels, absent = column.labels, len(self.levels)
        known = places_among(from_strings(list(map(str, labels))), from_strings(self.levels))
        # One that no row has would be sought at length.
        others = np.flatnonzero((known < 0) & (column.counts()[:-1] > 0)).tolist()
        if others:
            known[others] = self.index.find_all([labels[at] for at in others], absent)
        return known


def _number(text: str, kind: str) -> float:
    if kind == "date":
        moment = dt.datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp() / 86400
    if kind == "time" and ":" in text:
        time = dt.time.fromisoformat(text)
        return (3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6) / 3600
    return float({"True": 1, "False": 0}.get(text, text))
