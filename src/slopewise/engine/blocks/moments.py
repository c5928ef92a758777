"""Means, spreads and ranges of the slots: statistics that merge across blocks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slopewise.engine.blocks.block import Block
from slopewise.engine.blocks.row_sample import RowSample
from slopewise.families import Family
from slopewise.support.arrays import Array

EPSILON = float(np.finfo(np.float64).eps)
_DRAGGED = 100  # usual spreads, by which a few huge values have moved a mean
_WITHIN_REACH = 1e4  # usual spreads


@dataclass(frozen=True, eq=False, kw_only=True)
class Moments:
    """Weighted statistics of the rows that have weight. ``a + b`` merges two sets of rows."""

    rows: int
    weight: float
    least_weight: float
    target_sums: Array  # of each target, or the weight of each class
    offset_sums: Array  # of each output
    dense_mean: Array
    dense_squares: Array  # about the mean
    low: Array
    high: Array
    scattered_sums: Array  # two lines: the sum of the values, and of their squares
    sample: RowSample
    precision: float  # the relative rounding error of the input

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.rows and other.rows):
            kept, empty = (self, other) if self.rows else (other, self)
            # Keep a NaN from rows without weight: it would spoil every later sum.
            np.add(kept.dense_squares, 0 * empty.dense_squares, out=kept.dense_squares)
            return kept
        weight = self.weight + other.weight
        step, share = other.dense_mean - self.dense_mean, other.weight / weight
        between = step * step * self.weight * share
        return Moments(
            rows=self.rows + other.rows,
            weight=weight,
            least_weight=min(self.least_weight, other.least_weight),
            target_sums=self.target_sums + other.target_sums,
            offset_sums=self.offset_sums + other.offset_sums,
            dense_mean=self.dense_mean + step * share,
            dense_squares=self.dense_squares + other.dense_squares + between,
            low=np.minimum(self.low, other.low),
            high=np.maximum(self.high, other.high),
            scattered_sums=self.scattered_sums + other.scattered_sums,
            sample=self.sample + other.sample,
            precision=max(self.precision, other.precision),
        )

    def columns(self, slots: Array) -> "Moments":
        """The moments of ``Block.columns``."""
        width = self.dense.stop
        dense, scattered = slots[(slots > 0) & (slots < width)] - 1, slots[slots >= width] - width
        names = ("dense_mean", "dense_squares", "low", "high")
        kept = {name: getattr(self, name)[dense] for name in names}
        sums, sample = self.scattered_sums[:, scattered], self.sample.columns(dense)
        return replace(self, scattered_sums=sums, sample=sample, **kept)

    @property
    def effective_rows(self) -> float:
        """Weights of 1 and more count as repeated rows; smaller ones leave the count alone."""
        return max(self.rows, self.weight)

    @property
    def dense(self) -> slice:
        """The slots of the dense columns."""
        return slice(1, 1 + len(self.dense_mean))

    @cached_property
    def centre(self) -> Array:
        """What to take from each dense column: its mean, unless a few huge values dragged that off.

        Centred there, the other rows would lose their digits, and look like the intercept.
        """
        median = self.sample.median
        dragged = np.abs(self.dense_mean - median) > _DRAGGED * self.sample.spread
        return np.where(dragged, median, self.dense_mean)

    @cached_property
    def shift(self) -> Array | None:
        """The same for the scattered slots, as ``Basis.shift``. None if there are none."""
        if not self.scattered_sums.size:
            return None
        first, second = self.scattered_sums / self.weight
        dragged = (np.abs(first) > _DRAGGED * self.sample.small_entry) & (2 * first**2 < second)
        return np.concatenate([np.zeros(self.dense.stop), np.where(dragged, 0, first)])

    @cached_property
    def may_have_far_cells(self) -> bool:
        """False where these statistics rule out values far beyond a column's usual ones."""
        reaches_far = self.high - self.low > _WITHIN_REACH * self.sample.spread
        return bool(reaches_far.any() or (self.scattered_sums[0] != self.scattered_sums[1]).any())

    def span(self) -> Array:
        """Each dense slot's range, and three standard deviations to either side of the others."""
        span = self.mean + np.array([[-3], [3]]) * self.deviation
        span[:, self.dense] = self.low, self.high
        return span

    @cached_property
    def mean(self) -> Array:
        return np.concatenate([[1.0], self.dense_mean, self.scattered_sums[0] / self.weight])

    @cached_property
    def deviation(self) -> Array:
        """The population standard deviation of each slot; exactly 0 for a constant one."""
        first, second = self.scattered_sums / self.weight
        scattered = second - first * first
        scattered[scattered <= 64 * EPSILON * second] = 0
        # 0.1 + 0.2 and 0.3 differ only by rounding, which is no signal.
        level = self.high - self.low <= 4 * EPSILON * np.maximum(self.high, -self.low)
        dense = np.where(level, 0, np.maximum(self.dense_squares, 0) / self.weight)
        return np.sqrt(np.concatenate([[0.0], dense, scattered]))


def measure(block: Block, family: Family) -> Moments:
    """The moments of one block that is not yet centred."""
    weights = np.ascontiguousarray(block.weights)
    weight, present = float(weights.sum()), weights > 0
    sums = block.dense.column_sums(weights)
    with np.errstate(invalid="ignore", over="ignore"):
        step = sums.first / (weight or 1)
        mean, squares = sums.shift + step, sums.second - step * sums.first
    scattered = np.zeros((2, 0)) if block.scattered is None else block.scattered.power_sums(weights)
    is_single = block.dense.take(slice(0)).dtype == np.float32
    return Moments(
        rows=int(np.count_nonzero(present)),
        weight=weight,
        least_weight=float(weights.min(where=present, initial=np.inf)),
        target_sums=family.response.totals(block.target, weights, family.outputs),
        offset_sums=np.zeros(1) if block.offset is None else weights @ block.offset,
        dense_mean=mean,
        dense_squares=squares,
        low=sums.low,
        high=sums.high,
        scattered_sums=scattered,
        sample=RowSample.of(block),
        precision=float(np.finfo(np.float32).eps) if is_single else EPSILON,
    )
