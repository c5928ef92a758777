"""The group lasso: the terms of one column go or stay together.

A group is penalised by the standard deviation of its part of the linear predictor, so it makes no
difference which level is the reference: Simon and Tibshirani (2012), "Standardization and the group
lasso penalty".
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.penalty import Penalty, PenaltyGroup
from slopewise.engine.solvers.coupled_newton import MOST_PARAMETERS
from slopewise.engine.sources import Source
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import semidefinite_root
from slopewise.terms.designs.design import Design


class Groups:
    """Without a ``source``, a group is penalised by the length of its scaled coefficients."""

    def __init__(self, design: Design, source: Source | None, outputs: int, has_mean: bool) -> None:
        self._design, self._source = design, source
        self._outputs, self._has_mean = outputs, has_mean
        self._roots: dict[int, Array] | None = None  # by each group's first slot

    def applied(self, penalty: Penalty, units: Array) -> Penalty:
        """With groups in the place of the lasso, which is the same for a single coefficient."""
        members, lasso = self._members(penalty.lasso > 0), penalty.lasso.copy()
        shared = [x for x in members if len(x) > 1 or self._design.indicators[x[0]]]
        if self._roots is None:
            self._roots = self._spreads(shared)
        groups = []
        for slots in members if self._outputs > 1 else shared:
            root = self._roots.get(slots[0], np.diag(units[slots]))
            strength = np.mean(lasso[slots] / units[slots]) * len(root) ** 0.5
            groups.append(PenaltyGroup(slots, strength * root))
            lasso[slots] = 0
        return replace(penalty, lasso=lasso, groups=tuple(groups))

    def _members(self, is_penalised: Array) -> list[Array]:
        """An interaction is a group of its own."""
        if not self._design.placed:
            return list(np.flatnonzero(is_penalised)[:, None])
        found: dict[frozenset[str], list[int]] = defaultdict(list)
        for term, coefs, _ in self._design.placed:
            slots = self._design.coef_slots[coefs]
            found[frozenset(term.columns)] += slots[is_penalised[slots]].tolist()
        return [np.sort(slots) for slots in found.values() if slots]

    def _spreads(self, members: list[Array]) -> dict[int, Array]:
        if self._source is None or not members:
            return {}
        cure = "Leave out words, and absorb the categories that have many levels."
        limits.check("terms in groups", sum(map(len, members)), MOST_PARAMETERS, cure)
        roots = {}
        for slots, gram in zip(members, self._source.reduce(partial(_grams, members)), strict=True):
            means = self._has_mean * gram[0, 1:] / gram[0, 0]
            roots[slots[0]] = semidefinite_root(gram[1:, 1:] / gram[0, 0] - np.outer(means, means))
        return roots


def _grams(members: list[Array], block: Block) -> tuple[Array, ...]:
    return tuple(block.columns(np.r_[0, slots]).gram(block.weights) for slots in members)
