"""Estimators of classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from slopewise.estimators.estimator import Estimator
from slopewise.estimators.routing import ClassRouting
from slopewise.estimators.selection import as_read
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
            classifier_tags=utils.ClassifierTags(multi_class=not is_binary, poor_score=is_ordered),
            input_tags=utils.InputTags(sparse=True),
        )

    @property
    def classes_(self) -> Array:
        if not self._model.target.classifies:
            raise AttributeError("A model of trials predicts the share of successes, not a class.")
        return np.array(self._model.target.classes)

    @property
    def coef_(self) -> Array:
        model = self._model
        return as_read(model, model.target.laid_out(model.coef, model.intercept)[0])

    @property
    def intercept_(self) -> Array:
        return self._model.target.laid_out(self._model.coef, self._model.intercept)[1]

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

        For a model of trials, it is the share of deviance explained.
        """
        if y is None or is_dask(X) or trials is not None or not self._model.target.classifies:
            figures = self.evaluate(X, y, sample_weight, offset=offset, trials=trials)
            return float(figures.get("accuracy", figures.get("deviance_explained")) or 0)
        batch = self._batch(X, offset, {})
        rows = len(batch.block)
        hits = batch.scorer.decide(batch.scores) == coded(self._model, y, rows)[0]
        return float(np.average(hits, weights=to_weights(sample_weight, rows)))


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(Classifier):
    """Logistic regression for two classes, and softmax regression for more.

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
