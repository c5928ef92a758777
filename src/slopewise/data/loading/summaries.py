"""What reading a part reports. The reports merge, and every decision is taken on their sum."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from slopewise.data.account import Account, ReadingRemarks
from slopewise.data.arguments import Arguments
from slopewise.data.formulas.row_values import RowValue, Seen
from slopewise.data.plan import Plan
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.rows.chunks import Chunk
from slopewise.data.schema import Schema
from slopewise.data.targets.coding import TargetSurvey
from slopewise.engine.sources.source import add
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.surveys import Survey

if TYPE_CHECKING:
    from slopewise.data.loading.totals import ColumnSum
    from slopewise.data.planning.identifiers import Profile
    from slopewise.data.typed import TypedTable
    from slopewise.terms.columns import Numbers

_WEIGHTS = ("none", "whole", "fractional")
_EXTRAS = ("clusters", "groups", "time")


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """What ``where`` made of one part."""

    condition: RowValue
    rows: Array  # the places of those that it kept
    account: Account  # of the others
    seen: Seen


@dataclass(eq=False)
class Given:
    """One part of the data, as it came."""

    X: Any  # a table of cells, or a matrix
    arguments: Arguments | None = None
    typed: "TypedTable | None" = None  # kept from planning, where this part is all the data
    choice: Choice | None = None  # if ``X`` has only the rows that ``where`` kept


@dataclass(frozen=True, eq=False, kw_only=True)
class PartSummary:
    account: Account
    target: TargetSurvey
    surveys: tuple[Survey, ...]
    weights: str
    extras: frozenset[str]  # the optional fields that the chunk has
    remarks: ReadingRemarks = field(default_factory=ReadingRemarks)
    notations: dict[str, Notation] = field(default_factory=dict)
    profiles: dict[str, "Profile"] = field(default_factory=dict)
    sums: dict[str, "ColumnSum"] = field(default_factory=dict)
    seen: Seen = frozenset()  # for ``where``, and for a target that is computed

    @classmethod
    def of(cls, chunk: Chunk, family: Family | None, **others: Any) -> "PartSummary":
        weights = chunk.weights
        if family is not None and family.response.has_trials:
            weights = weights / cast("Numbers", chunk.answers[1]).values
        kind = (
            "none" if (weights == 1).all() else _WEIGHTS[1 + (weights != np.floor(weights)).any()]
        )
        survey = TargetSurvey.of(chunk, family)
        return cls(
            target=survey,
            surveys=chunk.survey(),
            weights=kind,
            extras=frozenset(x for x in _EXTRAS if getattr(chunk, x) is not None),
            **others,
        )

    def __add__(self, other: "PartSummary") -> "PartSummary":
        if not other.account.rows:
            return self
        if not self.account.rows:
            return other
        return PartSummary(
            account=self.account + other.account,
            target=self.target + other.target,
            surveys=add(self.surveys, other.surveys),
            weights=max(self.weights, other.weights, key=_WEIGHTS.index),
            extras=self.extras,
            remarks=self.remarks + other.remarks,
            notations={
                name: own.merged(other.notations.get(name, own))
                for name, own in self.notations.items()
            },
            profiles={name: own + other.profiles[name] for name, own in self.profiles.items()},
            sums={name: own + other.sums[name] for name, own in self.sums.items()},
            seen=self.seen | other.seen,
        )


class Reader(Protocol):
    """Turns each part into a chunk. It travels to wherever the parts are."""

    @property
    def plan(self) -> Plan | MatrixDesign: ...

    @property
    def schema(self) -> Schema: ...

    def read(self, number: int, given: Given) -> tuple[Chunk, PartSummary]: ...
