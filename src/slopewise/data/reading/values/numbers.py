"""Numbers as people write them: with either decimal mark, grouping, signs and units."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import CURRENCY, TO_ASCII
from slopewise.data.reading.tables.strings import (
    blank_unless,
    contains_byte,
    distinct,
    floats,
    is_among,
    matches,
    rewrite,
    spread,
    take,
    texts,
)
from slopewise.data.reading.values.units import PERCENT, is_unit, unit_key
from slopewise.support.arrays import Array

_COMMON_MISSING = texts(["NA", "N/A", "?", "NULL", "null", "None", "-", ".", "#N/A", "\\N", ""])
_WORD = re.compile(r"(?i)(?!n/?a|null|none|inf)[a-z]")
_MOST_SPELLINGS = 200
_NO_ROWS = np.zeros(0, np.intp)


def _pattern(mark: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    return rf"^[-+]?(?:{digits}|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER_DOT = r"^\s*[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3}|\D*)\s*$"
_NOT_ASCII = f"[{''.join(map(chr, TO_ASCII))}]"
_MAY_HOLD_FIGURE = "\\d|(?i:inf)|^\\W*[-\u2013]|[-\u2013]\\W*$"  # a dash can stand for zero
_PARTS = (
    rf"^(?P<open>[-+(]?) ?(?P<prefix>{CURRENCY}|%)? ?"
    r"(?P<figure>[-+(]? ?(?:[\d.,' ]*\d[.,]?(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))[-)]?)"
    r" ?(?P<suffix>[^\d()+.,' -][^()]{0,24}?)?(?P<close>[-)]?)$"
)


@dataclass(frozen=True, eq=False)
class ParsedNumbers:
    """A column of text, read with each decimal mark that fits it best."""

    values: dict[str, Array]  # by mark; NaN where a cell is missing or no number
    strays: dict[str, Array]  # by mark; the rows that hold something else
    shows_mark: bool  # false for plain whole numbers
    units: tuple[str, ...] = ()
    unit_of: Array | None = None  # each row's place in ``units``, or -1
    spellings: tuple[Any, Array] | None = None  # as from ``tidy_words``, unless all is plain
    coded: tuple[Any, Array] | None = None  # as from ``distinct``, where no cell has a figure

    @property
    def first_mark(self) -> str:
        return next(iter(self.values))

    def under(self, mark: str) -> Array:
        """Or under the other mark, if only that fits."""
        return self.values.get(mark, self.values[self.first_mark])

    def speaks_against(self, mark: str) -> bool:
        """Whether the cells that both marks read alike make the others implausible under this one:
        as in 37, 999, 1.036, or in a workbook's 1.5 beside the text 1,250.
        """
        if len(self.values) < 2:
            return False
        own, other = (np.abs(self.values[one]) for one in (mark, "," if mark == "." else "."))
        sure = own[(own == other) & (own > 0) & ~np.isin(own, [99, 999, 9999])]  # no codes for gaps
        small, large = own[own < other], own[own > other]
        if not len(sure):
            return False
        if (sure % 1).any():
            return bool(len(large) and large.min() > 30 * sure.max())
        is_padded = (np.round(1000 * small) % 10 == 0).any()  # then 37 would be 37.000
        return bool(
            len(small) and sure.max() > 10 * small.min() and (sure.max() >= 100 or is_padded)
        )

    def sizes(self) -> dict[str, float]:
        """The largest magnitude under each mark."""
        return {mark: np.fmax.reduce(np.abs(self.under(mark)), initial=0) for mark in _PATTERNS}


def tidy_words(cells: Any) -> tuple[Any, Array]:
    """The distinct cells, trimmed and with ASCII digits, and each row's position among them."""
    words, positions = distinct(cells)
    return _tidied(words), positions


def _tidied(words: Any) -> Any:
    if pc.any(matches(words, _NOT_ASCII)).as_py():
        words = texts(word.translate(TO_ASCII) for word in words.to_pylist())
    return pc.utf8_trim_whitespace(words)


def read_numbers(cells: Any, missing: Collection[str]) -> ParsedNumbers:
    plain = _read_plain(cells)
    if plain is not None:
        dotted = contains_byte(cells, b".")
        if not dotted or not all(
            pc.all(matches(part, _EITHER_DOT)).as_py() is not False for part in (cells[:200], cells)
        ):
            return ParsedNumbers({".": plain}, {".": _NO_ROWS}, shows_mark=dotted)
    _, positions = coded = distinct(cells)
    words, _ = spellings = _tidied(coded[0]), positions
    absent = is_among(words, missing)
    if not pc.any(matches(words, _MAY_HOLD_FIGURE)).as_py():
        nothing, rows = (
            np.full(len(cells), np.nan),
            np.flatnonzero(spread(~absent, positions, False)),
        )
        return ParsedNumbers({".": nothing}, {".": rows}, False, spellings=spellings, coded=coded)
    figures, beside = _split(words)
    units, unit_of, known = _name_units(beside, len(words))
    values, strays = {}, {}
    for mark, pattern in _PATTERNS.items():
        digits = blank_unless(figures, matches(figures, pattern))
        digits = rewrite(digits, "[,' ]" if mark == "." else "[.' ]", "")
        values[mark] = np.where(
            known & ~absent, floats(pc.replace_substring(digits, ",", ".")), np.nan
        )
        strays[mark] = np.flatnonzero(spread(np.isnan(values[mark]) & ~absent, positions, False))
    shows_mark = not np.array_equal(values["."], values[","], equal_nan=True)
    fewest = min(map(len, strays.values()))
    best = [mark for mark in values if len(strays[mark]) == fewest] if shows_mark else ["."]
    return ParsedNumbers(
        values={mark: spread(values[mark], positions, np.nan) for mark in best},
        strays={mark: strays[mark] for mark in best},
        shows_mark=shows_mark,
        units=units,
        unit_of=spread(unit_of, positions, -1) if units else None,
        spellings=spellings,
    )


def _read_plain(cells: Any) -> Array | None:
    """The fast way, for numbers as programs write them."""
    if len(cells) and _WORD.match(cells[0].as_py() or ""):  # a cast that fails is slow
        return None
    parts, gaps = [], False
    for chunk in cells.chunks:
        while True:
            text = chunk
            if gaps:
                text = pc.ascii_trim_whitespace(chunk)
                text = blank_unless(text, pc.invert(pc.is_in(text, _COMMON_MISSING)))
            try:
                text[:20].cast(pa.float64())  # a failing cast still goes through the whole chunk
                parts.append(floats(text))
                break
            except pa.ArrowInvalid:
                if gaps:
                    return None
                gaps = True
    return np.concatenate(parts) if parts else np.zeros(0)


def _split(words: Any) -> tuple[Any, Any]:
    """Each word's signed figure, and what stands beside it; None if nothing ever does."""
    if not pc.any(matches(words, r"[^\d.,eE-]|-$|\d[eE]$")).as_py():
        return words, None
    # A pattern with one of Unicode's classes takes a millisecond to compile, at every call.
    is_ascii = pc.all(pc.string_is_ascii(words)).as_py()
    blank, letter = (r"\s", "[A-Za-z]") if is_ascii else (r"[\s\p{Z}]", r"\pL")
    for pattern, replacement in [
        (r"""^(?:="(.*)"|'(.*))$""", r"\1\2"),  # how spreadsheets keep a number as text
        ("\u2013", "-"),
        ("\u2019", "'"),
        (f"{blank}+", " "),
        (r"(\d)[.,]--?($| )", r"\1\2"),  # a price of 5,- is 5
        (rf"^({CURRENCY}) ?-$|^- ?({CURRENCY})$", r"\1\2 0"),  # accountants' zero
        (rf"\d\. ?{letter}", "?"),  # 7.jpg and "1. Low" have no unit
    ]:
        words = rewrite(words, pattern, replacement)
    opening, prefix, figure, suffix, closing = pc.extract_regex(words, _PARTS).flatten()
    nothing, space = texts(["", " "])
    figures = pc.binary_join_element_wise(opening, figure, closing, nothing)
    figures = rewrite(figures, r"^\((.*)\)$|^([\d.,' ]+)-$", r"-\1\2")  # accountants' negatives
    beside = pc.utf8_trim_whitespace(pc.binary_join_element_wise(prefix, suffix, space))
    return rewrite(figures, r"^([-+]) ", r"\1"), beside


def _name_units(beside: Any, size: int) -> tuple[tuple[str, ...], Array, Array]:
    """The distinct units; each word's place among them, or -1; and whether it can be a number."""
    if beside is None:
        return (), np.full(size, -1), np.ones(size, bool)
    spellings, positions = distinct(pa.chunked_array([beside]))
    units: dict[str, tuple[int, str]] = {}
    places, known = np.full(len(spellings), -1), is_among(spellings, [""]).copy()
    # Text that starts with a figure has endless endings; units are few.
    uses = np.bincount(positions + 1, minlength=len(spellings) + 1)[1:]
    commonest = np.sort(np.argsort(-uses, kind="stable")[:_MOST_SPELLINGS])
    for at, text in zip(commonest, take(spellings, commonest).to_pylist(), strict=True):
        if is_unit(text):
            known[at] = True
            key = unit_key(text)
            places[at] = units.setdefault(key, (len(units), key if key == PERCENT else text))[0]
    names = tuple(name for _, name in units.values())
    return names, spread(places, positions, -1), spread(known, positions, False)
