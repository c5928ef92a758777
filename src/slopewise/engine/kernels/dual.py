"""Coordinate ascent on the dual of a ridge model over sparse rows."""

from collections.abc import Callable
from functools import cache

from slopewise.engine.kernels.adoption import adopt
from slopewise.engine.kernels.compiler import inlined, kernel, unsigned
from slopewise.engine.kernels.lanes import prefetch
from slopewise.families.family import Constants, RowLoss
from slopewise.support.arrays import Array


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
            if abs(step) < 1e-5 * (1 + abs(score)):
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
        entries: tuple[Array, Array, Array],
        variances: Array,
        coef: Array,
        dense: Array,
        dense_variances: Array,
        dense_coef: Array,
        constants: Constants,
        rows: Array,
        order: Array,
    ) -> float:
        """Make each row's dual variable agree with its score, and return about what that gained.

        A coefficient's prior *variance* is one over its ridge; ``variances`` may hold one number
        for all slots. A line of ``rows`` holds the target, weight, offset and dual variable, the
        score that set it, and the variance of the row's sparse part once that is known.
        """
        starts, slots, values = entries
        gain, is_even = 0.0, len(variances) == 1
        for turn in range(len(order)):
            i, later = order[turn], starts[order[min(turn + 2, len(order) - 1)]]
            target, weight, score, dual = rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]
            own = range(unsigned(starts[i]), unsigned(starts[i + 1]))
            for at in own:
                score += values[at] * coef[unsigned(slots[at])]
            if rows[i, 5] == 0:
                total = 0.0
                for at in own:
                    total += values[at] ** 2 * variances[unsigned(slots[at] * (not is_even))]
                rows[i, 5] = total
            variance = rows[i, 5]
            for j in range(len(dense_coef)):
                score += dense[i, j] * dense_coef[j]
                variance += dense[i, j] * dense_variances[j] * dense[i, j]
            alone = score - variance * dual  # the score without this row's own part
            settled, slope = solve(alone, variance * weight, score, target, constants)
            move = -weight * slope - dual
            gain += 0.5 * abs(move * (score - rows[i, 4]))
            rows[i, 3], rows[i, 4] = -weight * slope, settled
            for j in range(len(dense_coef)):
                dense_coef[j] += move * dense[i, j] * dense_variances[j]
            even_step = move * variances[0]
            for at in own:
                slot = unsigned(slots[at])
                step = even_step if is_even else move * variances[slot]
                coef[slot] += values[at] * step
                prefetch(slots, later)
                prefetch(values, later)
                later += 1
        return gain

    return kernel(sweep, variant)
