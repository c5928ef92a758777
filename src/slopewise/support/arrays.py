"""The array types used throughout."""

from typing import Annotated, Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]

# An array of floats in a model file, where null stands for NaN.
Floats: TypeAlias = Annotated[Array, "floats"]


def as_slice(positions: Array) -> Array | slice:
    """A slice where the positions are consecutive, so that indexing copies nothing."""
    consecutive = len(positions) and (positions[1:] - positions[:-1] == 1).all()
    return slice(positions[0], positions[-1] + 1) if consecutive else positions
