"""What is believed of each term's coefficients before the rows are seen."""

from dataclasses import replace
from math import prod

import numpy as np

from slopewise.engine.strengths import FLAT, Component
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.smoothing import bends_of
from slopewise.fitting.shrinkage.scales import shares_a_scale
from slopewise.support.arrays import Array
from slopewise.terms import Number, Term
from slopewise.terms.crossing import Crossing
from slopewise.terms.designs.design import Placed
from slopewise.terms.penalties import LEVEL, LINE, Shapes, as_shapes

LARGE, UNSCALED = "large category", "unscaled line"
_FACTORED_WEIGHTS = 2000  # for one output
_MOST_LEVELS, _FEW_LEVELS = 300, 10  # a category with more is large; one with so few never is
_FACTORED_SHARE = 0.2  # of that; more columns with one strength are quicker without a factor
_ELIMINATED_CELLS = 1 << 24  # levels times the other slots
_MOST_CROSSED = 5  # categories in a product


def weight_budget(outputs: int) -> float:
    """How many weights may be factored, so that the work is the same for any number of outputs."""
    return float(_FACTORED_WEIGHTS / outputs ** (1 / 3))


class Priors:
    """The components of a design. No level is special in them: ``against_references`` does that."""

    def __init__(self, problem: Problem, outputs: int) -> None:
        self._problem, self._budget = problem, weight_budget(outputs)
        self._factored_levels = _FACTORED_WEIGHTS / 2 / outputs**0.5  # so that their sums are few
        design, scale = problem.design, problem.spec.scale
        self._placed = design.placed
        self._units, self._line_kind = problem.units(scale), LINE
        self._crossed = {x.term.crossing.key: x for x in self._placed if x.term.crossing}
        # Without an intercept, the category that keeps its reference level stands in for one.
        stand_ins = (x for x in self._placed if getattr(x.term, "keeps_reference", False))
        self.stand_in = next(stand_ins, None)
        self.has_intercept = problem.spec.fit_intercept or self.stand_in is not None
        self._tables: list[tuple[Crossing, Array]] = []  # each with its cells' slots
        self.components = self._of_terms() if self._placed else self._of_matrix()
        if self.has_intercept:
            flat = Component(name="", kind=FLAT, slots=np.zeros(1, int), shapes=np.ones(1))
            self.components.insert(0, flat)

    def _of_matrix(self) -> list[Component]:
        """Columns of zeros and ones are taken for levels, as a table's would be."""
        problem, moments = self._problem, self._problem.moments
        if problem.spec.scale != "auto":
            return self._lines("columns", problem.free)
        is_flag = np.isclose(moments.deviation**2, moments.mean * (1 - moments.mean), 1e-9, 0)
        self._units = np.where(is_flag, 1, problem.spread)
        flags = [replace(x, kind=LEVEL) for x in self._lines("flags", problem.free & is_flag)]
        self._choose_scale(1 + np.flatnonzero((problem.free & ~is_flag)[1:]), 1.0)
        return [*self._lines("columns", problem.free & ~is_flag), *flags]

    def _choose_scale(self, slots: Array, unit: float) -> None:
        """A fold that keeps the strengths of all rows must keep their scale too."""
        problem, warm = self._problem, self._problem.state.warm
        if warm and warm.starts:
            is_shared = any(kind == UNSCALED for _, kind in warm.starts[0].variances)
        else:
            is_shared = shares_a_scale(problem, slots)
        if is_shared:
            self._units[slots], self._line_kind = unit, UNSCALED

    def _of_terms(self) -> list[Component]:
        free, spec = self._problem.free, self._problem.spec
        numbers = [x.slots.start for x in self._placed if isinstance(x.term, Number)]
        if spec.scale == "auto" and not spec.flexible and free[numbers].any():
            slots = np.array(numbers)[free[numbers]]
            # At their usual spread, so that their strength compares with the other terms'.
            self._choose_scale(slots, float(np.exp(np.log(self._problem.spread[slots]).mean())))
        components, levels, lines = [], [], dict[str, Array]()
        for placed in self._placed:
            term, crossing = placed.term, placed.term.crossing
            slots = placed.slots.start + term.coef_slots
            if term.smooths:
                components += self._smooths(placed, lines)
            elif term.has_one_scale:
                components += self._on_one_scale(term, slots[free[slots]])
            elif shapes := as_shapes(term.penalties, term.kind):
                components += [self._shaped(term.name, slots, one) for one in shapes]
            elif crossing and crossing.axes and term.size and self._is_whole(crossing):
                if not term.is_dense:
                    self._tables.append((crossing, placed.slots.start + term.cell_slots))
                    levels.append(self._levels(term.name, self._tables[-1][1]))
                elif term.size <= _MOST_LEVELS:
                    components.append(self._slopes(placed, crossing))
                else:
                    lines[term.name] = slots[free[slots]]
            elif term.has_levels and not term.is_dense and term.size:
                levels.append(self._levels(term.name, slots))
            else:
                lines[term.name] = slots[free[slots]]
        return [*self._named_lines(lines), *self._with_large(levels), *components]

    def _smooths(self, placed: Placed, lines: dict[str, Array]) -> list[Component]:
        """The bends, as a classical fit has them. Each curve's line is added to the ``lines``."""
        own = placed.term.smooths
        lines |= {name: placed.slots.start + slots[:1] for name, slots in own.items()}
        return [replace(one, kind="smooth") for one in bends_of(self._problem) if one.name in own]

    def _named_lines(self, lines: dict[str, Array]) -> list[Component]:
        """Each term has a strength of its own, unless they are too many to factor."""
        if sum(map(len, lines.values())) <= self._budget * _FACTORED_SHARE:
            return [self._line(name, slots) for name, slots in lines.items() if len(slots)]
        marked = np.zeros(self._problem.design.slots, bool)
        marked[np.concatenate(list(lines.values()))] = True
        return self._lines("columns", marked)

    def _lines(self, name: str, marked: Array) -> list[Component]:
        """With one strength for all."""
        if not len(slots := 1 + np.flatnonzero(marked[1:])):
            return []
        fits = len(slots) <= self._budget * _FACTORED_SHARE
        return [replace(self._line(name, slots), layout="factored" if fits else "overlapping")]

    def _line(self, name: str, slots: Array) -> Component:
        shapes = 1 / self._units[slots]
        size = float(np.sum((self._problem.spread[slots] * shapes) ** 2))
        return Component(name=name, kind=self._line_kind, slots=slots, shapes=shapes, size=size)

    def _on_one_scale(self, term: Term, slots: Array) -> list[Component]:
        """Words, or a vector's elements: with a strength that owes nothing to other terms."""
        if not len(slots):
            return []
        scale, spread = self._problem.spec.scale, self._problem.spread[slots]
        units = spread if scale == "standard" else self._units[slots]
        shapes = np.ones(len(slots)) if scale == "auto" else 1 / units
        fits = len(slots) <= self._budget * _FACTORED_SHARE
        component = Component(
            name=term.name,
            kind=f"{term.kind} {term.name}",
            slots=slots,
            shapes=shapes,
            size=float(np.sum((spread * shapes) ** 2)),
            layout="factored" if fits else "overlapping",
        )
        return [component]

    def _levels(self, name: str, slots: Array) -> Component:
        shapes = np.ones(len(slots))
        return Component(name=name, kind=LEVEL, slots=slots, shapes=shapes, is_pooled=True)

    def _with_large(self, levels: list[Component]) -> list[Component]:
        total, sized, absorbed = 0, [], self._problem.spec.absorb or ()
        for one in sorted(levels, key=lambda one: one.width):
            if one.name in absorbed:
                sized.append(replace(one, kind=FLAT, is_pooled=False, layout="disjoint"))
                continue
            total += one.width
            most = _MOST_LEVELS if total <= self._factored_levels else _FEW_LEVELS
            large = replace(one, kind=LARGE, is_pooled=False, layout="disjoint")
            sized.append(large if one.width > most else one)
        return self._eliminated(sized) if absorbed else sized

    def _eliminated(self, levels: list[Component]) -> list[Component]:
        """Fixed effects take much of what curves could learn, which a diagonal cannot tell."""
        spans = {x.term.name: range(x.slots.start, x.slots.stop) for x in self._placed}
        sizes = [one.width for one in levels if one.layout == "disjoint"]
        cells = sum(sizes) * (self._problem.design.slots - sum(sizes))
        if sum(sizes) - max(sizes, default=0) > self._budget or cells > _ELIMINATED_CELLS:
            return levels
        return [replace(x, category=spans[x.name]) if x.layout == "disjoint" else x for x in levels]

    def _shaped(self, name: str, slots: Array, shapes: Shapes) -> Component:
        """A term's own shapes come in any units, so they are scaled to a variance of about 1."""
        moments = self._problem.moments
        squares = moments.deviation[slots] ** 2
        if slots[0] > self._problem.design.dense:  # a row's entries are shares of one whole
            squares = np.abs(moments.mean[slots])
        size = float(squares @ np.sum(shapes.matrix**2, axis=1)) or 1
        kind, matrix, is_graded = shapes
        return Component(
            name=name, kind=kind, slots=slots, shapes=matrix / size**0.5, is_graded=is_graded
        )

    def _is_whole(self, crossing: Crossing) -> bool:
        """Whether the design has every simpler term, as it must to state any table of effects."""
        if len(crossing.axes) > _MOST_CROSSED or not (crossing.powers or self.has_intercept):
            return False
        return all(one.key in self._crossed or one == Crossing() for one in crossing.simpler())

    def _stated(self, crossing: Crossing, effects: Array) -> tuple[Array, Array]:
        """Slots, and lines of their coefficients, that have these effects."""
        slots, lines = [], []
        for simpler, part in crossing.contrasts(effects):
            if (placed := self._crossed.get(simpler.key)) and (own := placed.term.crossing):
                part = part.transpose(0, *(1 + simpler.axes.index(name) for name in own.axes))
                coef_slots = placed.slots.start + placed.term.coef_slots
                slots.append(coef_slots[1:] if placed is self.stand_in else coef_slots)
            else:
                slots.append(np.zeros(1, int))
            lines.append(part.reshape(len(effects), -1))
        return np.concatenate(slots[::-1]), np.hstack(lines[::-1])

    def _slopes(self, placed: Placed, crossing: Crossing) -> Component:
        """A slope in every cell, the references' too."""
        cells = np.eye(prod(crossing.shape)).reshape(-1, *crossing.shape)
        slots, lines = self._stated(crossing, cells)
        # The slopes turn about zero, not about the mean, so that is what their size is taken from.
        plain, problem = slots[0], self._problem
        shapes = lines.T / np.hypot(problem.moments.mean[plain], problem.spread[plain])
        return Component(name=placed.term.name, kind="slope", slots=slots, shapes=shapes)

    def against_references(self, coef: Array) -> Array:
        """The same scores from the slots that have coefficients, and the intercept."""
        stated = coef.copy()
        for _, cells in self._tables:
            stated[:, cells] = 0
        for crossing, cells in self._tables:
            slots, lines = self._stated(crossing, coef[:, cells].reshape(-1, *crossing.shape))
            stated[:, slots] += lines
        return stated
