"""A covariance that allows for correlation in time.

It is the equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson (2018), "HAR
inference: recommendations for practice". Rows of one time are summed first, as by Driscoll and
Kraay (1998), so a panel's common shocks count too.
"""

from dataclasses import replace

import numpy as np
import scipy

from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.inference.covariance.clusters import by_parameters
from slopewise.inference.covariance.covariance import Covariance
from slopewise.support.arrays import Array

_TILE_CELLS = 1 << 22


def periods(block: Block) -> Array:
    """Whole numbers in the order of the rows' times. A missing time is the last."""
    assert block.time is not None
    bits = (np.nan_to_num(block.time, nan=np.inf) + 0.0).view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def _clustered_by_time(block: Block) -> Block:
    return replace(block, clusters=periods(block)[:, None])


def in_time(covariance: Covariance) -> tuple[Array, int]:
    """Its root, and its degrees of freedom: the number of cosines."""
    source = covariance.objective.source.map(_clustered_by_time)
    (found,) = source.reduce(covariance.rows.cluster_gradients)
    times, sums = found.summed(source.shape.is_compiled)
    if len(times) < 2:
        raise InputError("Errors that allow for time need rows from at least two times.")
    sums, df = sums[np.argsort(times)], max(int(0.4 * len(times) ** (2 / 3) + 1e-9), 1)
    step, lines = max(_TILE_CELLS // len(times), 1), []
    for start in range(0, sums.shape[1], step):
        tile = sums[:, start : start + step]
        tile = tile if isinstance(tile, np.ndarray) else tile.toarray()
        lines.append(scipy.fft.dct(tile, norm="ortho", axis=0)[1 : df + 1].copy())
    waves = by_parameters(covariance.objective.basis, covariance.cuts, np.hstack(lines))
    return covariance.sandwich(waves.T @ waves * (len(times) / df)), df
