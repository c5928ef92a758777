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

_NOWHERE = np.iinfo(np.int64).min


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
class _Homes:
    """The cluster of each level of a category; None if some level's rows are in several."""

    clusters: Array | None

    @classmethod
    def of(cls, levels: int, codes: Array, ids: Array) -> "_Homes":
        homes = np.full(levels, _NOWHERE)
        homes[codes] = ids
        return cls(homes if np.array_equal(homes.take(codes), ids) else None)

    def __add__(self, other: "_Homes") -> "_Homes":
        if self.clusters is None or other.clusters is None:
            return _Homes(None)
        homes = np.maximum(self.clusters, other.clusters)
        lesser = np.minimum(self.clusters, other.clusters)
        return _Homes(homes if ((lesser == homes) | (lesser == _NOWHERE)).all() else None)


def _homes(spans: list[slice], block: Block) -> tuple[tuple[_Homes, ...], ...]:
    """Categories by ways."""
    rows = block.with_weight()
    return tuple(
        tuple(_Homes.of(span.stop, codes.astype(np.intp), ids) for ids in ways(rows))
        for span, codes in zip(spans, codes_of(rows), strict=True)
    )


def parameters_for_clusters(source: Source, system: LevelSystem, rank: int) -> int:
    """Of the levels, besides the intercept. A category nested in the clusters has none."""
    spans = system.levels.spans
    counted = [
        int(np.count_nonzero(system.weights[span])) - 1
        for span, homes in zip(spans, source.reduce(partial(_homes, spans)), strict=True)
        if all(way.clusters is None for way in homes)
    ]
    return min(sum(counted), rank - 1)
