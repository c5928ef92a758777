"""What absorbed categories add to the covariance of the other terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.level_system import LevelSystem, LevelVariances
from slopewise.engine.hessian.within import codes_of
from slopewise.engine.sources import Source
from slopewise.inference.covariance.clusters import ways
from slopewise.support.arrays import Array, as_slice

_NOWHERE = np.iinfo(np.int64).min
CHEAP_LEVELS = 200  # so many can be written out as columns


@dataclass(frozen=True, eq=False, kw_only=True)
class Absorbed:
    parameters: int  # besides the intercept
    variances: LevelVariances
    information: float  # of all rows together, about the intercept

    def variance(self, block: Block) -> Array:
        """What the levels add to that of each row's score."""
        return self.variances.of(codes_of(block)) - 1 / self.information


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelColumns:
    """Orthonormal columns for the levels. Those that lie within a cluster need none."""

    variances: LevelVariances
    largest: slice | None  # the numbers of the largest category's levels, if they are written out

    @property
    def width(self) -> int:
        root, largest = self.variances.root, self.largest or slice(0, 0)
        return largest.stop - largest.start + (0 if root is None else root.shape[1])

    def of(self, block: Block) -> Array:
        codes = codes_of(block)
        lines = [np.zeros((0, len(block)))]
        if self.variances.root is not None:
            lines.append(self.variances.spread(codes).T)
        if (span := self.largest) is not None:
            is_member = np.arange(span.start, span.stop)[:, None] == codes[-1]
            lines.append(is_member * np.sqrt(self.variances.inverse[span, None]))
        return np.vstack(lines)


@dataclass(frozen=True, eq=False)
class CountedLevels:
    """The rows and levels that the corrections of robust errors count, as in reghdfe and fixest.

    A level's only row has no residual. It is left out, which may leave another level with one row.
    """

    system: LevelSystem
    source: Source  # of what is left within the levels
    repeats: Callable[[Block], Array]  # the observations in each row

    @cached_property
    def _tallies(self) -> tuple[Array, float, float]:
        """The observations that are left in each level; and in all, before and after."""
        is_lone, totals = np.zeros(len(self.system.weights), bool), []
        while True:
            sizes = self.source.reduce(partial(_sizes, is_lone, self.repeats)).round(6)
            totals.append(float(sizes[self.system.levels.spans[0]].sum()))
            is_lone = sizes <= 1
            if not (sizes == 1).any():
                return sizes, totals[0], totals[-1]

    @property
    def observations(self) -> float:
        return self._tallies[2]

    @property
    def parameters(self) -> int:
        """Besides the intercept. Each row that is left out had one of its own."""
        return self.system.rank() - 1 - round(self._tallies[1] - self._tallies[2])

    def rows(self, source: Source) -> Source:
        sizes, before, after = self._tallies
        return source if before == after else source.map(partial(_without, sizes == 0))

    def crossing(self, clustered: Source) -> list[int]:
        """Of each category: its parameters, or none if it is nested in the clusters."""
        spans, sizes = self.system.levels.spans, self._tallies[0]
        return [
            (int(np.count_nonzero(sizes[span])) - 1) * all(way.clusters is None for way in homes)
            for span, homes in zip(spans, clustered.reduce(partial(_homes, spans)), strict=True)
        ]

    def columns(self, clustered: Source) -> tuple[LevelColumns, int]:
        """Also how many parameters cross the clusters, and are too many to write out."""
        system, (*rest, largest) = self.system, self.crossing(clustered)
        span = system.levels.spans[-1]
        has_rest = any(rest) and system.rest <= CHEAP_LEVELS
        has_largest = 0 < largest <= CHEAP_LEVELS and span.stop - span.start <= 4 * CHEAP_LEVELS
        found = LevelColumns(
            variances=system.variances(has_rest), largest=span if has_largest else None
        )
        return found, sum(rest) * (not has_rest) + largest * (not has_largest)


def _without(is_left_out: Array, block: Block) -> Block:
    is_out = reduce(np.logical_or, map(is_left_out.take, codes_of(block)))
    return block.weighted(np.where(is_out, 0, block.weights))


def _sizes(is_left_out: Array, repeats: Callable[[Block], Array], block: Block) -> Array:
    own = repeats(_without(is_left_out, block) if is_left_out.any() else block)
    return np.sum([np.bincount(codes, own, len(is_left_out)) for codes in codes_of(block)], axis=0)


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
    rows = as_slice(np.flatnonzero(block.weights != 0))
    clusters = [ids[rows] for ids in ways(block)]
    return tuple(
        tuple(_Homes.of(span.stop, codes[rows].astype(np.intp), ids) for ids in clusters)
        for span, codes in zip(spans, codes_of(block), strict=True)
    )
