"""Parts that are plain numbers, dense or sparse."""

from dataclasses import dataclass
from typing import Any

from slopewise.data.account import Account
from slopewise.data.arguments import Arguments
from slopewise.data.loading.summaries import Given, PartSummary
from slopewise.data.rows.chunks import Chunk
from slopewise.data.schema import Schema
from slopewise.data.targets.coding import check_answers
from slopewise.data.targets.trials import with_given_trials
from slopewise.families import Family
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.matrix_input import to_matrix


@dataclass(frozen=True, eq=False)
class MatrixReader:
    plan: MatrixDesign
    schema: Schema
    family: Family | None  # None for either kind of classifier

    def read(self, number: int, given: Given) -> tuple[Chunk, PartSummary]:
        assert given.arguments is not None
        matrix = given.X if self.plan.lifted is not None else to_matrix(given.X)
        rows = matrix.shape[0]
        chunk = Chunk(
            matrix=matrix, numbers=range(rows), **per_row(given.arguments, rows, self.family)
        )
        return chunk, PartSummary.of(chunk, self.family, account=Account(rows))


def per_row(arguments: Arguments, rows: int, family: Family | None) -> dict[str, Any]:
    """The fields of a chunk that an estimator's arguments give."""
    fields = arguments.per_row(rows, classifies=family is None or family.classifies)
    fields["answers"], fields["weights"] = with_given_trials(
        family, fields["answers"], fields["weights"], arguments.trials
    )
    check_answers(family, fields["answers"])
    return fields
