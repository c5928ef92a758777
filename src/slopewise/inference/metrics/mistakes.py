"""The rows with the greatest losses."""

from dataclasses import dataclass, replace

import numpy as np

from slopewise.support.arrays import Array

_KEPT = 10


@dataclass(frozen=True, eq=False)
class Mistakes:
    """The worst first. It comes from rows, so it is never saved."""

    numbers: Array  # each row's place in the user's data, from 0
    losses: Array
    predicted: Array  # an amount, or the code of a class

    @classmethod
    def of(cls, numbers: range | Array, losses: Array, predicted: Array) -> "Mistakes":
        cut = max(len(losses) - _KEPT, 0)
        worst = np.argpartition(losses, cut)[cut:] if cut else np.arange(len(losses))
        worst = worst[np.argsort(-losses[worst], kind="stable")]
        places = numbers.start + worst if isinstance(numbers, range) else numbers[worst]
        return cls(places, losses[worst], predicted[worst])

    def __add__(self, other: "Mistakes") -> "Mistakes":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Mistakes.of(*map(np.concatenate, pairs))

    def after(self, rows: int) -> "Mistakes":
        """For a part of the data that follows so many rows."""
        return replace(self, numbers=self.numbers + rows)
