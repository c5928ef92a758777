"""Estimated marginal means (Searle, Speed and Milliken 1980), as Lenth's emmeans gives them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from slopewise.data.options import Names, to_names
from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import (
    AnalysisTable,
    chosen_level,
    columns_of,
    wald_figures,
    wald_headings,
)
from slopewise.inference.analyses.margins import check_real_shares, pulled
from slopewise.inference.analyses.nested_columns import nests_of, outer_columns
from slopewise.inference.analyses.outcomes import Outcomes, nudged
from slopewise.inference.analyses.reference_grid import grid, marginal_rows, usual_values
from slopewise.inference.analyses.scenarios import (
    MOST_SCENARIOS,
    Scenario,
    feature_named,
    in_words,
    scenarios,
    settable,
)
from slopewise.inference.analyses.uncertainty import Uncertainty, gap_lines
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.checks import check_choice
from slopewise.support.notes import listing, quote
from slopewise.terms import Values
from slopewise.terms.designs.table_design import TableDesign

_Found = tuple[Array, Array, Array | None]  # estimates, their gradients, and those by the cuts


def marginal_means(
    model: Model,
    column: str,
    at: Mapping[str, Any] | None = None,
    by: Names = None,
    scale: str = "response",
    level: float | None = None,
) -> AnalysisTable:
    check_choice("scale", scale, ("response", "link"))
    check_real_shares(model, "means")
    uncertainty = Uncertainty(model, model.table_design(), "means")
    means, target = _Means(model, _cells(model, column, at, by)), model.target
    has_shares = scale == "response" and target.classifies and not target.has_positive_class
    estimates, gradients, by_cuts = means.of_shares() if has_shares else means.of_scores()
    estimates, errors = uncertainty.judge(estimates, gradients, by_cuts)
    df, level = uncertainty.dfs(gradients), chosen_level(model, level)
    figures = wald_figures(estimates, errors, df, level)
    del figures["statistic"], figures["p_value"]  # that a mean is not zero is no finding
    if scale == "response" and not has_shares:
        figures |= means.transformed_back(figures)
    is_by_class = len(estimates) > len(means.cells)
    classes = [{"class": label} for label in target.coded] if is_by_class else [{}]
    words = (in_words(settable(model), cell) for cell in means.cells)
    return AnalysisTable(
        title=f"Adjusted means: {_meaning(model, scale)}",
        labels=columns_of([cell | one for cell in words for one in classes]),
        figures=figures,
        lines=means.lines(scale) + gap_lines(estimates, errors),
        headings=wald_headings(df, level),
    )


def _cells(model: Model, column: str, at: Mapping[str, Any] | None, by: Names) -> list[Scenario]:
    """The column comes last, and changes fastest."""
    design, groups = settable(model), to_names(by)
    if len(groups) == 1 and groups[0] not in design.named:
        groups = tuple(name.strip() for name in groups[0].split(","))
    named = [feature_named(design, name) for name in (*groups, column)]
    if len(set(named)) < len(named):
        raise InputError(f"A column is named twice among {listing(x.name for x in named)}.")
    settings = scenarios(design, at)
    axes = {name: list(dict.fromkeys(one[name] for one in settings)) for name in settings[0]}
    for feature in named:
        values = axes.pop(feature.name, None) or usual_values(model, feature)
        if len(values) < 2 and not feature.is_category and feature.name not in settings[0]:
            raise InputError(
                f"Column {quote(feature.name)} has no levels. Give its values with at, or fit it "
                "as a category.",
                column=feature.name,
            )
        axes[feature.name] = values
    size = int(np.prod([len(values) for values in axes.values()], dtype=float))
    limits.check("means", size, MOST_SCENARIOS, "Choose some levels with at.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _meaning(model: Model, scale: str) -> str:
    target = model.target
    name = (
        f"{target.names[0]} = {target.coded[1]}" if target.has_positive_class else target.names[0]
    )
    if scale == "link":
        is_plain = target.family.link.has_units
        return target.labels[0] if is_plain else f"the linear predictor of {name}"
    if model.schema.trials:
        return f"{name} as a share of {model.schema.trials}"
    return f"the probability of {name}" if target.classifies else name


@dataclass(frozen=True, eq=False)
class _Means:
    model: Model
    cells: list[Scenario]

    @cached_property
    def _design(self) -> TableDesign:
        return self.model.table_design()

    @cached_property
    def _scorer(self) -> Scorer:
        """A transformed target is only transformed back, with no smearing."""
        scorer = self.model.bind(self._design)
        if (transform := scorer.target.transform) is None:
            return scorer
        target = replace(scorer.target, transform=replace(transform, correction=0.0))
        return replace(scorer, target=target)

    def _offsets(self) -> Array:
        """Of each cell."""
        design, exposure = self._design, self.model.schema.exposure or ""
        names = (name for offset in design.offsets for name in offset.columns)
        columns, shares = grid(self.model, design, self.cells, names)
        own = design.offset(Values(columns, design.named))
        with np.errstate(all="ignore"):
            found = np.log([cell.get(exposure, 1) for cell in self.cells])
        found += 0 if own is None else (own.reshape(shares.shape) * shares).sum(axis=1)
        if not np.isfinite(found).all():
            raise InputError("The offset has no value there. Choose other values with at.")
        return found

    def of_scores(self) -> _Found:
        """Several classes are each against their average, and ordered ones the average cut."""
        design, scorer, thresholds = self._design, self._scorer, self.model.thresholds
        rows = marginal_rows(self.model, design, self.cells, design.terms)
        rows[:, 0] = 1
        rows[:, 1 : 1 + design.dense] -= 0 if scorer.centre is None else scorer.centre
        size = len(scorer.coef)
        outputs = np.eye(size) - scorer.target.family.has_free_shift / size
        gradients = np.einsum("jk,cs->cjks", outputs, rows).reshape(-1, *scorer.coef.shape)
        scores = np.tensordot(gradients, scorer.coef) + np.repeat(self._offsets(), size)
        if not thresholds.size:
            return scores, gradients, None
        by_cuts = np.full((len(scores), thresholds.size - 1), -1 / thresholds.size)
        return scores - np.mean(thresholds + self.model.intercept), gradients, by_cuts

    def of_shares(self) -> _Found:
        """With more than two classes, it is the probabilities that are averaged."""
        design, scorer, found = self._design, self._scorer, []
        moved = nudged(scorer, self.model)
        for cell, offset in zip(self.cells, self._offsets(), strict=True):
            columns, (shares,) = grid(self.model, design, [cell], design.named)
            block = design.encode(columns, range(len(shares)))
            if not np.isfinite(scores := scorer.scores(block) + offset).all():
                raise InputError("A term has no value there. Choose other values with at.")
            outcomes = Outcomes(scorer, scores)
            by_cuts = np.zeros((len(outcomes.values), len(moved)))
            for at, (step, low, high) in enumerate(moved):
                change = Outcomes(high, scores).values - Outcomes(low, scores).values
                by_cuts[:, at] = change @ shares / (2 * step)
            gradients = pulled(block.centred(scorer.centre), outcomes.slopes * shares)
            found.append((outcomes.values @ shares, gradients, by_cuts))
        estimates, gradients, by_cuts = map(np.concatenate, zip(*found, strict=True))
        return estimates, gradients, by_cuts

    def transformed_back(self, figures: dict[str, Array]) -> dict[str, Array]:
        is_known = ~np.isnan(figures["estimate"])
        outcomes = Outcomes(self._scorer, np.nan_to_num(figures["estimate"])[None])
        ends = [
            Outcomes(self._scorer, figures[key][None]).values[0] for key in ("ci_low", "ci_high")
        ]
        return {
            "estimate": np.where(is_known, outcomes.values[0], np.nan),
            "std_error": figures["std_error"] * np.abs(outcomes.slopes[0, 0]),
            "ci_low": np.minimum(*ends),
            "ci_high": np.maximum(*ends),
        }

    def lines(self, scale: str) -> list[str]:
        model, design, schema = self.model, self._design, self.model.schema
        others = (one for one in design.features if one.is_plain and one.name not in self.cells[0])
        usual = {one.name: usual_values(model, one) for one in others}
        held = {
            name: values[0]
            for name, values in usual.items()
            if len(values) == 1 and not design.named[name].is_category
        }
        lines = []
        nests = nests_of(model)
        decided = outer_columns(nests, self.cells[0])
        if averaged := [name for name, x in usual.items() if len(x) > 1 and name not in decided]:
            lines.append(f"The levels of {listing(averaged)} count equally.")
        for name in (name for name in averaged if name in nests):
            lines.append(f"Those of {name} do so within each {listing(nests[name])}.")
        if held:
            shown = zip(held, in_words(design, held).values(), strict=True)
            places = (
                f"{name} {x if isinstance(x, str) else format(x, '.6g')}" for name, x in shown
            )
            lines.append(f"Numbers are at their means: {listing(places)}.")
        if schema.exposure is not None and schema.exposure not in self.cells[0]:
            lines.append(f"These are for one unit of {schema.exposure}.")
        if schema.offsets or (schema.has_offset and schema.exposure is None):
            lines.append("These are for an offset of zero.")
        transform = model.target.transform
        if transform and scale == "response" and transform.function != "identity":
            lines.append(
                f"These are means of {transform.label}, transformed back. So they are lower than "
                "predictions, which allow for the spread."
            )
        return lines
