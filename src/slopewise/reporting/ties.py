"""Numbers that the others all but determine, as minutes determine a charge.

Changed alone, such a column makes rows that cannot exist, and two of them can have huge effects
that cancel. So one of each such set *follows* the others, by its regression on them.
"""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from slopewise.fitting.statistics.reliability import HIGH_INFLATION
from slopewise.support.arrays import Array

_ROUNDING = 1e-10


class Followers(NamedTuple):
    closest: tuple[str, ...]  # that are worth naming
    slopes: dict[str, float]  # of all, since they may be tied more closely to each other


def find_followers(
    columns: Mapping[str, Array], flags: Collection[str], weights: Array
) -> dict[str, Followers]:
    """For each column that has any. Later columns follow earlier ones, and ``flags`` never do."""
    names = sorted(columns, key=lambda name: name not in flags)
    lines = np.array([columns[name] for name in names], float).reshape(-1, len(weights))
    known = np.isfinite(lines).all(axis=0)
    lines, shares = lines[:, known], weights[known] / (weights[known].sum() or 1)
    rows, varies = len(shares), np.flatnonzero((lines != lines[:, :1]).any(axis=1))
    if not 1 < len(varies) < rows / 2:
        return {}
    lines = lines[varies] - (lines[varies] @ shares)[:, None]
    deviations = np.sqrt(lines**2 @ shares)
    lines /= deviations[:, None]
    correlations = (lines * shares) @ lines.T + _ROUNDING * np.eye(len(lines))
    leads = _leading(correlations, rows)
    tied = [at for at in range(len(lines)) if at not in leads and names[varies[at]] not in flags]
    across = correlations[np.ix_(leads, tied)]
    slopes = np.linalg.solve(correlations[np.ix_(leads, leads)], across)
    scatters = np.sqrt(np.maximum(1 - np.sum(slopes * across, axis=0), _ROUNDING))
    found, followers = dict[str, Followers](), [names[at] for at in varies[tied]]
    for lead, line in zip(leads, slopes, strict=True):
        # Left behind by a lesser slope, a follower is still within its usual scatter.
        if closest := tuple(compress(followers, np.abs(line) > scatters)):
            in_units = (line * deviations[tied] / deviations[lead]).tolist()
            own = Followers(closest, dict(zip(followers, in_units, strict=True)))
            found[names[varies[lead]]] = own
    return found


def _leading(correlations: Array, rows: int) -> list[int]:
    """In order, each column that those kept before it leave enough of, allowing for chance."""
    left, kept = correlations.copy(), list[int]()
    for at in range(len(left)):
        if left[at, at] * HIGH_INFLATION * (rows - 1) > rows - 1 - len(kept):
            left -= np.outer(left[at], left[at]) / left[at, at]
            kept.append(at)
    return kept
