"""Learn a ``Spread`` from the predictions and targets of rows that a fit has not seen."""

from typing import NamedTuple

import numpy as np
import scipy

from slopewise.model.spread import LOG_ODDS, TINY, Spread
from slopewise.support.arrays import Array

_ROWS_A_KNOT, _MOST_KNOTS = 100, 12
_OUTER_ROWS = 5  # beyond each end's knot
# Standard errors of a mean residual. Leaving a row out moves its prediction against its residual,
# which closer knots would take for a bias.
_CLOSEST = 3.0
# Each prior weighs as so many rows: a knot's bias of zero, the spread of its neighbours, and the
# multiples of all rows.
_FOR_NO_BIAS, _FOR_NEIGHBOURS, _FOR_ALL_ROWS = 5.0, 3.0, 30.0
_ROUNDS = 3
_SMALL, _WILD = 0.2, 3.0  # residuals, in spreads: one that counts as no less, and as no more
_POWERS = 0.5, 1.0  # of the mean, for a relative spread: Poisson's and the gamma's
_GOLDEN = (5**0.5 - 1) / 2
_PARTS, _USUAL_LEVEL, _PLAINLY = 5, 0.9, 0.005


class Residuals(NamedTuple):
    """In the target's own units."""

    means: Array
    targets: Array
    weights: Array  # which add up to the number of rows that they are worth
    precisions: Array | float = 1.0


def learn_spread(
    rows: Residuals, is_relative: bool, ends: tuple[float | None, float | None], is_whole: bool
) -> Spread:
    order = np.lexsort((rows.targets, rows.means))
    means, targets, weights = rows.means[order], rows.targets[order], rows.weights[order]
    roots, total = np.sqrt(np.broadcast_to(rows.precisions, len(order))[order]), weights.sum()
    # Spread over the unit around them, whole numbers have smooth quantiles.
    residuals = targets - means + (np.arange(len(means)) * _GOLDEN % 1 - 0.5 if is_whole else 0)
    places = np.log(np.maximum(means, TINY)) if is_relative else means
    units = np.maximum(means, TINY) if is_relative else np.ones(len(means))
    size = max(np.abs(residuals) @ weights, 1e-15 * np.abs(means) @ weights, TINY**0.25)
    knots = _knots(places, weights, _CLOSEST * size / (units @ weights) / total**0.5)
    hats = np.array([np.interp(places, knots, line) for line in np.eye(len(knots))])
    usual = np.mean(_POWERS) * (knots - places @ weights / total) if is_relative else 0 * knots
    start = usual + np.log(size / total)
    biases, logs = _middle_and_spread(residuals * roots, units * roots, weights, hats, start)
    multiples = (residuals - units * (biases @ hats)) * roots / np.exp(logs @ hats)
    multiples *= np.sqrt((total + len(knots)) / max(total - len(knots), 1))  # what fitting hid
    at_ends = np.array([targets == end for end in ends])
    # A target at an end of its range is within any bound that reaches the end.
    multiples = np.select(list(at_ends), [multiples.min() - 1, multiples.max() + 1], multiples)
    near = (hats + _FOR_ALL_ROWS / total) * weights
    half = (len(knots) - 1) // 2
    growth = float((logs[-1] - logs[half]) / (knots[-1] - knots[half]))
    return Spread(
        is_relative=is_relative,
        knots=knots,
        biases=biases,
        log_spreads=logs,
        growth=float(np.clip(growth, *_POWERS)) if is_relative else growth,
        multiples=_quantiles(multiples, near, weights),
        at_ends=at_ends @ near.T / near.sum(axis=1),
        least=ends[0],
        greatest=ends[1],
        is_whole=is_whole,
    )


def _knots(places: Array, weights: Array, closest: float) -> Array:
    """Among the sorted ``places``, with about as many rows between each two."""
    total = weights.sum()
    count = int(np.clip(min(total, len(places)) // _ROWS_A_KNOT + 1, 2, _MOST_KNOTS))
    outer = min(_OUTER_ROWS / len(places), 0.1)
    shares = (np.cumsum(weights) - weights / 2) / total
    first, *rest = np.interp(np.linspace(outer, 1 - outer, count), shares, places).tolist()
    closest = max(closest, 1e-9 * max(abs(first), abs(rest[-1])))
    knots = [first]
    for place in rest:
        knots += [place] if place - knots[-1] >= closest else []
    return np.array(knots if len(knots) > 1 else [first, first + closest])


def _middle_and_spread(
    residuals: Array, units: Array, weights: Array, hats: Array, start: Array
) -> tuple[Array, Array]:
    """At each knot, the bias and the spread's logarithm. Wild rows count little in either."""
    steps = np.diff(np.eye(len(hats)), axis=0)
    weighted, rest = hats * weights, residuals
    overlaps, spreads = weighted @ hats.T, np.exp(first := start @ hats)
    smoothed = overlaps + _FOR_NEIGHBOURS * steps.T @ steps
    for _ in range(_ROUNDS):
        sizes = np.log(np.abs(rest) + _SMALL * spreads)
        logs = start + np.linalg.solve(smoothed, weighted @ (sizes - first))
        spreads = np.exp(logs @ hats)
        lines = units / spreads
        tamed = weighted * (lines**2 / np.maximum(np.abs(rest) / (_WILD * spreads), 1))
        gram = tamed @ hats.T
        # In each knot's own units. One without rows of its own has no bias.
        prior = _FOR_NO_BIAS * gram.diagonal() / np.maximum(overlaps.diagonal(), TINY)
        gram[np.diag_indices(len(gram))] += np.where(prior > 0, prior, 1)
        biases = np.linalg.solve(gram, tamed @ (residuals / units))
        rest = residuals - units * (biases @ hats)
    return biases, logs


def _quantiles(values: Array, near: Array, weights: Array) -> Array:
    """At ``LOG_ODDS``, for each line of weights in ``near``. A new row is one more among these,
    and beyond the last of them the tails are taken to be exponential.
    """
    order, found = np.argsort(values, kind="stable"), []
    values, rows = values[order], near.sum(axis=1) ** 2 / (near**2 @ (1 / weights))
    for line, count in zip(near[:, order], rows.tolist(), strict=True):
        shares = ((np.cumsum(line) - line / 2) * (count / line.sum()) + 0.5) / (count + 1)
        reach = np.log(max(count / 2, 2))
        inside = np.clip(LOG_ODDS, -reach, reach)
        edge, halfway = (
            np.interp(1 / (1 + np.exp(-x)), shares, values) for x in (inside, inside / 2)
        )
        found.append(edge + (edge - halfway) * np.abs(LOG_ODDS - inside) / (reach / 2))
    return np.array(found)


def is_even(scores: Array, residuals: Array) -> bool:
    """Whether a fit's own residuals could be normal, with one variance for all predictions.

    One score test is for a trend in their squares. The other is for the share that R's interval
    covers in each fifth of the predictions.
    """
    rows, squares = len(scores), residuals[np.lexsort((residuals, scores))] ** 2
    if rows < _PARTS or not (varying := squares - squares.mean()).any():
        return True
    ranks = np.arange(rows) - (rows - 1) / 2
    trend = rows * (ranks @ varying) ** 2 / (ranks @ ranks * (varying @ varying))
    parts = np.arange(rows) * _PARTS // rows
    is_inside = squares < scipy.special.chdtri(1, 1 - _USUAL_LEVEL) * squares.mean()
    sizes, excess = np.bincount(parts), np.bincount(parts, is_inside - _USUAL_LEVEL)
    misses = np.sum(excess**2 / sizes) / (_USUAL_LEVEL * (1 - _USUAL_LEVEL))
    return bool((scipy.special.chdtrc([1, _PARTS], [trend, misses]) > _PLAINLY).all())
