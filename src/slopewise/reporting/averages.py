"""Predictions averaged over real rows, as some columns are set to other values.

This is Friedman's partial dependence, and what Stata calls predictive margins. A model file has
no rows, so a loaded model that is given none makes do with one row of average values.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import chosen_level
from slopewise.inference.analyses.outcomes import Outcomes, nudged
from slopewise.inference.analyses.random_effects import over_levels
from slopewise.inference.analyses.scenarios import only_terms
from slopewise.inference.analyses.uncertainty import Uncertainty
from slopewise.inference.distributions import critical
from slopewise.inference.sample import Sample
from slopewise.model import Model
from slopewise.reporting.ties import Followers, find_followers
from slopewise.support.arrays import Array
from slopewise.terms import Values
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature
from slopewise.terms.plain.number import Number

_MOST_WITH_ERRORS = 8  # outputs; the work grows with their square
_MOST_TIED = 300  # numbers that are searched for ties


@dataclass(frozen=True, eq=False)
class Averaged:
    """Each array begins with outcomes by places."""

    values: Array
    gradients: Array | None = None  # by the coefficients, if those have a covariance
    by_cuts: Array | None = None

    def change(self, outcome: int) -> "Averaged":
        """From each place to the next."""
        parts: Any = (
            x if x is None else np.diff(x[[outcome]], axis=1) for x in vars(self).values()
        )
        return Averaged(*parts)


class Averages:
    def __init__(self, model: Model, sample: Sample | None) -> None:
        self.model = model
        sample = sample and sample.take(np.flatnonzero(sample.block.weights))
        self.has_rows = sample is not None and len(sample.block) > 0
        sample = sample if sample and self.has_rows else _average_row(model)
        # Where the estimates come from the complete rows alone, so do the averages.
        complete = np.flatnonzero(sample.is_complete)
        has_gap_terms = bool(model.tested.record.status.get("gap"))
        self.skips_incomplete = has_gap_terms and 0 < len(complete) < len(sample.block)
        self.sample = sample = sample.take(complete) if self.skips_incomplete else sample
        self._scorer = model.bind(sample.design)
        block = sample.block
        if self.is_per_exposure and block.offset is not None:
            block = replace(block, weights=block.weights * np.exp(block.offset[:, 0]), offset=None)
        self._block = block.weighted(block.weights / block.weights.sum())
        self._scores = self._scorer.scores(self._block)

    @property
    def is_per_exposure(self) -> bool:
        schema = self.model.schema
        return schema.exposure is not None and not (schema.offsets and self.has_rows)

    @property
    def shares(self) -> Array:
        """Of each row in an average."""
        return self._block.weights

    @cached_property
    def tested(self) -> "Averages":
        """Of the fit that has standard errors, where that is not the one that predicts."""
        classical, sample = self.model.classical, self.sample
        if classical and self.model.record.random:
            return self._of(over_levels(self.model), sample if self.has_rows else None)
        if classical is None or not self.has_rows:
            return self if classical is None else Averages(classical, None)
        if isinstance(design := classical.design, TableDesign):
            named = sample.design.named
            if not all(x.is_plain and x.levels == named[x.name].levels for x in design.features):
                return self
            own = design.encode(_Columns(sample, sample.values_of), sample.block.numbers)
            block = replace(sample.block, dense=own.dense, scattered=own.scattered)
            sample = replace(sample, design=design, block=block)
        return self._of(classical, sample)

    def _of(self, model: Model, sample: Sample | None) -> "Averages":
        other = Averages(model, sample)
        other.followers = self.followers
        return other

    @cached_property
    def followers(self) -> dict[str, Followers]:
        if not self.has_rows:
            return {}
        design, coef = self.model.design, self.model.coef
        if isinstance(design, TableDesign):
            used = {
                name for x in design.placed if coef[:, x.coefs].any() for name in x.term.columns
            }
            numbers = (x.name for x in design.features if x.is_plain and len(x.levels) in (0, 2))
            names = [name for name in numbers if name in used]
        else:
            names = [design.inputs[at] for at in np.flatnonzero(coef.any(axis=0))[: _MOST_TIED + 1]]
        if len(names) > _MOST_TIED:
            return {}
        flags = {x.name for x in design.features if x.is_category}
        columns = {name: self.sample.values_of(name) for name in names}
        return find_followers(columns, flags, self.shares)

    def _with_followers(self, changed: dict[str, Array]) -> dict[str, Array]:
        """Lines of a value for each row."""
        values_of, moved = self.sample.values_of, dict[str, Array]()
        for lead in (name for name in changed if name in self.followers):
            step = np.nan_to_num(changed[lead] - values_of(lead))
            for name, slope in self.followers[lead].slopes.items():
                moved[name] = moved.get(name, values_of(name)) + slope * step
        return moved | changed

    @cached_property
    def following_factors(self) -> dict[str, float]:
        """How many times as far a column moves the score with its followers as it does alone."""
        return {name: self._following_factor(name) for name in self.followers}

    def _following_factor(self, name: str) -> float:
        values = self.sample.values_of(name)
        alone = {name: np.random.default_rng(0).permutation(values)[None]}
        together, own = (
            np.nansum((self._varied(one)[0] - self._scores) ** 2 * self.shares)
            for one in (self._with_followers(alone), alone)
        )
        return float(np.sqrt(together / own)) if own else 1.0

    @np.errstate(all="ignore")
    def _varied(self, changed: dict[str, Array]) -> tuple[Array, Block, Array]:
        """The scores of the rows at each place in turn; the terms that changed, and their slots."""
        sample, rows, places = self.sample, len(self._block), len(next(iter(changed.values())))
        own, slots = self._terms_of(set(changed))
        coef = self._scorer.coef[:, slots] * (slots > 0)
        centre = np.zeros(sample.design.slots)
        if self._scorer.centre is not None:
            centre[1 : 1 + sample.design.dense] = self._scorer.centre

        def encoded(values_of: Callable[[str], Array], size: int) -> Block:
            block = own.encode(_Columns(sample, values_of), range(size))
            return block.centred(centre[slots[1 : 1 + own.dense]])

        def on_grid(name: str) -> Array:
            values = changed[name] if name in changed else sample.values_of(name)
            return np.broadcast_to(values, (places, rows)).ravel()

        rest = self._scores - encoded(sample.values_of, rows).scores(coef)
        varied = encoded(on_grid, places * rows)
        return np.tile(rest, places) + varied.scores(coef), varied, slots

    @np.errstate(all="ignore")
    def at(self, grid: dict[str, Array]) -> Averaged:
        """``grid`` has, for each column that is set, its number or code at each place."""
        changed = self._with_followers({name: places[:, None] for name, places in grid.items()})
        scores, varied, slots = self._varied(changed)
        outcomes = Outcomes(self._scorer, scores)
        values = self._mean(outcomes)
        if self._uncertainty is None:
            return Averaged(values)
        by_cuts = np.zeros((*values.shape, len(ends := nudged(self._scorer, self.model))))
        for at, (step, *scorers) in enumerate(ends):
            low, high = (self._mean(Outcomes(one, outcomes.scores)) for one in scorers)
            by_cuts[..., at] = (high - low) / (2 * step)
        return Averaged(values, self._gradients(outcomes, varied, slots), by_cuts)

    def reach(self, found: Averaged) -> Array | None:
        """Half the width of each value's interval, by the delta method."""
        if self._uncertainty is None or found.gradients is None or found.by_cuts is None:
            return None
        values = found.values.ravel()
        gradients = found.gradients.reshape(len(values), *found.gradients.shape[2:])
        by_cuts = found.by_cuts.reshape(len(values), found.by_cuts.shape[-1])
        errors = self._uncertainty.judge(values, gradients, by_cuts)[1]
        if (transform := self.model.target.transform) and transform.function == "log":
            errors = np.hypot(errors, values * transform.correction_error)
        errors = errors * critical(chosen_level(self.model, None), self._uncertainty.dfs(gradients))
        return errors.reshape(found.values.shape) if np.isfinite(errors).any() else None

    @cached_property
    def _uncertainty(self) -> Uncertainty | None:
        if len(self.model.coef) <= _MOST_WITH_ERRORS:
            with suppress(InputError):  # it has no covariance
                return Uncertainty(self.model, self.sample.design, "bands")
        return None

    def _mean(self, outcomes: Outcomes) -> Array:
        values = outcomes.values
        return values.reshape(len(values), -1, len(self.shares)) @ self.shares

    def _gradients(self, outcomes: Outcomes, varied: Block, slots: Array) -> Array:
        rows, (lines, outputs, _) = len(self.shares), outcomes.slopes.shape
        slopes = outcomes.slopes.reshape(lines * outputs, -1, rows).swapaxes(0, 1) * self.shares
        whole = self._block.centred(self._scorer.centre)
        gradients = whole.transpose_times(slopes.reshape(-1, rows)).reshape(*slopes.shape[:2], -1)
        for gradient, own, run in zip(gradients, slopes, varied.runs(rows), strict=True):
            gradient[:, slots] = run.transpose_times(own)
        return gradients.reshape(len(slopes), lines, outputs, -1).swapaxes(0, 1)

    def _terms_of(self, names: set[str]) -> tuple[TableDesign, Array]:
        """Those that read these columns, and their slots in the whole design."""
        design = self.sample.design
        if isinstance(design, TableDesign):
            return only_terms(design, [not names.isdisjoint(x.columns) for x in design.terms])
        own = sorted(names)
        slots = np.r_[0, design.coef_slots[[design.inputs.index(name) for name in own]]]
        return TableDesign(tuple(Feature(name=x) for x in own), tuple(map(Number, own))), slots


class _Columns(dict[str, Column]):
    """Each is made when a term asks for it."""

    def __init__(self, sample: Sample, values_of: Callable[[str], Array]) -> None:
        self._sample, self._values_of = sample, values_of

    def __missing__(self, name: str) -> Column:
        self[name] = self._sample.column(name, self._values_of(name))
        return self[name]


def _average_row(model: Model) -> Sample:
    design, whole = model.design, np.ones(1, bool)
    if isinstance(design, MatrixDesign):
        design = replace(design, lifted=None)
        return Sample(design, design.encode(model.mean[None]), {}, whole, False)
    assert isinstance(design, TableDesign)
    columns = {one.name: one.typical(1) for one in design.features}
    read = Values(columns, design.named)
    values = {name: x.values for name, x in columns.items() if isinstance(x, Numbers)}
    values |= {one.name: read.codes(one.name) for one in design.features if one.is_category}
    return Sample(design, design.encode(columns, range(1)), values, whole, False)
