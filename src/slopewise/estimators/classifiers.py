"""Estimators of classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from slopewise.data.arguments import to_array, to_labels
from slopewise.errors import InputError, UnavailableError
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
        targets = [model.target for model in self._models]
        if not targets[0].classifies:
            raise AttributeError("A model of trials predicts the share of successes, not a class.")
        return np.array([one.classes for one in targets] if targets[1:] else targets[0].classes)

    def _weights(self, part: int) -> Array:
        """The coefficients or the intercepts, with a line for each of several targets."""
        shared_design(self._models)
        lines = [one.target.laid_out(one.coef, one.intercept)[part] for one in self._models]
        return np.concatenate(lines) if lines[1:] else lines[0]

    @property
    def coef_(self) -> Array:
        return self._weights(0)

    @property
    def intercept_(self) -> Array:
        return self._weights(1)

    @property
    def threshold_(self) -> float:
        """The probability of the positive class above which it is predicted."""
        return self._model.threshold

    def decision_function(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        return self._answer(answers.decision_function, X, offset, reading)

    def predict_proba(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        return self._answer(answers.predict_proba, X, offset, reading)

    def predict_log_proba(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        return self._answer(answers.predict_log_proba, X, offset, reading)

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
    """Logistic regression for two classes, and softmax regression for more.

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
