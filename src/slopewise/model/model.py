"""Everything that prediction needs."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from slopewise.data.schema import Schema
from slopewise.engine.blocks import Block
from slopewise.families.ordered import Ordered
from slopewise.families.target import Target
from slopewise.model.record import Record
from slopewise.model.spread import Spread
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign

Prepared = TypeVar("Prepared")


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A row's score is ``level + (terms - centre) @ coef.T``, plus its offset.

    ``centre`` is zero except for terms far from zero, such as timestamps, where going through
    ``intercept`` would lose digits.
    """

    target: Target
    design: Design
    intercept: Array
    coef: Array  # outputs by terms
    centre: Array
    level: Array
    mean: Array  # of each term in training
    deviation: Array
    span: Array  # two lines: the ends of each term's range
    threshold: float
    schema: Schema
    record: Record
    baseline: float = 0.0  # the score of the model with no terms, where it is needed
    target_range: tuple[float, float] | None = None  # in training, if predictions can run wild
    # Laid out as ``shown``, by outputs: what was added to the estimates, for new levels' sake.
    moved: Array | None = None
    spreads: tuple[Spread, ...] = ()  # of each target, for prediction intervals that are not R's
    classical: "Model | None" = None  # the fit behind the tests, where it is not what predicts

    def __post_init__(self) -> None:
        for values in (self.intercept, self.coef, self.centre, self.level):
            values.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        """A pickle, as for a worker, holds nothing that can be derived again."""
        return {one.name: getattr(self, one.name) for one in fields(self)}

    @property
    def tested(self) -> "Model":
        """What the table of coefficients, the tests and the other analyses are of."""
        return self.classical or self

    @cached_property
    def _prepared(self) -> dict[object, Any]:
        return {}

    def prepared(self, key: object, prepare: Callable[["Model"], Prepared]) -> Prepared:
        """What takes a pass over all terms is done once for each key, and not for each batch."""
        if key not in self._prepared:
            self._prepared[key] = prepare(self)
        found: Prepared = self._prepared[key]
        return found

    @cached_property
    def centred_terms(self) -> Array:
        return np.flatnonzero(self.centre)

    def table_design(self, *, guess_ranges: bool = True) -> TableDesign:
        """For columns that come by name. The span of a sparse matrix's columns is a guess."""
        design = self.design
        if isinstance(design, MatrixDesign):
            limits.check("columns", design.width, limits.COLUMNS, "Fit fewer.")
            return design.as_table(self.span if guess_ranges or design.lifted is None else None)
        assert isinstance(design, TableDesign)
        return design

    def slot_coefficients(self, design: Design, levels: Array, coef: Array) -> Array:
        slots = design.spread(coef)
        slots[..., 0] = levels
        return slots

    def bind(self, design: Design | None = None) -> "Scorer":
        """``design`` is this model's, or its variant for another kind of matrix."""
        design = design or self.design
        centre = np.zeros(design.slots)
        centre[design.coef_slots] = self.centre
        return Scorer(
            target=self.target,
            coef=self.slot_coefficients(design, self.level, self.coef),
            centre=centre[1 : 1 + design.dense] if self.centre.any() else None,
            threshold=self.threshold,
            baseline=self.baseline,
        )

    @cached_property
    def shown(self) -> Array:
        """Intercepts and coefficients as tables give them."""
        lines = np.column_stack([self.intercept, self.coef])
        return against(lines if self.moved is None else lines - self.moved, self.reference)

    @property
    def thresholds(self) -> Array:
        """Of ordered classes, as R gives them: they take the place of the intercept."""
        response = self.target.family.response
        return response.cuts - self.intercept if isinstance(response, Ordered) else np.zeros(0)

    @property
    def shown_thresholds(self) -> Array:
        """Those that go with ``shown``."""
        return self.thresholds if self.moved is None else self.thresholds + self.moved[0, 0]

    @property
    def shows_intercept(self) -> bool:
        settings = self.record.settings
        is_replaced = self.thresholds.size or settings.get("absorb")
        return bool(settings.get("fit_intercept", True)) and not is_replaced

    @cached_property
    def lines(self) -> list[dict[str, Any]]:
        """What tells the lines of ``shown`` apart."""
        target = self.target
        if target.family.has_free_shift:
            classes = enumerate(target.classes)
            return [{"class": label} for at, label in classes if at != self.reference]
        return [{"target": name} for name in target.names] if target.family.outputs > 1 else [{}]

    @property
    def reference(self) -> int | None:
        """The class that tables compare the others with: the first, for a plain softmax."""
        target, record = self.target, self.record
        is_plain = not record.penalised and record.result.method != "descent"
        if target.reference is None and target.family.has_free_shift and is_plain:
            return 0
        return target.reference


def against(lines: Array, reference: int | None) -> Array:
    """The other lines, which are in the last axis but one, less the reference's."""
    if reference is None:
        return lines
    return np.delete(lines, reference, axis=-2) - lines[..., [reference], :]


@dataclass(frozen=True, eq=False, kw_only=True)
class Scorer:
    """A model as it applies to blocks."""

    target: Target
    coef: Array  # outputs by slots
    centre: Array | None
    threshold: float
    baseline: float = 0.0

    def scores(self, block: Block) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            return block.centred(self.centre).scores(self.coef)

    def probabilities(self, scores: Array, xp: Any = np) -> Array:
        """Classes, in the order of their codes, by rows."""
        family = self.target.family
        return family.class_link.mean(family.classes.class_scores(scores, xp), xp)

    def decide(self, scores: Array, xp: Any = np) -> Array:
        """The code of each row's predicted class."""
        cut = self.cut if self.target.has_positive_class else 0.0
        return self.target.family.classes.decide(scores, cut, xp)

    @property
    def cut(self) -> float:
        """The threshold as a score."""
        return float(self.target.family.link.scores(np.array(self.threshold)))
