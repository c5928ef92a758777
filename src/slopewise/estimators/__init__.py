"""Estimators in scikit-learn's conventions."""

from collections.abc import Mapping
from typing import Any

from slopewise.estimators.classifiers import Classifier, FamilyClassifier, LogisticRegression
from slopewise.estimators.estimator import Estimator
from slopewise.estimators.generalised import (
    GammaRegression,
    HuberRegression,
    NegativeBinomialRegression,
    OrdinalRegression,
    PoissonRegression,
    ProbitRegression,
    QuantileRegression,
    TweedieRegression,
)
from slopewise.estimators.parameter_help import document
from slopewise.estimators.regressors import FamilyRegressor, LinearRegression, Regressor
from slopewise.estimators.table_options import TableOnly
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.training import Trained

__all__ = [
    "Classifier",
    "Estimator",
    "FamilyClassifier",
    "FamilyRegressor",
    "GammaRegression",
    "HuberRegression",
    "LinearRegression",
    "LogisticRegression",
    "NegativeBinomialRegression",
    "OrdinalRegression",
    "PoissonRegression",
    "ProbitRegression",
    "QuantileRegression",
    "Regressor",
    "TweedieRegression",
    "estimator_for",
]

_NAMED: dict[str, type[Regressor | Classifier]] = {
    "linear": LinearRegression,
    "logistic": LogisticRegression,
    "softmax": LogisticRegression,
    "binomial": LogisticRegression,
    "probit": ProbitRegression,
    "binomial-probit": ProbitRegression,
    "ordinal": OrdinalRegression,
    "poisson": PoissonRegression,
    "negative-binomial": NegativeBinomialRegression,
    "gamma": GammaRegression,
    "tweedie": TweedieRegression,
    "huber": HuberRegression,
    "quantile": QuantileRegression,
}

for _kind in {*_NAMED.values(), FamilyClassifier, FamilyRegressor}:
    document(_kind)


def estimator_for(
    trained: tuple[Trained, ...], settings: Mapping[str, Any]
) -> Regressor | Classifier:
    model = trained[0].model
    family, link = model.target.family, None
    if family.name not in _NAMED and family.distribution is not family:
        family, link = family.distribution, family.link.name
    kind = _NAMED.get(family.name, FamilyClassifier if family.classifies else FamilyRegressor)
    own: dict[str, Any] = {
        "family": family,
        "link": link,
        "missing": model.schema.missing,
        "order": model.target.classes,
    }
    if "text" in model.schema.options:
        own["text"] = [feature.name for feature in model.design.features if feature.is_text]
    if not Spec(**settings).tunes:
        own["cv"] = 5  # its folds were for held-out figures, which an estimator does not take
    estimator = kind._holding(trained, {**vars(family), **settings, **own})
    estimator._table_only = TableOnly.of(model)
    return estimator
