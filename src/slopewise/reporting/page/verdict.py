"""How good the model is and what to worry about, in plain words."""

from typing import Any

from slopewise.model import Model
from slopewise.reporting.quality import METRIC_NAMES
from slopewise.reporting.sections import figure
from slopewise.support.notes import count


def sentence(model: Model, figures: dict[str, Any], where: str) -> str:
    start, baseline = f"On {count(figures['rows'], where + ' row')}", figures["baseline"]
    if model.target.classifies:
        ahead = figures["accuracy"] > baseline["accuracy"]
        return (
            f"{start} it picks the right class {figures['accuracy']:.1%} of the time. Always "
            "picking the "
            f"commonest class would be right {baseline['accuracy']:.1%} of the time"
            f"{'' if ahead else ', so its answers add nothing as they stand'}."
        )
    if "deviance_explained" in figures:
        share = figures["deviance_explained"] or 0
        skill = f"explains {share:.1%} of the deviance of" if share > 0 else "does no better than"
        return (
            f"{start} it {skill} a model that ignores every column. Its predictions are off by "
            f"{figure(figures['mae'], 3)} on average."
        )
    explained = (
        f" It explains {figures['r2']:.1%} of the variation." if (figures["r2"] or 0) > 0 else ""
    )
    average = "from the offset alone" if model.schema.has_offset else "the average"
    return (
        f"{start} its predictions are off by about {figure(figures['rmse'], 3)} (root mean "
        "square). Always "
        f"predicting {average} would be off by {figure(baseline['rmse'], 3)}.{explained}"
    )


def against_straight(model: Model, figures: dict[str, Any]) -> str:
    """Of a flexible fit's held-out figures."""
    straight = figures.get("straight", {})
    keys = ["log_loss"] if model.target.classifies else ["deviance_explained", "r2", "rmse"]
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
