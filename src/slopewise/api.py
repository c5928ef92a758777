"""``slopewise.fit`` and ``slopewise.load``."""

import os
from dataclasses import fields, replace
from typing import Any

from slopewise.data.opening import training_data
from slopewise.data.options import TableOptions
from slopewise.data.reading.files import input_files
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError, ModelFileError
from slopewise.estimators.estimators import LinearRegression, LogisticRegression, estimator_for
from slopewise.fitting import learning
from slopewise.fitting.folds import Folds
from slopewise.fitting.settings import Settings, restore
from slopewise.fitting.training import Trained, train
from slopewise.model import file
from slopewise.support.checks import check_whole
from slopewise.support.inputs import is_path
from slopewise.support.memory import Budget
from slopewise.support.notes import unknown, warn


def fit(data: Any, target: Any = None, **options: Any) -> LinearRegression | LogisticRegression:
    """Fit a file or a dataframe, choosing the model as the command does.

    The options are those of ``slopewise fit``, with underscores; see docs/reference.md.
    """
    trained, settings = fit_table(data, target=target, **options)
    warn(trained.model.record.result.notes)
    return estimator_for(trained, vars(settings))


def fit_table(
    data: Any,
    folds: int = 5,
    split: str = "random",
    seed: int = 0,
    learning_curve: bool = False,
    memory: str | int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> tuple[Trained, Settings]:
    names = {
        kind: {one.name for one in fields(kind)} - {"held_out"}
        for kind in (ReadOptions, TableOptions, Settings)
    }
    known = {"folds", "split", "seed", "learning_curve", "memory", "scheduler"}.union(
        *names.values()
    )
    if strange := [name for name in options if name not in known]:
        raise unknown("option", strange[0], sorted(known))
    parts = {
        kind: {name: options[name] for name in wanted if name in options}
        for kind, wanted in names.items()
    }
    check_whole("folds", folds, least=0)
    if folds == 1:
        raise InputError("folds must be 2 or more, or 0 for no held-out figures.")
    inner = parts[Settings].pop("cv", folds or 5)
    settings = Settings(
        **parts[Settings],
        cv=Folds(inner, split, seed) if isinstance(inner, int) else inner,
        held_out=Folds(folds, split, seed) if folds else None,
    )
    reading, table_options = ReadOptions(**parts[ReadOptions]), TableOptions(**parts[TableOptions])
    with training_data(
        data, table_options, reading, settings.positive, Budget.of(memory), scheduler
    ) as opened:
        trained = train(opened, settings, thorough=True).scored()
        if learning_curve:
            trained = replace(
                trained, learning_curve=learning.learning_curve(opened.dataset, settings)
            )
    inputs = tuple(str(path.absolute()) for path in input_files(data)) if is_path(data) else ()
    return replace(trained, inputs=inputs), settings


def load(path: str | os.PathLike[str]) -> LinearRegression | LogisticRegression:
    """Open a saved model. The file is plain JSON, and no code in it can run."""
    model = file.read(path)
    try:
        return estimator_for(Trained(model), restore(model.record.settings))
    except (TypeError, ValueError, KeyError) as error:
        raise ModelFileError(f"{path} is damaged: its settings are invalid ({error}).") from None
