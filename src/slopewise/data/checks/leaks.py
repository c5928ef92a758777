"""Columns that give the target away."""

import numpy as np
import scipy

from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.terms.columns import Numbers, PlainColumn

LEAST_ROWS = 20
_UNEXPLAINED = 1e-3  # of the variance
# Errors, as shares of those of always guessing the commonest class.
_SLIPS = 0.03  # that a column which was worked out from the class may still make
_HONEST = 0.25  # that a strong but honest column makes
_ALARM = 0.05
ROUNDING = 1e-6  # of the variance: what rounding a sum to cents may leave
SPARE_ROWS, _MOST_PARTS = 10, 200
_CURE = (
    "If that is not known when a prediction is needed, the results are too good to be true: "
    "leave it out, as --ignore does."
)


def leak_notes(sample: dict[str, PlainColumn], answers: Array, target: Target) -> list[Note]:
    if len(answers) < LEAST_ROWS or (len(sample) == 1 and not target.classifies):
        return []
    test = _gives_class if target.classifies else _gives_number
    values = answers if target.classifies else answers[:, 0]
    if leaks := tuple(name for name, column in sample.items() if test(column, values)):
        verb = "gives" if len(leaks) == 1 else "give"
        return [Note("leak", f"{listing(leaks)} alone {verb} the target away. {_CURE}", leaks)]
    parts = () if target.classifies else _parts_of_sum(sample, values)
    return [joint_note(parts)] if parts else []


def joint_note(names: tuple[str, ...]) -> Note:
    verb = "gives" if len(names) == 1 else "together give"
    return Note("leak", f"{listing(names)} {verb} the target away. {_CURE}", names)


def _parts_of_sum(sample: dict[str, PlainColumn], values: Array) -> tuple[str, ...]:
    """The columns without gaps of which the target is a weighted sum, if it is one."""
    lines = {
        n: c.values for n, c in sample.items() if isinstance(c, Numbers) and not c.missing.any()
    }
    if not 2 <= len(lines) <= min(_MOST_PARTS, len(values) - SPARE_ROWS):
        return ()
    centred = np.array([line - line.mean() for line in (*lines.values(), values)])
    units = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    gram = units @ units.T
    shares = np.linalg.lstsq(gram[:-1, :-1], gram[-1, :-1])[0]
    if not 1 - shares @ gram[-1, :-1] < ROUNDING:
        return ()
    return tuple(name for name, share in zip(lines, shares, strict=True) if abs(share) > 1e-3)


def _are_few(sizes: Array) -> bool:
    """Whether levels of these sizes are few enough to tell anything."""
    return bool(5 * np.count_nonzero(sizes) <= sizes.sum())


def _gives_class(column: PlainColumn, codes: Array) -> bool:
    """By its levels, by whether it is missing, or by a stretch of its values for each class."""
    if not isinstance(column, Numbers):
        return _by_levels(column.codes + 1, codes)
    present = ~column.missing
    if (known := np.count_nonzero(present)) < len(codes) and _by_levels(present * 1, codes):
        return True
    if 2 * known < len(codes):
        return False
    order = np.argsort(column.values)  # with the missing ones last
    values, codes = column.values[order[:known]], codes[order]
    is_new = np.zeros(len(codes), bool)
    is_new[1:known], is_new[known : known + 1] = values[1:] != values[:-1], True
    return _by_levels(is_new.cumsum(), codes) or _by_stretches(values, codes[:known])


def _are_slips(errors: int, codes: Array, parts: int) -> bool:
    """Whether so few errors rule out an honest column, whose ``parts`` each chose their class.

    One that was worked out from the class has a part for each. With more, it must be more exact.
    """
    sizes = np.bincount(codes)
    trials = len(codes) - sizes.max() - (parts - 1)  # each choice may have saved an error
    allowed = _SLIPS * trials * min(np.count_nonzero(sizes) / parts, 1)
    return bool(errors < allowed and scipy.special.bdtr(errors, trials, _HONEST) < _ALARM)


def _by_levels(groups: Array, codes: Array) -> bool:
    if not _are_few(sizes := np.bincount(groups)):
        return False
    levels = int(np.count_nonzero(sizes))
    cells = codes * np.intp(levels) + ((sizes > 0).cumsum() - 1)[groups]
    counts = np.bincount(cells, minlength=(codes.max() + 1) * levels).reshape(-1, levels)
    return _are_slips(len(codes) - int(counts.max(axis=0).sum()), codes, levels)


def _by_stretches(values: Array, codes: Array) -> bool:
    """The values are sorted."""
    classes = np.bincount(codes).nonzero()[0]
    least = (np.count_nonzero(np.diff(codes)) - len(classes) + 1) // 2  # an error adds two changes
    if not _are_slips(int(least), codes, len(classes)):
        return False
    # The most rows up to each value that the classes so far, taken by their medians, get right.
    ends = np.r_[0, np.flatnonzero(np.diff(values)) + 1, len(values)]
    right = np.zeros(len(ends), np.intp)
    for code in sorted(classes, key=lambda code: np.median(values[codes == code])):
        own = np.r_[0, np.cumsum(codes == code)][ends]
        right = own + np.maximum.accumulate(right - own)
    return _are_slips(len(codes) - int(right[-1]), codes, len(classes))


def _gives_number(column: PlainColumn, values: Array) -> bool:
    centred = values - values.mean()
    total = centred @ centred
    if isinstance(column, Numbers):
        present = ~column.missing
        if 2 * present.sum() < len(values):
            return False
        x, y = (part[present] - part[present].mean() for part in (column.values, values))
        norms = np.linalg.norm(x) * np.linalg.norm(y)
        return bool(norms > 0 and 1 - (x @ y / norms) ** 2 < _UNEXPLAINED)
    if not _are_few(sizes := np.bincount(groups := column.codes + 1)):
        return False
    explained = np.sum(np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1))
    return bool(total - explained < _UNEXPLAINED * total)
