"""A design lays out all of a model's slots: the intercept, the dense ones, then the scattered."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.expressions import Expression
from slopewise.support.notes import listing
from slopewise.terms.features import Feature
from slopewise.terms.term import Term


class Group(NamedTuple):
    """The coefficients that come from one column, or from one product of columns."""

    name: str
    coefs: range
    categorical: bool


class Placed(NamedTuple):
    term: Term
    coefs: slice
    slots: slice


class Design(ABC):
    kind: ClassVar[str]  # its tag in the model file

    # A matrix has none of these: its columns are used as they are.
    features: tuple[Feature, ...]
    terms: tuple[Term, ...]

    @cached_property
    def named(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @property
    def placed(self) -> list[Placed]:
        """In the order of the terms."""
        return []

    @property
    @abstractmethod
    def inputs(self) -> list[str]:
        """The names of the columns that are read."""

    @property
    @abstractmethod
    def slots(self) -> int: ...

    @property
    @abstractmethod
    def dense(self) -> int:
        """The number of dense columns, which have the slots from 1 on."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many coefficients there are, the intercept aside."""

    @property
    @abstractmethod
    def coef_slots(self) -> Array: ...

    @property
    @abstractmethod
    def indicators(self) -> Array:
        """Whether each slot is used as it is, like a level's, and never scaled."""

    @property
    @abstractmethod
    def groups(self) -> list[Group]: ...

    @abstractmethod
    def slot_name(self, slot: int) -> str: ...

    @abstractmethod
    def expressions(self, coef: Array, centre: Array) -> list[Expression]:
        """The parts that add up to the scores, without the intercept or any that is zero."""

    @property
    def penalties(self) -> list[tuple[Array, tuple[Array, ...]]]:
        """The slots of each term that brings penalty matrices, with those."""
        return []

    def shrunk(self) -> Self:
        """The same slots, as they predict once their coefficients have been shrunk."""
        return self

    @cached_property
    def coef_names(self) -> list[str]:
        return [self.slot_name(slot) for slot in self.coef_slots.tolist()]

    def name_slots(self, slots: Sequence[int] | Array, most: int = 12) -> str:
        names = [self.slot_name(int(slot)) for slot in slots[:most]]
        if len(slots) > most:
            names.append(f"{len(slots) - most:,} more")
        return listing(names, most + 1)

    def spread(self, coef: Array) -> Array:
        """From coefficients, in the last axis, to those of all slots."""
        slots = np.zeros((*coef.shape[:-1], self.slots))
        slots[..., self.coef_slots] = coef
        return slots
