"""The objective over a few of its columns, for solvers that expect most coefficients to be zero."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.basis import Basis
from slopewise.engine.objective.objective import Objective
from slopewise.support.arrays import Array

_WORTH_COPYING = 0.5  # the share of the columns


class WorkingSet:
    """``members`` are positions in the basis, sorted."""

    def __init__(self, whole: Objective, members: Array) -> None:
        self.members = members
        basis, source, moments = whole.basis, whole.source, whole.moments
        plain = basis.plain[members]
        self._slots = np.arange(len(basis.scale))
        if len(plain) <= _WORTH_COPYING * len(basis.scale):
            self._slots = slots = np.union1d([0], plain)
            source = source.map(partial(Block.columns, slots=slots), keep=True)
            plain, moments = np.searchsorted(slots, plain), moments.columns(slots)
        shift = None if basis.shift is None else basis.shift[self._slots]
        narrow = Basis(plain, basis.scale[self._slots], basis.derived[:, self._slots], shift)
        self._objective = Objective(source, whole.family, moments, narrow, whole.penalty)

    def part_of(self, whole: Objective) -> Objective:
        """The narrow objective, under the penalty of ``whole``."""
        return replace(self._objective, penalty=whole.penalty.take(self._slots))
