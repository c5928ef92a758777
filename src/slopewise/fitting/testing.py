"""Held-out figures from rows that the user has set aside."""

from dataclasses import replace
from typing import Any

from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.fitting.settings import Settings
from slopewise.fitting.training import Trained
from slopewise.fitting.validation import judge
from slopewise.inference.evaluation import evaluate, evaluate_tables
from slopewise.model.scoring.data import typed_tables
from slopewise.support import progress
from slopewise.support.inputs import is_dask
from slopewise.support.memory import Budget
from slopewise.terms.table_design import texts_of

_WHERE = "In the test data: "


def with_test(
    trained: Trained, settings: Settings, test: Any, reading: ReadOptions, budget: Budget
) -> Trained:
    model, record = trained.model, trained.model.record
    progress.report("Testing")
    try:
        if is_dask(test):
            evaluation = evaluate(model, test, Arguments(y=None), reading)
        else:
            evaluation = evaluate_tables(model, typed_tables(model, test, reading, budget))
    except InputError as error:
        raise InputError(f"{_WHERE}{error}", column=error.column, place=error.place) from None
    notes = [
        *record.result.notes,
        *(replace(note, message=_WHERE + note.message) for note in evaluation.notes),
        *judge(trained.train, evaluation.sums, settings, bool(texts_of(model.design))),
    ]
    record = replace(
        record,
        held_out={"method": "test data", **evaluation.figures()},
        result=replace(record.result, notes=notes),
    )
    return replace(trained, model=replace(model, record=record), held_out=evaluation.sums)
