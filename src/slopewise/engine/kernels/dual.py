"""Coordinate ascent on the dual of a ridge model over sparse rows."""

import math

from slopewise.engine.kernels.lanes import kernel, prefetch, unsigned
from slopewise.support.arrays import Array


@kernel
def sweep(
    starts: Array,
    slots: Array,
    values: Array,
    gives: Array,
    coef: Array,
    dense: Array,
    dense_gives: Array,
    dense_coef: Array,
    is_logistic: bool,
    rows: Array,
    order: Array,
) -> float:
    """Make each row's pull agree with its score, in turn, and return about what that gained.

    A coefficient's *give* is one over its ridge; ``gives`` may hold one number for all slots.
    A line of ``rows`` holds the target, weight, offset and pull, the score that set the pull, and
    the give of the row's sparse part once it is known.
    """
    gain, is_even = 0.0, len(gives) == 1
    for turn in range(len(order)):
        i, later = order[turn], starts[order[min(turn + 2, len(order) - 1)]]
        target, weight, score, pull = rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]
        entries = range(unsigned(starts[i]), unsigned(starts[i + 1]))
        for at in entries:
            score += values[at] * coef[unsigned(slots[at])]
        if rows[i, 5] == 0:
            own = 0.0
            for at in entries:
                own += values[at] * gives[unsigned(slots[at] * (not is_even))] * values[at]
            rows[i, 5] = own
        give = rows[i, 5]
        for j in range(len(dense_coef)):
            score += dense[i, j] * dense_coef[j]
            give += dense[i, j] * dense_gives[j] * dense[i, j]
        alone = score - give * pull  # the score without this row's own pull
        if is_logistic:
            sign = 1.0 if target > 0 else -1.0
            settled = sign * _margin(sign * alone, give * weight, sign * score)
            rows[i, 3] = sign * weight / (1 + math.exp(sign * settled))
        else:
            rows[i, 3] = weight * (target - alone) / (1 + give * weight)
            settled = alone + give * rows[i, 3]
        move = rows[i, 3] - pull
        gain += 0.5 * abs(move * (score - rows[i, 4]))
        rows[i, 4] = settled
        for j in range(len(dense_coef)):
            dense_coef[j] += move * dense[i, j] * dense_gives[j]
        even_step = move * gives[0]
        for at in entries:
            slot = unsigned(slots[at])
            step = even_step if is_even else move * gives[slot]
            coef[slot] += values[at] * step
            prefetch(slots, later)
            prefetch(values, later)
            later += 1
    return gain


@kernel
def _margin(alone: float, reach: float, margin: float) -> float:
    """Solve ``margin = alone + reach / (1 + exp(margin))``.

    Newton's method cannot cycle while it stays on the root's side of the inflection at zero.
    """
    side = 1.0 if alone + 0.5 * reach > 0 else -1.0
    for _ in range(50):
        margin = margin if side * margin > 0 else 0.0
        wrong = 1 / (1 + math.exp(margin))
        step = (alone + reach * wrong - margin) / (1 + reach * wrong * (1 - wrong))
        margin += step
        if abs(step) < 1e-5:
            break
    return margin
