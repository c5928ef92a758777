"""Effects for all levels of categories, and the same effects stated against reference levels."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from slopewise.support.arrays import Array


class Crossing(NamedTuple):
    """A term as a product of powers of numbers, with an effect in each cell of a table."""

    powers: frozenset[tuple[str, int]] = frozenset()
    axes: tuple[str, ...] = ()  # the columns whose levels span the table; the reference is first
    shape: tuple[int, ...] = ()

    @property
    def key(self) -> tuple[frozenset[tuple[str, int]], frozenset[str]]:
        return self.powers, frozenset(self.axes)

    def contrasts(self, effects: Array) -> Iterator[tuple["Crossing", Array]]:
        """This crossing and each simpler one, with its cells that avoid the references.

        Together they give every row what ``effects`` does, which is lines by the table's axes.
        """
        for kept in product((True, False), repeat=len(self.axes)):
            part = effects
            for axis, keeps in reversed(list(enumerate(kept, 1))):
                first = part.take([0], axis)
                part = np.delete(part, 0, axis) - first if keeps else first.squeeze(axis)
            places = np.flatnonzero(kept).tolist()
            axes, shape = (tuple(self.axes[at] for at in places), [self.shape[at] for at in places])
            yield Crossing(self.powers, axes, tuple(shape)), part
