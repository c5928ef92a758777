"""``slopewise.fit`` and ``slopewise.load``."""

import os
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from slopewise.data.dataset import Opened
from slopewise.data.opening import open_data
from slopewise.data.options import Request, TableOptions, to_names
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError, ModelFileError
from slopewise.estimators import Classifier, Regressor, estimator_for
from slopewise.fitting.formulas import as_written
from slopewise.fitting.learning_curve import learning_curve
from slopewise.fitting.refusals import check_early
from slopewise.fitting.spec.asking import spec_from
from slopewise.fitting.spec.spec import Spec, restore
from slopewise.fitting.spec.state import State
from slopewise.fitting.test_data import check_test, files_of, with_test
from slopewise.fitting.training import Trained, train
from slopewise.model import file
from slopewise.options import OF_FIT, taken_by
from slopewise.options.conflicts import IDLE_FOLDS
from slopewise.reporting.several import merged_notes
from slopewise.support.inputs import is_dask, is_path
from slopewise.support.notes import Note, warn
from slopewise.support.system.memory import Budget

_STARTED_FROM_THESE_ROWS = Note(
    "folds",
    "There are no held-out figures: the model that the descent started from may have seen these "
    "rows. Give other rows with --test.",
)


def fit(data: Any, target: Any = None, **options: Any) -> Regressor | Classifier:
    """Fit a file or a dataframe, choosing the model as the command does.

    ``target`` is a column (the last, unless given), or a formula such as "log(y) ~ a*b + c".
    The options are those that ``slopewise fit --help`` lists, with underscores:

    - the model: ``model`` ("linear", "logistic", "poisson", ...), ``flexible``, ``degree``,
      ``terms``, and an estimator's parameters, such as ``alpha``; see ``help(LogisticRegression)``
    - the columns: ``features``, ``ignore``, ``categorical``, ``text``, ``reference``, ``order``,
      ``weights``, ``offset``, ``exposure``, ``trials``, ``cluster``, ``groups``, ``time``
    - held-out figures: ``folds`` (5; 0 for none), ``split``, ``seed``, ``learning_curve``;
      or ``test``, a second table or file
    - ``start``: a fitted or saved model, for a descent to go on from
    - reading: ``encoding``, ``separator``, ``decimal``, ``date_order``, ``header``, ``sheet``,
      ``missing_values``, ``skip_bad_rows``, ``memory``

    It returns a fitted estimator: print its ``summary()``.
    """
    _check_target_is_named(data, options.get("y", target))
    trained, spec = fit_table(data, options | {"target": target})
    warn(merged_notes([one.model for one in trained]))
    return _from_file(estimator_for(trained, vars(spec)), options.get("start"))


def _check_target_is_named(data: Any, target: Any) -> None:
    """Tell ``fit(X, y)`` from a list of the columns to predict."""
    if is_path(data) or isinstance(target, str) or not isinstance(target, Sized):
        return
    is_rows = is_dask(target) or len(getattr(target, "shape", ())) > 1
    if not (is_rows or is_dask(data)) and isinstance(data, Sized):
        rows = data.shape[0] if hasattr(data, "shape") else len(data)
        columns = to_names(getattr(data, "column_names", getattr(data, "columns", ())))
        is_rows = len(target) == rows and not set(to_names(target)) <= set(columns)
    if is_rows:
        raise InputError(
            'slopewise.fit takes one table and the name of its target: fit(table, "price"). For '
            "X and y, call LinearRegression().fit(X, y) or LogisticRegression().fit(X, y)."
        )


def fit_table(
    data: Any, given: dict[str, Any], compiled_from: int | None = None
) -> tuple[tuple[Trained, ...], Spec]:
    """There is one fit, or one for each of several overlapping 0/1 targets."""
    spec, options = spec_from(given), OF_FIT | given
    test, with_curve = options["test"], options["learning_curve"]
    idle_folds = given.get("folds") and not (spec.tunes or with_curve)
    check_early(spec, {"cv": "cv" in given, "test": test is not None, IDLE_FOLDS: idle_folds})
    state = State.of(spec)
    if test is not None:
        check_test(data, test)
    budget = Budget.of(options["memory"])
    request = Request(
        table=TableOptions(**taken_by(TableOptions, given)),
        reading=ReadOptions(**taken_by(ReadOptions, given)),
        positive=spec.positive,
        budget=budget,
        scheduler=options["scheduler"],
        wants_statistics=spec.asks_for_statistics(options["cluster"] is not None),
        compiled_from=compiled_from,
    )
    with open_data(data, request) as each:
        spec = as_written(spec, each[0].dataset, given.get("fit_intercept"))
        fits = []
        for opened in each:
            with _naming(opened, len(each) > 1):
                fits.append(_train(opened, spec, state, test is None, with_curve))
    if test is not None:
        reading = request.reading if is_path(test) == is_path(data) else ReadOptions()
        fits = with_test(fits, test, reading, budget)
    inputs = tuple(str(path.absolute()) for path in files_of(data) + files_of(test))
    return tuple(replace(one, inputs=inputs) for one in fits), spec


@contextmanager
def _naming(opened: Opened, is_one_of_several: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if is_one_of_several:
            error.args = (f"For {opened.dataset.target.names[0]}: {error}",)
        raise


def _train(opened: Opened, spec: Spec, state: State, with_folds: bool, with_curve: bool) -> Trained:
    if with_folds and spec.held_out and spec.descent and state.start:
        opened = replace(opened, notes=[*opened.notes, _STARTED_FROM_THESE_ROWS])
        with_folds = False
    own = spec if with_folds else replace(spec, held_out=None)
    trained = train(opened, own, state, thorough=True)
    curve = learning_curve(opened.dataset, spec) if with_curve else None
    return replace(trained, learning_curve=curve)


def load(path: str | os.PathLike[str]) -> Regressor | Classifier:
    """Open a saved model. The file is plain JSON, and no code in it can run."""
    models = file.read(path)
    try:
        spec = Spec(**restore(models[0].record.settings))
    except (TypeError, ValueError, KeyError) as error:
        raise ModelFileError(f"{path} is damaged: its settings are invalid ({error}).") from None
    return _from_file(estimator_for(tuple(map(Trained, models)), vars(spec)), path)


def _from_file(estimator: Regressor | Classifier, path: Any) -> Regressor | Classifier:
    if is_path(path):
        estimator._model_files = (Path(path).expanduser().absolute(),)
    return estimator
