"""The array type used throughout."""

from typing import Annotated, Any, TypeAlias

# Deliberately loose: NumPy's stubs return Any from most arithmetic, and cannot express shapes.
Array: TypeAlias = Any

# An array of floats in a model file, where null stands for NaN.
Floats: TypeAlias = Annotated[Any, "floats"]
