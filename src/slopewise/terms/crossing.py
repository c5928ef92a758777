"""Effects for all levels of categories, and the same effects stated against reference levels."""

from collections.abc import Iterator
from itertools import compress, product
from typing import NamedTuple

from slopewise.support.arrays import Array


class Crossing(NamedTuple):
    """A term as a product of powers of numbers, with an effect in each cell of a table."""

    powers: frozenset[tuple[str, int]] = frozenset()
    axes: tuple[str, ...] = ()  # the columns whose levels span the table; the reference is first
    shape: tuple[int, ...] = ()

    @property
    def key(self) -> tuple[frozenset[tuple[str, int]], frozenset[str]]:
        return self.powers, frozenset(self.axes)

    def simpler(self) -> Iterator["Crossing"]:
        """This crossing, and each that lacks some of its axes."""
        for kept in product((True, False), repeat=len(self.axes)):
            axes, shape = compress(self.axes, kept), compress(self.shape, kept)
            yield Crossing(self.powers, tuple(axes), tuple(shape))

    def contrasts(self, effects: Array) -> Iterator[tuple["Crossing", Array]]:
        """This crossing and each simpler one, with its cells that avoid the references.

        Together they give every row what ``effects`` does, which is lines by the table's axes.
        """
        for one in self.simpler():
            part = effects
            for axis, name in reversed(list(enumerate(self.axes, 1))):
                along = part.swapaxes(0, axis)
                is_kept = name in one.axes
                part = (along[1:] - along[0]).swapaxes(0, axis) if is_kept else part.take(0, axis)
            yield one, part
