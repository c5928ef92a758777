"""How good the model is and what to worry about, in plain words."""

from typing import Any

from slopewise.families.distributions.quantile import Quantile
from slopewise.model import Model
from slopewise.reporting.effects import event
from slopewise.reporting.quality import METRIC_NAMES
from slopewise.reporting.sections import figure
from slopewise.support.notes import count, listing


def sentence(model: Model, figures: dict[str, Any], where: str) -> str:
    start, baseline = f"On {_rows(model, figures, where)}", figures["baseline"]
    if model.target.classifies:
        right, commonest = figures["accuracy"], baseline["accuracy"]
        return (
            f"{start} it picks the right class {_share(right)} of the time. Always picking the "
            f"commonest class would be right {_share(commonest)} of the time"
            f"{'' if right > commonest else ', so its answers add nothing as they stand'}."
            + _ranks(model, figures)
        )
    if "pinball_loss" in figures:
        return (
            f"{start} the target is at or below the prediction {figures['coverage']:.1%} of the "
            f"time. The pinball loss is {figure(figures['pinball_loss'], 3)}, against "
            f"{figure(baseline['pinball_loss'], 3)} for a model that ignores every column."
        )
    if "deviance_explained" in figures:
        share = figures["deviance_explained"] or 0
        skill = (
            f"explains {_share(share)} of the deviance of" if share > 0 else "does no better than"
        )
        what = "predicted shares" if model.target.family.response.has_trials else "predictions"
        return (
            f"{start} it {skill} a model that ignores every column. Its {what} of "
            f"{model.target.names[0]} are off by {figure(figures['mae'], 3)} on average."
        )
    r2, names = figures["r2"] or 0, model.target.names
    explained = f" It explains {_share(r2)} of the variation." if r2 > 0 else ""
    average = "from the offset alone" if model.schema.has_offset else "the average"
    over = f", over its {len(names)} targets" if names[1:] else ""
    return (
        f"{start} its predictions of {listing(names, 3)} are off by about "
        f"{figure(figures['rmse'], 3)} (root mean square{over}). Always predicting {average} "
        f"would be off by {figure(baseline['rmse'], 3)}.{explained}"
    )


def _rows(model: Model, figures: dict[str, Any], where: str) -> str:
    """A row that stands for many may be split among the folds, and is still one row."""
    record = model.record
    is_other = where == "evaluated" or figures.get("method") == "test data"
    has_weights = model.schema.weights or record.settings.get("class_weight") is None
    if is_other or not (record.weighted and has_weights):
        return count(figures["rows"], f"{where} row")
    return f"{count(min(figures['rows'], record.rows), f'{where} row')}, counted by their weights,"


def _share(share: float) -> str:
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def _ranks(model: Model, figures: dict[str, Any]) -> str:
    """The AUC, which says more than accuracy where one class is rare."""
    if not model.target.has_positive_class or figures["auc"] is None:
        return ""
    return (
        f" Given one row with {event(model, model.target.coded[1])} and one without, it ranks "
        f"them rightly {_share(figures['auc'])} of the time."
    )


def against_straight(model: Model, figures: dict[str, Any]) -> str:
    """Of a flexible fit's held-out figures."""
    straight = figures.get("straight", {})
    keys = (
        ["log_loss"]
        if model.target.classifies
        else ["deviance_explained", "pinball_loss", "r2", "rmse"]
    )
    for key in keys:
        if (own := figures.get(key)) is not None and straight.get(key) is not None:
            return (
                f"On the same folds its {METRIC_NAMES[key]} is {figure(own, 3)}, against "
                f"{figure(straight[key], 3)} for straight lines."
            )
    return ""


def tiles(model: Model, figures: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The headline figures: name, value and what it compares with."""
    baseline = figures["baseline"]
    if model.target.classifies:
        return [
            ("Accuracy", f"{figures['accuracy']:.1%}", f"baseline {baseline['accuracy']:.1%}"),
            ("AUC", "n/a" if figures["auc"] is None else f"{figures['auc']:.3f}", "guessing 0.5"),
            (
                "Log loss",
                figure(figures["log_loss"], 3),
                f"baseline {figure(baseline['log_loss'], 3)}",
            ),
        ]
    if isinstance(family := model.target.family, Quantile):
        share, loss = figures["pinball_explained"], figure(figures["pinball_loss"], 3)
        return [
            ("At or below", f"{figures['coverage']:.1%}", f"aim {100 * family.quantile:g}%"),
            ("Pinball loss", loss, f"baseline {figure(baseline['pinball_loss'], 3)}"),
            ("Loss explained", "n/a" if share is None else f"{share:.1%}", "baseline 0"),
        ]
    if "deviance_explained" in figures:
        share, deviance = figures["deviance_explained"], figure(figures["mean_deviance"], 3)
        return [
            ("Deviance explained", "n/a" if share is None else f"{share:.1%}", "baseline 0"),
            ("Mean deviance", deviance, f"baseline {figure(baseline['mean_deviance'], 3)}"),
            ("MAE", figure(figures["mae"], 3), "mean absolute error"),
        ]
    return [
        ("R\u00b2", "n/a" if figures["r2"] is None else f"{figures['r2']:.3f}", "baseline 0"),
        ("RMSE", figure(figures["rmse"], 3), f"baseline {figure(baseline['rmse'], 3)}"),
        ("MAE", figure(figures["mae"], 3), "mean absolute error"),
    ]
