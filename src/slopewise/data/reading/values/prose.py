"""Tell prose from names, addresses and codes; and read a column as text."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import MISSING
from slopewise.data.reading.tables.strings import (
    blank_unless,
    distinct,
    flags,
    is_among,
    spread,
    take,
    texts,
)
from slopewise.data.reading.values.findings import Findings
from slopewise.support.arrays import Array
from slopewise.terms.text.column import LONG_TEXT, TEXT, Texts

PADDING = " \t\r\n"
_JUDGED_CELLS, _JUDGED_CHARACTERS, _FEW_LABELS = 1000, 150_000, 100
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Chinese
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_CODE = re.compile(r"[\d_/\\@=]")
_LEAST_PLAIN_WORDS = 3.5  # in the average cell; a name in small letters has fewer
_LEAST_WORDS = 7  # if they have capitals, as headlines do
_ADDRESS_WORDS, _ADDRESS_VARIATION, _ADDRESS_NUMBERED = 15, 0.35, 0.7
_LONG_WORDS = 60
_MOST_NEW = 0.3  # the share of words that occur once; beyond it, whole words say too little


def missing_words(given: Iterable[str]) -> set[str]:
    return {"", *MISSING, *(word.strip().lower() for word in given)}


def absent(cells: Any, given: Iterable[str]) -> Array:
    """Whether each cell is null, or only a word for a missing value."""
    words = missing_words(given)
    trimmed = pc.utf8_trim(cells, PADDING)
    short = pc.utf8_slice_codeunits(trimmed, 0, max(map(len, words)) + 1)
    return is_among(short, words) | flags(cells.is_null())


def read_texts(findings: Findings, name: str, kind: str) -> Texts:
    cells = findings.cells(name)
    if pa.types.is_floating(cells.type):  # as pandas types a column that is empty
        cells = blank_unless(cells, pc.invert(pc.is_nan(cells)))
    cells = cells.cast(pa.large_string()).combine_chunks()
    missing = absent(cells, findings.given_missing)
    if missing.any():
        places = np.where(missing, len(cells), np.arange(len(cells)))
        cells = take(pa.concat_arrays([cells, texts([""]).cast(pa.large_string())]), places)
    return Texts.of(cells, missing, kind)


def first_texts(findings: Findings, name: str) -> list[list[str]]:
    """The words of the first cells that have any. Those are the same on every route."""
    cells, found, room = findings.cells(name), list[list[str]](), _JUDGED_CHARACTERS
    for start in range(0, len(cells), _JUDGED_CELLS):
        some, places = distinct(cells[start : start + _JUDGED_CELLS].cast(pa.string()))
        places = places[spread(~absent(some, findings.given_missing), places, False)]
        spelled = some.to_pylist()
        sizes = np.array(list(map(len, spelled)), np.intp)[places].cumsum()
        taken = places[: min(sizes.searchsorted(room) + 1, _JUDGED_CELLS - len(found))].tolist()
        words = {at: _WORD.findall(spelled[at][:_JUDGED_CHARACTERS]) for at in set(taken)}
        found += map(words.__getitem__, taken)
        room -= int(sizes[len(taken) - 1]) if taken else 0
        if len(found) == _JUDGED_CELLS or room <= 0:
            break
    return found


def holds_prose(findings: Findings, name: str) -> bool:
    """A few short labels, with no gap among them, are known for what they are at a glance."""
    first = findings.cells(name)[:_JUDGED_CELLS].unique()
    labels = first.to_pylist() if len(first) <= _FEW_LABELS else [None]
    gaps = missing_words(findings.given_missing)
    is_terse = all(
        x and x.strip().lower() not in gaps and len(_WORD.findall(x)) < _LEAST_PLAIN_WORDS
        for x in labels
    )
    return not is_terse and is_prose(first_texts(findings, name))


def is_prose(cells: list[list[str]]) -> bool:
    """Names have few words, with capitals. Addresses have numbers, and are alike in length."""
    if not cells or sum(map(len, cells)) < _LEAST_PLAIN_WORDS * len(cells):
        return False
    lengths = np.array(list(map(len, cells)))
    words = [x for cell in cells for x in cell if not _CODE.search(x) and any(map(str.isalpha, x))]
    plain = sum(word == word.lower() for word in words)
    numbered = np.mean([bool(re.search(r"\d", "".join(cell))) for cell in cells])
    is_short_and_even = lengths.std() / _ADDRESS_VARIATION < lengths.mean() < _ADDRESS_WORDS
    if is_short_and_even and numbered > _ADDRESS_NUMBERED:
        return False
    return plain >= _LEAST_PLAIN_WORDS * len(cells) or len(words) >= _LEAST_WORDS * len(cells)


def kind_of_text(cells: list[list[str]]) -> str:
    """Runs of letters are left out where texts are long, and their words spaced and common."""
    text = " ".join(map(" ".join, cells)).lower()
    words, unspaced = Counter(text.split()), len(re.findall(f" [{_UNSPACED}]", text))
    new = unspaced + sum(uses == 1 for uses in words.values())
    is_long = words.total() > _LONG_WORDS * len(cells) and new < _MOST_NEW * words.total()
    return LONG_TEXT if is_long else TEXT
