"""Coordinate ascent on the dual of a ridge model over sparse rows, with one score for each.

A coefficient's prior *variance* is one over its ridge. ``variances`` has those of the dense slots,
and of the scattered ones or one number for all of them. A line of ``rows`` has the weight, the
variance of the sparse part once that is known, and about what the last visit gained; then the
target, the offset, the dual variable and the score that set it. ``coef`` moves by ``stride`` times
what the dual variables do.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from slopewise.engine.kernels.adoption import adopt
from slopewise.engine.kernels.compiler import inlined, kernel, summing, unsigned
from slopewise.engine.kernels.lanes import LINE, prefetch
from slopewise.families.family import Constants, RowLoss
from slopewise.support.arrays import Array

Entries = tuple[Array, Array, Array]


@inlined
def fetch_ahead(entries: Entries, dense: Array, rows: Array, order: Array, turn: int) -> int:
    """Rows come in random order. Return where the entries of a coming one are still to fetch."""
    starts, slots, values = entries
    soon, later = order[min(turn + 3, len(order) - 1)], order[min(turn + 8, len(order) - 1)]
    prefetch(starts, later)
    prefetch(dense, later * dense.shape[1])
    prefetch(rows, later * rows.shape[1])
    prefetch(rows, later * rows.shape[1] + LINE - 1)
    first: int = starts[soon]
    for at in range(first, first + 3 * LINE, LINE):
        prefetch(slots, at)
        prefetch(values, at)
    return first + 3 * LINE


@inlined
def row_variance(
    entries: Entries, dense: Array, variances: tuple[Array, Array], rows: Array, i: int
) -> float:
    (starts, slots, values), (of_dense, of_slots) = entries, variances
    if rows[i, 1] == 0:
        own = slice(starts[i], starts[i + 1])
        rows[i, 1] = _squares(slots[own], values[own], of_slots)
    variance: float = rows[i, 1]
    for j in range(len(of_dense)):
        variance += dense[i, j] * of_dense[j] * dense[i, j]
    return variance


@partial(summing, variant="")
def _squares(slots: Array, values: Array, variances: Array) -> float:
    total = 0.0
    if len(variances) == 1:
        for at in range(unsigned(len(values))):
            total += np.float64(values[at]) ** 2
        return float(total * variances[0])
    for at in range(unsigned(len(values))):
        total += np.float64(values[at]) ** 2 * variances[unsigned(slots[at])]
    return total


@inlined
def _dot(entries: Entries, i: int, coef: Array, ahead: int) -> float:
    """Four sums run side by side, while the entries from ``ahead`` on are fetched."""
    starts, slots, values = entries
    at, stop = unsigned(starts[i]), unsigned(starts[i + 1])
    a = b = c = d = 0.0
    while at + unsigned(LINE) <= stop:
        prefetch(slots, ahead)
        prefetch(values, ahead)
        ahead += LINE
        for _ in range(LINE // 4):
            a += values[at] * coef[unsigned(slots[at])]
            b += values[at + unsigned(1)] * coef[unsigned(slots[at + unsigned(1)])]
            c += values[at + unsigned(2)] * coef[unsigned(slots[at + unsigned(2)])]
            d += values[at + unsigned(3)] * coef[unsigned(slots[at + unsigned(3)])]
            at += unsigned(4)
    for rest in range(at, stop):
        a += values[rest] * coef[unsigned(slots[rest])]
    return (a + b) + (c + d)


@kernel
def average(first: Array, second: Array) -> None:
    for at in range(unsigned(len(first))):
        first[at] = second[at] = 0.5 * (first[at] + second[at])


@cache
def sweep_kernel(row_loss: RowLoss) -> Callable[..., float]:
    variant = adopt(row_loss)

    def solve_row(
        alone: float, reach: float, score: float, target: float, constants: Constants
    ) -> tuple[float, float]:
        """The score that solves ``score = alone - reach * slope(score)``, and that slope.

        Newton's method, with bisection wherever a step does not halve the last.
        """
        low, high, last_step = -1e300, 1e300, 1e300
        for _ in range(200):
            _, slope, curvature = row_loss(score, target, constants)
            excess = score - alone + reach * slope
            step = -excess / (1 + reach * curvature)
            if abs(step) < 1e-3 * (1 + abs(score)):
                return score + step, slope + curvature * step
            # The excess grows at least as fast as the score, so the root is within it.
            if excess > 0:
                low, high = max(low, score - excess), score
            else:
                low, high = score, min(high, score - excess)
            if not (low <= score + step <= high and abs(step) <= 0.5 * last_step):
                limit = 2 + 2 * abs(score)  # a bracket can be far too wide to halve
                step = min(max(0.5 * (low + high) - score, -limit), limit)
            score, last_step = score + step, abs(step)
        return score, slope

    solve = inlined(solve_row, variant)

    def sweep(
        entries: Entries,
        dense: Array,
        variances: tuple[Array, Array],
        constants: Constants,
        rows: Array,
        stride: float,
        coef: Array,
        order: Array,
    ) -> float:
        """Make each row's dual variable agree with its score, and return about what that gained."""
        (starts, slots, values), (of_dense, of_slots) = entries, variances
        scattered, gain = coef[len(of_dense) :], 0.0
        for turn in range(len(order)):
            i = order[turn]
            weight, target, dual = rows[i, 0], rows[i, 3], rows[i, 5]
            score = rows[i, 4] + _dot(
                entries, i, scattered, fetch_ahead(entries, dense, rows, order, turn)
            )
            for j in range(len(of_dense)):
                score += dense[i, j] * coef[j]
            variance = row_variance(entries, dense, variances, rows, i)
            alone = score - variance * dual  # the score without this row's own part
            settled, slope = solve(alone, variance * weight, score, target, constants)
            move = -weight * slope - dual
            rows[i, 2] = 0.5 * abs(move * (score - rows[i, 6]))
            gain += rows[i, 2]
            rows[i, 5], rows[i, 6] = -weight * slope, settled
            move *= stride
            for j in range(len(of_dense)):
                coef[j] += move * dense[i, j] * of_dense[j]
            own = range(unsigned(starts[i]), unsigned(starts[i + 1]))
            if len(of_slots) == 1:
                move *= of_slots[0]
                for at in own:
                    scattered[unsigned(slots[at])] += values[at] * move
            else:
                for at in own:
                    slot = unsigned(slots[at])
                    scattered[slot] += values[at] * move * of_slots[slot]
        return gain

    return kernel(sweep, variant)
