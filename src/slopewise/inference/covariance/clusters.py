"""Sums of the rows' gradients by cluster, one way or two.

Two ways are those of Cameron, Gelbach and Miller (2011), "Robust inference with multiway
clustering": the sum of each way's covariance, less that of their intersections.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.levels import indicators
from slopewise.engine.objective import Basis
from slopewise.support.arrays import Array, numbered
from slopewise.support.numerics import hashing
from slopewise.support.system.threads import ordered_map

_LOOSE_CELLS = 1 << 23
_TILE_CELLS = 1 << 20


def ways(block: Block) -> Array:
    """Ways by rows: the cluster of each row."""
    assert block.clusters is not None
    return block.clusters.T


def by_parameters(basis: Basis, extra: int, lines: Array) -> Array:
    """Gradients by each output's slots, and then by so many ``extra`` parameters."""
    own, rest = np.hsplit(lines, [lines.shape[1] - extra])
    pulled = basis.pull(own.reshape(-1, len(basis.scale)))
    return np.hstack([pulled.reshape(len(lines), -1), rest])


def gradients_by_cluster(
    block: Block, slopes: Array, extra: Array | None = None
) -> tuple["ClusterSums", ...]:
    """For each way and, if there are two, for their intersections.

    The lines of ``extra`` are gradients by parameters that belong to no slot.
    """
    from scipy import sparse

    ids = list(ways(block))
    if len(ids) > 1:
        ids.append(hashing.mixed(ids[0].astype(np.uint64)).view(np.int64) ^ ids[1])
    dense = block.dense.explicit()
    if block.scattered is None and len(slopes) == 1:
        lines = np.multiply(dense, slopes, out=dense).T
    elif block.scattered is None:
        lines = (slopes[:, None] * dense).reshape(len(slopes) * len(dense), len(block)).T
    else:
        design = sparse.hstack([sparse.csr_array(dense.T), block.scattered.matrix], format="csr")
        lines = sparse.hstack([design.multiply(line[:, None]) for line in slopes], format="csr")
    if extra is not None and block.scattered is None:
        lines = np.hstack([lines, extra.T])
    elif extra is not None:
        lines = sparse.hstack([lines, sparse.csr_array(extra.T)], format="csr")
    return tuple(ClusterSums(((own, lines),)).tidied() for own in ids)


@dataclass(frozen=True, eq=False)
class ClusterSums:
    """Pieces are summed only now and then, so that merging many is not quadratic."""

    pieces: tuple[tuple[Array, Any], ...]  # clusters, and a line for each; sparse if the design is

    def __add__(self, other: "ClusterSums") -> "ClusterSums":
        return ClusterSums(self.pieces + other.pieces).tidied()

    def tidied(self) -> "ClusterSums":
        sizes = [lines.size for _, lines in self.pieces]
        is_loose = sum(sizes) > _LOOSE_CELLS + (2 * max(sizes) if len(sizes) > 1 else 0)
        return ClusterSums((self.summed(),)) if is_loose else self

    def summed(self, is_compiled: bool = False) -> tuple[Array, Any]:
        from scipy import sparse

        ids, parts = zip(*self.pieces, strict=True)
        found, places = numbered(np.concatenate(ids))
        if not sparse.issparse(parts[0]):
            sums, ends = np.zeros((parts[0].shape[1], len(found))), np.cumsum(list(map(len, ids)))
            pieces = [
                indicators(own[:, None], len(found), is_compiled)
                for own in np.split(places, ends[:-1])
            ]

            def add_column(at: int) -> None:
                for own, part in zip(pieces, parts, strict=True):
                    own.add_transpose_times(part.T[at : at + 1], sums[at : at + 1])

            list(ordered_map(add_column, range(len(sums))))
            return found, sums.T
        members = (np.ones(len(places)), places, np.arange(len(places) + 1))
        shape = (len(found), len(places))
        return found, sparse.csc_array(members, shape).tocsr() @ sparse.vstack(parts, format="csr")

    def meat(self, basis: Basis, extra: int, is_compiled: bool) -> tuple[Array, int]:
        """The sum of the clusters' outer products, by the parameters; and their number."""
        sums, pulled = self.summed(is_compiled)[1], partial(by_parameters, basis, extra)
        clusters, is_dense = sums.shape[0], isinstance(sums, np.ndarray)
        if not (is_dense or len(basis.derived)):  # derived columns would be all rounding
            return pulled(pulled((sums.T @ sums).toarray()).T), clusters
        meat, size = np.zeros(()), max(_TILE_CELLS // sums.shape[1], 256)
        for start in range(0, clusters, size):
            tile = sums[start : start + size]
            lines = pulled(tile if is_dense else tile.toarray())
            meat = meat + lines.T @ lines
        return meat, clusters
