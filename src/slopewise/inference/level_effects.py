"""Of the solutions of a rank-deficient fit, the one whose levels have the least effects.

All of them predict a known level alike. A new level gets the average effect, so it is predicted
best where the other columns carry all that they can explain of the levels.
"""

from typing import NamedTuple

import numpy as np

from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.terms import Category
from slopewise.terms.designs.design import Design

_ROUNDING = 1e-8  # of an alias's square: what it may seem to move the levels' effects by


class Move(NamedTuple):
    change: Array  # of the solutions
    categories: tuple[str, ...]  # that gave up some of their effects, but not all


def to_least_effects(model: Model, aliases: Array, solutions: Array) -> Move:
    """Both have a level and then the coefficients, in the last axis. The change is linear.

    Each category's effects are regressed on what the aliases do to them, by the levels' shares of
    the rows. The largest goes first, and the next may use only the aliases that leave it alone.
    """
    aliases = aliases / np.abs(aliases[:, 1:] * model.deviation).max(axis=1, keepdims=True)
    change, names = np.zeros_like(solutions), []
    for term, columns in _categories(model.design):
        regressors = _spread_of_effects(term, aliases[:, columns])
        squares, mixtures = np.linalg.eigh(regressors @ regressors.T)
        if not (moves := squares > _ROUNDING).any():
            continue
        effects = _spread_of_effects(term, (solutions + change)[..., columns])
        slopes = effects @ regressors.T @ mixtures[:, moves] / squares[moves]
        change -= slopes @ mixtures[:, moves].T @ aliases
        aliases = mixtures[:, ~moves].T @ aliases
        if moves.sum() < np.count_nonzero(term.feature.share_line) - 1:
            names.append(term.name)
    return Move(change, tuple(names))


def _categories(design: Design) -> list[tuple[Category, slice]]:
    """With their columns. Not those in interactions, where an alias is an empty cell's."""
    crossed = {name for term in design.terms if len(term.columns) > 1 for name in term.columns}
    found = [
        (term, slice(1 + coefs.start, 1 + coefs.stop))
        for term, coefs, _ in design.placed
        if isinstance(term, Category) and crossed.isdisjoint(term.columns)
    ]
    return sorted(found, key=lambda one: (-len(one[0].feature.levels), one[0].name))


def _spread_of_effects(term: Category, coef: Array) -> Array:
    """The squares of each line add up to the variance of its effects over the rows."""
    slots = Category(term.feature, term.keeps_reference).spread(coef)
    effects = slots[..., :-1]
    effects -= slots[..., -1:].copy()
    effects *= np.sqrt(term.feature.share_line)
    return effects
