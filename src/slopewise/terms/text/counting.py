"""How many rows have each token: a statistic that merges, in bounded memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from slopewise.support.arrays import Array
from slopewise.terms.text.bags import Bag
from slopewise.terms.text.strings import numbers_of, ordered, take

_MOST_COUNTED = 1 << 22  # tokens; beyond this, merging forgets the rarest
_LEAST_ROWS = 2  # a token of one row would teach nothing, and would give that row away


class Counts(NamedTuple):
    tokens: Any  # Arrow strings
    rows: Array
    weights: Array

    def only(self, places: Array) -> "Counts":
        return Counts(take(self.tokens, places), self.rows[places], self.weights[places])

    def commonest(self, most: int, least_rows: int) -> "Counts":
        """Tokens with as many rows stay or go together, so that their order cannot matter."""
        if np.count_nonzero(self.rows >= least_rows) > most:
            least_rows = np.partition(self.rows, -most - 1)[-most - 1] + 1
        return self.only(np.flatnonzero(self.rows >= least_rows))


@dataclass(frozen=True, eq=False)
class TokenSurvey:
    parts: tuple[Counts, ...]  # added up only once they are large, which keeps merging linear
    weight: float

    @classmethod
    def of(cls, bag: Bag, weights: Array) -> "TokenSurvey":
        rows = np.bincount(bag.holds.indices, minlength=len(bag.tokens))
        sums = rows if (weights == 1).all() else bag.holds.T @ weights
        return cls((Counts(bag.tokens, rows, sums),), float(weights.sum()))

    def __add__(self, other: "TokenSurvey") -> "TokenSurvey":
        parts = self.parts + other.parts
        if sum(len(part.rows) for part in parts) > 2 * _MOST_COUNTED:
            parts = (_summed(parts).commonest(_MOST_COUNTED, 1),)
        return TokenSurvey(parts, self.weight + other.weight)

    def vocabulary(self, most: int) -> Counts:
        """The commonest first, which keeps their coefficients together in the cache."""
        chosen = _summed(self.parts).commonest(most, _LEAST_ROWS)
        order = ordered(chosen.tokens)
        return chosen.only(order[np.argsort(-chosen.rows[order], kind="stable")])


def _summed(parts: tuple[Counts, ...]) -> Counts:
    if len(parts) == 1:
        return parts[0]
    tokens, rows, weights = zip(*parts, strict=True)
    coded = pa.concat_arrays(tokens).dictionary_encode()
    places = numbers_of(coded.indices)
    sums = [np.bincount(places, np.concatenate(lines)) for lines in (rows, weights)]
    return Counts(coded.dictionary, *sums)
