"""Numbers as people write them: with either decimal mark, grouping, signs and units."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.cells import CURRENCY
from slopewise.data.reading.strings import (
    contains_byte,
    distinct,
    is_among,
    matches,
    rewrite,
    spread,
)
from slopewise.support.arrays import Array

_COMMON_MISSING = ["NA", "N/A", "?", "NULL", "null", "None", "-", ".", "#N/A", "\\N"]
_SPACE = r"[\s\p{Z}]"


def _pattern(mark: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"^[-+]?(?:{digits}|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER_DOT = r"^\s*[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3}|\D*)\s*$"


@dataclass(frozen=True, eq=False)
class Reading:
    """A column read with one decimal mark. Cells that are missing or no number are NaN."""

    values: Array
    stray: Array | None = None  # the rows that hold something else

    @property
    def strays(self) -> int:
        return 0 if self.stray is None else len(self.stray)


@dataclass(frozen=True, eq=False)
class Readings:
    """One reading for each mark that fits the column best; two mean that it cannot tell."""

    by_mark: dict[str, Reading]
    shows_mark: bool  # false for plain whole numbers
    percent: bool = False


def read_numbers(cells: Any, missing: Collection[str]) -> Readings:
    plain = _read_plain(cells)
    if plain is not None:
        dotted = contains_byte(cells, b".")
        if not dotted or not all(
            pc.all(matches(part, _EITHER_DOT)).as_py() is not False for part in (cells[:200], cells)
        ):
            return Readings({".": Reading(plain)}, shows_mark=dotted)
    words, positions = distinct(cells)
    words = pc.utf8_trim_whitespace(words)
    absent = is_among(words, missing)
    percent = np.asarray(pc.match_substring(words, "%"))
    bare = _strip_units(words)
    readings, values = {}, {}
    for mark, pattern in _PATTERNS.items():
        fits = matches(bare, pattern)
        digits = rewrite(pc.if_else(fits, bare, None), "[,' ]" if mark == "." else "[.' ]", "")
        numbers = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        values[mark] = np.where(absent, np.nan, numbers.to_numpy(zero_copy_only=False))
        stray = spread(~np.asarray(fits) & ~absent, positions, False)
        readings[mark] = Reading(spread(values[mark], positions, np.nan), np.flatnonzero(stray))
    if np.array_equal(values["."], values[","], equal_nan=True):
        return Readings({".": readings["."]}, shows_mark=False, percent=bool(percent.any()))
    fewest = min(reading.strays for reading in readings.values())
    best = {mark: reading for mark, reading in readings.items() if reading.strays == fewest}
    return Readings(best, shows_mark=True, percent=bool(percent.any()))


def _read_plain(cells: Any) -> Array | None:
    """The fast way, for numbers as programs write them."""
    parts, gaps = [], False
    for chunk in cells.chunks:
        while True:
            text = chunk
            if gaps:
                text = pc.ascii_trim_whitespace(chunk)
                text = pc.if_else(pc.is_in(text, pa.array([*_COMMON_MISSING, ""])), None, text)
            try:
                text[:20].cast(pa.float64())  # a failing cast still goes through the whole chunk
                parts.append(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
                break
            except pa.ArrowInvalid:
                if gaps:
                    return None
                gaps = True
    return np.concatenate(parts) if parts else np.zeros(0)


def _strip_units(words: Any) -> Any:
    steps = [
        (r"""^(?:="(.*)"|'(.*))$""", r"\1\2"),  # how spreadsheets keep a number as text
        ("[\u2212\u2013]", "-"),
        ("\u2019", "'"),
        (rf"{_SPACE}*(?:{CURRENCY}|%){_SPACE}*", ""),
        (rf"{_SPACE}+", " "),
        (r"^\((.*)\)$|^([\d.,' ]+)-$", r"-\1\2"),  # accountants' negatives
        (r"^([-+]) ", r"\1"),
    ]
    if not pc.any(matches(words, r"[^\d.,eE-]|-$")).as_py():
        return words
    for pattern, replacement in steps:
        words = rewrite(words, pattern, replacement)
    return words
