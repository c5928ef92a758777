"""Decide what a column of text holds: numbers, dates, labels, or nothing of use."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import STATA_MISSING, is_missing
from slopewise.data.reading.tables.strings import distinct, flags, floats, is_among, matches, take
from slopewise.data.reading.values import dates, units
from slopewise.data.reading.values.numbers import ParsedNumbers, tidy_words
from slopewise.support.arrays import Array

FEW = 12
FREE_TEXT = "an identifier or free text"
_MOST_UNITS = 5
_HEAD = 200
_POWERS = 10.0 ** np.arange(1, 20)
_MARK = r"[*†‡§¶¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉ]+|\[[\w ]+\]|\(\w{1,2}\)"
_MARKED = (  # a letter that follows a whole number at once is part of a code, as in 12a
    rf"^\s*(?:[<>~≤≥≈*] ?[-+]?[\d.,]+|[-+]?(?:[\d.,]+(?:(?: ?(?:{_MARK}))+| [a-zA-Z]{{1,2}})"
    r"|[\d,]*\.\d+[a-z]))\s*$"
)
_ODD_SPELLINGS = [r"\(\d+\)", r"\d+-", r"\+\d+", r"\d+[eE]\d+"]


@dataclass(frozen=True)
class Unusable:
    """A column that can be no feature as it stands."""

    reason: str
    kind: str = "identifier"  # or "type"


def kind_of(cells: Any, parsed: ParsedNumbers) -> str | Unusable:
    """ "number", "temporal" or "category"."""
    values, rows = _without_labels(parsed)
    if not len(rows):
        nothing = np.isnan(values[:_HEAD]).all() and np.isnan(values).all()
        suffixes = nothing and is_among(tidy_words(cells)[0], STATA_MISSING).any()  # .c and .h
        return "category" if suffixes else "number"
    assert parsed.spellings is not None
    words, has_figures = parsed.spellings[0], parsed.coded is None
    if not has_figures and not is_free_text(len(words), len(rows)):
        return "category"
    strays, found = parsed.spellings[1][rows], np.count_nonzero(~np.isnan(values))
    sampled = Counter(take(words, strays[:: max(1, len(strays) // 100)]).to_pylist())
    if len(rows) > found and dates.look_temporal(
        {x: n for x, n in sampled.items() if not is_missing(x)}
    ):
        return "temporal"
    uses = np.bincount(strays, minlength=len(words))
    counts = np.bincount(distinct(pa.chunked_array([pc.utf8_lower(words)]))[1], uses)
    counts = counts[counts > 0]  # of each stray word, in any case
    numbers, present = _count_distinct(values), found + len(rows)
    share, rarest = len(rows) / present, counts.min()
    # "0, 1, 2, 3+" is a scale with a word in it. Among measurements a word is damage.
    scale = numbers <= FEW and (share > 0.5 or rarest >= max(3, 0.05 * len(cells)))
    codes = len(counts) > FEW and share > 0.1
    if found and not (scale or codes) and (share <= 0.5 or len(counts) <= 3):
        return "number"
    levels = len(counts) + numbers
    if found and levels > FEW and 2 * uses[flags(matches(words, _MARKED))].sum() > len(rows):
        return "number"  # with footnote marks, which reading them will report
    if is_free_text(levels, int(present)):
        return Unusable(FREE_TEXT, "identifier")
    return "category"


def is_free_text(levels: float, present: int) -> bool:
    """Whether labels hardly repeat. Pairs do, even where a third of them lack their second row."""
    return levels - 1 > 0.6 * present


def _count_distinct(values: Array) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _without_labels(parsed: ParsedNumbers) -> tuple[Array, Array]:
    """The values and stray rows, where "2B" or "1 year" is a stray unless the column measures."""
    values, strays = parsed.values[parsed.first_mark], parsed.strays[parsed.first_mark]
    if parsed.unit_of is None:
        return values, strays
    present = ~np.isnan(values)
    used = np.unique(parsed.unit_of[present & ((parsed.unit_of >= 0) | (values != 0))]).tolist()
    words = [at for at in used if at >= 0 and not units.is_symbol(parsed.units[at])]
    lettered = any(units.is_code_letter(parsed.units[at]) for at in words)
    rows, numbers = np.count_nonzero(present), _count_distinct(values)
    named = all(units.is_measure(parsed.units[at]) for at in words)
    uniform = len(used) == 1 and not len(strays) and (named or 2 * numbers > rows)
    measures = (
        len(used) <= (1 if lettered else _MOST_UNITS) and 10 * len(strays) <= rows and numbers > FEW
    )
    if uniform or measures:
        return values, strays
    labels = present & np.isin(parsed.unit_of, words)
    return np.where(labels, np.nan, values), np.union1d(strays, np.flatnonzero(labels))


def _spellings(cells: Any, missing: Collection[str]) -> list[str]:
    words = (re.sub(r"""^="(.*)"$|^'""", r"\1", word) for word in tidy_words(cells)[0].to_pylist())
    return [word for word in words if word.lower() not in missing]


def _head(cells: Any) -> list[str]:
    """A look at these spares ordinary numbers a second pass."""
    return [word.strip(" ='\"") for word in cells[:_HEAD].unique().to_pylist() if word]


def are_plain_whole(cells: Any, values: Array) -> bool:
    """A quick test that spares most columns of whole numbers the search for codes."""
    head = values[:_HEAD]
    if (head > np.floor(head)).any():
        return False
    widths = floats(pc.binary_length(cells[:_HEAD]))
    digits = np.searchsorted(_POWERS, np.abs(head), side="right") + 1 + (head < 0)
    present = ~np.isnan(head)
    if (widths != digits)[present].any():
        return False
    # In a sorted file, the first of the codes may have no leading zeros.
    return not present.any() or widths[present].min() < max(3, widths[present].max())


def leading_zeros(cells: Any, values: Array, missing: Collection[str]) -> str | None:
    """For numbers such as 02134: "codes", or "unsure" if they could as well be padded amounts."""
    head = values[:_HEAD]
    if (head > np.floor(head)).any():
        return None
    words = [word for word in _head(cells) if word.isdecimal()]
    widths = set(map(len, words))
    zero_led = any(len(word) > 1 and int(word[0]) == 0 for word in words)
    if max(widths, default=0) < 3 or not (zero_led or len(widths) == 1):
        return None
    if not zero_led and not np.fmin.reduce(values) < 10.0 ** (min(max(widths), 300) - 1):
        return None
    words = _spellings(cells, missing)
    padded = [word for word in words if len(word) > 1 and word[0] == "0"]
    same_width = len(set(map(len, words))) == 1
    if not (padded and all(map(str.isdecimal, words))):
        return None
    if not (same_width or 2 * len(padded) >= len(words)):
        return None
    numbers = np.array(words, dtype=np.float64)
    repeated = 2 * len(words) <= np.count_nonzero(~np.isnan(values))
    # A day of the year fills its range, and a padded amount has room to spare.
    amounts = 2 * len(words) > np.ptp(numbers) or all(word.startswith("00") for word in words)
    if not numbers.all():  # 00000 is how a padded amount says "nothing"
        return "unsure"
    return "codes" if repeated and (len(words) <= FEW or not amounts) else "unsure"


def is_oddly_spelled(cells: Any, missing: Collection[str], commas_are_usual: bool) -> bool:
    """Whether a few numbers could be labels: (1) and (2), the choices 1,3, or 3.1 and 3.10."""

    def is_odd(words: list[str]) -> bool:
        words = [word for word in words if word.lower() not in missing]
        if not 1 < len(words) <= FEW:
            return False
        lists = [word.split(",") for word in words if "," in word]
        if lists and not commas_are_usual:
            return all(
                len(one) == 2 and len(one[1]) <= 2 and "0" < one[0] != one[1] for one in lists
            )
        if any(re.fullmatch(r"\d+\.[1-9]", word) and f"{word}0" in words for word in words):
            return True
        return any(all(re.fullmatch(odd, word) for word in words) for odd in _ODD_SPELLINGS)

    if len(cells[: 4 * FEW].unique()) > 2 * FEW:
        return False
    return (
        is_odd(_head(cells))
        and is_odd(words := _spellings(cells, missing))
        and 4 * len(words) <= len(cells)
    )
