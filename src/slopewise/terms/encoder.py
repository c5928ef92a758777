"""What both kinds of encoder offer.

A *term* is a coefficient that users see. A *slot* is a column of a block. Each term has a slot,
but the intercept, reference levels and unseen levels have slots too.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopewise.support.arrays import Array
from slopewise.support.notes import listing


class Group(NamedTuple):
    """The terms that come from one column, or from one product of columns."""

    name: str
    terms: range
    categorical: bool


class Encoder(ABC):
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
    def term_slots(self) -> Array: ...

    @property
    @abstractmethod
    def indicators(self) -> Array:
        """Whether each slot is a level, which is never scaled."""

    @property
    @abstractmethod
    def groups(self) -> list[Group]: ...

    @abstractmethod
    def slot_name(self, slot: int) -> str: ...

    @cached_property
    def term_names(self) -> list[str]:
        return [self.slot_name(slot) for slot in self.term_slots.tolist()]

    def name_slots(self, slots: Sequence[int] | Array, most: int = 12) -> str:
        names = [self.slot_name(int(slot)) for slot in slots[:most]]
        return listing(names + [f"{len(slots) - most:,} more"] * (len(slots) > most), most + 1)

    def spread(self, coef: Array) -> Array:
        """From coefficients of terms, in the last axis, to those of slots."""
        slots = np.zeros((*coef.shape[:-1], self.slots))
        slots[..., self.term_slots] = coef
        return slots
