"""The words that do most to each row's score."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.terms import Text
from slopewise.terms.designs.table_design import texts_of
from slopewise.terms.text.bags import Bag, runs_of
from slopewise.terms.text.column import TEXT
from slopewise.terms.text.strings import take

_SHOWN = 5
_ROWS_AT_ONCE = 2000


def row_words(batch: Batch, lines: Array) -> dict[str, Array]:
    """For each text column, cells such as ``prize (+1.3), call (+0.62)``, by each row's line."""
    found = {}
    for term, coefs, _ in texts_of(batch.design):
        assert isinstance(term, Text)
        bag, cells = term.bag(batch.columns), []
        has_runs = batch.columns[term.column].kind == TEXT
        parts = WordParts(term, batch.model.coef[:, coefs], bag, has_runs)
        for at in range(0, len(lines), _ROWS_AT_ONCE):
            rows = slice(at, at + _ROWS_AT_ONCE)
            cells += _spelled(parts.of(bag.holds[rows], lines[rows]), bag.tokens)
        found[f"words_{term.column}"] = np.array(cells, object)
    return found


class WordParts:
    """A run of letters is shared equally by the row's words that have it."""

    def __init__(self, term: Text, coef: Array, bag: Bag, has_runs: bool) -> None:
        self._coef, self._words = coef, bag.words
        self._slots = term.slots_of(bag.tokens)
        self._rarity = np.where(self._slots >= 0, term.rarity[self._slots], 0)
        self._runs = runs_of(bag.tokens[: bag.words]).holds if has_runs else None

    def of(self, holds: Any, lines: Array) -> Any:
        """Rows by words and pairs. A row adds up to the text's part of the score of its line."""
        rows, ids = holds.nonzero()
        values = self._rarity[ids]
        lengths = np.sqrt(np.bincount(rows, values**2, len(lines)))
        values *= self._coef[lines[rows], self._slots[ids]] / np.maximum(lengths, 1)[rows]
        parts = sparse.csr_array((values, (rows, ids)), holds.shape)
        if self._runs is None or not len(rows):
            return parts
        first_run = holds.shape[1] - self._runs.shape[1]
        rows, words = holds[:, : self._words].nonzero()
        owners, runs = self._runs[words].nonzero()
        places = rows[owners], first_run + runs
        sharers = sparse.csr_array((np.ones(len(runs)), places), holds.shape)
        shares = np.bincount(owners, parts[places] / sharers[places], len(words))
        own = parts[:, :first_run]
        return own + sparse.csr_array((shares, (rows, words)), own.shape)


def _spelled(parts: Any, tokens: Any) -> list[str]:
    parts.eliminate_zeros()
    rows = np.repeat(np.arange(parts.shape[0]), np.diff(parts.indptr))
    order = np.lexsort((-np.abs(parts.data), rows))
    shown = order[np.arange(len(order)) - parts.indptr[rows] < _SHOWN]
    pairs = zip(take(tokens, parts.indices[shown]).to_pylist(), parts.data[shown], strict=True)
    items = [f"{word} ({part:+.2g})" for word, part in pairs]
    starts = np.searchsorted(rows[shown], np.arange(parts.shape[0] + 1))
    return [", ".join(items[at:stop]) for at, stop in pairwise(starts)]
