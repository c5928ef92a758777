"""A table as it was read: named Arrow columns, not yet given a meaning."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from slopewise.support import limits
from slopewise.support.notes import Note, unknown


class Damage(NamedTuple):
    """Why a row cannot be used."""

    place: str  # such as "line 12"
    reason: str  # a whole sentence, which names the place too


class Coded(NamedTuple):
    """What a file stores for a column that it shows as labels or dates, wholly or in part."""

    codes: Any
    labels: dict[Any, str]  # all that it declares


def row_place(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    columns: dict[str, Any]
    rows: int
    has_header: bool = True
    place: Callable[[int], str] = row_place  # where a row is, for messages
    assumed: tuple[str, ...] = ()  # what reading took for granted, in a few words each
    damaged: dict[int, Damage] = field(default_factory=dict)  # rows left blank
    unnamed: frozenset[str] = frozenset()  # columns whose header cell was empty
    separator: str | None = None
    file: str | None = None  # where there are several
    sparse: Any = None  # a LIBSVM file's entries, by its own indices; wide ones are only here
    percent: frozenset[str] = frozenset()  # workbook columns that show a stored 0.12 as 12%
    source_names: dict[str, str] = field(default_factory=dict)  # where cleaning changed one
    index_range: tuple[int, int] | None = None  # the least and greatest index in a LIBSVM file
    skipped: dict[str, int] = field(default_factory=dict)  # lines, by their kind
    notes: tuple[Note, ...] = ()
    coded: dict[str, Coded] = field(default_factory=dict)  # of a Stata, SPSS or SAS file
    labels: dict[str, str] = field(default_factory=dict)  # of the columns of such a file
    weight: str | None = None  # the column that the file itself is weighted by

    def where(self, row: int) -> str:
        """A row's place, to start a sentence with."""
        place = self.place(row)
        return place[0].upper() + place[1:]

    def find(self, name: object) -> str | None:
        """The column of this name, forgiving padding and case where that leaves one choice."""
        wanted = clean_name(name)
        if wanted in self.columns:
            return wanted
        alike = [known for known in self.columns if _loose(known) == _loose(wanted)]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, name: object) -> str:
        found = self.find(name)
        if found is None:
            raise unknown("column", name, self.columns)
        return found


def clean_name(name: object) -> str:
    text = unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def _loose(name: str) -> str:
    return name.casefold().replace("_", " ")


def generated_names(count: int) -> list[str]:
    return [f"x{number}" for number in range(1, count + 1)]


def changed_names(names: Iterable[str], given: Iterable[object]) -> dict[str, str]:
    """The source's own spelling of each name that only cleaning changed."""
    pairs = zip(names, map(str, given), strict=True)
    return {name: own for name, own in pairs if own != name == clean_name(own)}


def distinct_names(names: Iterable[object]) -> list[str]:
    """Clean names: an empty one becomes ``x3``, and a second ``a`` becomes ``a_2``."""
    cleaned = [clean_name(name) for name in names]
    limits.check("columns", len(cleaned), limits.COLUMNS, "Pass a sparse matrix or a LIBSVM file.")
    reserved, uses = set(cleaned), dict.fromkeys(cleaned, 0)
    distinct = []
    for number, name in enumerate(cleaned, 1):
        uses[name] += 1
        chosen = name
        if not name or uses[name] > 1:
            chosen = f"{name}_{uses[name]}" if name else f"x{number}"
            while chosen in reserved:
                chosen += "_"
            reserved.add(chosen)
        distinct.append(chosen)
    return distinct
