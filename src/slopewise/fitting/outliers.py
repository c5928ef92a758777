"""The rule behind ``drop_outliers``."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.engine.blocks import Block
from slopewise.engine.objective.sampling import draw
from slopewise.engine.sources import Source, gather
from slopewise.errors import InputError
from slopewise.fitting.choosing import choose
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.spec import Spec
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing
from slopewise.terms import Number
from slopewise.terms.designs.table_design import TableDesign

_FENCE = 3  # interquartile ranges beyond a quartile: Tukey's "far out"
_LEAST_DISTINCT = 8
_ROWS_JUDGED = 200_000
_REFITS = 5
_MOST_LISTED = 50


def without_outliers(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Note]]:
    """Drop rows far out in a numeric column; then, for a linear model, in their residual."""
    design = dataset.learn_design(spec.fit_intercept)
    if not isinstance(design, TableDesign):
        raise InputError("--drop-outliers judges columns, and a sparse matrix has too many.")
    measured = [
        (design.named[term.column], slots.start - 1)
        for term, _, slots in design.placed
        if isinstance(term, Number)
    ]
    columns = [column for _, column in measured]
    fills = np.array([feature.fill if feature.has_gaps else np.nan for feature, _ in measured])

    def observed(block: Block) -> Array:
        values = block.dense.take(slice(None))[:, columns]
        return np.where(values == fills, np.nan, values).T

    plain = replace(spec, alpha="auto", solver="auto", flexible=False)
    reasons = _far_out(dataset.source(design), observed, [feature.name for feature, _ in measured])
    for _ in range(_REFITS if dataset.target.family.is_quadratic else 0):
        problem = Problem.of(dataset.where(partial(_outside, list(reasons))), plain)
        residuals = partial(_residuals, coef=choose(problem).coef)
        found = _far_out(problem.source, residuals, ["residual"] * len(dataset.target.names))
        if not found:
            break
        reasons |= found
    rows = [f"{row + 1} ({reason})" for row, reason in sorted(reasons.items())]
    message = f"Left {count(len(rows), 'outlying row')} out of training"
    noun = "rows" if len(rows) > 1 else "row"
    message += f": data {noun} {listing(rows, _MOST_LISTED)}." if rows else "."
    return dataset.where(partial(_outside, list(reasons))), [Note("outliers", message)]


def _outside(numbers: list[int], chunk: Chunk) -> Array:
    return ~np.isin(chunk.row_numbers, numbers)


def _residuals(block: Block, coef: Array) -> Array:
    errors = block.target.T - block.scores(coef)
    return np.where(np.abs(errors) > 1e-9 * np.abs(block.target).max(initial=0), errors, 0)


def _far_out(
    source: Source, values_of: Callable[[Block], Array], names: list[str]
) -> dict[int, str]:
    chance = _ROWS_JUDGED / source.shape.rows
    some = gather(source, lambda block: draw(block, chance * (block.weights > 0)))
    fences = np.tile([-np.inf, np.inf], (len(names), 1))
    for fence, values in zip(fences, values_of(some), strict=True):
        values = values[~np.isnan(values)]
        if len(np.unique(values)) >= _LEAST_DISTINCT:
            low, high = np.percentile(values, [25, 75])
            if high > low:
                fence[:] = low - _FENCE * (high - low), high + _FENCE * (high - low)

    def find(block: Block) -> list[tuple[int, str]]:
        values = values_of(block)
        far = ((values < fences[:, :1]) | (values > fences[:, 1:])) & (block.weights > 0)
        return [
            (int(block.numbers[row]), f"{names[at]} {values[at, row]:.4g}")
            for at, row in np.argwhere(far)
        ]

    return dict(source.reduce(find))
