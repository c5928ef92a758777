"""Training data that is a table in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.chunks import Account, Chunk, make_chunk
from slopewise.data.dataset import AnyEncoder, Dataset, Opened, RowKeys, Selection
from slopewise.data.leaks import leak_notes
from slopewise.data.matrix import MatrixDataset
from slopewise.data.options import TableOptions
from slopewise.data.plan import Plan, Roles, find_roles, make_plan
from slopewise.data.reading.typist import Typist
from slopewise.data.remarks import column_notes, describe_columns, reading_note
from slopewise.data.schema import Reading
from slopewise.data.table_targets import TargetSurvey, read_targets, with_target
from slopewise.engine.sources import MemorySource, Source
from slopewise.errors import InputError
from slopewise.families.target import Label, Target
from slopewise.terms.features import Survey
from slopewise.terms.matrix import MatrixEncoder
from slopewise.terms.table import TableEncoder


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    chunk: Chunk
    plan: Plan
    target: Target
    reading: Reading

    @property
    def rows(self) -> int:
        return len(self.chunk)

    def keys(self) -> RowKeys:
        return self.chunk.keys()

    def where(self, selection: Selection) -> "TableDataset":
        return replace(self, chunk=self.chunk.take(np.flatnonzero(selection(self.keys()))))

    def learn_encoder(self, fit_intercept: bool) -> TableEncoder:
        return learn(self.plan, self.chunk.survey, fit_intercept, self.rows)

    def source(self, encoder: AnyEncoder) -> Source:
        return MemorySource.of(self.chunk.encode(encoder))


def learn(
    plan: Plan, surveys: Iterable[Survey], fit_intercept: bool, rows_at_once: int
) -> TableEncoder:
    if not rows_at_once:
        raise InputError("There are no rows to fit.")
    features = tuple(
        survey.learn(feature, plan.references.get(feature.name))
        for feature, survey in zip(plan.features, surveys, strict=True)
    )
    encoder = TableEncoder(features, plan.products, keeps_first_level=not fit_intercept)
    encoder.check_size(rows_at_once)
    return encoder


def open_table(typist: Typist, options: TableOptions, positive: Label | None) -> Opened:
    table = typist.table
    check_rows(Account(table.rows), table.rows)
    roles = find_roles(table, options)
    is_wide = table.sparse is not None and len(table.columns) == 1
    if is_wide and replace(options, target=None, model=None) != TableOptions():
        raise InputError(
            "A wide LIBSVM file is fitted as one sparse matrix: options about columns do not apply."
        )
    plan, columns = (
        (Plan(roles, (), (), {}, "impute", {}), {})
        if is_wide
        else make_plan(typist, roles, options)
    )
    chunk, account = make_chunk(typist, plan, columns, read_targets(typist, roles, options))
    check_rows(account, len(chunk))
    target = TargetSurvey.of(chunk).decide(roles.targets, options.model, positive)
    chunk, reading = with_target(chunk, target), reading_of(typist, roles, options.missing)
    notes = [reading_note(typist, account.rows), *account.notes(), *plan.notes()]
    if is_wide:
        first = min(int(table.sparse.indices.min(initial=1)), 1)
        matrix = table.sparse[chunk.numbers][:, first:]
        encoder = MatrixEncoder(matrix.shape[1], first_number=first)
        return Opened(
            MatrixDataset.of(matrix, encoder, target, reading, target_values=chunk.target), notes
        )
    surveys = chunk.survey
    notes += [*column_notes(plan, surveys), *leak_notes(chunk, target)]
    return Opened(
        TableDataset(chunk, plan, target, reading), notes, describe_columns(plan, surveys, reading)
    )


def check_rows(account: Account, kept: int) -> None:
    if not kept:
        reasons = "".join(f" {note}" for note in account.notes())
        raise InputError(
            f"There are no rows to fit{'.' + reasons if reasons else ': the table is empty.'}"
        )


def reading_of(typist: Typist, roles: Roles, missing: str) -> Reading:
    table, values = typist.table, typist.options.missing_values
    return Reading(
        tuple(table.columns),
        table.has_header,
        typist.mark,
        missing,
        values,
        roles.weights,
        roles.offsets,
        bool(roles.offsets),
    )
