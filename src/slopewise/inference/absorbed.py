"""What absorbed categories add to the covariance of the other terms."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.levels import LevelSystem, LevelVariances
from slopewise.engine.objective.within import codes_of
from slopewise.engine.sources import Source
from slopewise.inference.clusters import ways
from slopewise.support.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Absorbed:
    parameters: int  # besides the intercept
    variances: LevelVariances
    information: float  # of all rows together, about the intercept
    # Where ``absorb`` named the categories, clusters follow fixest: they do not count these.
    follows_fixest: bool = False
    uncounted_parameters: int = 0
    uncounted_observations: float = 0

    def variance(self, block: Block) -> Array:
        """What the levels add to that of each row's score."""
        return self.variances.of(codes_of(block)) - 1 / self.information


@dataclass(frozen=True, eq=False)
class _Extent:
    """Ways by levels: the least and the greatest of the clusters that a level's rows are in."""

    low: Array
    high: Array

    def __add__(self, other: "_Extent") -> "_Extent":
        return _Extent(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def _extent(levels: int, block: Block) -> _Extent:
    rows, limits = block.with_weight(), np.iinfo(np.int64)
    low, high = (np.full((len(ways(rows)), levels), end) for end in (limits.max, limits.min))
    for least, greatest, ids in zip(low, high, ways(rows), strict=True):
        for codes in codes_of(rows):
            np.minimum.at(least, codes, ids)
            np.maximum.at(greatest, codes, ids)
    return _Extent(low, high)


def parameters_for_clusters(source: Source, system: LevelSystem, rank: int) -> int:
    """Of the levels, besides the intercept. A category nested in the clusters has none."""
    extent = source.reduce(partial(_extent, len(system.weights)))
    counted = [
        int(np.count_nonzero(system.weights[span])) - 1
        for span in system.levels.spans
        if (extent.low[:, span] < extent.high[:, span]).any(axis=1).all()
    ]
    return min(sum(counted), rank - 1)
