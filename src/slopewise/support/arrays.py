"""The array type used throughout."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]


def as_slice(positions: Array) -> Array | slice:
    """A slice where the positions are consecutive, so that indexing copies nothing."""
    consecutive = len(positions) and (positions[1:] - positions[:-1] == 1).all()
    return slice(positions[0], positions[-1] + 1) if consecutive else positions
