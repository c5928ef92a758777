"""Columns that give the target away."""

import numpy as np

from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.terms.columns import Numbers, PlainColumn

LEAST_ROWS = 20
_UNEXPLAINED = {"amounts": 1e-3, "classes": 1e-2}  # of the variance; of the errors of a guess
ROUNDING = 1e-6  # of the variance: what rounding a sum to cents may leave
SPARE_ROWS, _MOST_PARTS = 10, 200
_CURE = (
    "If that is not known when a prediction is needed, leave it out with --ignore: the scores are "
    "too good to be true."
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


def _groups(column: PlainColumn) -> Array | None:
    """The levels, or whether a number is missing; None if there are too many to tell anything."""
    codes = column.missing.astype(np.intp) if isinstance(column, Numbers) else column.codes + 1
    return codes if 5 * len(np.unique(codes)) <= len(codes) else None


def _gives_class(column: PlainColumn, codes: Array) -> bool:
    sizes = np.bincount(codes)
    classes, guess_errors = len(sizes), len(codes) - sizes.max()
    allowed = _UNEXPLAINED["classes"] * guess_errors
    if guess_errors < 5:
        return False
    if (groups := _groups(column)) is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        cells, counts = np.unique(groups * classes + codes, return_counts=True)
        best = np.zeros(groups.max() + 1, dtype=np.intp)
        np.maximum.at(best, cells // classes, counts)
        if len(codes) - best.sum() <= allowed:
            return True
    if not isinstance(column, Numbers) or 2 * column.missing.sum() > len(codes):
        return False
    values, codes = column.values[~column.missing], codes[~column.missing]
    order = np.argsort(values, kind="stable")
    changes = np.diff(codes[order]) != 0
    tied = (np.diff(values[order]) == 0) & changes
    present = np.count_nonzero(np.bincount(codes))
    return bool(present > 1 and not tied.any() and changes.sum() <= present - 1 + allowed)


def _gives_number(column: PlainColumn, values: Array) -> bool:
    centred = values - values.mean()
    total = centred @ centred
    if isinstance(column, Numbers):
        present = ~column.missing
        if 2 * present.sum() < len(values):
            return False
        x, y = (part[present] - part[present].mean() for part in (column.values, values))
        norms = np.linalg.norm(x) * np.linalg.norm(y)
        return bool(norms > 0 and 1 - (x @ y / norms) ** 2 < _UNEXPLAINED["amounts"])
    if (groups := _groups(column)) is None:
        return False
    explained = np.sum(np.bincount(groups, centred) ** 2 / np.maximum(np.bincount(groups), 1))
    return bool(total - explained < _UNEXPLAINED["amounts"] * total)
