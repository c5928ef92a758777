"""How the linear predictor changes along one column, as lines over the slots.

Between two knots or two levels, the change is that of the column's own term plus that of each term
which it shares with another column. Such a term is straight between the other column's places, so
it is enough to look at those.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from slopewise.data.dataset import Dataset
from slopewise.data.orders import ordered_survey
from slopewise.data.plan import Plan
from slopewise.errors import InputError
from slopewise.fitting.shapes.monotone import direction
from slopewise.options.conflicts import KEEPS_DIRECTION, refuse
from slopewise.support.arrays import Array
from slopewise.support.labels import MISSING_LEVEL, TRUTH
from slopewise.support.notes import quote
from slopewise.terms import Category, Curve, Gap, Interaction, Number, Pair, Product, Term
from slopewise.terms.axis import Axis
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.functions.computed import Computed
from slopewise.terms.functions.cubics import Cubics
from slopewise.terms.functions.polynomial import Scaled

_PIECES = 64  # between two knots. A spline is then held to little more than its direction
_ALONE = np.ones((1, 1))


class Slopes(NamedTuple):
    """Each step's line, to which one of its lines in each of the ``cases`` is added."""

    lines: Any
    is_strict: Array
    cases: tuple[Any, ...] = ()

    @classmethod
    def of_slots(cls, slots: Array, width: int) -> Self:
        places = np.arange(len(slots)), slots
        lines = sparse.csr_array((np.ones(len(slots)), places), (len(slots), width))
        return cls(lines, np.zeros(len(slots), bool))

    def times(self, sign: int, is_strict: bool = True) -> "Slopes":
        cases = tuple(sign * one for one in self.cases)
        return Slopes(sign * self.lines, self.is_strict & is_strict, cases)


def slopes_of(dataset: Dataset, design: Design, name: str, option: str) -> Slopes:
    """A curve's are in units of the linear predictor over the curve's whole width."""
    if not isinstance(design, TableDesign):
        return Slopes.of_slots(design.coef_slots[[design.inputs.index(name)]], design.slots)
    if any(name in offset.names for offset in design.offsets):
        raise InputError(f"{quote(name)} is in an offset, so it takes no direction.", column=name)
    placed = [x for x in design.placed if name in x.term.columns and _varies(x.term, name)]
    terms = [one.term for one in placed]
    along: _Levels | _Splines | _Knots
    if design.named[name].is_category:
        along = _Levels(dataset, design, name)
    elif splines := [x for term in terms if (x := _spline_in(term, name))]:
        along = _Splines(name, splines)
    else:
        along = _Knots(name, terms)
    lines, cases = sparse.csr_array((along.steps, design.slots)), []
    for term, _, slots in placed:
        if (own := along.changes(term)) is None:
            refuse(
                {option: True, KEEPS_DIRECTION: False},
                f"{quote(name)} enters through {term.name}, whose direction slopewise cannot hold "
                "for every row. Use a smooth, a spline or a flexible fit in its place, or bound "
                "its coefficient.",
            )
        own = sparse.coo_array(own)
        own = sparse.csr_array(
            (own.data, (own.row, own.col + slots.start)), (own.shape[0], design.slots)
        )
        if own.shape[0] == along.steps:
            lines = lines + own
        else:
            cases.append(own)
    return Slopes(lines, along.is_strict, tuple(cases))


def _varies(term: Term, name: str) -> bool:
    """Whether a value is missing has no place in the column's order."""
    axes = [axis for axis in term.axes if axis.column == name] if isinstance(term, Pair) else []
    return not (isinstance(term, Gap) or (axes and all(x.part == "missing" for x in axes)))


def _crossed(changes: Array, cases: Array, is_first: bool) -> Any:
    """Steps by cases, over a table whose first or second axis is the one that changes."""
    lines = sparse.kron(sparse.csr_array(changes), sparse.csr_array(cases), "csr")
    table = np.arange(lines.shape[1]).reshape(changes.shape[1], cases.shape[1])
    return lines if is_first else lines[:, table.T.ravel()]


def _places(axis: Axis) -> Array:
    """A level that a pair has no place for is nowhere."""
    return np.eye(axis.size + (axis.part == "level"), axis.size)


class _Knots:
    def __init__(self, name: str, terms: list[Term]) -> None:
        self._name = name
        axes = [x for term in terms if isinstance(term, Curve | Pair) for x in term.axes]
        own = (axis.knots for axis in axes if axis.column == name and axis.part == "number")
        self._knots = np.unique(np.concatenate([np.zeros(0), *own]))
        inner = max(len(self._knots) - 1, 0)
        self._width = float(np.ptp(self._knots)) if inner else 1.0
        # Beyond its knots a curve is level, and only the lines go on.
        has_lines = not all(isinstance(term, Curve | Pair) for term in terms)
        self.steps = inner + has_lines
        self.is_strict = np.arange(self.steps) < inner
        self._line = name if inner else None  # what all lines must be straight in

    def changes(self, term: Term) -> Any:
        if isinstance(term, Curve | Pair):
            own = [axis for axis in term.axes if axis.column == self._name]
            if len(own) > 1 or own[0].part != "number":
                return None
            others = [_places(axis) for axis in term.axes if axis is not own[0]]
            return _crossed(self._between(own[0]), [*others, _ALONE][0], term.axes[0] is own[0])
        line, cases = _as_line(term, self._name)
        self._line = self._line or line
        if cases is None or line != self._line:
            return None
        return _crossed(np.full((self.steps, 1), self._width), cases, True)

    def _between(self, axis: Axis) -> Array:
        knots, changes = np.array(axis.knots), np.zeros((self.steps, axis.size))
        left = np.searchsorted(knots, self._knots[:-1], "right") - 1
        steps = np.flatnonzero((left >= 0) & (left < axis.size - 1))
        slopes = self._width / np.diff(knots)[left[steps]]
        changes[steps, left[steps]], changes[steps, left[steps] + 1] = -slopes, slopes
        return changes


class _Splines:
    def __init__(self, name: str, splines: list[Cubics]) -> None:
        knots = np.unique(np.concatenate([one.knots for one in splines]))
        places = np.arange(_PIECES * (len(knots) - 1) + 1) / _PIECES
        self._name, self._edges = name, np.interp(places, np.arange(len(knots)), knots)
        self.steps = 2 * len(self._edges) - 1
        self.is_strict = np.zeros(self.steps, bool)

    def changes(self, term: Term) -> Any:
        if (spline := _spline_in(term, self._name)) is None:
            line, cases = _as_line(term, self._name)
            if cases is None or line != self._name:
                return None
            return _crossed(np.ones((self.steps, 1)), cases, True)
        slopes = spline.slopes_over(self._edges).T
        if not isinstance(term, Interaction):
            return slopes
        other, *more = (part for part in term.parts if part is not spline)
        if more or not isinstance(other, Category):
            return None
        return _crossed(slopes, _by_level(other), term.parts[0] is spline)


def _spline_in(term: Term, name: str) -> Cubics | None:
    parts = term.parts if isinstance(term, Interaction) else (term,)
    splines = (x for x in parts if isinstance(x, Cubics) and x.argument.root.is_name)
    return next((one for one in splines if one.columns == (name,)), None)


def _by_level(category: Category) -> Array:
    return category.spread(np.eye(category.size)).T[:-1]


def _as_line(term: Term, name: str) -> tuple[str, Array | None]:
    """What the term is a straight line in, and the slots of its slope for each level, if any."""
    if isinstance(term, Number):
        return name, _ALONE
    if isinstance(term, Computed | Scaled) and term.slots == 1:
        way = direction(term.argument.root)
        return term.name, way * _ALONE if way else None
    if isinstance(term, Product) and len(term.crossing.axes) <= 1:
        is_line = term.crossing.powers == {(name, 1)}
        return name, np.eye(term.size + term.has_levels, term.size) if is_line else None
    if isinstance(term, Interaction) and len(term.parts) == 2:
        own, other = sorted(term.parts, key=lambda part: name not in part.columns)
        line, alone = _as_line(own, name)
        if alone is not None and alone.size == 1 and isinstance(other, Category):
            return line, alone * _by_level(other)
    return name, None


class _Levels:
    def __init__(self, dataset: Dataset, design: Design, name: str) -> None:
        assert isinstance(dataset.plan, Plan)
        feature, self._name = design.named[name], name
        survey = dataset.surveys[[one.name for one in dataset.plan.features].index(name)]
        survey = ordered_survey(name, survey, feature.spellings, dataset.plan.orders.get(name))
        known = [x for x in survey.levels(feature.spellings) if x != MISSING_LEVEL]
        truths = {TRUTH.get(level.lower()): level for level in known}
        if not survey.is_ordered and len(known) == 2 and truths.keys() == {False, True}:
            known = [truths[False], truths[True]]
        elif not survey.is_ordered:
            raise InputError(
                f"The levels of {quote(name)} have no order, so it has no direction. Give one, as "
                f'in --order "{name}=low<medium<high".',
                column=name,
            )
        codes = [code for x in known if (code := feature.code_of(x)) < len(feature.levels)]
        self._changes = np.diff(np.eye(len(feature.levels) + 1)[codes], axis=0)
        self.steps = len(self._changes)
        self.is_strict = np.zeros(self.steps, bool)

    def changes(self, term: Term) -> Any:
        if isinstance(term, Category) and term.columns == (self._name,):
            return self._changes
        is_first = term.columns[0] == self._name
        if isinstance(term, Pair):
            own, other = term.axes if is_first else term.axes[::-1]
            return _crossed(self._changes[:, own.codes], _places(other), is_first)
        if isinstance(term, Product | Interaction) and not term.is_dense and len(term.columns) == 2:
            others = term.slots // self._changes.shape[1]
            return _crossed(self._changes, np.eye(others - 1, others), is_first)
        return None
