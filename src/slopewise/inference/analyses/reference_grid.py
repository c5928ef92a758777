"""The reference grid of emmeans: every combination of levels, with each number at its mean."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.inference.analyses.nested_columns import nested_weights, nests_of, outer_columns
from slopewise.inference.analyses.scenarios import Scenario, column_of, estimated_levels, only_terms
from slopewise.model import Model
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.terms import Term
from slopewise.terms.columns import Column
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature

_MOST_ROWS = 1_000_000


def usual_values(model: Model, feature: Feature) -> list[Any]:
    """Every level; the mean of a number; or both of its values, if it has only two."""
    if feature.is_category:
        return estimated_levels(feature)
    names, (low, high) = model.design.coef_names, feature.range or (0, 0)
    if feature.name not in names:
        return [feature.fill]
    mean, deviation = model.mean[at := names.index(feature.name)], model.deviation[at]
    has_two = low < high and np.isclose(deviation**2, (mean - low) * (high - mean), 1e-9, 0)
    return [low, high] if has_two else [mean]


def grid(
    model: Model, design: TableDesign, cells: Sequence[Scenario], names: Iterable[str]
) -> tuple[dict[str, Column], Array]:
    """For each cell in turn, a row for each combination of the other columns among ``names``.

    Also the rows' shares, by cell. They are equal, unless a category is nested in another.
    """
    names = [*names]
    names += outer_columns(nests_of(model), [*names, *cells[0]])
    others = (design.named[name] for name in dict.fromkeys(names) if name not in cells[0])
    axes = {one.name: usual_values(model, one) for one in others if one.is_plain}
    size = len(cells) * prod(map(len, axes.values()))
    limits.check("combinations of levels", size, _MOST_ROWS, "Hold some columns fixed, with at.")
    cell, *places = (
        x.ravel() for x in np.meshgrid(range(len(cells)), *axes.values(), indexing="ij")
    )
    values = dict(zip(axes, places, strict=True))
    values |= {name: np.array([one[name] for one in cells])[cell] for name in cells[0]}
    columns = {
        name: column_of(feature, values[name]) if name in values else feature.typical(size)
        for name, feature in design.named.items()
    }
    weights = np.broadcast_to(nested_weights(model, values), size).reshape(len(cells), -1)
    weights = weights + ~weights.any(axis=1, keepdims=True)  # such a cell is not estimable
    return columns, weights / weights.sum(axis=1, keepdims=True)


def marginal_rows(
    model: Model, design: TableDesign, cells: Sequence[Scenario], terms: Iterable[Term]
) -> Array:
    """Cells by slots: the average row of the grid, in these terms. Each needs only its own axes."""
    rows = np.zeros((len(cells), design.slots))
    for term in terms:
        part, slots = only_terms(design, [one is term for one in design.terms])
        columns, shares = grid(model, design, cells, term.columns)
        block, each = part.encode(columns, range(shares.size)), shares.shape[1]
        for at, row in enumerate(rows):
            own = block.take(np.arange(at * each, (at + 1) * each))
            row[slots[1:]] = own.transpose_times(shares[[at]])[0, 1:]
        if not np.isfinite(rows).all():
            raise InputError(f"{term.name} has no value there. Choose other values with at.")
    return rows
