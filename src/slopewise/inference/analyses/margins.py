"""Average marginal effects, from sums that merge. Their errors are by the delta method."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.sources.source import add
from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import (
    AnalysisTable,
    columns_of,
    wald_figures,
    wald_headings,
)
from slopewise.inference.analyses.outcomes import Outcomes, nudged
from slopewise.inference.analyses.scenarios import (
    MOST_SCENARIOS,
    Scenario,
    column_of,
    estimated_levels,
    in_words,
    label_key,
    only_terms,
    settable,
)
from slopewise.inference.analyses.uncertainty import Uncertainty, gap_lines, statistics_of
from slopewise.inference.analyses.within_levels import absorbed_columns, within_levels
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.computing import compute
from slopewise.support.labels import sort_key
from slopewise.support.notes import count, listing
from slopewise.terms import CrossedCategory, RandomEffects, Term, Values
from slopewise.terms.columns import Column
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature
from slopewise.terms.values import Coded

_TILE_CELLS = 1 << 20


class Sums(NamedTuple):
    rows: int
    weight: float
    effects: Array  # effects by outcomes
    gradients: Array  # effects by outcomes by outputs by slots
    by_cuts: Array  # effects by outcomes by an ordinal model's cuts after the first


@dataclass(frozen=True, eq=False)
class MarginSums:
    groups: dict[tuple[int, str], Sums]  # by the scenario's number and the group's label

    def __add__(self, other: "MarginSums") -> "MarginSums":
        merged = dict(self.groups)
        for key, sums in other.groups.items():
            merged[key] = add(merged[key], sums) if key in merged else sums
        _check_groups(len(merged))
        return MarginSums(merged)


def _check_groups(groups: int) -> None:
    limits.check("groups of margins", groups, MOST_SCENARIOS, "Use by with a category.")


@dataclass(frozen=True, eq=False)
class Margins:
    """It travels to wherever the rows are."""

    model: Model
    scenarios: tuple[Scenario, ...] = ({},)
    by: str | None = None

    @cached_property
    def design(self) -> TableDesign:
        return self.model.table_design()

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.bind(self.design)

    @cached_property
    def _parts(self) -> list["_Part"]:
        design, parts = self.design, []
        for feature in design.features:
            own, slots = only_terms(design, [_moves(feature.name, term) for term in design.terms])
            if not all(isinstance(term, RandomEffects) for term in own.terms):
                parts.append(_Part(feature, own, slots, self._scorer))
        crossed = (term.columns for term in design.terms if isinstance(term, CrossedCategory))
        absorbed = set(absorbed_columns(self.model)).union(*crossed)
        parts = [part for part in parts if part.feature.name not in absorbed]
        return [part for part in parts if part.feature.is_plain]

    def sums(
        self, columns: Mapping[str, Column], rows: Block, labels: Array | None = None
    ) -> MarginSums:
        """``rows`` has the weights and the offset, and ``labels`` each row's group."""
        kept = rows.weights > 0
        for column in columns.values() if self.model.schema.missing != "impute" else ():
            kept &= ~column.missing
        # Labels are looked up once, and not for each group.
        columns = {**columns, **Values(columns, self.design.named).coded()}
        groups = {"": np.flatnonzero(kept)}
        if labels is not None:
            names, places = np.unique(labels, return_inverse=True)
            _check_groups(len(names))
            order = groups[""][np.argsort(places[kept], kind="stable")]
            ends = np.cumsum(np.bincount(places[kept], minlength=len(names)))
            groups = dict(zip(map(str, names), np.split(order, ends[:-1]), strict=True))
        total: dict[tuple[int, str], Sums] = {}
        size = max(256, _TILE_CELLS // (1 + self.design.dense + 8 * len(self.model.coef) ** 2))
        for label, members in groups.items():
            for run in (members[at : at + size] for at in range(0, len(members), size)):
                some = {name: column.take(run) for name, column in columns.items()}
                offset = None if rows.offset is None else rows.offset[run].T
                for number, scenario in enumerate(self.scenarios):
                    sums = self._of_run(some, scenario, rows.weights[run], offset)
                    key = number, label
                    total[key] = add(total[key], sums) if key in total else sums
                _check_groups(len(total))
        return MarginSums(total)

    @np.errstate(all="ignore")
    def _of_run(
        self, columns: dict[str, Column], scenario: Scenario, weights: Array, offset: Array | None
    ) -> Sums:
        own = self.design.offset(Values(columns, self.design.named))
        if offset is not None and own is not None:
            offset = offset - own.T  # encoding adds it again, for each scenario
        columns = columns | {
            name: column_of(self.design.named[name], np.full(len(weights), value))
            for name, value in scenario.items()
            if name in self.design.named
        }
        block = self.design.encode(columns, range(len(weights))).weighted(weights)
        scores = self._scorer.scores(block) + (0 if offset is None else offset)
        scores += np.log(scenario.get(self.model.schema.exposure or "", 1))
        if not np.isfinite(scores).all():
            raise InputError("The model's terms have no finite value there. Check at and the data.")
        outcomes, block = Outcomes(self._scorer, scores), block.centred(self._scorer.centre)
        has_errors = self._has_errors
        found = [
            x for part in self._parts for x in part.effects(columns, block, outcomes, has_errors)
        ]
        if not found:
            raise InputError("The model has no column that has a marginal effect.")
        effects, gradients = map(np.array, zip(*found, strict=True))
        by_cuts = np.zeros((*effects.shape, len(self._nudged)))
        for at, (step, *ends) in enumerate(self._nudged):
            low, high = (
                [
                    effect
                    for part in self._parts
                    for effect, _ in part.effects(columns, block, Outcomes(end, scores), False)
                ]
                for end in ends
            )
            by_cuts[..., at] = np.subtract(high, low) / (2 * step)
        return Sums(
            rows=len(weights),
            weight=float(weights.sum()),
            effects=effects,
            gradients=gradients,
            by_cuts=by_cuts,
        )

    @cached_property
    def _has_errors(self) -> bool:
        return not _absorbed_that_matter(self.model)

    @cached_property
    def _nudged(self) -> list[tuple[float, Scorer, Scorer]]:
        return nudged(self._scorer, self.model)

    def findings(self, total: MarginSums, level: float) -> AnalysisTable:
        if not total.groups:
            raise InputError("There are no complete rows to average over.")
        target, absorbed = self.model.target, _absorbed_that_matter(self.model)
        uncertainty = None if absorbed else Uncertainty(self.model, self.design, "margins")
        several = target.classifies and not target.has_positive_class
        outcomes = [{"class": label} for label in target.coded] if several else [{}]
        effects = [
            name | outcome for part in self._parts for name in part.names for outcome in outcomes
        ]
        labels, parts, dfs = [], [], list[Any]()
        for number, label in sorted(total.groups, key=lambda key: (key[0], sort_key(key[1]))):
            sums, where = (
                total.groups[number, label],
                in_words(settable(self.model), self.scenarios[number]),
            )
            where |= {} if self.by is None else {label_key(self.by): label}
            labels += [where | effect for effect in effects]
            gradients = sums.gradients.reshape(-1, *sums.gradients.shape[2:])
            by_cuts = sums.by_cuts.reshape(len(gradients), -1)
            means = [part / sums.weight for part in (sums.effects.ravel(), gradients, by_cuts)]
            parts.append(
                uncertainty.judge(*means) if uncertainty else (means[0], np.nan * means[0])
            )
            dfs.append(uncertainty.dfs(means[1]) if uncertainty else None)
        estimates, errors = np.hstack(parts)
        if target.transform and target.transform.function == "log":
            errors = np.hypot(errors, estimates * target.transform.correction_error)
        rows = sum(sums.rows for sums in total.groups.values()) // len(self.scenarios)
        lines = [
            f"Averages over {count(rows, 'row')}: of the slope in a number, and of the change to "
            "a level from the reference."
        ]
        if steps := [part.feature.name for part in self._parts if not part.names]:
            lines.append(f"The model has no slope in {listing(steps)}.")
        df = np.hstack(dfs) if np.ndim(dfs[0]) else dfs[0]
        if absorbed:
            lines.append(
                f"There are no errors: these depend on the levels of {listing(absorbed)}, which "
                "are absorbed, and their covariance is not kept."
            )
        return AnalysisTable(
            title=margins_title(self.model),
            labels=columns_of(labels),
            figures=wald_figures(estimates, errors, df, level),
            lines=lines if absorbed else lines + gap_lines(estimates, errors),
            headings=wald_headings(df, level),
        )


def _moves(column: str, term: Term) -> bool:
    """A row keeps the random effects of its own level, even where a treatment is in its name."""
    is_level = isinstance(term, RandomEffects) and column in term.factor.columns
    return column in term.columns and not is_level


def check_real_shares(model: Model, wanted: str) -> None:
    if model.record.settings.get("class_weight") is not None:
        raise InputError(
            "With class_weight the model's probabilities are not those of the real shares, so it "
            f"has no {wanted}. Fit it without, and choose a threshold for decisions."
        )


def for_margins(model: Model) -> Model:
    """Absorbed levels do not matter where the score is the prediction."""
    check_real_shares(model, "margins")
    model = within_levels(model) if model.target.link.has_units else model
    # Without a covariance, nothing would show which margins rest on a term that has no estimate.
    if not _absorbed_that_matter(model) or not _has_every_estimate(model):
        statistics_of(model, "margins")
    return model


def _absorbed_that_matter(model: Model) -> tuple[str, ...]:
    return () if model.target.link.has_units else absorbed_columns(model)


def _has_every_estimate(model: Model) -> bool:
    status = within_levels(model).record.status
    return not any(status.get(kind) for kind in ("redundant", "constant", "held"))


def margins_title(model: Model) -> str:
    target = model.target
    if model.schema.trials:
        return f"Average marginal effects on {target.names[0]} as a share of {model.schema.trials}"
    what = f"{target.names[0]} = {target.coded[1]}" if target.has_positive_class else "each class"
    return "Average marginal effects on " + (
        f"the probability of {what}" if target.classifies else target.names[0]
    )


@dataclass(frozen=True, eq=False)
class _Part:
    """The terms that one column moves."""

    feature: Feature
    design: TableDesign
    slots: Array  # of the whole design
    scorer: Scorer

    @cached_property
    def names(self) -> list[dict[str, Any]]:
        feature = self.feature
        if feature.is_category:
            first, *others = (feature.levels[code] for code in estimated_levels(feature))
            return [{"term": f"{feature.name}={level}", "against": first} for level in others]
        usual = {one.name: one.typical(1) for one in self.design.features}
        usual[feature.name] = column_of(feature, np.zeros(1))
        return (
            [] if self._derivatives(usual, 1) is None else [{"term": feature.name, "against": None}]
        )

    def effects(
        self, columns: dict[str, Column], block: Block, outcomes: Outcomes, has_errors: bool
    ) -> Iterator[tuple[Array, Array]]:
        """For each name, the weighted sum of the effect and, for its error, the gradient."""
        if self.feature.is_category:
            rest = outcomes.scores - self.design.encode(columns, block.numbers).scores(self._coef)
            if self._is_alone:
                columns = {name: one.take(np.arange(1)) for name, one in columns.items()}
            if self._is_alone and self.scorer.target.link.has_units:  # every row moves alike
                block, rest = block.take(slice(1)).weighted(block.weights.sum()[None]), rest[:, :1]
            first, *others = (
                self._at_level(code, columns, block, rest, outcomes.scorer, has_errors)
                for code in estimated_levels(self.feature)
            )
            yield from ((value - first[0], gradient - first[1]) for value, gradient in others)
        elif (lines := self._derivatives(columns, len(block))) is not None:
            slots = self.slots[self.design.coef_slots]
            direction = self.scorer.coef[:, slots] @ lines
            for offset in self.design.offsets:
                values = Values(columns, self.design.named)
                moved = compute(offset.expression, values.read, self.feature.name).slope
                direction = direction if moved is None else direction + moved
            slopes = outcomes.slopes * block.weights
            gradient = np.zeros((len(slopes), 1, 1))
            if has_errors:
                gradient = pulled(block, outcomes.slopes_along(direction) * block.weights)
                gradient[..., slots] += slopes @ lines.T
            yield np.einsum("jkn,kn->j", slopes, direction), gradient

    @cached_property
    def _coef(self) -> Array:
        return self.scorer.coef[:, self.slots] * (self.slots > 0)

    @cached_property
    def _is_alone(self) -> bool:
        """Whether its terms read no other column, so that one row stands for all at a level."""
        return not self.design.offsets and all(len(x.columns) == 1 for x in self.design.terms)

    def _at_level(
        self,
        code: int,
        columns: dict[str, Column],
        block: Block,
        rest: Array,
        scorer: Scorer,
        has_errors: bool,
    ) -> tuple[Array, Array]:
        rows = 1 if self._is_alone else len(block)
        level = {self.feature.name: Coded(np.full(rows, code, np.int32), [])}
        own = self.design.encode(columns | level, range(rows))
        outcomes = Outcomes(scorer, rest + own.scores(self._coef))
        values = outcomes.values @ block.weights
        if not has_errors:
            return values, np.zeros((len(values), 1, 1))
        slopes = outcomes.slopes * block.weights
        gradient = pulled(block, slopes)
        if (centre := self.scorer.centre) is not None:
            own = own.centred(centre[self.slots[1 : 1 + self.design.dense] - 1])
        by_row = slopes.sum(axis=-1, keepdims=True) if self._is_alone else slopes
        gradient[..., self.slots] = pulled(own, by_row)
        return values, gradient

    def _derivatives(self, columns: Mapping[str, Column], rows: int) -> Array | None:
        """Coefficients by rows: of each one's column. None if the number has only steps."""
        values, lines = Values(columns, self.design.named), None
        for term, coefs, _ in self.design.placed:
            each = term.expression(np.eye(term.size), np.zeros(term.size))
            if (slope := compute(each, values.read, self.feature.name).slope) is not None:
                lines = np.zeros((self.design.size, rows)) if lines is None else lines
                lines[coefs] = slope
        return lines


def pulled(block: Block, slopes: Array) -> Array:
    """From derivatives by each row's scores to those by the slots."""
    sums = block.transpose_times(slopes.reshape(-1, len(block)))
    return sums.reshape(*slopes.shape[:2], -1)
