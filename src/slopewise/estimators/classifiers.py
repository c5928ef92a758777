"""Estimators of classes."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from slopewise.data.arguments import to_array, to_labels
from slopewise.errors import InputError, SlopewiseWarning, UnavailableError
from slopewise.estimators.estimator import Estimator
from slopewise.estimators.routing import ClassRouting
from slopewise.estimators.several import (
    columns_for,
    overlapping_columns,
    shared_design,
)
from slopewise.families import Family
from slopewise.families.responses import TwoClasses
from slopewise.families.target import Label
from slopewise.inference.evaluation import coded
from slopewise.model.scoring import answers
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_dask, to_weights


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(Estimator, ClassRouting):
    class_weight: str | Mapping[Any, float] | None = None
    positive: Label | None = None
    threshold: float | str = 0.5

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        self._warn_of_unsorted_classes()
        family = self._unfitted_family()
        is_binary = family is not None and isinstance(family.response, TwoClasses)
        is_ordered = family is not None and family.response.is_ordered  # its test classes are not
        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(
                multi_class=not is_binary,
                multi_label=family is None or is_binary,
                poor_score=is_ordered,
            ),
            input_tags=utils.InputTags(sparse=True),
        )

    def _warn_of_unsorted_classes(self) -> None:
        """Only scikit-learn asks for tags. A table's classes keep the order that it gave them."""
        target = self._models[0].target if self.__sklearn_is_fitted__() else None
        if target is None or not target.classifies or target.against_rest or target.names[1:]:
            return
        if (self.classes_ != np.sort(self.classes_)).any():
            message = (
                "classes_ is not in sorted order, which scikit-learn's metrics assume of "
                "probabilities. For those, fit a clone of this model to X and y."
            )
            warnings.warn(message, SlopewiseWarning, stacklevel=3)

    def _overlapping_columns(self, y: Any) -> dict[str, Any] | None:
        return overlapping_columns(y, self._unfitted_family())

    @property
    def estimators_(self) -> list[Self]:
        """Of several overlapping 0/1 targets: the model of each."""
        if len(self._fits) == 1:
            raise UnavailableError("Only a fit of several 0/1 targets has estimators_.")
        return [self._holding((one,), self.get_params(deep=False)) for one in self._fits]

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of ``predict_proba``."""
        targets = [model.target for model in self._models]
        if not targets[0].classifies:
            raise AttributeError("A model of trials predicts the share of successes, not a class.")
        if targets[1:]:
            return np.array([one.classes for one in targets])
        return self._listed(np.array(targets[0].classes))

    def _listed(self, by_class: Array) -> Array:
        """Its last axis goes from the model's order of classes to that of ``classes_``."""
        target = self._models[0].target
        if not target.lists_sorted or list(target.classes) == sorted(target.classes):
            return by_class
        return by_class[..., np.argsort(target.classes).tolist()]

    def _weights(self, part: int) -> Array:
        """The coefficients or the intercepts, with a line for each of several targets."""
        shared_design(self._models)
        lines = [one.target.laid_out(one.coef, one.intercept)[part] for one in self._models]
        return np.concatenate(lines) if lines[1:] else lines[0]

    @property
    def coef_(self) -> Array:
        """In the data's units, with a column for each of ``terms_``; a row for each class, or one
        for two classes, which is for the later class.
        """
        return self._weights(0)

    @property
    def intercept_(self) -> Array:
        """One for each row of ``coef_``."""
        return self._weights(1)

    @property
    def threshold_(self) -> float:
        """The probability of the positive class above which it is predicted."""
        return self._model.threshold

    def decision_function(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        """The linear predictor: a logit for each class, or for the later of two."""
        scores = self._answer(answers.decision_function, X, offset, reading)
        if scores.ndim > 1:
            return self._listed(scores)
        return scores if self._listed(np.arange(2))[1] else -scores

    def predict_proba(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        """Each row's probability of each of ``classes_``."""
        return self._listed(self._answer(answers.predict_proba, X, offset, reading))

    def predict_log_proba(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        """The logarithm of ``predict_proba``."""
        return self._listed(self._answer(answers.predict_log_proba, X, offset, reading))

    def predict_interval(self, X: Any, *given: Any, **options: Any) -> tuple[Array, Array]:
        """Lower and upper bounds, shaped like ``predict_proba``."""
        low, high = super().predict_interval(X, *given, **options)
        return self._listed(low), self._listed(high)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        trials: Any = None,
    ) -> float:
        """Accuracy. A label that is no class of the model counts as a miss.

        For a model of trials, it is the share of deviance explained. Of several 0/1 targets, it is
        the share of rows that have them all right, as in scikit-learn.
        """
        # A training fold of overlapping targets may happen to be one-hot, and its test fold not.
        if len(self._fits) > 1 or (trials is None and overlapping_columns(y, None)):
            if trials is not None:
                raise InputError("trials needs a model of one target.")
            return self._score_all_right(X, y, sample_weight, offset)
        if y is None or is_dask(X) or trials is not None or not self._model.target.classifies:
            figures = self.evaluate(X, y, sample_weight, offset=offset, trials=trials)
            return float(figures.get("accuracy", figures.get("deviance_explained")) or 0)
        batch = self._batch(X, offset, {})
        rows = len(batch.block)
        hits = batch.scorer.decide(batch.scores) == coded(self._model, y, rows)[0]
        return float(np.average(hits, weights=to_weights(sample_weight, rows)))

    def _score_all_right(self, X: Any, y: Any, weights: Any, offset: Any) -> float:
        if y is None or is_dask(X):
            raise InputError("The score of several targets needs y, in memory. Call evaluate.")
        predicted = to_array(self.predict(X, offset=offset), "X")
        names = [name for model in self._models for name in model.target.names]
        columns = columns_for(names, y) if names[1:] else to_array(y, "y").T
        if len(self._fits) == 1:
            classes = names if names[1:] else range(len(columns))
            if not set(self._model.target.classes) <= set(classes):
                raise InputError("y must have one label for each row.")
            predicted = predicted[:, None] == np.array(classes)
        actual = np.column_stack([to_labels(one, len(predicted)) for one in columns])
        hits = (predicted == actual).all(axis=1)
        return float(np.average(hits, weights=to_weights(weights, len(hits))))


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(Classifier):
    """Logistic regression for two classes, and softmax (multinomial) regression for more.

    A ``y`` of several 0/1 columns that are not one-hot gets one logistic model for each.

    >>> x, y = [[0]] * 4 + [[1]] * 4, ["no", "no", "no", "yes", "no", "yes", "yes", "yes"]
    >>> LogisticRegression().fit(x, y).predict_proba([[1]])
    array([[0.25, 0.75]])
    """

    firth: bool = False

    def _family(self) -> None:
        return None


@dataclass(eq=False, repr=False, kw_only=True)
class FamilyClassifier(Classifier):
    """Any registered family of classes, by its name or as an object."""

    family: str | Family = "logistic"

    def _family(self) -> str | Family:
        return self.family
