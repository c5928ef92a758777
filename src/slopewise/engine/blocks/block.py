"""A run of rows with their targets, and the three products that every solver is built on.

Coefficients have the shape ``(outputs, slots)``. Slot 0 is the intercept, then come the dense
columns, then the scattered ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks.dense import DenseRows, without_weightless
from slopewise.engine.blocks.scattered import ScatteredRows
from slopewise.families import Family
from slopewise.support.arrays import Array, picked

_FEW = 8  # dense columns, whose Gram matrix is not worth a kernel
NARROW = 64  # slots
_PAIRED_CELLS = 1 << 18
_PER_ROW = ("target", "weights", "offset", "clusters", "time", "levels")


class LossSums(NamedTuple):
    loss: float
    hits: float
    gradient: Array


@dataclass(frozen=True, eq=False)
class Block:
    dense: DenseRows
    scattered: ScatteredRows | None
    numbers: range | Array  # each row's place in the user's data, from 0
    weights: Array
    target: Array = field(default_factory=partial(np.zeros, 0))  # class codes, or rows by targets
    offset: Array | None = None  # rows by outputs
    clusters: Array | None = None
    time: Array | None = None
    levels: Array | None = None  # rows by the categories that were absorbed out of the columns

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def row_numbers(self) -> Array:
        numbers = self.numbers
        return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers

    @property
    def slots(self) -> int:
        return self.dense.width + (0 if self.scattered is None else self.scattered.width)

    @property
    def entries(self) -> int:
        """How many numbers one pass reads."""
        scattered = 0 if self.scattered is None else self.scattered.size
        return len(self) * self.dense.width + scattered

    def has_codes(self) -> bool:
        """Whether its scattered slots are levels of categories, which count 1 each."""
        return self.scattered is not None and self.scattered.values is None

    def has_sparse_values(self) -> bool:
        return self.scattered is not None and self.scattered.values is not None

    def take(self, rows: Array | slice) -> "Block":
        numbers = self.numbers
        if isinstance(rows, slice):
            numbers = numbers[rows]
        else:
            numbers = numbers.start + rows if isinstance(numbers, range) else numbers[rows]
        return Block(
            dense=self.dense.part(rows),
            scattered=None if self.scattered is None else self.scattered.take(rows),
            numbers=numbers,
            weights=self.weights[rows],
            target=picked(self.target, rows) if len(self.target) else self.target,
            offset=None if self.offset is None else picked(self.offset, rows),
            clusters=None if self.clusters is None else picked(self.clusters, rows),
            time=None if self.time is None else self.time[rows],
            levels=None if self.levels is None else picked(self.levels, rows),
        )

    def runs(self, size: int) -> Iterator["Block"]:
        """Consecutive views of ``size`` rows."""
        if len(self) <= size:
            yield self
        else:
            yield from (self.take(slice(at, at + size)) for at in range(0, len(self), size))

    def columns(self, slots: Array) -> "Block":
        """A copy with only these slots, which are sorted and include 0."""
        split = int(np.searchsorted(slots, self.dense.width))
        scattered = self.scattered
        if scattered is not None:
            scattered = scattered.columns(slots[split:] - self.dense.width)
        return replace(self, dense=self.dense.columns(slots[1:split] - 1), scattered=scattered)

    def with_weight(self) -> "Block":
        """Without the rows whose weight is zero."""
        has_weight = self.weights != 0
        return self if has_weight.all() else self.take(np.flatnonzero(has_weight))

    def weighted(self, weights: Array) -> "Block":
        return replace(self, weights=weights)

    def weight_without_trials(self, family: Family) -> float:
        """Of all rows, where each row's weight includes its number of trials."""
        return float(np.sum(self.weights / family.response.trials(self.target)))

    def centred(self, centre: Array | None) -> "Block":
        return replace(self, dense=replace(self.dense, centre=centre))

    def compiled(self) -> "Block":
        """The same rows, summed by compiled kernels."""
        from slopewise.engine.blocks.compiled import CompiledDenseRows, CompiledScatteredRows

        dense, rows = self.dense, self.scattered
        if type(dense) is DenseRows:
            dense = CompiledDenseRows(dense.values, dense.centre)
        if rows is not None and rows.grid is None:
            rows = CompiledScatteredRows(rows.starts, rows.slots, rows.values, rows.width)
        return replace(self, dense=dense, scattered=rows)

    def explicit(self) -> Array:
        """The whole design, slots by rows. Only for a few rows."""
        if self.scattered is None:
            return self._dense_lines()
        return np.concatenate([self._dense_lines(), self.scattered.explicit()])

    def _dense_lines(self) -> Array:
        return self.dense.whole if self.dense.resident else self.dense.explicit()

    def times(self, coef: Array) -> Array:
        """The design times ``coef``: outputs by rows."""
        if self.scattered is None:
            return self.dense.scores(coef)
        split = self.dense.width
        return self.dense.scores(coef[:, :split]) + self.scattered.scores(coef[:, split:])

    def scores(self, coef: Array) -> Array:
        return self.times(coef) if self.offset is None else self.times(coef) + self.offset.T

    def safe_scores(self, family: Family, coef: Array) -> Array:
        """For sums: those of rows without weight cannot overflow."""
        scores, base = self.dense.scores(coef[:, : self.dense.width]), self._base(coef)
        return without_weightless(family, scores if base is None else scores + base, self.weights)

    def _base(self, coef: Array) -> Array | None:
        """The part of the scores that is not from dense columns. Only for sums."""
        offset = None if self.offset is None else self.offset.T
        if self.scattered is None:
            return offset
        scores = self.scattered.scores_for_sums(coef[:, self.dense.width :])
        return scores if offset is None else scores + offset

    def curvatures(self, family: Family, coef: Array) -> Array:
        """Each row's weighted second derivatives."""
        return (
            family.curvature(self.safe_scores(family, coef), family.expand(self.target))
            * self.weights
        )

    def transpose_times(self, slopes: Array) -> Array:
        sums = self.dense.transpose_times(slopes)
        if self.scattered is None:
            return sums
        return np.hstack([sums, self.scattered.transpose_times(slopes)])

    def gram_diagonal(self, weights: Array) -> Array:
        """The diagonal of ``X'WX`` for each line of ``weights``."""
        sums = self.dense.squares_times(weights)
        if self.scattered is None:
            return sums
        return np.hstack([sums, self.scattered.squares_times(weights)])

    def row_squares(self, factors: Array) -> Array:
        """The sum of each row's squares, each times its slot's factor; 0 for a weightless row."""
        split = self.dense.width
        sums = (
            self.dense.row_squares(factors[:split])
            if factors[:split].any()
            else np.zeros(len(self))
        )
        if self.scattered is not None:
            sums = sums + self.scattered.squared().scores(factors[None, split:])[0]
        return np.where(self.weights > 0, sums, 0)

    def rough_gram(self, weights: Array) -> Array:
        """``X'WX`` in float32, at twice the speed, where all columns are dense."""
        if self.scattered is not None:
            return self.gram(weights)
        unit = float(weights.max(initial=0)) or 1.0
        lines = self.dense.explicit(dtype=np.float32)
        lines *= np.sqrt(weights / unit).astype(np.float32)
        gram = lines @ lines.T
        return gram * np.float32(unit) if 1e-6 < unit < 1e6 else gram * np.float64(unit)

    def gram(self, weights: Array, extra: Array | None = None) -> Array:
        """``X'WX``, with the lines of ``extra`` as further columns."""
        if self.scattered is None:
            return self.dense.gram(weights, extra)
        if self.scattered.is_small and len(self) * self.dense.width <= _PAIRED_CELLS:
            parts = [self._dense_lines(), self.scattered.explicit()]
            lines = np.concatenate(parts if extra is None else [*parts, extra])
            lines *= np.sqrt(weights)
            return lines @ lines.T
        split, end, further = self.dense.width, self.slots, 0 if extra is None else len(extra)
        weighted = np.empty((len(self), split + further))
        is_narrow, dense = extra is None and split <= _FEW, np.zeros(())
        for rows, tile in self.dense.tiles():
            np.multiply(tile.T, weights[rows, None], out=weighted[rows, :split])
            if is_narrow:
                dense = dense + tile @ weighted[rows]
        if extra is not None:
            weighted[:, split:] = (extra * weights).T
        across = self.scattered.transpose_times(weighted.T)
        outer = np.concatenate([np.arange(split), np.arange(end, end + further)])
        gram = np.empty((end + further, end + further))
        gram[outer[:, None], outer] = dense if is_narrow else self.dense.gram(weights, extra)
        gram[outer, split:end], gram[split:end, outer] = across, across.T
        gram[split:end, split:end] = self.scattered.gram(weights)
        return gram

    def grams(self, weights: Array) -> Array:
        """One for each line. Many narrow ones are a single product, with all pairs of columns."""
        has_many_pairs = len(self) * self.slots**2 > 4 * len(weights) * self.entries
        if self.slots > NARROW or has_many_pairs or len(weights) == 1:
            return np.stack([self.gram(line) for line in weights])
        first, second = np.triu_indices(self.slots)
        size, sums = _PAIRED_CELLS // len(first), np.zeros((len(weights), len(first)))
        for number, run in enumerate(self.runs(size)):
            lines = np.ascontiguousarray(run.explicit())
            pairs = lines[first]
            pairs *= lines[second]
            sums += weights[:, number * size : (number + 1) * size] @ pairs.T
        places = np.empty((self.slots, self.slots), np.intp)
        places[first, second] = places[second, first] = np.arange(len(first))
        return sums.take(places, axis=1)

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")  # a trial step may overflow
    def loss_sums(self, family: Family, coef: Array) -> LossSums:
        """The weighted loss and its gradient, in one read of the rows."""
        split, base = self.dense.width, self._base(coef)
        total, hits, gradient, slopes = self.dense.loss_sums(
            family, coef[:, :split], base, self.target, self.weights
        )
        if self.scattered is not None:
            whole = np.zeros(coef.shape)
            whole[:, :split], gradient = gradient, whole
            self.scattered.add_transpose_times(slopes, whole[:, split:])
        return LossSums(total, hits, gradient)


def concatenate(blocks: list[Block]) -> Block:
    """The rows of all, in one."""
    first, scattered = blocks[0], None
    if first.scattered is not None:
        parts = [block.scattered for block in blocks if block.scattered is not None]
        scattered = (ScatteredRows if parts[0].grid is None else type(parts[0])).joined(parts)
    dense = np.concatenate([block.dense.take(slice(None)) for block in blocks])
    per_row = {
        name: np.concatenate([getattr(block, name) for block in blocks])
        for name in _PER_ROW
        if getattr(first, name) is not None
    }
    numbers = np.concatenate([block.row_numbers for block in blocks])
    return Block(DenseRows(dense, first.dense.centre), scattered, numbers, **per_row)
