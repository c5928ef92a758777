"""What a summary says of a family's own parameters."""

from dataclasses import fields
from itertools import pairwise
from typing import Any

from slopewise.families import FAMILIES
from slopewise.families.distributions.quantile import Quantile
from slopewise.model import Model, Statistics, Test
from slopewise.reporting.sections import Section, figure
from slopewise.support.checks import is_number
from slopewise.support.plain import to_plain


def parameters(model: Model) -> dict[str, Any]:
    """Those that are single numbers, such as a power or theta."""
    family = model.target.family.distribution
    values = {one.name: getattr(family, one.name) for one in fields(family)[1:] if one.repr}
    return {name: value for name, value in values.items() if is_number(value)}


def thresholds(model: Model) -> list[dict[str, Any]]:
    own = model.record.statistics and model.record.statistics.thresholds
    errors = own.std_errors.tolist() if own else [None] * model.thresholds.size
    return [
        {"term": f"{lower}|{upper}", "estimate": estimate, "std_error": error}
        for (lower, upper), estimate, error in zip(
            pairwise(model.target.classes), model.shown_thresholds.tolist(), errors, strict=False
        )
    ]


def threshold_sections(model: Model) -> list[Section]:
    entries = to_plain(thresholds(model))
    keys = [key for key in ("estimate", "std_error") if any(x[key] is not None for x in entries)]
    rows = [[entry["term"], *(figure(entry[key]) for key in keys)] for entry in entries]
    header = ["between", *(key.replace("_", " ") for key in keys)]
    return [Section("Thresholds", header, rows)] if rows else []


def proportional_odds(statistics: Statistics) -> Test | None:
    return None if statistics.thresholds is None else statistics.thresholds.proportional_odds


def family_lines(model: Model) -> list[str]:
    schema, statistics, sentences = model.schema, model.record.statistics, []
    if (family := model.target.family).name not in FAMILIES and family.distribution is not family:
        sentences.append(f"The link is {family.link.name}.")
    if schema.exposure is not None:
        sentences.append(f"The coefficients are for the rate per unit of {schema.exposure}.")
    if model.target.family.response.has_trials:
        among = "" if schema.trials is None else f" among {schema.trials}"
        sentences.append(f"It predicts the share of successes{among}.")
    for name, value in parameters(model).items():
        error = statistics.figures.get(f"{name}_std_error") if statistics else None
        bound = "" if error is None else f" (std error {figure(error, 3)})"
        sentences.append(f"{name.capitalize()} is {figure(value)}{bound}.")
    if isinstance(family, Quantile) and family.is_smoothed:
        sentences.append(f"The loss is smoothed over a bandwidth of {figure(family.bandwidth, 3)}.")
    return [" ".join(sentences)] if sentences else []
