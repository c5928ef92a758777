"""Which of several redundant columns of the model matrix is left out."""

import numpy as np

from slopewise.data.plan import Plan
from slopewise.engine.constraints import Constraints
from slopewise.support.arrays import Array
from slopewise.terms import Interaction
from slopewise.terms.designs.design import Design


def ranks_of(design: Design, plan: Plan | Design) -> Array | None:
    """The highest rank goes, and among equals the last. None if the order alone decides.

    Levels come before numbers, and many levels before few, so that what a category determines is
    left out. To leave out one of its levels would pass that level's effect off as the other's.
    """
    if not isinstance(plan, Plan):
        return None
    keys = [
        (1, 0, 0) if term.is_dense else (0, len(term.constituents), -term.slots)
        for term in design.terms
    ]
    places = {key: place for place, key in enumerate(sorted(set(keys)), 1)}
    ranks = np.zeros(design.slots)
    for (term, _, slots), key in zip(design.placed, keys, strict=True):
        ranks[slots] = places[key]
        if isinstance(term, Interaction):
            ranks[slots] += 0.5 * term.at_references(plan.references)
    return ranks


def within(constraints: Constraints, design: Design, ranks: Array | None) -> Array:
    """A number that is constrained goes first, which leaves the others free to fit all they can."""
    ranks = np.zeros(design.slots) if ranks is None else ranks.copy()
    ranks[constraints.slots] += 0.25 * ~design.indicators[constraints.slots]
    return ranks
