"""The scattered terms of a flexible fit, as places along the axes that they share."""

from collections.abc import Sequence

import numpy as np

from slopewise.engine.blocks import ScatteredRows
from slopewise.support.arrays import Array
from slopewise.terms.axis import Axis
from slopewise.terms.curves.curve import Curve
from slopewise.terms.curves.pair import Pair
from slopewise.terms.plain.category import Category
from slopewise.terms.plain.missing import Gap
from slopewise.terms.term import Entries, Term
from slopewise.terms.values import Values


def fit_a_grid(terms: Sequence[Term]) -> bool:
    """Whether each is a table over one or two axes, and some have knots."""
    has_knots = any(isinstance(term, Curve) and term.axis.is_ordered for term in terms)
    return has_knots and all(
        type(x) in (Category, Gap) or isinstance(x, Curve | Pair) for x in terms
    )


def grid_entries(term: Term) -> int:
    """How many scattered slots a row touches."""
    if isinstance(term, Curve | Pair):
        return 1 << sum(axis.is_ordered for axis in term.axes)
    return int(not term.is_dense)


def grid_rows(terms: Sequence[Term], values: Values) -> ScatteredRows:
    from slopewise.engine.blocks.grid import Grid, GridRows, GridTerm

    sides = [term.axes if isinstance(term, Curve | Pair) else (term,) for term in terms]
    # Pairs share the very same axes, and to hash one is to hash all its knots.
    distinct = {id(one): one for own in sides for one in own}.values()
    ordered = [one for one in distinct if isinstance(one, Axis) and one.is_ordered]
    others = [one for one in distinct if not (isinstance(one, Axis) and one.is_ordered)]
    numbers = {id(one): at for at, one in enumerate([*ordered, *others])}
    tables, first = [], 0
    for term, own in zip(terms, sides, strict=True):
        steps = (term.second.size, 1) if isinstance(term, Pair) else (1,)
        down, *across = sorted(zip((numbers[id(one)] for one in own), steps, strict=True))
        count = sum(numbers[id(one)] < len(ordered) for one in own)
        tables.append(GridTerm(first, term.slots, *down, *(across or [(down[0], 0)])[0], count))
        first += term.slots
    knots = [(np.array(axis.knots), axis.read(values)) for axis in ordered]
    return GridRows(Grid.of(knots, [_codes(one, values) for one in others], tables), first)


def _codes(side: Axis | Term, values: Values) -> Array:
    if isinstance(side, Axis):
        return side.places(values)
    entries = side.encode(values)
    assert isinstance(entries, Entries)
    return entries.slots[0]
