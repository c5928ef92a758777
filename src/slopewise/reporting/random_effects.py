"""The variances of a mixed model, and the effects of its levels."""

from typing import Any

import numpy as np

from slopewise.model import Model
from slopewise.reporting.sections import Section, figure, percent
from slopewise.support.notes import count


def variance_entries(model: Model) -> list[dict[str, Any]] | None:
    """A factor's share is of the variance that the fixed terms leave in the linear predictor."""
    if (random := model.record.random) is None:
        return None
    whole, rows = random.noise + sum(one.variance for one in random.factors), []
    for one in random.factors:
        deviations = np.sqrt(one.covariance.diagonal())
        for at, effect in enumerate(one.effects):
            correlations = {
                other: float(
                    np.clip(one.covariance[at, by] / (deviations[at] * deviations[by]), -1, 1)
                )
                for by, other in enumerate(one.effects[:at])
                if one.covariance[at, by]
            }
            rows.append(
                _entry(
                    one.group,
                    effect,
                    float(one.covariance[at, at]),
                    one.variance / whole,
                    correlations,
                )
            )
    if random.residual is not None:
        rows.append(_entry("residual", None, random.residual, random.noise / whole, {}))
    return rows


def _entry(
    group: str, term: str | None, variance: float, share: float, correlations: dict[str, float]
) -> dict[str, Any]:
    return {
        "group": group,
        "term": term,
        "variance": variance,
        "std_dev": variance**0.5,
        "share": share,
        "correlations": correlations,
    }


def variance_sections(model: Model) -> list[Section]:
    if not (entries := variance_entries(model)):
        return []
    assert model.record.random is not None
    has_correlations, rows = any(one["correlations"] for one in entries), []
    for at, one in enumerate(entries):
        is_first = not at or one["group"] != entries[at - 1]["group"] or one["term"] is None
        row = [
            one["group"] * is_first,
            one["term"] or "",
            figure(one["variance"]),
            figure(one["std_dev"]),
        ]
        tied = ", ".join(f"{value:.2f}" for value in one["correlations"].values())
        rows.append([*row, percent(one["share"]) * is_first, *[tied] * has_correlations])
    sizes = (
        f"{x.group} has {count(x.conditional.shape[2], 'level')}"
        for x in model.record.random.factors
    )
    scale = (
        "" if model.record.random.residual is not None else ", on the scale of the linear predictor"
    )
    lines = [
        f"{'; '.join(sizes)}. A known level is predicted with its effects, a new one without.",
        f"A share is of the variance that the fixed terms leave{scale}.",
    ]
    header = ["group", "term", "variance", "std dev", "share", *["correlation"] * has_correlations]
    return [Section("Random effects", header, rows, lines, labels=2)]
