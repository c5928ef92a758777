"""Check an ``X`` that has no column names."""

from numbers import Real
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.support.devices import detached, is_foreign
from slopewise.support.inputs import is_sparse, to_numbers
from slopewise.support.notes import count
from slopewise.support.system.compiling import can_compile


def as_rows(data: Any, width: int = 1) -> Any:
    """A flat list of numbers is one column or, for a model of several, one row.

    A flat array is left to be refused, as scikit-learn's conventions ask.
    """
    values = [data] if isinstance(data, Real) else data
    if isinstance(values, list | tuple | range) and values and isinstance(values[0], Real):
        return [[value] for value in values] if width == 1 else [list(values)]
    return data


def to_matrix(data: Any) -> Any:
    """``X`` as a two-dimensional array, on its own device, or a CSR matrix. Its values are checked
    later.
    """
    matrix: Any = (
        detached(data) if is_sparse(data) or is_foreign(data) else to_numbers(as_rows(data), "X")
    )
    if is_foreign(data) and "complex" in str(matrix.dtype):
        raise InputError("Complex data not supported: X must hold real numbers.")
    if matrix.ndim != 2:
        raise InputError(
            f"X must be rows by columns, but it has {count(matrix.ndim, 'dimension')}. Reshape "
            "your "
            "data: X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
        )
    if not is_sparse(matrix):
        return matrix
    matrix = matrix.tocsr()
    to_numbers(matrix.data, "X")
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float64)
    if not matrix.has_canonical_format and _has_repeats(matrix):
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _has_repeats(matrix: Any) -> bool:
    """Whether a row lists a column twice. Unsorted columns alone do no harm."""
    if matrix.nnz > 1 << 21 and can_compile():
        from slopewise.engine.kernels.scattered import has_repeats

        seen = np.empty(matrix.shape[1], np.int32 if matrix.shape[0] < 2**31 else np.int64)
        return has_repeats(matrix.indptr, matrix.indices, seen)
    summed = matrix.copy()
    summed.sum_duplicates()
    return bool(summed.nnz != matrix.nnz)
