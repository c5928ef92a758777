"""Training data that is a table in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from slopewise.datasets.chunks import Account, Chunk, make_chunk
from slopewise.datasets.dataset import AnyEncoder, Dataset, Opened, RowKeys, Selection
from slopewise.datasets.leaks import leak_notes
from slopewise.datasets.matrix import MatrixDataset
from slopewise.datasets.options import TableOptions
from slopewise.datasets.plan import Plan, Roles, find_roles, make_plan
from slopewise.datasets.table_targets import TargetSurvey, read_targets, with_target
from slopewise.encoders.features import Survey, check_reference
from slopewise.encoders.matrix import MatrixEncoder
from slopewise.encoders.table import TableEncoder
from slopewise.errors import InputError
from slopewise.model import Label, Reading, Target
from slopewise.notes import Note, count, listing
from slopewise.sources import MemorySource, Source
from slopewise.tables.typist import Typist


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
        assert isinstance(encoder, TableEncoder)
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
    notes += [*missing_notes(plan, surveys), *leak_notes(chunk, target)]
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


def reading_note(typist: Typist, rows: int) -> Note:
    table = typist.table
    columns = (
        len(table.columns)
        if table.sparse is None or len(table.columns) > 1
        else table.sparse.shape[1]
    )
    assumed = "; ".join([*table.assumed, *typist.assumed])
    return Note(
        "reading",
        f"Read {count(rows, 'row')} of {count(columns, 'column')}{': ' * bool(assumed)}{assumed}.",
    )


def missing_notes(plan: Plan, surveys: Iterable[Survey]) -> list[Note]:
    filled, levelled = [], []
    for feature, survey in zip(plan.features, surveys, strict=True):
        if survey.missing:
            (levelled if feature.kind == "category" else filled).append(
                f"{feature.name} ({survey.missing:,})"
            )
    messages = [
        f'Missing numbers got the mean and an "is missing" term in {listing(filled)}.'
    ] * bool(filled)
    messages += [f"Missing is a level of its own in {listing(levelled)}."] * bool(levelled)
    return [Note("missing", message) for message in messages]


def describe_columns(plan: Plan, surveys: Iterable[Survey], reading: Reading) -> dict[str, str]:
    """What is done with each column, in words. Also checks the chosen reference levels."""
    done = plan.roles.parts() | {name: f"left out: {why}" for name, why in plan.left_out.items()}
    kinds = {"number": "a number", "date": "a date, as days since 1970", "time": "a time, as hours"}
    for feature, survey in zip(plan.features, surveys, strict=True):
        learned = survey.learn(feature, plan.references.get(feature.name))
        if feature.name in plan.references:
            check_reference(learned, plan.references[feature.name])
        if feature.kind == "category":
            done[feature.name] = (
                f"a category of {count(len(learned.levels), 'level')}, against {learned.levels[0]}"
            )
        else:
            done[feature.name] = kinds[feature.kind]
        if survey.missing:
            how = (
                "a level of their own"
                if feature.kind == "category"
                else f"filled with {learned.fill:.4g} and flagged"
            )
            done[feature.name] += f"; {survey.missing:,} missing, {how}"
    return {name: done[name] for name in reading.columns if name in done}
