"""Training data, before an encoder has been learned from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from slopewise.data.schema import Reading
from slopewise.engine.sources import Source
from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.table import TableEncoder

AnyEncoder = TableEncoder | MatrixEncoder


class RowKeys(NamedTuple):
    """What may decide whether a row is selected."""

    numbers: Array
    target: Array
    groups: Array | None


Selection = Callable[[RowKeys], Array]


class Dataset(ABC):
    target: Target
    reading: Reading

    @property
    def depth(self) -> int:
        """How many selections streamed rows have been through; each must hash them differently."""
        return 0

    @property
    @abstractmethod
    def rows(self) -> int:
        """How many there are; for a selection of streamed rows, an upper bound."""

    @abstractmethod
    def keys(self) -> RowKeys | None:
        """Of all rows that have weight, if they are in memory."""

    @abstractmethod
    def where(self, selection: Selection) -> "Dataset": ...

    @abstractmethod
    def learn_encoder(self, fit_intercept: bool) -> AnyEncoder: ...

    @abstractmethod
    def source(self, encoder: AnyEncoder) -> Source: ...


@dataclass(frozen=True)
class Opened:
    """A dataset, with what opening it found out."""

    dataset: Dataset
    notes: list[Note] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # what is done with each
