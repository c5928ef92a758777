"""Everything that prediction needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.data.schema import Reading
from slopewise.engine.blocks import Block
from slopewise.families.target import Target
from slopewise.model.record import Record
from slopewise.support.arrays import Array, Floats
from slopewise.terms.encoder import Encoder
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.table import TableEncoder


@dataclass(frozen=True, eq=False)
class Model:
    """A row's score is ``level + (terms - centre) @ coef.T``, plus its offset.

    ``centre`` is zero except for terms far from zero, such as timestamps, where going through
    ``intercept`` would lose digits.
    """

    target: Target
    encoder: TableEncoder | MatrixEncoder
    intercept: Floats
    coef: Floats  # outputs by terms
    centre: Floats
    level: Floats
    mean: Floats  # of each term in training
    deviation: Floats
    span: Floats  # two lines: the ends of each term's usual range
    threshold: float
    reading: Reading
    record: Record

    def __post_init__(self) -> None:
        for values in (self.intercept, self.coef, self.centre, self.level):
            values.flags.writeable = False

    def slot_coefficients(self, encoder: Encoder, levels: Array, coef: Array) -> Array:
        slots = encoder.spread(coef)
        slots[..., 0] = levels
        return slots

    def bind(self, encoder: Encoder | None = None) -> "Scorer":
        """``encoder`` is this model's, or its variant for another kind of matrix."""
        encoder = encoder or self.encoder
        centre = np.zeros(encoder.slots)
        centre[encoder.term_slots] = self.centre
        return Scorer(
            self.target,
            self.slot_coefficients(encoder, self.level, self.coef),
            centre[1 : 1 + encoder.dense] if self.centre.any() else None,
            self.threshold,
        )

    @cached_property
    def shown(self) -> Array:
        """Intercepts and coefficients as tables give them; plain softmax is against class one."""
        table = np.column_stack([self.intercept, self.coef])
        return table[1:] - table[0] if self.is_against_first else table

    @property
    def is_against_first(self) -> bool:
        descended = self.record.result.method == "descent"
        return self.target.family.has_free_shift and not self.record.penalised and not descended


@dataclass(frozen=True, eq=False)
class Scorer:
    """A model as it applies to blocks."""

    target: Target
    coef: Array  # outputs by slots
    centre: Array | None
    threshold: float

    def scores(self, block: Block) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            return block.centred(self.centre).scores(self.coef)

    def probabilities(self, scores: Array) -> Array:
        """Classes, in the order of their codes, by rows."""
        family = self.target.family
        return family.link.mean(family.classes.class_scores(scores))

    def decide(self, scores: Array) -> Array:
        """The code of each row's predicted class."""
        return self.target.family.classes.decide(scores, self.cut)

    @property
    def cut(self) -> float:
        """The threshold as a score."""
        return float(self.target.family.link.scores(np.array(self.threshold)))
