"""The array type used throughout."""

from typing import Annotated, Any, TypeAlias

# Deliberately loose: NumPy's stubs return Any from most arithmetic, and cannot express shapes.
Array: TypeAlias = Any

# An array of floats in a model file, where null stands for NaN.
Floats: TypeAlias = Annotated[Any, "floats"]


def as_slice(positions: Array) -> Array | slice:
    """A slice where the positions are consecutive, so that indexing copies nothing."""
    consecutive = len(positions) and (positions[1:] - positions[:-1] == 1).all()
    return slice(positions[0], positions[-1] + 1) if consecutive else positions
