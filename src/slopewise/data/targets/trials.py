"""A target that counts successes among trials."""

from collections.abc import Callable

import numpy as np

from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.inputs import check_finite, check_length, to_numbers
from slopewise.terms.columns import Column, Numbers

Answers = tuple[Column, ...]
Fault = Callable[[str, int, str], InputError]  # of a column, a row, and what is wrong there


def with_trials(
    family: Family | None,
    answers: Answers,
    weights: Array,
    trials: Array | None,
    names: tuple[str, str | None],
    fault: Fault,
) -> tuple[Answers, Array]:
    """The share of successes and the trials, and weights that count every trial.

    ``names`` are the target's and the trials'. Without trials, the target is the share itself.
    """
    if family is None or not family.response.has_trials:
        return answers, weights
    check_columns(family, len(answers))
    if trials is None:
        return (*answers, Numbers(np.ones(len(weights)))), weights
    assert isinstance(answers[0], Numbers)
    successes = answers[0].values
    faults = [
        (str(names[1]), _is_no_count(trials), "is not a whole number of trials"),
        (names[0], _is_no_count(successes), "is not a whole number of successes"),
        (names[0], successes > trials, "is more than the number of trials"),
    ]
    for name, wrong, what in faults:
        if wrong.any():
            raise fault(name, int(np.argmax(wrong)), what)
    some = np.where(trials > 0, trials, 1.0)
    return (Numbers(successes / some * (trials > 0)), Numbers(some)), weights * trials


def check_columns(family: Family, columns: int) -> None:
    if columns > 1 and not family.response.allows_several:
        raise InputError(f"A {family.name} model has one target, not {columns}. Fit each alone.")


def _is_no_count(values: Array) -> Array:
    return (values < 0) | (values > np.floor(values)) | np.isinf(values)


def with_given_trials(
    family: Family | None, answers: Answers, weights: Array, given: object
) -> tuple[Answers, Array]:
    """The same for an estimator's arguments."""
    trials = None
    if given is not None:
        if family is None or not family.response.has_trials:
            raise InputError("The model was fitted without trials, so it takes none.")
        trials = to_numbers(given, "trials").astype(np.float64, copy=False)
        trials = trials.ravel() if trials.ndim else np.full(len(weights), trials)
        check_length(trials, "trials", len(weights))
        check_finite(trials, "trials")
    return with_trials(family, answers, weights, trials, ("y", "trials"), _row_fault)


def _row_fault(name: str, row: int, what: str) -> InputError:
    return InputError(f"Row {row + 1} of {name} {what}.", place=f"row {row + 1}")
