"""Quality figures as tables."""

from typing import Any

from slopewise.reporting.sections import Section, figure
from slopewise.support.notes import listing

Figures = dict[str, Any]
METRIC_NAMES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "brier": "Brier score",
    "calibration_error": "calibration error",
    "classes_off": "classes off, on average",
    "deviance_explained": "deviance explained",
    "mean_deviance": "mean deviance",
    "pinball_loss": "pinball loss",
    "pinball_explained": "pinball loss explained",
    "coverage": "share at or below the prediction",
    "r2": "R2",
    "rmse": "RMSE",
    "mae": "MAE",
}
_SCOPES = {
    "new clusters": "new clusters: no cluster is both trained on and held out",
    "new groups": "new groups: no group is both trained on and held out",
    "known clusters": "new rows of known clusters. For new clusters, name that column in --groups",
    "known levels": "new rows of known levels. To hold out whole levels, use --groups",
}
_OF_A_MEAN = ("r2", "rmse", "mae")  # a quantile is not meant to be near its rows
_MOST_CLASSES = 30
_WIDEST_CONFUSION = 12


def scope_lines(figures: Figures) -> list[str]:
    scope = _SCOPES.get(figures.get("scope", ""))
    lines = [f"Held-out figures are for {scope}."] if scope else []
    if new := figures.get("new_levels"):
        key = next(
            key for key in ("log_loss", "mean_deviance", "pinball_loss", "rmse") if key in new
        )
        names = listing(figures["new_levels_of"])
        lines.append(
            f"For new levels of {names}, the {METRIC_NAMES[key]} is about "
            f"{figure(new[key], 3)}, against {figure(figures[key], 3)}."
        )
    return lines


def overview(columns: dict[str, Figures]) -> Section:
    """The baseline, of the last column's rows, always predicts the mean or the classes' shares."""
    last = list(columns.values())[-1]
    if "new_levels" in last:
        columns = columns | {"new levels": last["new_levels"]}
    if "straight" in last:
        columns = columns | {"straight lines, same folds": last["straight"]}
    shown = [*columns.values(), last["baseline"]]
    rows = [
        [name, *(figure(one.get(key)) for one in shown)]
        for key, name in METRIC_NAMES.items()
        if key in last and not ("pinball_loss" in last and key in _OF_A_MEAN)
    ]
    return Section("Quality", ["", *columns, "baseline"], rows, scope_lines(last))


def by_class(figures: Figures, where: str) -> list[Section]:
    if "per_class" not in figures:
        return []
    classes = figures["per_class"]
    header = ["class", "precision", "recall", "F1", "rows"]
    rows = [
        [
            str(one["class"]),
            *(figure(one[key], 3) for key in ("precision", "recall", "f1")),
            figure(one["support"]),
        ]
        for one in classes
    ]
    if len(classes) > _MOST_CLASSES:
        worst = sorted(range(len(classes)), key=lambda at: classes[at]["f1"] or 0)[:_MOST_CLASSES]
        line = f"These are the {_MOST_CLASSES} hardest of {len(classes)} classes."
        return [Section(f"Classes, {where}", header, [rows[at] for at in sorted(worst)], [line])]
    sections = [Section(f"Classes, {where}", header, rows)]
    if len(classes) <= _WIDEST_CONFUSION:
        labels = [str(one["class"]) for one in classes]
        counts = [
            [label, *map(figure, line)]
            for label, line in zip(labels, figures["confusion"], strict=True)
        ]
        sections.append(
            Section(f"Confusion matrix, {where}", ["actual \\ predicted", *labels], counts)
        )
    return sections
