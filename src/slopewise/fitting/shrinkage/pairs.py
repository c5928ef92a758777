"""Choose the pairs of columns that earn a place in a flexible fit."""

from collections import Counter
from collections.abc import Mapping, Set
from typing import NamedTuple

import numpy as np

from slopewise.engine.components import Component, Key
from slopewise.engine.strengths.screening import screen
from slopewise.errors import InputError
from slopewise.fitting.shrinkage.group_columns import Traits
from slopewise.fitting.shrinkage.priors import weight_budget
from slopewise.fitting.shrinkage.shrinking import ShrunkFit
from slopewise.support.arrays import Array
from slopewise.support.notes import listing
from slopewise.terms import Category, Curve, Gap, Pair, Term
from slopewise.terms.axis import Axis
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.sketch import Sketch

_MOST_SCREENED = 40  # terms
_SCREENED_CELLS = 1 << 22  # of all outputs' products of shapes
_LEADING = 4  # shapes of each term, that the screening looks at
_MOST_A_STAGE = 16
_MOST_SLOTS = 5000  # that are factored
_FEWEST_SHAPES = 4
# Shares of the loss: that a pair must promise, that a second stage must, and from which pairs hide
# others and make false ones.
_WORTH_A_PAIR, _WORTH_A_STAGE, _HIDING = 1e-4, 0.005, 0.05
_OVERSHADOWED = 0.01  # of such a pair's gain; those with less wait for the second stage
_RESOLVED = 0.25  # the least signal of a shape that a pair keeps


class Side(NamedTuple):
    """A term, as it would enter a pair."""

    term: Term
    axis: Axis
    shapes: Array  # the axis's leading ones, as coefficients of some of the term's slots
    slots: Array


class Chosen(NamedTuple):
    pairs: list[Pair]
    variances: list[dict[Key, float]]  # that each learner starts them from
    are_all: bool  # whether another look, once they are fitted, would be in vain


def sides_of(
    fit: ShrunkFit, design: TableDesign, sketches: Mapping[Term, Sketch], wanted: Set[str]
) -> list[Side]:
    """Of the terms that do most by themselves, or else just of the ``wanted`` columns."""
    edf = Counter[str]()
    for learner in fit.learners:
        used = learner.coordinates.by_component(learner.edf)
        for component, own in zip(learner.coordinates.components, used, strict=True):
            edf[component.name] += own
    places = int(np.clip(1.25 * fit.learners[0].rows ** 0.25 + 2.000001, 4, 16))
    outputs = fit.problem.target.family.outputs
    most = min(_MOST_SCREENED, int(np.sqrt(_SCREENED_CELLS / outputs) / _LEADING))
    sides: list[Side] = []
    for term, _, slots in sorted(design.placed, key=lambda one: -round(edf[one.term.name], 6)):
        mean = fit.problem.moments.mean[slots]
        is_wanted = term.columns[0] in wanted if wanted else len(sides) < most
        if is_wanted and (axis := _axis(term, mean, sketches, places)):
            shapes, own = axis.principal_shapes[0][:, :_LEADING], np.arange(term.slots)
            if isinstance(term, Curve) and axis is not term.axis:
                fine, coarse = np.array(term.axis.knots), np.array(axis.knots)
                shapes = np.array([np.interp(fine, coarse, x) for x in shapes.T]).T
            own = np.array(axis.codes) if axis.codes else own
            sides += [Side(term, axis, shapes, slots.start + own)] if shapes.size else []
    if absent := sorted(wanted - {side.axis.name for side in sides}):
        raise InputError(
            f"{listing(absent)} cannot be in a pair. That takes numbers that have a curve, and "
            "categories."
        )
    return sorted(sides, key=lambda side: side.slots[0])


def _axis(term: Term, mean: Array, sketches: Mapping[Term, Sketch], places: int) -> Axis | None:
    if isinstance(term, Curve) and term in sketches:
        axis, sketch = term.axis, sketches[term]
        if not axis.is_ordered or tuple(knots := sketch.knots(places)) == axis.knots:
            return axis
        return axis.at_knots(sketch, knots)
    if isinstance(term, Category) and term.axes and len(term.feature.levels) > 1:
        return Axis.of_levels(term.feature, 2 * places)
    if isinstance(term, Gap):
        return Axis(column=term.column, part="missing", shares=tuple(mean.tolist()))
    return None


def choose_pairs(
    fit: ShrunkFit,
    design: TableDesign,
    sides: list[Side],
    traits: Traits,
    given: set[frozenset[str]] | None,
    at_most: float,
) -> Chosen:
    """Further ones. ``design`` may have gained pairs since the ``sides`` were found.

    Those that are ``given`` need not earn their place, and there are then no others.
    """
    leading = [Component(name="", kind="", slots=x.slots, shapes=x.shapes) for x in sides]
    screened = [screen(learner, leading) for learner in fit.learners]
    gains = np.triu(np.max([one.gains for one in screened], axis=0), 1)
    learner, names = fit.learners[0], {term.name for term in design.terms}
    factored = [one for one in learner.coordinates.components if one.layout == "factored"]
    slots = _MOST_SLOTS - sum({one.name: len(one.slots) for one in factored}.values())
    weights = weight_budget(learner.objective.family.outputs) - learner.coordinates.factored
    # More candidates, more lucky ones; and a lucky one costs most on few rows.
    bar = max(1, np.log(len(sides) * (len(sides) - 1) / 2) * (0.5 + 250 / learner.rows))
    loss, earlier = learner.rows * learner.fit.loss / learner.dispersion, _count_pairs(design)
    bar = max(bar, _WORTH_A_PAIR * loss)
    if not earlier and gains.max() > _HIDING * loss:
        bar = max(bar, _OVERSHADOWED * gains.max())
    most = min(
        0.35 * learner.rows**0.5,
        _MOST_A_STAGE,
        at_most - earlier,
    )
    is_taken = gains > bar
    if given is not None:
        is_given = [[{a.axis.name, b.axis.name} in given for b in sides] for a in sides]
        is_taken, most, traits = np.triu(is_given), len(given), Traits()
    pairs: list[Pair] = []
    gain = 0.0
    variances: list[dict[Key, float]] = [{} for _ in screened]
    for a, b in sorted(np.argwhere(is_taken).tolist(), key=lambda at: -gains[at[0], at[1]]):
        signal = max(one.signals[a, b] for one in screened)
        pair = _pair(sides[a].axis, sides[b].axis, signal, learner.rows)
        if pair.name in names or not traits.allow_pair(sides[a].axis, sides[b].axis):
            continue
        weights, slots = weights - pair.rank, slots - pair.slots
        if given and min(weights, slots) < 0:
            raise InputError(f"The model has room for {len(pairs)} of these pairs. Name fewer.")
        if len(pairs) + 1 > most or min(weights, slots) < 0:
            break
        pairs.append(pair)
        gain += gains[a, b]
        for own, one in zip(variances, screened, strict=True):
            own[pair.name, pair.kind] = max(one.signals[a, b], 1) / one.information
    if earlier and gain < _WORTH_A_STAGE * loss:
        pairs = []
    is_full = min(weights, slots) < 0 or earlier + len(pairs) >= at_most or given is not None
    return Chosen(pairs, variances, is_full or (gain < _HIDING * loss and len(pairs) + 1 <= most))


def _count_pairs(design: TableDesign) -> int:
    return sum(isinstance(term, Pair) for term in design.terms)


def _pair(first: Axis, second: Axis, signal: float, rows: float) -> Pair:
    """With the shapes that the rows could resolve."""
    sizes = np.outer(first.principal_shapes[1], second.principal_shapes[1])
    most = 16.000001 + rows ** (1 / 3)
    rank = int(np.clip(np.count_nonzero(sizes * signal > _RESOLVED), _FEWEST_SHAPES, most))
    return Pair(first, second, min(rank, sizes.size))
