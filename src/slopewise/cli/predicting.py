"""``slopewise predict``."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from slopewise.api import load
from slopewise.cli import terminal, writing
from slopewise.cli.guarding import guarded
from slopewise.data.account import ReadingRemarks, damage_note
from slopewise.data.planning.roles import resolve_all
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.table import Damage
from slopewise.data.typed import TypedTable
from slopewise.errors import InputError
from slopewise.estimators.reading import at_exposure
from slopewise.inference.analyses.intervals import (
    for_intervals,
    has_confidence_intervals,
    intervals,
)
from slopewise.inference.analyses.prediction_intervals import (
    has_prediction_intervals,
    prediction_intervals,
)
from slopewise.model.scoring import answers, tables
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.by_target import by_target
from slopewise.model.scoring.columns import distinct
from slopewise.model.scoring.contributions import contributions
from slopewise.model.scoring.data import typed_tables
from slopewise.model.scoring.exposure import with_exposure_column
from slopewise.model.scoring.surprises import Surprises
from slopewise.options.values import number_or_word
from slopewise.support.arrays import Array
from slopewise.support.notes import count
from slopewise.support.system import atomic_writes
from slopewise.support.system.memory import Budget
from slopewise.support.system.output_names import format_of


def predict(
    model: str,
    data: str,
    interval: bool = False,
    explain: bool = False,
    json: bool = False,
    output: str | None = None,
    keep: str | None = None,
    exposure: str | None = None,
    level: float | None = None,
    memory: str | None = None,
    **reading: Any,
) -> None:
    loaded, options = load(model)._models, ReadOptions(**reading)
    output = None if output == "-" else output
    form = format_of(output or "", ["json", "jsonl"] if json else list(writing.WRITERS))
    if level is not None and not interval:
        raise InputError("--level only applies to intervals. Add --interval.")
    offset, size = None, None if exposure is None else number_or_word(exposure)
    if isinstance(size, str):
        loaded = tuple(with_exposure_column(one, size) for one in loaded)
    else:
        offset, options = at_exposure(loaded[0], data, None, size, options)
    rows, remarks, surprises, damage = 0, ReadingRemarks(), Surprises(), list[Damage]()

    def predicted(source: str | Path) -> Iterator[Any]:
        nonlocal rows, remarks, surprises
        for typed in typed_tables(loaded[0], source, options, Budget.of(memory)):
            batches = [tables.from_table(one, typed).with_offset(offset) for one in loaded]
            batch, table = batches[0], typed.table
            kept = {name: table.columns[name] for name in resolve_all(table, keep)}
            each = [_columns(one, typed, offset, interval, level, explain) for one in batches]
            columns = each[0] if len(each) == 1 else by_target(loaded, each)
            yield writing.to_table(kept, columns, batch.damaged)
            rows += table.rows
            remarks += typed.remarks()
            surprises += batch.surprises
            damage.extend(reason for _, reason in sorted(batch.damaged.items()))
        if not rows:
            raise InputError("There are no rows to predict: the table is empty.")

    write = writing.WRITERS[form]
    with guarded(data, [] if output is None else [output], (model,)) as source:
        if output is None:
            # Nothing is printed until every row has been read without fault.
            with tempfile.SpooledTemporaryFile(1 << 25) as spool:
                write(predicted(source), spool, sys.stdout.isatty())
                spool.seek(0)
                terminal.finish_progress()
                shutil.copyfileobj(spool, sys.stdout.buffer)
        else:
            with atomic_writes.atomic(output) as stream:
                write(predicted(source), stream, stream.isatty())
    blank = [damage_note(damage, len(damage), "Left the prediction empty for")] if damage else []
    terminal.tell_notes([remarks.note(rows), *blank, *surprises.notes()])
    if output is not None:
        terminal.tell(f"Wrote {count(rows, 'prediction')} to {output}.")


def _columns(
    batch: Batch, typed: TypedTable, offset: Any, interval: bool, level: float | None, explain: bool
) -> dict[str, Array]:
    target = batch.model.target
    lines = np.atleast_2d(answers.predict(batch).T)
    table, names = list(zip(target.prediction_names, lines, strict=True)), target.probability_names
    if target.classifies:
        table += zip(names, answers.predict_proba(batch).T, strict=True)
    if interval:
        table += _bounds(batch, typed, offset, level)
    return distinct(table) | (contributions(batch, words=True) if explain else {})


def _bounds(
    batch: Batch, typed: TypedTable, offset: Any, level: float | None
) -> Iterator[tuple[str, Array]]:
    """Of each kind of interval that the model has. If it has neither, that is an error."""
    model, target, found = batch.model, batch.model.target, []
    has_mean_only = target.classifies or target.family.response.has_trials
    own = for_intervals(model)
    if has_confidence_intervals(own) or (has_mean_only and not model.spreads):
        tested = batch if own is model else tables.from_table(own, typed).with_offset(offset)
        ends = intervals(tested, level).reshape(2, len(batch.block), -1)
        found.append((target.probability_names if target.classifies else ["confidence"], ends))
    if has_prediction_intervals(model) or not found:
        found.append((target.prediction_names, prediction_intervals(batch, level)))
    for names, (lows, highs) in found:
        for name, low, high in zip(names, lows.T, highs.T, strict=True):
            yield from ((f"{name}_low", low), (f"{name}_high", high))
