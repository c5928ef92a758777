"""Differences between the estimated marginal means of a category's levels (Lenth's emmeans)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import (
    AnalysisTable,
    chosen_level,
    columns_of,
    wald_figures,
    wald_headings,
)
from slopewise.inference.analyses.nested_columns import nests_of
from slopewise.inference.analyses.reference_grid import marginal_rows
from slopewise.inference.analyses.scenarios import (
    Scenario,
    estimated_levels,
    feature_named,
    in_words,
    scenarios,
)
from slopewise.inference.analyses.studentized_range import Tukey
from slopewise.inference.analyses.uncertainty import Uncertainty, gap_lines
from slopewise.inference.analyses.within_levels import absorbed_columns, within_levels
from slopewise.model import Model
from slopewise.model.model import against
from slopewise.support import limits
from slopewise.support.notes import listing, quote
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature

_MOST_PAIRS = 200_000


def contrast_levels(
    model: Model,
    column: str,
    at: Mapping[str, Any] | None = None,
    by: str | None = None,
    level: float | None = None,
) -> AnalysisTable:
    if feature_named(model.table_design(), column).name not in absorbed_columns(model):
        model = within_levels(model)
    design, level = model.table_design(), chosen_level(model, level)
    uncertainty, feature = Uncertainty(model, design, "contrasts"), _category(design, column)
    settings = scenarios(design, at)
    if by is not None:
        other = _category(design, by)
        if other.name not in settings[0]:
            settings = [own | {other.name: k} for own in settings for k in estimated_levels(other)]
    if feature.name in settings[0]:
        raise InputError(f"{quote(column)} is compared, so it cannot be held fixed too.")
    codes, dfs = estimated_levels(feature), list[Any]()
    first, second = np.triu_indices(len(codes), 1)
    limits.check(
        "pairs", len(first) * len(settings) * len(model.lines), _MOST_PAIRS, "Ask for fewer."
    )
    names = [
        f"{feature.levels[codes[a]]} - {feature.levels[codes[b]]}"
        for a, b in zip(first, second, strict=True)
    ]
    coef, labels, parts = model.bind(design).coef, [], []
    nests = nests_of(model)
    tied = {feature.name, *nests.get(feature.name, ())}
    tied |= {inner for inner, outers in nests.items() if tied.intersection(outers)}
    moved = [term for term in design.terms if tied.intersection(term.columns)]
    for scenario in settings:
        means = marginal_rows(model, design, [scenario | {feature.name: k} for k in codes], moved)
        for line, outputs in zip(
            model.lines, against(np.eye(len(coef)), model.reference), strict=True
        ):
            labels += [in_words(design, scenario) | line | {"term": name} for name in names]
            for run in np.array_split(np.arange(len(first)), -(-len(first) // 2048)):
                gradients = (means[first[run]] - means[second[run]])[:, None] * outputs[:, None]
                parts.append(uncertainty.judge(np.tensordot(gradients, coef), gradients))
                dfs.append(uncertainty.dfs(gradients))
    estimates, errors = np.hstack(parts)
    df = uncertainty.statistics.df
    if uncertainty.statistics.dfs is not None and not np.isnan(errors).all():
        df = float(np.nanmin(np.hstack(dfs)[~np.isnan(errors)]))  # Tukey's method takes only one
    figures, tukey = wald_figures(estimates, errors, df, level), Tukey(len(codes), df)
    reach = tukey.critical(level) * errors
    figures |= {"ci_low": estimates - reach, "ci_high": estimates + reach}
    figures["p_value"] = tukey.p_values(figures["statistic"])
    headings = wald_headings(df, level)
    if ratio := model.target.family.link.ratio_name:
        figures[ratio.replace(" ", "_")] = np.exp(estimates)
    lines = [f"The p-values and intervals are Tukey's, for {len(codes)} levels."]
    return AnalysisTable(
        title=f"Contrasts of {feature.name}, as the {model.target.family.link.score_name} of "
        f"{model.target.labels[0]}",
        labels=columns_of(labels),
        figures=figures,
        lines=lines + _averaging(design, feature, settings[0]) + gap_lines(estimates, errors),
        headings=headings,
    )


def _category(design: TableDesign, name: str) -> Feature:
    feature = feature_named(design, name)
    if len(estimated_levels(feature)) < 2:
        cure = "" if feature.is_category else " Fit it as a category, or use margins."
        raise InputError(
            f"Column {quote(feature.name)} has no levels to compare.{cure}", column=feature.name
        )
    return feature


def _averaging(design: TableDesign, feature: Feature, scenario: Scenario) -> list[str]:
    together = (
        name for term in design.terms if feature.name in term.columns for name in term.columns
    )
    others = [name for name in dict.fromkeys(together) if name not in {feature.name, *scenario}]
    if not others:
        return []
    return [
        f"{feature.name} interacts with {listing(others)}. Levels of those count equally, and "
        "numbers are at their means; by and at give the contrasts elsewhere."
    ]
