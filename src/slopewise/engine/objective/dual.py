"""The dual of a ridge model: one variable for each row and score.

Unlike a sum, a sweep visits the rows one after another, so it needs them all in memory. Two halves
of them are swept at once, each with a copy of the coefficients that it moves twice as far, and the
copies are averaged a few times in each sweep. That is CoCoA+, of Ma and others (2015), "Adding vs.
averaging in distributed primal-dual optimization", except that a row's own step is not shortened.
"""

from collections.abc import Callable
from operator import add
from typing import Any, NamedTuple, cast

import numpy as np

from slopewise.engine.blocks import ScatteredRows
from slopewise.engine.objective.objective import Objective
from slopewise.engine.sources import MemorySource
from slopewise.families import Family, Linear, Softmax
from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_total

_MOST_CLASS_CELLS = 1 << 23  # rows times classes
_ROUND_WORK = 1 << 19  # entries times outputs, beside which handing them to a thread costs little
_ROUND_SLOTS = 6  # entries for each slot, beside which averaging costs little
_MOST_ROUNDS = 8
_SLOW, _MOST_REVISITS = 0.2, 8  # what a sweep leaves of the gain
_FIRST_INTERCEPT_VARIANCE = 0.01  # of an average row's
_INTERCEPT_FREEDOM = 50  # with much more, every row's step would go into the intercept
_WEIGHT, _VARIANCE, _GAIN = range(3)
_TARGET, _OFFSET, _DUAL, _SCORE = range(4)


def can_sweep(objective: Objective) -> bool:
    """Whether the rows are mostly sparse and in memory, and a kernel can solve for each."""
    source, family = objective.source, objective.family
    if not isinstance(source, MemorySource):
        return False
    first, cells = source.blocks[0], source.shape.rows * family.outputs
    has_one_score = family.outputs == 1 and family.row_loss is not None
    return (
        (has_one_score or (type(family) is Softmax and cells <= _MOST_CLASS_CELLS))
        and first.dense.width * len(first) < first.entries / 2
        and first.has_sparse_values()
    )


class WholeRows(NamedTuple):
    """The rows of all blocks, as the kernels read them."""

    entries: tuple[Array, Array, Array]
    dense: Array
    weights: Array  # they add up to 1
    target: Array  # outputs by rows
    offset: Array | float
    order: Array  # of those that have weight, before any shuffle

    @classmethod
    def of(cls, objective: Objective, ranks: Array | None = None) -> "WholeRows":
        """``ranks`` gives the order, by row number."""
        from slopewise.engine.blocks.compiled import CompiledScatteredRows

        blocks = cast("MemorySource", objective.source).blocks
        whole = CompiledScatteredRows.joined([cast("ScatteredRows", x.scattered) for x in blocks])
        offsets = [block.offset.T for block in blocks if block.offset is not None]
        weights = np.concatenate([block.weights for block in blocks]) / objective.moments.weight
        order = np.flatnonzero(weights)
        if ranks is not None:
            order = order[np.argsort(ranks[np.concatenate([x.numbers for x in blocks])[order]])]
        return cls(
            entries=whole.entries,
            dense=np.ascontiguousarray(np.hstack([x.dense.explicit() for x in blocks]).T),
            weights=weights,
            target=np.hstack([objective.family.expand(block.target) for block in blocks]),
            offset=np.hstack(offsets) if offsets else 0.0,
            order=order,
        )

    def loss(self, family: Family, scores: Array) -> float:
        return float(family.loss(scores, self.target) @ self.weights)


class Dual:
    """``kernels.dual`` describes the arrays. There is a variance for each slot."""

    def __init__(
        self, objective: Objective, variances: Array, rows: WholeRows, is_probe: bool = False
    ) -> None:
        """A probe has no intercept, and its loss is the quadratic that ``rows`` describe."""
        from slopewise.engine.kernels.lanes import WIDTH

        self._objective, self.rows, self._gains = objective, rows, list[float]()
        self._sweep, self._constants = _kernel_of(objective.family, is_probe)
        self._is_tied = objective.basis.has_intercept and not is_probe
        self._set_variances(variances)
        outputs, shape = objective.family.outputs, objective.source.shape
        width = outputs + -outputs % WIDTH if outputs > 1 else 1
        self._lines = np.zeros((shape.rows, max(3 + 4 * width, 8)))  # a cache line at least
        self._parts = self._lines[:, 3 : 3 + 4 * width].T.reshape(4, width, -1)[:, :outputs]
        self._lines[:, _WEIGHT] = rows.weights
        self._parts[_TARGET], self._parts[_OFFSET] = rows.target, rows.offset
        most = min(shape.entries * outputs // _ROUND_WORK, _MOST_ROUNDS)
        halves = 2 if most > 1 else 1
        self._rounds = max(min(shape.entries // (_ROUND_SLOTS * shape.slots), most), halves)
        self._copies = np.zeros((halves, shape.slots, width))
        if self._is_tied:
            self._copies[:, 0, :outputs] = objective.start()[:, 0]
        self._shuffler, self._order = np.random.default_rng(0), rows.order.copy()

    def _set_variances(self, variances: Array) -> None:
        moments, self.variances = self._objective.moments, variances
        of_dense, of_slots = np.split(variances, [moments.dense.stop])
        squares, self._of_dense = moments.scattered_sums[1], of_dense.copy()
        typical = of_slots @ squares / moments.weight
        self._of_dense[0] = _FIRST_INTERCEPT_VARIANCE * typical if self._is_tied else 0
        greatest = of_slots.max(keepdims=True)
        self._of_slots = of_slots if squares[of_slots != greatest].any() else greatest

    @property
    def coef(self) -> Array:
        """Outputs by slots: a view, which the next sweep changes."""
        return self._copies[0, :, : self._objective.family.outputs].T

    @property
    def scores(self) -> Array:
        """Outputs by rows, each as it was when its row was last visited."""
        return self._parts[_SCORE]

    def sweep(self) -> float:
        """Visit every row once, and return about what that gained."""
        self._objective.source.tally.passes += 1
        if self._sweeps and self._is_tied:
            self._retie_intercept()
        if self._sweeps > 2 and self._gains[-1] > _SLOW * self._gains[-2]:
            self._revisit()
        self._gains.append(self._visit_all(self._order, self._rounds))
        return self._gains[-1]

    @property
    def _sweeps(self) -> int:
        return len(self._gains)

    def _revisit(self) -> None:
        """Often a few rows, such as near copies of each other, hold all the rest back."""
        gains = self._lines[:, _GAIN].copy()
        slow = self.rows.order[gains[self.rows.order] > gains.mean()]
        for _ in range(min(len(self._order) // (2 * len(slow) + 1), _MOST_REVISITS)):
            self._visit_all(slow, 1)

    def _visit_all(self, order: Array, rounds: int) -> float:
        from slopewise.engine.kernels.dual import average

        # Halves that stayed the same could pull against each other for hundreds of sweeps.
        self._shuffler.shuffle(order)
        gain, halves = 0.0, len(self._copies)
        for rows in np.array_split(order, rounds):
            shares = list(zip(self._copies, np.array_split(rows, halves), strict=True))
            gain += ordered_total(self._visit, shares, add)
            if halves > 1:
                average(*self._copies.reshape(halves, -1))
        return gain

    def _visit(self, share: tuple[Array, Array]) -> float:
        coef, order = share
        return self._sweep(
            self.rows.entries,
            self.rows.dense,
            (self._of_dense, self._of_slots),
            self._constants,
            self._lines,
            float(len(self._copies)),
            coef.reshape(-1),
            order,
        )

    def _retie_intercept(self) -> None:
        """It has no ridge of its own, so each sweep ties it loosely to where the last one ended."""
        if self._sweeps in (1, 3):  # the curvature soon settles
            family, weights = self._objective.family, self.rows.weights
            curvatures = weights * family.curvature(self.scores, self.rows.target)
            curvature = (
                np.sum(curvatures / (1 + curvatures * self._lines[:, _VARIANCE])) / family.outputs
            )
            freedom = min(_INTERCEPT_FREEDOM, self._objective.moments.rows / 20 / family.outputs)
            self._of_dense[0] = freedom / max(curvature, 1e-30)
        sums = self.duals.sum(axis=1)
        self._copies[:, 0, : len(sums)] += self._of_dense[0] * sums

    def scale_variances(self, factor: float) -> None:
        """The coefficients stay as they are, which is a better start than the dual variables."""
        self._set_variances(factor * self.variances)
        self._lines[:, _VARIANCE] *= factor
        self._parts[_DUAL] /= factor
        self._gains.clear()

    @property
    def duals(self) -> Array:
        """Outputs by rows."""
        return self._parts[_DUAL]


def _kernel_of(family: Family, is_quadratic: bool) -> tuple[Callable[..., float], Any]:
    """With its constants."""
    from slopewise.engine.kernels import dual, dual_classes

    if family.outputs > 1:
        return dual_classes.sweep, (family.outputs, is_quadratic)
    family = Linear() if is_quadratic else family
    return dual.sweep_kernel(family.row_loss), family.constants
