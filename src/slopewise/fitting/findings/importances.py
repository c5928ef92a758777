"""How much a column matters when it is in several terms: Sobol's total effect, on the score.

It is the spread of a row's score as that column takes the values of other rows. For a column in
no interaction, this is the deviation of its part of the score. It does not depend on where zero
is, nor on reference levels.
"""

from collections import defaultdict

import numpy as np

from slopewise.data.checks.sample import sample_rows
from slopewise.data.dataset import Dataset
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.terms.columns import Column
from slopewise.terms.designs.design import Placed
from slopewise.terms.designs.table_design import TableDesign

_MOST_PAIRS, _MOST_CELLS = 24_000, 1_000_000


def pooled_importances(model: Model, dataset: Dataset) -> dict[str, float]:
    design = model.design
    if not isinstance(design, TableDesign):
        return {}
    users: dict[str, list[Placed]] = defaultdict(list)
    for one in design.placed:
        for column in one.term.columns:
            users[column].append(one)
    pooled = {x: own for x, own in users.items() if design.named[x].is_plain and _is_compound(own)}
    if not pooled:
        return {}
    columns, _, weights = sample_rows(dataset)
    return {x: _total_effect(model, design, x, own, columns, weights) for x, own in pooled.items()}


def _is_compound(placed: list[Placed]) -> bool:
    terms = [one.term for one in placed]
    is_wide = any(len(x.columns) > 1 or (x.is_dense and x.slots > 1) for x in terms)
    return is_wide or len({term.group for term in terms}) > 1


@np.errstate(invalid="ignore", over="ignore")
def _total_effect(
    model: Model,
    design: TableDesign,
    column: str,
    placed: list[Placed],
    columns: dict[str, Column],
    weights: Array,
) -> float:
    part = TableDesign(design.features, tuple(one.term for one in placed))
    coef = part.spread(np.hstack([model.coef[:, one.coefs] for one in placed]))
    if model.target.family.has_free_shift:
        coef -= coef.mean(axis=0)
    read = {name for term in part.terms for name in term.columns}
    scores = part.encode({name: columns[name] for name in read}, range(len(weights))).times(coef)
    if len(read) == 1:
        known = np.isfinite(scores).all(axis=0)
        scores, shares = scores[:, known], weights[known] / (weights[known].sum() or 1)
        return float(np.sqrt(np.sum((scores - (scores @ shares)[:, None]) ** 2 @ shares)))
    own, other = _pairs(len(weights), min(_MOST_PAIRS, _MOST_CELLS // (1 + part.dense)))
    mixed = {name: columns[name].take(other if name == column else own) for name in read}
    squares = np.sum((part.encode(mixed, range(len(own))).times(coef) - scores[:, own]) ** 2, 0)
    shares = np.where(np.isfinite(squares), weights[own] * weights[other], 0)
    return float(np.sqrt(np.nan_to_num(squares, posinf=0) @ shares / (2 * shares.sum() or 1)))


def _pairs(rows: int, most: int) -> tuple[Array, Array]:
    """All pairs of rows; or, of too many, each row with a few others."""
    partners = min(rows, max(most // max(rows, 1), 1))
    order = np.random.default_rng(0).permutation(rows)
    shifts = np.arange(partners) + (partners < rows)
    return np.tile(order, partners), order[(np.arange(rows) + shifts[:, None]) % rows].ravel()
