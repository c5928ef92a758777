"""The figures that ``alpha="cv"`` can choose by, under our names and scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.families.target import Target
from slopewise.inference.metrics import ClassSums, Sums
from slopewise.options.conflicts import HAS_SCORE, refuse
from slopewise.support.notes import listing, quote, unknown

Measure = Callable[[Any, Target], float | None]  # of the sums that its models have
Suits = Callable[[Target], bool]


@dataclass(frozen=True)
class Score:
    label: str
    measure: Measure
    suits: Suits
    is_merit: bool = False  # the higher the better, up to 1

    @property
    def loss_name(self) -> str:
        return f"1 - {self.label}" if self.is_merit else self.label

    def loss(self, sums: Sums, target: Target) -> float:
        """NaN where the rows do not define it, as those of one class do no AUC."""
        value = self.measure(sums, target) if sums.rows else None
        if value is None:
            return np.nan
        return 1 - value if self.is_merit else value


def _figure(key: str) -> Measure:
    return lambda sums, target: sums.figures(target)[key]


def _of_classes(key: str, average: str, sums: ClassSums, target: Target) -> float:
    """As in scikit-learn, a class that is never predicted has a precision of 0."""
    classes = sums.figures(target)["per_class"]
    if average == "positive":
        return float(classes[target.positive][key] or 0)
    weights = {
        "macro": [one["f1"] is not None for one in classes],
        "present": [one["support"] > 0 for one in classes],
        "weighted": [one["support"] for one in classes],
    }[average]
    return float(np.average([one[key] or 0 for one in classes], weights=weights))


def _average_precision(sums: ClassSums, target: Target) -> float | None:
    precision, recall = sums.rankings(target)[0].precision_recall()
    return float(np.diff(recall, prepend=0) @ precision) if recall[-1] else None


def _classes(target: Target) -> bool:
    return target.classifies


def _two_classes(target: Target) -> bool:
    return target.has_positive_class


def _ordered(target: Target) -> bool:
    return target.family.response.is_ordered


def _amounts(target: Target) -> bool:
    """Figures of a mean would choose a quantile for being near the middle."""
    return not (target.classifies or _is_quantile(target))


def _is_quantile(target: Target) -> bool:
    return target.family.response.metrics == "pinball"


def _has_deviance(target: Target) -> bool:
    return target.family.response.metrics == "deviance"


def _deviance_of(family: str) -> Score:
    figure = _figure("mean_deviance")
    return Score("mean deviance", figure, lambda x: x.family.distribution.name == family)


def _by_class(label: str, key: str, average: str) -> Score:
    suits = _two_classes if average == "positive" else _classes
    return Score(label, partial(_of_classes, key, average), suits, is_merit=True)


SCORES = {
    "accuracy": Score("accuracy", _figure("accuracy"), _classes, is_merit=True),
    "balanced_accuracy": _by_class("balanced accuracy", "recall", "present"),
    "log_loss": Score("log loss", _figure("log_loss"), _classes),
    "auc": Score("AUC", _figure("auc"), _classes, is_merit=True),
    "brier": Score("Brier score", _figure("brier"), _classes),
    "calibration_error": Score("calibration error", _figure("calibration_error"), _classes),
    "f1": _by_class("F1", "f1", "positive"),
    "f1_macro": _by_class("macro F1", "f1", "macro"),
    "f1_weighted": _by_class("weighted F1", "f1", "weighted"),
    "precision": _by_class("precision", "precision", "positive"),
    "recall": _by_class("recall", "recall", "positive"),
    "average_precision": Score("average precision", _average_precision, _two_classes, True),
    "classes_off": Score("classes off", _figure("classes_off"), _ordered),
    "r2": Score("R2", _figure("r2"), _amounts, is_merit=True),
    "mse": Score("mean squared error", lambda x, y: x.figures(y)["rmse"] ** 2, _amounts),
    "rmse": Score("RMSE", _figure("rmse"), _amounts),
    "mae": Score("MAE", _figure("mae"), _amounts),
    "pinball_loss": Score("pinball loss", _figure("pinball_loss"), _is_quantile),
    "mean_deviance": Score("mean deviance", _figure("mean_deviance"), _has_deviance),
    "deviance_explained": Score(
        "deviance explained", _figure("deviance_explained"), _has_deviance, is_merit=True
    ),
}
_ALL = SCORES | {
    "neg_log_loss": SCORES["log_loss"],
    "roc_auc": SCORES["auc"],
    "roc_auc_ovr": SCORES["auc"],
    "neg_brier_score": SCORES["brier"],
    "f1_micro": SCORES["accuracy"],
    "neg_mean_squared_error": SCORES["mse"],
    "neg_root_mean_squared_error": SCORES["rmse"],
    "neg_mean_absolute_error": SCORES["mae"],
    "neg_mean_poisson_deviance": _deviance_of("poisson"),
    "neg_mean_gamma_deviance": _deviance_of("gamma"),
}


def score_named(name: Any, target: Target | None = None) -> Score:
    """With a ``target``, it must be a figure that such a model has."""
    if not isinstance(name, str):
        raise InputError(
            'scoring must be a name, such as "auc". For a scorer of your own, search over alpha '
            "with scikit-learn's GridSearchCV."
        )
    if name not in _ALL:
        raise unknown("scoring", name, _ALL)
    if target is not None and not _ALL[name].suits(target):
        suited = [own for own, score in SCORES.items() if score.suits(target)]
        refuse(
            {"scoring": True, HAS_SCORE: False},
            f"{quote(name)} does not suit a {target.family.name} model, which has "
            f"{listing(suited, 20)}.",
        )
    return _ALL[name]
