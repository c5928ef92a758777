"""The set of tokens in each row: its words, its pairs of words, and its runs of letters.

The three are spelled ``free``, ``free entry`` and ``[ fre]``, so that none can pass for another.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from slopewise.support.arrays import Array
from slopewise.support.threads import ordered_map
from slopewise.terms.text.alphabet import RUN_LENGTHS
from slopewise.terms.text.splitting import Sequences, split
from slopewise.terms.text.strings import content_of, from_content, joined, numbered, take


@dataclass(frozen=True, eq=False)
class Bag:
    holds: Any  # a CSR matrix of truths: rows by tokens
    tokens: Any  # Arrow strings
    words: int = 0  # how many of the first tokens are words

    def take(self, rows: Array | slice) -> "Bag":
        return replace(self, holds=self.holds[rows])


def bag_of(cells: Any, with_runs: bool) -> Bag:
    """Each kind of token is sorted, so a row's order does not depend on the other rows."""
    text = split(cells)
    parts = list(ordered_map(lambda make: make(text), (_of_words, _of_pairs)))
    if with_runs:
        runs = runs_of(text.words)
        parts.append(Bag((parts[0].holds @ runs.holds).sorted_indices(), runs.tokens))
    holds = sparse.hstack([part.holds for part in parts], "csr")
    return Bag(holds, pa.concat_arrays([part.tokens for part in parts]), len(text.words))


def _of_words(text: Sequences) -> Bag:
    return Bag(_gathered(text.ids, _rows_of(text), text.rows)[0], text.words)


def _of_pairs(text: Sequences) -> Bag:
    rows, width = _rows_of(text), max(len(text.words), 1)
    keys = text.ids[:-1] * np.int64(width) + text.ids[1:]
    together = rows[:-1] == rows[1:]
    holds, distinct = _gathered(keys[together], rows[1:][together], text.rows)
    first, second = np.divmod(distinct, width)
    return Bag(holds, joined(take(text.words, first), " ", take(text.words, second)))


def runs_of(words: Any) -> Bag:
    """A row for each word, which has a space on each side. A space alone is no run."""
    offsets, content = content_of(joined(" ", words, " "))
    characters = np.append(np.flatnonzero(content & 0xC0 != 0x80), len(content))
    owners = np.searchsorted(offsets, characters[:-1], "right") - 1
    firsts, stops, sources = [], [], []
    for length in RUN_LENGTHS:
        lasts = owners[length - 1 :]
        at = np.flatnonzero(owners[: len(lasts)] == lasts)
        at = at[content[characters[at]] != ord(" ")] if length == 1 else at
        firsts.append(characters[at])
        stops.append(characters[at + length])
        sources.append(owners[at])
    runs, ids = numbered(_slices(content, np.concatenate(firsts), np.concatenate(stops)))
    return Bag(_gathered(ids, np.concatenate(sources), len(words))[0], joined("[", runs, "]"))


def _slices(content: Array, firsts: Array, stops: Array) -> Any:
    offsets = np.append(0, np.cumsum(stops - firsts))
    places = np.repeat(firsts - offsets[:-1], stops - firsts) + np.arange(offsets[-1])
    return from_content(offsets, content[places])


def _rows_of(text: Sequences) -> Array:
    return np.repeat(np.arange(text.rows, dtype=np.int32), np.diff(text.starts))


def _gathered(keys: Array, rows: Array, height: int) -> tuple[Any, Array]:
    """Which rows hold each distinct key, and those keys. One sort of both together finds it."""
    shift = height.bit_length()
    if int(keys.max(initial=0)).bit_length() + shift > 63:
        distinct, places = np.unique(keys, return_inverse=True)
        return _gathered(places, rows, height)[0], distinct
    packed = np.left_shift(keys, shift, dtype=np.int64)
    packed |= rows
    packed.sort()
    packed = packed[_is_first(packed)]
    index = np.int32 if len(packed) < 2**31 else np.int64
    owners = np.bitwise_and(packed, (1 << shift) - 1, dtype=np.int32, casting="unsafe")
    packed >>= shift
    firsts = np.flatnonzero(_is_first(packed))
    entries = np.ones(len(owners), bool), owners, np.append(firsts, len(owners)).astype(index)
    return sparse.csc_array(entries, (height, len(firsts))).tocsr(), packed[firsts]


def _is_first(ordered: Array) -> Array:
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first
