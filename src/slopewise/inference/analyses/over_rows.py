"""Run the analyses that need rows over any kind of data, part by part."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.engine.sources.source import add
from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import AnalysisTable, chosen_level
from slopewise.inference.analyses.diagnostics import diagnose_rows, joined_diagnostics
from slopewise.inference.analyses.margins import Margins, MarginSums, for_margins
from slopewise.inference.analyses.random_effects import over_levels
from slopewise.inference.analyses.scenarios import scenarios, settable
from slopewise.inference.analyses.uncertainty import statistics_of
from slopewise.inference.analyses.within_levels import absorbed_columns
from slopewise.inference.evaluation import answered_batch, on_partitions
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.data import open_batch, typed_tables
from slopewise.model.scoring.exposure import WithExposure
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_dask, is_frame, is_path, to_weights
from slopewise.support.labels import MISSING_LEVEL
from slopewise.support.notes import Note
from slopewise.support.system.memory import Budget
from slopewise.support.system.threads import serial_blas
from slopewise.terms.columns import Labels, Numbers
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign

if TYPE_CHECKING:
    from slopewise.data.typed import TypedTable

Result = TypeVar("Result")
Visitor = Callable[[Batch, "TypedTable | None"], Result]


@dataclass(frozen=True, eq=False)
class GivenRows:
    """Data as it was given, with how to read it."""

    data: Any
    arguments: Arguments
    options: ReadOptions
    memory: str | int | None = None


def average_margins(
    model: Model, rows: GivenRows, at: Mapping[str, Any] | None, by: str | None, level: float | None
) -> tuple[AnalysisTable, list[Note]]:
    level = chosen_level(model := over_levels(model), level)
    if not isinstance(by, str | None):
        raise InputError("by takes the name of one column.")
    margins = Margins(for_margins(model), tuple(scenarios(settable(model), at)), by)
    if by in margins.scenarios[0]:
        raise InputError(f"{by} cannot be in both at and by.", column=by)
    if model.schema.exposure in margins.scenarios[0]:  # each scenario brings its own
        rows = replace(rows, options=WithExposure.beside(rows.options, np.ones(1)))
    parts, notes = _visit(model, rows, False, partial(margin_sums, margins))
    return margins.findings(reduce(add, parts), level), notes


def diagnose(model: Model, rows: GivenRows) -> tuple[AnalysisTable, list[Note]]:
    if not absorbed_columns(model := over_levels(model)):
        statistics_of(model, "diagnostics")
    parts, notes = _visit(model, rows, True, _diagnosed)
    return joined_diagnostics(model, parts), notes


def _diagnosed(batch: Batch, typed: "TypedTable | None") -> dict[str, Array]:
    chosen = True if typed is None else _chosen(batch.model, typed)
    return {key: np.where(chosen, line, np.nan) for key, line in diagnose_rows(batch).items()}


def margin_sums(margins: Margins, batch: Batch, typed: "TypedTable | None") -> MarginSums:
    batch.check()
    if isinstance(batch.design, TableDesign):
        return margins.sums(batch.columns, batch.block, _labels(margins, batch.columns, typed))
    total = MarginSums({})
    for run in batch.block.runs(max(64, (1 << 22) // batch.design.slots)):
        lines = map(Numbers, run.explicit()[batch.design.coef_slots])
        columns = dict(zip(batch.design.inputs, lines, strict=True))
        total += margins.sums(columns, run, _labels(margins, columns, None))
    return total


def _labels(
    margins: Margins, columns: Mapping[str, Any], typed: "TypedTable | None"
) -> Array | None:
    """Each row's group."""
    if (by := margins.by) is None:
        return None
    column = columns.get(by)
    if isinstance(column, Labels):
        feature = margins.design.named[by]
        return np.array([*feature.levels, "(unseen)"])[feature.codes(column)]
    if typed is not None:
        column = typed.column(by, "category")
        assert isinstance(column, Labels)
        return np.array([*map(str, column.labels), MISSING_LEVEL])[column.codes]
    if column is None:
        raise InputError(f"An array has no column {by} besides the model's.", column=by)
    return np.char.mod("%.15g", column.values)


@serial_blas
def _visit(
    model: Model, rows: GivenRows, needs_target: bool, visitor: Visitor[Result]
) -> tuple[list[Result], list[Note]]:
    def of_data(data: Any, arguments: Arguments) -> tuple[list[Result], Surprises]:
        results, surprises = [], Surprises()
        for batch, typed in _batches(
            model, replace(rows, data=data, arguments=arguments), needs_target
        ):
            surprises += batch.surprises
            if len(batch.block):
                results.append(visitor(batch, typed))
        return results, surprises

    if is_dask(rows.data):
        found = on_partitions(of_data, rows.data, rows.arguments)
    else:
        found = [of_data(rows.data, rows.arguments)]
    if not (results := [one for some, _ in found for one in some]):
        raise InputError("The data has no rows.")
    return results, reduce(add, (surprises for _, surprises in found)).notes()


def _batches(
    model: Model, rows: GivenRows, needs_target: bool
) -> Iterator[tuple[Batch, "TypedTable | None"]]:
    from slopewise.model.scoring import tables

    data, given, schema = rows.data, rows.arguments, model.schema
    if isinstance(model.design, MatrixDesign) and not (is_frame(data) or is_path(data)):
        batch = open_batch(model, data, rows.options, given.offset)
        yield _with_given(batch, given, needs_target), None
        return
    budget = Budget(sys.maxsize) if given.given() else Budget.of(rows.memory)
    for typed in typed_tables(model, data, rows.options, budget):
        chosen = _chosen(model, typed)
        if needs_target and given.y is None:
            batch = tables.with_answers(model, typed, chosen)[0]
        else:
            batch, weights = tables.from_table(model, typed, chosen), chosen * 1.0
            trials = {x: one for x, one in schema.computed.items() if x == schema.trials}
            typed.add({x: one for x, one in trials.items() if one.is_in(typed.table)})
            for name in filter(None, (schema.weights, schema.trials)):
                weights *= np.nan_to_num(typed.weights(typed.table.find(name)))
            weights[list(batch.damaged)] = 0
            batch = replace(batch, block=batch.block.weighted(weights))
        needs_y = needs_target and given.y is not None
        yield _with_given(batch.with_offset(given.offset), given, needs_y), typed


def _chosen(model: Model, typed: "TypedTable") -> Array:
    """An analysis is of the rows that the model is about, where the table can tell them."""
    where = model.schema.where
    if where is None or not where.is_in(typed.table):
        return np.ones(typed.table.rows, bool)
    return np.asarray(where.values(typed) == 1)


def _with_given(batch: Batch, given: Arguments, needs_y: bool) -> Batch:
    batch = answered_batch(batch, given.y) if needs_y else batch
    if given.weights is None:
        return batch
    return replace(batch, block=batch.block.weighted(to_weights(given.weights, len(batch.block))))
