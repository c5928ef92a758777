"""What a summary says of a family's own parameters."""

from dataclasses import fields
from typing import Any

from slopewise.model import Model
from slopewise.reporting.sections import figure


def parameters(model: Model) -> dict[str, Any]:
    """Those that are single numbers, such as a power or theta."""
    family = model.target.family
    values = {one.name: getattr(family, one.name) for one in fields(family)[1:]}
    return {name: value for name, value in values.items() if isinstance(value, int | float)}


def family_lines(model: Model) -> list[str]:
    schema, statistics, sentences = model.schema, model.record.statistics, []
    if schema.exposure is not None:
        sentences.append(f"The coefficients are for the rate per unit of {schema.exposure}.")
    if model.target.family.response.has_trials:
        among = "" if schema.trials is None else f" among {schema.trials}"
        sentences.append(f"It predicts the share of successes{among}.")
    for name, value in parameters(model).items():
        error = statistics.figures.get(f"{name}_std_error") if statistics else None
        bound = "" if error is None else f" (std error {figure(error, 3)})"
        sentences.append(f"{name.capitalize()} is {figure(value)}{bound}.")
    return [" ".join(sentences)] if sentences else []
