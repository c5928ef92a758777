"""The same sums as ``DenseRows`` and ``ScatteredRows``, by compiled kernels."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from slopewise.engine.blocks.dense import ColumnSums, DenseRows, RowSums, row_sums
from slopewise.engine.blocks.scattered import ScatteredRows
from slopewise.engine.kernels import (
    dense,
    dense_columns,
    fused,
    fused_classes,
    gram,
    moments,
    scattered,
)
from slopewise.engine.kernels.lanes import LINE
from slopewise.families.family import ClassLosses, Family
from slopewise.support.arrays import Array

_WIDEST_GRAM = 400  # beyond this, BLAS is faster


def frozen(values: Array, dtype: type | None = np.float64) -> Array:
    """Numba compiles once for each kind of array, so all input is made one kind: read-only."""
    view = np.ascontiguousarray(values, dtype=dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def _padded(values: Array) -> Array:
    padded = np.zeros(len(values) + -len(values) % LINE)
    padded[: len(values)] = values
    return padded


class CompiledDenseRows(DenseRows):
    def _memory(self) -> tuple[Array, int, int, int]:
        """A flat view, the steps between rows and between columns, and the number of columns."""
        values, size = self.values, self.values.itemsize
        # Arrays from the network are seldom aligned, which only the loads along a row allow.
        is_aligned = values.flags.aligned or (values.flags.c_contiguous and values.shape[1] > 1)
        readable = values.dtype in (np.float32, np.float64) and is_aligned
        if not (readable and size in values.strides and min(values.strides) > 0):
            values, size = np.array(values, dtype=np.float64, order="C"), 8  # just this block
        rows, columns = values.shape
        row_step, column_step = (stride // size for stride in values.strides)
        if not values.size:
            return frozen(np.empty(0)), 0, 1, 0
        if values.flags.c_contiguous:
            return frozen(values.reshape(-1), None), row_step, column_step, columns
        span = (rows - 1) * row_step + (columns - 1) * column_step + 1
        flat = as_strided(values, (span,), (size,), writeable=False)
        return flat, row_step, column_step, columns

    def _matrix(self) -> tuple[dense.Matrix, bool]:
        """Also whether it is row-major."""
        flat, row_step, column_step, columns = self._memory()
        step = row_step if column_step == 1 else column_step
        return (flat, step, len(self.values), columns), column_step == 1

    def _lines(self, values: Array | float, plus: float = 0.0) -> Array:
        """A number for each row, and zeros to spare."""
        lines = np.empty(len(self.values) + LINE)
        np.add(values, plus, out=lines[:-LINE])
        lines[-LINE:] = 0
        return lines

    @cached_property
    def _centre(self) -> Array:
        return _padded(np.zeros(self.width - 1) if self.centre is None else self.centre)

    def loss_sums(
        self, family: Family, coef: Array, base: Array | None, target: Array, weights: Array
    ) -> RowSums:
        if family.class_losses is not None:
            return self._class_sums(family.class_losses, coef, base, target, weights)
        if family.outputs > 1:
            return super().loss_sums(family, coef, base, target, weights)
        if family.row_loss is None:
            scores = self.scores(coef) if base is None else self.scores(coef) + base
            loss, hits, slopes = row_sums(family, scores, target, weights)
            return RowSums(loss, hits, self.transpose_times(slopes), slopes)
        lines = self._lines(0.0 if base is None else base[0], coef[0, 0])
        gradient, slopes = np.zeros_like(self._centre), lines[:-LINE]
        matrix, is_by_row = self._matrix()
        answers = (
            frozen(target, np.int32) if target.ndim == 1 else frozen(target[:, 0]),
            frozen(weights),
            family.constants,
        )
        loss, hits = fused.one_score_kernel(family.row_loss, is_by_row)(
            matrix, self._centre, _padded(coef[0, 1:]), answers, lines, gradient
        )
        gradient = np.concatenate([[slopes.sum()], gradient[: self.width - 1]])
        return RowSums(loss, hits if family.classifies else 0.0, gradient[None], slopes[None])

    def scores(self, coef: Array) -> Array:
        if len(coef) > 1:
            return super().scores(coef)
        (matrix, is_by_row), rows = self._matrix(), len(self.values)
        lines, slopes = self._lines(coef[0, 0]), _padded(coef[0, 1:])
        if is_by_row:
            dense.sweep(matrix, self._centre, slopes, lines, np.empty(0), (0, -(-rows // 4), 0))
        else:
            dense_columns.add_scores(matrix, self._centre, slopes, lines, (0, rows))
        return lines[None, :rows]

    def transpose_times(self, slopes: Array) -> Array:
        if len(slopes) not in (1, 2) or self.width == 1:
            return super().transpose_times(slopes)
        if len(slopes) == 2:  # two reads cost less than a centred copy
            return np.vstack([self.transpose_times(line) for line in slopes[:, None]])
        (matrix, is_by_row), rows = self._matrix(), len(self.values)
        lines, sums = self._lines(slopes[0]), np.zeros_like(self._centre)
        if is_by_row:
            dense.sweep(matrix, self._centre, np.empty(0), lines, sums, (0, -(-rows // 4), 0))
        else:
            dense_columns.add_gradient(matrix, self._centre, lines, sums, (0, rows))
        return np.concatenate([[slopes.sum()], sums[: self.width - 1]])[None]

    def _class_sums(
        self, losses: ClassLosses, coef: Array, base: Array | None, codes: Array, weights: Array
    ) -> RowSums:
        classes, columns = len(coef), self.width - 1
        padded, gradient = np.zeros((2, classes + -classes % 4, columns + -columns % (2 * LINE)))
        padded[:classes, :columns] = coef[:, 1:]
        slopes = np.empty((classes, len(codes)))
        slopes[:] = coef[:, :1] if base is None else base + coef[:, :1]
        per_row = frozen(codes, np.int32), frozen(weights)
        loss, hits = fused_classes.class_kernel(losses)(
            self._memory(), self._centre, padded, *per_row, slopes, gradient
        )
        return RowSums(loss, hits, np.c_[slopes.sum(axis=1), gradient[:classes, :columns]], slopes)

    def gram(self, weights: Array, extra: Array | None = None) -> Array:
        ones = np.ones((1, len(weights)))
        appended = ones if extra is None else np.concatenate([ones, extra])
        columns, used = self.width - 1, self.width - 1 + len(appended)
        if used > _WIDEST_GRAM:
            return super().gram(weights, extra)
        upper = np.zeros((used + -used % LINE + LINE,) * 2)
        gram.add_gram(*self._memory(), self._centre, frozen(appended), np.sqrt(weights), upper)
        whole = np.triu(upper) + np.triu(upper, 1).T
        order = np.r_[columns, :columns, columns + 1 : used]
        return whole[order][:, order]

    def column_sums(self, weights: Array) -> ColumnSums:
        shift = _padded(self._heaviest_row(weights))
        sums = np.stack([shift, np.zeros_like(shift), np.zeros_like(shift), shift, shift])
        flat, row_step, column_step, columns = self._memory()
        add, step = (
            (moments.by_row, row_step) if column_step == 1 else (moments.by_column, column_step)
        )
        add(flat, step, columns, frozen(weights), sums)
        return ColumnSums(*sums[:, : self.width - 1])


class CompiledScatteredRows(ScatteredRows):
    is_small, _shortcut = False, None

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        values = np.empty(0) if self.values is None else self.values
        return frozen(self.starts, np.int64), frozen(self.slots, None), frozen(values, None)

    def columns(self, chosen: Array) -> Self:
        places, room = np.full(self.width, -1, np.int32), len(self.slots) + 1
        places[chosen] = np.arange(len(chosen))
        starts, slots = np.zeros(len(self) + 1, np.int64), np.empty(room, np.int32)
        values = np.empty(0 if self.values is None else room, self.entries[2].dtype)
        scattered.pick_columns(self.entries, places, (starts, slots, values))
        slots.resize(starts[-1], refcheck=False)
        values.resize(min(starts[-1], len(values)), refcheck=False)
        return type(self)(starts, slots, None if self.values is None else values, len(chosen))

    def scores(self, coef: Array) -> Array:
        if len(coef) == 1:
            scores = np.zeros(len(self))
            scattered.add_scores(*self.entries, frozen(coef[0]), scores)
            return scores[None]
        scores = np.zeros((len(self), len(coef)))
        scattered.add_many_scores(*self.entries, frozen(coef.T), scores)
        return scores.T

    def transpose_times(self, slopes: Array) -> Array:
        if len(slopes) == 1:
            gradient = np.zeros(self.width)
            scattered.add_gradient(*self.entries, frozen(slopes[0]), gradient)
            return gradient[None]
        gradient = np.zeros((self.width, len(slopes)))
        scattered.add_many_gradients(*self.entries, frozen(slopes.T), gradient)
        return gradient.T

    def squares_times(self, weights: Array) -> Array:
        if self.values is None or len(weights) > 1:
            return super().squares_times(weights)
        return self.power_sums(weights[0])[1:]

    def power_sums(self, weights: Array) -> Array:
        if self.values is None:
            return super().power_sums(weights)
        sums = np.zeros((self.width, 2))
        scattered.add_powers(*self.entries, frozen(weights), sums)
        return np.ascontiguousarray(sums.T)

    def add_transpose_times(self, slopes: Array, total: Array) -> None:
        if len(slopes) == 1:
            scattered.add_gradient(*self.entries, frozen(slopes[0]), total[0])
        else:
            total += self.transpose_times(slopes)

    def gram(self, weights: Array) -> Array:
        pairs = np.zeros((self.width, self.width))
        scattered.add_pairs(*self.entries, frozen(weights), pairs)
        pairs += pairs.T
        return pairs
