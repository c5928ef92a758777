"""R's quantiles (type 7) of rows that come in parts."""

from dataclasses import dataclass

import numpy as np

from slopewise.support.arrays import Array
from slopewise.terms.sketch import Sketch


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Exact for one part, or for few distinct values; otherwise to the width of a sketch's bin."""

    shares: Array
    of_distinct: bool  # whether a value counts once, however many rows have it
    sketch: Sketch
    exact: Array | None

    @classmethod
    def of(cls, values: Array, shares: Array, of_distinct: bool = False) -> "Quantiles":
        values = values[np.isfinite(values)]
        sketch, exact = Sketch.of(values, np.ones(len(values))), None
        if sketch.dropped_bits:
            exact = np.quantile(np.unique(values) if of_distinct else values, shares)
        return cls(shares, of_distinct, sketch, exact)

    def __add__(self, other: "Quantiles") -> "Quantiles":
        if not len(other.sketch.least):
            return self
        if not len(self.sketch.least):
            return other
        return Quantiles(self.shares, self.of_distinct, self.sketch + other.sketch, None)

    @property
    def varies(self) -> bool:
        return len(self.sketch.least) > 1

    @property
    def values(self) -> Array:
        sketch = self.sketch
        if self.exact is not None:
            return self.exact
        if self.of_distinct and not sketch.dropped_bits:
            return np.quantile(sketch.least, self.shares)
        ends = np.cumsum(sketch.weights)
        ranks = self.shares * (ends[-1] - 1)
        if sketch.dropped_bits:  # a bin's rows are taken to be spread evenly over it
            firsts = np.r_[0, ends[:-1], ends[-1] - 0.5]
            inner = np.interp(ranks, firsts, np.r_[sketch.least, sketch.greatest])
            return np.where(self.shares == 1, sketch.greatest, inner)
        below, above = (
            sketch.least[np.searchsorted(ends, x(ranks), "right")] for x in (np.floor, np.ceil)
        )
        return below + (above - below) * (ranks - np.floor(ranks))
