"""Values in one line, such as a Series or a flat list, where a table is needed."""

import datetime as dt
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from slopewise.support.inputs import is_path, is_sparse

_UNNAMED = "x1"
_CELL = (str, Number, np.generic, dt.date, dt.time, dt.timedelta, type(None))


def is_series(data: Any) -> bool:
    """Of pandas, Polars or Arrow."""
    if isinstance(data, np.ndarray | list | tuple | Mapping) or is_path(data) or is_sparse(data):
        return False
    from narwhals.dependencies import is_into_series

    return is_into_series(data)


def is_flat(data: Any) -> bool:
    if isinstance(data, list | tuple | range):
        return bool(data) and isinstance(data[0], _CELL)
    # pandas has arrays of its own, as ``unique()`` gives.
    is_array = isinstance(data, np.ndarray) or hasattr(data, "to_numpy")
    return (is_array and getattr(data, "ndim", None) == 1) or is_series(data)


def to_fit(X: Any) -> Any:
    """A Series, or a flat list of texts, is a table of one column."""
    if is_series(X) or (isinstance(X, list | tuple) and X and isinstance(X[0], str)):
        return {_name(X) or _UNNAMED: X}
    return X


def to_predict(values: Any, inputs: Sequence[str]) -> Any:
    """Flat values are the column of a model that has one input, and otherwise one row."""
    name, is_single = _name(values), len(inputs) == 1
    if _is_named_row(values, inputs):
        return values.to_dict()
    if is_single and (name is None or inputs[0] == _UNNAMED):
        name = inputs[0]
    return [list(values)] if name is None else {name: values}


def _is_named_row(values: Any, inputs: Sequence[str]) -> bool:
    """A Series such as ``frame.iloc[0]``, whose index holds the names of columns."""
    if not hasattr(values, "iloc") or values.name in inputs:
        return False
    if any(name in values.index for name in inputs):
        return True
    if values.index.inferred_type != "string":
        return len(inputs) > 1 and values.name is not None
    has_row_label = values.name is not None and inputs[0] != _UNNAMED
    return len(inputs) > 1 or has_row_label


def _name(values: Any) -> str | None:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else None
