"""Which columns of a table play which part, and how the data is to be opened."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.families import FAMILIES, Family
from slopewise.families.target import Label
from slopewise.support.checks import check_choice, check_whole
from slopewise.support.memory import Budget

Names = str | Iterable[Any] | None


def to_names(names: Any) -> tuple[str, ...]:
    """One name, or several."""
    return tuple(map(str, to_items(names)))


def to_items(items: Any) -> tuple[Any, ...]:
    if items is None:
        return ()
    return tuple(items) if isinstance(items, Iterable) and not isinstance(items, str) else (items,)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    target: Names = None
    model: str | Family | None = None
    features: Names = None
    ignore: Names = None
    categorical: Names = None
    reference: Mapping[str, Any] = field(default_factory=dict)
    terms: Any = None  # text, or ``Term`` objects
    degree: int = 1
    missing: str = "auto"
    weights: str | None = None
    offset: Names = None
    cluster: str | None = None
    groups: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, Family):
            check_choice("model", self.model, (None, *FAMILIES))
        check_choice("missing", self.missing, ("auto", "impute", "drop", "error"))
        check_whole("degree", self.degree, least=1)
        if not isinstance(self.reference, Mapping):
            raise InputError('reference must be a dict of columns and levels: {"sex": "male"}.')

    @property
    def family(self) -> Family | None:
        return FAMILIES[self.model]() if isinstance(self.model, str) else self.model


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that decides how training data is opened."""

    table: TableOptions
    reading: ReadOptions = field(default_factory=ReadOptions)
    positive: Label | None = None
    budget: Budget | None = None  # of the machine, unless given
    scheduler: str | None = None
    compiled_from: int | None = None  # the size from which kernels pay, if not the usual one
