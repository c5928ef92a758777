"""What a kind of term must say about itself, and what follows from that.

A term turns one or more columns into *slots*, the columns of a block. Each *coefficient* that
users see has a slot, but reference levels and unseen levels have slots too.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from slopewise.engine.blocks import ScatteredRows
from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression, total
from slopewise.support.registry import Registry
from slopewise.terms.crossing import Crossing
from slopewise.terms.features import Feature
from slopewise.terms.penalties import TermPenalty
from slopewise.terms.values import Values

if TYPE_CHECKING:
    from slopewise.terms.axis import Axis


class Entries(NamedTuple):
    """Rows that each touch a few of a term's slots: a line for each such entry, by rows.

    Only an entry of value 0 may repeat a slot of its row.
    """

    slots: Sequence[Array]
    values: Sequence[Array] | None = None  # None where each counts 1


@dataclass(frozen=True)
class Term(ABC):
    """Frozen data. Its fields are saved with the model; one that is a ``Feature``, by name."""

    kind: ClassVar[str]  # its tag in the model file
    needs_survey: ClassVar[bool] = False  # whether ``learn`` is worth a pass over the rows
    has_one_scale: ClassVar[bool] = False  # whether its slots are shrunk alike, unstandardised

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def encode(self, values: Values) -> Array | Entries | ScatteredRows:
        """Slots by rows if the term is dense, and otherwise its entries."""

    @abstractmethod
    def expression(self, coef: Array, centre: Array) -> Expression:
        """The term's part of the scores, for export. ``coef`` is outputs by coefficients, and
        ``centre`` is taken off each coefficient's slot first.
        """

    def survey(self, values: Values, weights: Array) -> Any:
        """Whatever ``learn`` needs of some rows. Surveys must merge with ``+``."""
        return 0

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self | None:
        """The term as the training rows make it; None if they have no use for it."""
        return self

    def shrunk(self) -> Self:
        """The term as it predicts once its coefficients have been shrunk."""
        return self

    @property
    def is_dense(self) -> bool:
        """Dense slots are centred and scaled. The others are used as they are."""
        return True

    @property
    def slots(self) -> int:
        return 1

    @property
    def size(self) -> int:
        """How many coefficients it has."""
        return self.slots

    @property
    def coef_slots(self) -> Array:
        return np.arange(self.size)

    def slot_name(self, slot: int) -> str:
        return self.name if self.slots == 1 else f"{self.name}[{slot + 1}]"

    def spread(self, coef: Array) -> Array:
        """From its coefficients, in the last axis, to those of its slots."""
        slots = np.zeros((*coef.shape[:-1], self.slots))
        slots[..., self.coef_slots] = coef
        return slots

    @property
    def penalties(self) -> tuple[TermPenalty, ...]:
        """Over its coefficients, in the place of a ridge's diagonal. A shrunk fit learns a strength
        for each.
        """
        return ()

    @property
    def smooths(self) -> dict[str, Array]:
        """The slots of each smooth curve, by name: a line's, and then those of its bends."""
        return {}

    @property
    def crossing(self) -> Crossing | None:
        """If it has one, a shrunk fit treats its reference levels like the others."""
        return None

    @property
    def cell_slots(self) -> Array:
        """The slot of each cell of its crossing, unless it is dense."""
        return np.arange(self.slots)

    @property
    def group(self) -> str:
        """Neighbouring terms of one group are tested, ranked and explained together."""
        return self.name

    @property
    def has_levels(self) -> bool:
        return False

    @property
    def reference(self) -> str | None:
        """The name of the level that its coefficients are against, if there is one."""
        is_plain = self.has_levels and not self.is_dense and len(self.columns) == 1
        return self.slot_name(0) if is_plain and 0 not in self.coef_slots[:1] else None

    @property
    def constituents(self) -> frozenset[str]:
        """One term contains another if it has all of the other's, as ``x:z`` does ``x``."""
        return frozenset([self.group])

    @property
    def axes(self) -> tuple["Axis", ...]:
        """For drawing it, if its first slots are its heights at the places of one or two axes."""
        return ()

    def describe(self) -> str:
        """What it makes of its column, in a few words; empty if there is nothing to add."""
        return ""


def weighted_sum(slots: Sequence[Expression], coef: Array, centre: Array) -> Expression:
    """``Term.expression`` of a dense term, from the expression of each slot."""
    centred = [slot - at if at else slot for slot, at in zip(slots, centre, strict=True)]
    return total([slot * line for slot, line in zip(centred, coef.T, strict=True)])


TERMS = Registry[Term]()
SomeTerm = TypeVar("SomeTerm", bound=type[Term])


def register_term(term: SomeTerm) -> SomeTerm:
    """Make saved models that have such a term load."""
    TERMS.add(term.kind, term)
    return term
