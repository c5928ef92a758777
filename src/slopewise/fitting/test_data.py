"""Held-out figures from rows that the user has set aside."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from slopewise.data.arguments import Arguments
from slopewise.data.reading.files import input_files
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import Evaluation, evaluate_each
from slopewise.support.inputs import is_path
from slopewise.support.system import progress
from slopewise.support.system.memory import Budget

_WHERE = "In the test data: "


def files_of(data: Any) -> list[Path]:
    return input_files(data) if is_path(data) else []


def check_test(data: Any, test: Any) -> None:
    """Before the fit, which may take long."""
    if isinstance(test, tuple):
        raise InputError("test must be one table, or its path, with the target among its columns.")
    if absent := [path for path in files_of(test) if not path.exists()]:
        raise InputError(f"There is no test file {absent[0]}.")
    shared = {path.resolve() for path in files_of(data)} & {
        path.resolve() for path in files_of(test)
    }
    if shared or test is data:
        what = min(shared).name if shared else "The test data"
        raise InputError(f"{what} is also trained on, so it cannot give held-out figures.")


def with_test(
    fits: list[Trained], test: Any, reading: ReadOptions, budget: Budget
) -> list[Trained]:
    progress.report("Testing")
    models = [one.model for one in fits]
    try:
        found = evaluate_each(models, test, [Arguments(y=None)] * len(fits), reading, budget)
    except InputError as error:
        raise InputError(f"{_WHERE}{error}", column=error.column, place=error.place) from None
    return [_judged(one, own) for one, own in zip(fits, found, strict=True)]


def _judged(trained: Trained, evaluation: Evaluation) -> Trained:
    assert trained.judge is not None
    model, record = trained.model, trained.model.record
    notes = [
        *record.result.notes,
        *(replace(note, message=_WHERE + note.message) for note in evaluation.notes),
        *trained.judge.notes(trained.train, evaluation.sums),
    ]
    record = replace(
        record,
        held_out={"method": "test data", **evaluation.figures()},
        result=replace(record.result, notes=notes),
    )
    model = replace(model, record=record)
    return replace(trained, model=model, held_out=evaluation.sums, test_sample=evaluation.sample)
