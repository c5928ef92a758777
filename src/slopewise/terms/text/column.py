"""A column of text, which is tokenised once, as it is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.engine.blocks import ScatteredRows
from slopewise.support.arrays import Array

if TYPE_CHECKING:
    from slopewise.terms.text.bags import Bag

# In long texts, runs of letters would cost several times all the rest and add little.
TEXT, LONG_TEXT = "text", "long text"
TEXT_KINDS = (TEXT, LONG_TEXT)


@dataclass(frozen=True, eq=False)
class Texts:
    bag: "Bag"
    missing: Array
    kind: str

    @classmethod
    def of(cls, cells: Any, missing: Array, kind: str) -> "Texts":
        """``cells`` are Arrow's large strings, and empty where they are missing."""
        from slopewise.terms.text.bags import bag_of

        return cls(bag_of(cells, with_runs=kind == TEXT), missing, kind)

    @classmethod
    def blank(cls, rows: int, kind: str) -> "Texts":
        from slopewise.terms.text.strings import from_strings

        return cls.of(from_strings([""] * rows), np.zeros(rows, bool), kind)

    def take(self, rows: Array) -> "Texts":
        return Texts(self.bag.take(rows), self.missing[rows], self.kind)

    def joined(self, others: Sequence["Texts"]) -> "Texts":
        from slopewise.terms.text.bags import joined_bags

        bag = joined_bags([one.bag for one in (self, *others)])
        return Texts(bag, np.concatenate([one.missing for one in (self, *others)]), self.kind)

    def with_rows(self, rows: ScatteredRows) -> "EncodedTexts":
        return EncodedTexts(
            replace(self.bag, holds=self.bag.holds[:, :0], tokens=None, words=0),
            self.missing,
            self.kind,
            rows,
        )

    def hashes(self) -> Array:
        """The same for rows that have the same words."""
        from slopewise.terms.text.strings import hashes_of

        bag = self.bag
        return bag.holds[:, : bag.words] @ hashes_of(bag.tokens[: bag.words])


@dataclass(frozen=True, eq=False)
class EncodedTexts(Texts):
    """In the slots of one vocabulary, which take the place of the bag's tokens."""

    rows: ScatteredRows

    def take(self, rows: Array) -> "EncodedTexts":
        return super().take(rows).with_rows(self.rows.take(rows))
