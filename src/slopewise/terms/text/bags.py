"""The set of tokens in each row: its words, its pairs of words, and its runs of letters.

The three are spelled ``free``, ``free entry`` and ``[ fre]``, so that none can pass for another.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_map
from slopewise.terms.text.alphabet import RUN_LENGTHS
from slopewise.terms.text.splitting import Sequences, split
from slopewise.terms.text.strings import (
    content_of,
    from_content,
    joined,
    numbered,
    numbers_of,
    take,
)


@dataclass(frozen=True, eq=False)
class Bag:
    holds: Any  # a CSR matrix of truths: rows by tokens
    tokens: Any  # Arrow strings
    words: int = 0  # how many of the first tokens are words

    def take(self, rows: Array | slice) -> "Bag":
        return replace(self, holds=self.holds[rows])


class _Pairs(NamedTuple):
    holds: Any  # rows by distinct pairs
    firsts: Array  # the first word of each
    seconds: Array


def bag_of(cells: Any, with_runs: bool) -> Bag:
    """Each kind of token is sorted, so a row's order does not depend on the other rows."""
    text = split(cells)
    by_word = _by_word(text)
    words, pairs = _both(partial(_of_words, by_word), partial(_of_pairs, by_word))
    parts, tokens = [words, pairs.holds], [text.words]
    if with_runs:
        runs = runs_of(text.words)
        parts.append((runs.holds.T.tocsr() @ words.T).T)
    holds, spelled = _both(
        lambda: sparse.hstack(parts, "csc").tocsr(),
        lambda: joined(take(text.words, pairs.firsts), " ", take(text.words, pairs.seconds)),
    )
    tokens += [spelled, runs.tokens] if with_runs else [spelled]
    return Bag(holds, pa.concat_arrays(tokens), len(text.words))


def joined_bags(bags: list[Bag]) -> Bag:
    """The rows of all. Words stay ahead of the other tokens."""
    words = [bag.tokens[: bag.words] for bag in bags]
    pieces = [*words, *(bag.tokens[bag.words :] for bag in bags)]
    coded = pa.concat_arrays(pieces).dictionary_encode()  # in the order of their first use
    places = np.split(numbers_of(coded.indices), np.cumsum(list(map(len, pieces)))[:-1])
    rows = [
        sparse.csr_array(
            (bag.holds.data, np.append(first, rest)[bag.holds.indices], bag.holds.indptr),
            (bag.holds.shape[0], len(coded.dictionary)),
        )
        for bag, first, rest in zip(bags, places, places[len(bags) :], strict=False)
    ]
    count = 1 + max(own.max(initial=-1) for own in places[: len(bags)])
    return Bag(sparse.vstack(rows, "csr"), coded.dictionary, int(count))


def _both(first: Callable[[], Any], second: Callable[[], Any]) -> Iterator[Any]:
    return ordered_map(call, (first, second))


def _by_word(text: Sequences) -> Any:
    """Rows by words, as CSC. Each use has an entry: the word before, or one past the last word.

    Going between CSR and CSC is a stable counting sort, and keeps repeated entries apart.
    """
    before = np.roll(text.ids, 1)
    before[text.starts[text.starts < len(before)]] = len(text.words)
    starts = text.starts.astype(np.int32 if len(before) < 2**31 else np.int64)
    return sparse.csr_array((before, text.ids, starts), (text.rows, len(text.words))).tocsc()


def _of_words(by_word: Any) -> Any:
    return _holders(by_word.indices, by_word.indptr, by_word.shape[0])


def _of_pairs(by_word: Any) -> _Pairs:
    height, words = by_word.shape
    uses = by_word.indices, by_word.data, by_word.indptr
    by_first = sparse.csr_array(uses, (words, words + 1)).tocsc()
    starts = by_first.indptr[:-1]
    seconds, rows = by_first.indices[: starts[-1]], by_first.data[: starts[-1]]
    bounds = np.flatnonzero(_begins(seconds, starts)).astype(starts.dtype)
    firsts = np.repeat(np.arange(words), np.diff(np.searchsorted(bounds, starts)))
    return _Pairs(_holders(rows, bounds, height), firsts, seconds[bounds[:-1]])


def _begins(values: Array, bounds: Array) -> Array:
    """Whether each place, up to the end, is a bound or has another value than the one before."""
    begins = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:-1])
    begins[bounds] = True
    return begins


def _holders(rows: Array, bounds: Array, height: int) -> Any:
    """A CSC matrix of truths, from the sorted rows of each column, which may repeat."""
    holds = sparse.csc_array(
        (np.ones(len(rows), bool), rows.copy(), bounds.copy()), (height, len(bounds) - 1)
    )
    holds.has_sorted_indices = True
    holds.sum_duplicates()
    return holds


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
    entries = np.ones(len(ids), bool), (np.concatenate(sources).astype(np.int32), ids)
    return Bag(sparse.csr_array(entries, (len(words), len(runs))), joined("[", runs, "]"))


def are_runs(tokens: Any) -> Array:
    """The pair of the words ``[`` and ``]`` is none."""
    offsets, content = content_of(tokens)
    is_bracketed = (content[offsets[:-1]] == ord("[")) & (content[offsets[1:] - 1] == ord("]"))
    seconds = content.take(offsets[:-1] + 1, mode="clip")
    is_pair = (np.diff(offsets) == len("[ ]")) & (seconds == ord(" "))
    return is_bracketed & ~is_pair


def _slices(content: Array, firsts: Array, stops: Array) -> Any:
    offsets = np.append(0, np.cumsum(stops - firsts))
    places = np.repeat(firsts - offsets[:-1], stops - firsts) + np.arange(offsets[-1])
    return from_content(offsets, content[places])
