"""``partial_fit``, which only an estimator with gradient descent has."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from slopewise.data.arguments import Arguments, to_labels
from slopewise.data.reading.options import ReadOptions
from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError, UnavailableError
from slopewise.estimators.training import Trainable, spec_of, training_data, with_exposure
from slopewise.families.target import Label
from slopewise.fitting.partial_fit import Progress, advance, untrained
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import answered_batch
from slopewise.model import Model
from slopewise.model.scoring.data import open_batch
from slopewise.support.inputs import is_dask, to_weights
from slopewise.support.notes import listing, quote, warn


class WithDescent:
    """A method that is absent without it, since scikit-learn asks ``hasattr``."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, estimator: Any, owner: type) -> Callable[..., Any]:
        if estimator is not None and not isinstance(estimator.solver, GradientDescent):
            raise UnavailableError(
                "partial_fit takes steps of gradient descent: pass solver=GradientDescent(...). "
                "For an exact fit of data beyond memory, call slopewise.fit(path)."
            )
        bound: Callable[..., Any] = self._method.__get__(estimator, owner)
        return bound


class Incremental(Trainable):
    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    @property
    @abstractmethod
    def training_(self) -> Trained: ...

    @WithDescent
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> Self:
        """One epoch of gradient descent over these rows, from where the last call or fit ended.

        A classifier's first call needs ``classes``: all that any batch may hold.
        """
        if is_dask(X):
            raise InputError("partial_fit takes rows that are in memory. Give Dask data to fit.")
        if not self.__sklearn_is_fitted__() and self._overlapping_columns(y):
            raise InputError(
                "partial_fit takes one target. Give each column of y its own estimator."
            )
        offset = with_exposure(self._unfitted_family(), X, offset, exposure)
        given = Arguments(y=y, weights=sample_weight, offset=offset, trials=trials)
        labels = to_classes(classes)
        model = (
            self.training_.model if self.__sklearn_is_fitted__() else _begun(self, X, given, labels)
        )
        check_classes(model, labels)
        batch = open_batch(model, X, ReadOptions(), offset, type(self).__name__)
        if batch.block.offset is not None and not model.schema.has_offset:
            raise InputError("Earlier rows had no offset or exposure, so these cannot have one.")
        batch = answered_batch(batch, y, trials)
        weights = batch.block.weights * to_weights(sample_weight, len(batch.block))
        drops_gaps = model.schema.missing == "drop"
        if drops_gaps and batch.gaps:
            weights = weights * ~np.any(list(batch.gaps.values()), axis=0)
        batch = replace(batch, block=batch.block.weighted(weights))
        progress = vars(self).get("_progress") or Progress.of(model)
        trained, progress = advance(batch, spec_of(self), progress)
        if self.__sklearn_is_fitted__():
            trained = replace(trained, inputs=self.training_.inputs)
        vars(self).update(_trained=(trained,), _progress=progress)
        warn(
            batch.in_columns.remarks
            if drops_gaps
            else replace(batch.in_columns, numbers={}).notes()
        )
        return self


def check_classes(model: Model, labels: tuple[Label, ...] | None) -> None:
    if labels is not None and set(labels) != set(model.target.classes):
        known = listing(map(quote, model.target.classes)) or "none"
        raise InputError(f"classes must be those of the model, which has {known}.")


def to_classes(classes: Any) -> tuple[Label, ...] | None:
    if classes is None:
        return None
    labels = classes if hasattr(classes, "shape") else list(classes)
    return tuple(np.unique(to_labels(labels, len(labels))).tolist())


def _begun(
    estimator: Trainable, X: Any, given: Arguments, classes: tuple[Label, ...] | None
) -> Model:
    family = estimator._unfitted_family(given.trials is not None)
    if classes is None and (family is None or family.classifies):
        raise InputError("classes must be passed on the first call to partial_fit: list them all.")
    with training_data(estimator, X, given, all_classes=classes) as (opened, spec):
        return untrained(opened, spec)
