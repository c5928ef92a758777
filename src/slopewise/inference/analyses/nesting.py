"""Whether one model's terms are combinations of another's, whatever they are called."""

import numpy as np

from slopewise.inference.analyses.scenarios import column_of, estimated_levels
from slopewise.inference.analyses.uncertainty import estimated_columns
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature

_ROWS_PER_TERM = 20
_MOST_CELLS = 30_000_000
_EXACT = 1e-7


def embedding(small: Model, large: Model) -> Array | None:
    """The intercept and each term of ``small``, by those of ``large`` that add up to it.

    Terms that are not the same in both are compared on made-up rows. None if they are not nested.
    """
    inner, outer = small.table_design(), large.table_design()
    found = np.zeros((1 + inner.size, 1 + outer.size))
    places = {term: coefs for term, coefs, _ in outer.placed}
    for term, coefs, _ in inner.placed:
        if (same := places.get(term)) is not None:
            found[1:, 1:][coefs, same] = np.eye(term.size)
        elif not all(inner.named[name].is_plain for name in term.columns):
            return None
    wanted, spanning = estimated_columns(small), estimated_columns(large, with_redundant=True)
    found[0, 0] = spanning[0]
    if (rest := wanted & ~found.any(axis=1)).any():
        rows = min(
            _ROWS_PER_TERM * (10 + outer.size), max(_MOST_CELLS // outer.slots, 2 * outer.size)
        )
        if (columns := _made_up(inner, outer, rows)) is None:
            return None
        lines = _lines(inner, columns[0], rows)[rest], _lines(outer, columns[1], rows)[spanning]
        if (solved := _solve(*lines)) is None:
            return None
        found[np.ix_(rest, spanning)] = solved
    return found


def _lines(design: TableDesign, columns: dict[str, Column], rows: int) -> Array:
    with np.errstate(all="ignore"):
        return design.encode(columns, range(rows)).explicit()[np.r_[0, design.coef_slots]]


def _solve(wanted: Array, lines: Array) -> Array | None:
    defined = np.isfinite(wanted).all(axis=0) & np.isfinite(lines).all(axis=0)
    if defined.sum() < 1.5 * len(lines):
        return None
    wanted, lines = wanted[:, defined].T, lines[:, defined].T
    sizes = np.linalg.norm(lines, axis=0) + 1e-300
    solved = np.linalg.lstsq(lines / sizes, wanted)[0] / sizes[:, None]
    spread = np.where(wanted.std(axis=0) > 0, wanted.std(axis=0), 1)
    return (
        solved.T
        if ((lines @ solved - wanted).std(axis=0) <= _EXACT * spread).all()
        and np.allclose(
            (lines @ solved).mean(axis=0), wanted.mean(axis=0), rtol=_EXACT, atol=_EXACT * spread
        )
        else None
    )


def _made_up(
    inner: TableDesign, outer: TableDesign, rows: int
) -> tuple[dict[str, Column], dict[str, Column]] | None:
    """The same rows for both. A number in the smaller may be a category in the larger."""
    generator = np.random.default_rng(0)
    features = inner.named | outer.named
    columns = {name: _drawn(feature, rows, generator) for name, feature in features.items()}
    own = dict(columns)
    for name, feature in inner.named.items():
        if feature.is_category != features[name].is_category:
            column = columns[name]
            if not isinstance(column, Labels):
                return None
            try:
                own[name] = Numbers(np.array(column.labels)[column.codes].astype(float))
            except ValueError:
                return None
    return own, columns


def _drawn(feature: Feature, rows: int, generator: np.random.Generator) -> Column:
    if not feature.is_plain:
        return feature.typical(rows)
    if feature.is_category:
        return column_of(feature, generator.choice(estimated_levels(feature), rows))
    # The knots of a skewed column crowd at one end, and the rows must lie between them too.
    (low, high), even = feature.range or (0, 0), generator.random(rows)
    shares = np.choose(np.arange(rows) % 4, [even, even, 1e-8**even, 1 - 1e-8**even])
    return column_of(feature, low + (high - low) * generator.permutation(shares))
