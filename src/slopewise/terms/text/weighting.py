"""From a bag of tokens to rows of a vocabulary's slots."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from slopewise.engine.blocks import ScatteredRows
from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_map

_RUN_ENTRIES = 1 << 18


def weighted(holds: Any, places: Array, rarity: Array) -> ScatteredRows:
    """``places`` are the tokens' slots. One of -1 counts for nothing, in a row's length too."""
    cuts = np.searchsorted(holds.indptr, np.arange(_RUN_ENTRIES, holds.nnz, _RUN_ENTRIES))
    runs = (holds.indptr[at : stop + 1] for at, stop in pairwise([0, *cuts, holds.shape[0]]))
    work = partial(_weighted_run, holds.indices, places, rarity)
    lengths, slots, values = map(np.concatenate, zip(*ordered_map(work, runs), strict=True))
    # With wider starts than slots, SciPy would widen the slots too.
    starts = np.append(0, np.cumsum(lengths)).astype(holds.indptr.dtype)
    return ScatteredRows(starts, slots, values, len(rarity))


def _weighted_run(ids: Array, places: Array, rarity: Array, starts: Array) -> tuple[Array, ...]:
    slots = places.take(ids[starts[0] : starts[-1]])
    known = np.flatnonzero(slots >= 0)
    slots, own = slots.take(known), np.searchsorted(known, starts - starts[0])
    lengths, values = np.diff(own), rarity.take(slots)
    filled = np.flatnonzero(lengths)
    values /= np.repeat(np.sqrt(np.add.reduceat(values**2, own[filled])), lengths[filled])
    return lengths, slots, values
