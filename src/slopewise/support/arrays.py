"""The array type used throughout."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]


def by_counting(whole: Array) -> tuple[Array, Array] | None:
    """The distinct values, sorted, and each one's place among them. None if they lie too far apart.

    Counting is several times as fast as hashing or sorting.
    """
    low, high = (int(whole.min()), int(whole.max())) if len(whole) else (0, 0)
    if high - low >= len(whole) or max(high, -low) >= 2**63:
        return None
    if high - low == 1:
        return np.array([low, high]), (whole == high).astype(np.int32)
    steps = np.subtract(whole, low, dtype=np.int64, casting="unsafe")
    present = np.zeros(high - low + 1, bool)
    present[steps] = True
    return low + np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1).take(steps)


def numbered(whole: Array) -> tuple[Array, Array]:
    """The distinct values of contiguous 64-bit integers, and each one's place among them."""
    if counted := by_counting(whole):
        return counted
    if len(whole) < 10_000:  # sorting these is quicker than importing Arrow
        return np.unique(whole, return_inverse=True)
    import pyarrow as pa

    buffers = [None, pa.py_buffer(whole)]
    coded = pa.Array.from_buffers(pa.int64(), len(whole), buffers).dictionary_encode()
    return np.from_dlpack(coded.dictionary), np.from_dlpack(coded.indices)


def places_of_largest(values: Array, most: int) -> Array:
    """From the largest down, with the earliest of equals first and NaN last."""
    least = -np.partition(-values, most - 1)[most - 1] if len(values) > most else -np.inf
    places = np.flatnonzero(~(values < least))
    return places[np.argsort(-values[places], kind="stable")[:most]]


def picked(values: Array, rows: Array | slice) -> Array:
    """``values[rows]``, which takes several times as long for a narrow matrix."""
    if isinstance(rows, slice) or not values.flags.forc:  # ``take`` would first copy it all
        return values[rows]
    return values.take(rows, axis=0) if values.flags.c_contiguous else values.T.take(rows, axis=1).T


def as_slice(positions: Array) -> Array | slice:
    """A slice where the positions are consecutive, so that indexing copies nothing."""
    consecutive = len(positions) and (positions[1:] - positions[:-1] == 1).all()
    return slice(positions[0], positions[-1] + 1) if consecutive else positions


def are_whole(values: Array) -> bool:
    """Missing values aside."""
    return not (values > np.floor(values)).any()
