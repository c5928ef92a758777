"""Products with rows that touch few slots: category codes and sparse entries.

Row ``i`` owns ``slots[starts[i]:starts[i + 1]]``. ``values`` is empty for codes, which count 1.
"""

from slopewise.engine.kernels.compiler import kernel, unsigned
from slopewise.engine.kernels.lanes import prefetch
from slopewise.support.arrays import Array

_AHEAD = 64  # entries; a wide model's coefficients do not fit the cache


@kernel
def add_scores(starts: Array, slots: Array, values: Array, coef: Array, scores: Array) -> None:
    last = unsigned(len(slots) - 1)
    for i in range(len(starts) - 1):
        score = 0.0
        entries = range(unsigned(starts[i]), unsigned(starts[i + 1]))
        if len(values):
            for at in entries:
                score += values[at] * coef[unsigned(slots[at])]
                prefetch(coef, slots[min(at + unsigned(_AHEAD), last)])
        else:
            for at in entries:
                score += coef[unsigned(slots[at])]
        scores[i] += score


@kernel
def add_gradient(
    starts: Array, slots: Array, values: Array, slopes: Array, gradient: Array
) -> None:
    last = unsigned(len(slots) - 1)
    for i in range(len(starts) - 1):
        slope = slopes[i]
        entries = range(unsigned(starts[i]), unsigned(starts[i + 1]))
        if len(values):
            for at in entries:
                gradient[unsigned(slots[at])] += values[at] * slope
                prefetch(gradient, slots[min(at + unsigned(_AHEAD), last)])
        else:
            for at in entries:
                gradient[unsigned(slots[at])] += slope


@kernel
def add_many_scores(starts: Array, slots: Array, values: Array, coef: Array, scores: Array) -> None:
    """``coef`` is slots by outputs, and ``scores`` rows by outputs."""
    for i in range(len(starts) - 1):
        for at in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            slot, value = unsigned(slots[at]), values[at] if len(values) else 1.0
            for k in range(coef.shape[1]):
                scores[i, k] += value * coef[slot, k]


@kernel
def add_many_gradients(
    starts: Array, slots: Array, values: Array, slopes: Array, gradient: Array
) -> None:
    """``slopes`` is rows by outputs, and ``gradient`` slots by outputs."""
    for i in range(len(starts) - 1):
        for at in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            slot, value = unsigned(slots[at]), values[at] if len(values) else 1.0
            for k in range(slopes.shape[1]):
                gradient[slot, k] += value * slopes[i, k]


@kernel
def add_pairs(starts: Array, slots: Array, values: Array, weights: Array, pairs: Array) -> None:
    """Half of ``X'WX``: the whole is ``pairs + pairs.T``."""
    for i in range(len(starts) - 1):
        stop = unsigned(starts[i + 1])
        for first in range(unsigned(starts[i]), stop):
            slot = unsigned(slots[first])
            own = values[first] if len(values) else 1.0
            weighted = weights[i] * own
            pairs[slot, slot] += 0.5 * weighted * own
            for second in range(first + unsigned(1), stop):
                other = values[second] if len(values) else 1.0
                pairs[slot, unsigned(slots[second])] += weighted * other


@kernel
def has_repeats(starts: Array, slots: Array, seen: Array) -> bool:
    """Whether a row has a slot twice. ``seen`` is scratch space, one number for each slot."""
    for slot in range(len(seen)):
        seen[slot] = -1
    for i in range(len(starts) - 1):
        for at in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            if seen[unsigned(slots[at])] == i:
                return True
            seen[unsigned(slots[at])] = i
    return False


@kernel
def add_powers(starts: Array, slots: Array, values: Array, weights: Array, sums: Array) -> None:
    """``sums`` has each slot's sum and its sum of squares side by side, in one cache line."""
    last = unsigned(len(slots) - 1)
    for i in range(len(starts) - 1):
        weight = weights[i]
        for at in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            slot, value = unsigned(slots[at]), values[at]
            sums[slot, 0] += weight * value
            sums[slot, 1] += weight * value * value
            prefetch(sums, 2 * slots[min(at + unsigned(_AHEAD), last)])


@kernel
def pick_columns(
    entries: tuple[Array, Array, Array], places: Array, picked: tuple[Array, Array, Array]
) -> None:
    """``places`` are the slots' new numbers, or -1. ``picked`` needs room for one entry more."""
    (starts, slots, values), (new_starts, new_slots, new_values) = entries, picked
    kept = unsigned(0)
    for i in range(len(starts) - 1):
        for at in range(unsigned(starts[i]), unsigned(starts[i + 1])):
            # Each is written, and perhaps overwritten: a branch here could not be foreseen.
            new_slots[kept] = place = places[unsigned(slots[at])]
            if len(values):
                new_values[kept] = values[at]
            kept += unsigned(place >= 0)
        new_starts[i + 1] = kept
