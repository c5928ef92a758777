"""Estimators in scikit-learn's conventions."""

from collections.abc import Mapping
from typing import Any

from slopewise.estimators.classifiers import Classifier, FamilyClassifier, LogisticRegression
from slopewise.estimators.estimator import Estimator
from slopewise.estimators.regressors import FamilyRegressor, LinearRegression, Regressor
from slopewise.fitting.training import Trained

__all__ = [
    "Classifier",
    "Estimator",
    "FamilyClassifier",
    "FamilyRegressor",
    "LinearRegression",
    "LogisticRegression",
    "Regressor",
    "estimator_for",
]

_NAMED: dict[str, type[Regressor | Classifier]] = {
    "linear": LinearRegression,
    "logistic": LogisticRegression,
    "softmax": LogisticRegression,
}


def estimator_for(trained: Trained, settings: Mapping[str, Any]) -> Regressor | Classifier:
    model, family = trained.model, trained.model.target.family
    kind = _NAMED.get(family.name, FamilyClassifier if family.classifies else FamilyRegressor)
    return kind.holding(trained, {**settings, "family": family, "missing": model.schema.missing})
