"""An effect for each word, pair of words and run of letters that a text has."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from slopewise.engine.blocks import ScatteredRows
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, TokenScores
from slopewise.support.notes import count
from slopewise.terms.features import Feature
from slopewise.terms.one_column import ColumnTerm
from slopewise.terms.text.column import EncodedTexts, Texts
from slopewise.terms.values import Values

if TYPE_CHECKING:
    from slopewise.terms.text.bags import Bag
    from slopewise.terms.text.counting import TokenSurvey

_MOST_TOKENS, _MOST_COEFFICIENTS = 1 << 18, 1 << 22
_RARITY_UNIT = 100
_FEW_TOKENS = 5000


@dataclass(frozen=True)
class Text(ColumnTerm):
    """A row has the rarity of each token in it, however often, and is then scaled to length 1."""

    kind = "text"
    is_dense = False
    needs_survey = True
    has_one_scale = True

    column: str
    most: int = _MOST_TOKENS
    tokens: tuple[str, ...] = field(default=(), repr=False, hash=False)
    # In hundredths: 1 less the logarithm of each token's share of the rows.
    rarities: tuple[int, ...] = field(default=(), repr=False, hash=False)

    def __post_init__(self) -> None:
        if len(self.tokens) != len(self.rarities) or min(self.rarities, default=1) < 1:
            raise ValueError("each token needs a rarity above 0")

    @property
    def slots(self) -> int:
        return len(self.tokens)

    def slot_name(self, slot: int) -> str:
        return f"{self.column} has {self.tokens[slot]}"

    def for_outputs(self, outputs: int) -> Self:
        """With many classes the vocabulary is smaller, so that the model's size stays bounded."""
        return replace(self, most=min(self.most, _MOST_COEFFICIENTS // outputs))

    def survey(self, values: Values, weights: Array) -> "TokenSurvey":
        from slopewise.terms.text.counting import TokenSurvey

        return TokenSurvey.of(self.bag(values.columns), weights)

    def learn(self, features: Mapping[str, Feature], survey: "TokenSurvey") -> Self | None:
        found = survey.vocabulary(self.most)
        rarities = np.rint(_RARITY_UNIT * (1 + np.log(survey.weight / found.weights))).astype(int)
        tokens = tuple(found.tokens.to_pylist())
        learned = replace(self, tokens=tokens, rarities=tuple(rarities.tolist()))
        vars(learned).update(vocabulary=found.tokens, rarity=rarities / _RARITY_UNIT)  # as cached
        return learned if tokens else None

    @cached_property
    def rarity(self) -> Array:
        return np.array(self.rarities) / _RARITY_UNIT

    @cached_property
    def vocabulary(self) -> Any:
        """The tokens as Arrow strings."""
        from slopewise.terms.text.strings import from_strings

        return from_strings(self.tokens)

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return dict(zip(self.tokens, range(self.slots), strict=True))

    def slots_of(self, tokens: Any) -> Array:
        """Of Arrow strings; -1 for one that is not known. Arrow would index all for each call."""
        from slopewise.terms.text.strings import places_among

        if len(tokens) > _FEW_TOKENS:
            return places_among(tokens, self.vocabulary)
        return np.array([self._slot_of.get(token, -1) for token in tokens.to_pylist()], np.int32)

    def bag(self, columns: Mapping[str, Any]) -> "Bag":
        column = columns[self.column]
        assert isinstance(column, Texts)
        return column.bag

    def encode(self, values: Values) -> ScatteredRows:
        from slopewise.terms.text.weighting import weighted

        if isinstance(column := values.columns[self.column], EncodedTexts):
            return column.rows
        bag = self.bag(values.columns)
        return weighted(bag.holds, self.slots_of(bag.tokens), self.rarity)

    def expression(self, coef: Array, centre: Array) -> Expression:
        return TokenScores(self.column, self.tokens, self.rarity, coef)

    def describe(self) -> str:
        return f"({count(self.slots, 'token')})"
