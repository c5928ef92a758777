"""What an estimator is given beside ``X``: the target, and other values for each row."""

import datetime
import sys
import warnings
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from slopewise.errors import InputError, SlopewiseWarning
from slopewise.support import limits
from slopewise.support.arrays import Array, by_counting
from slopewise.support.devices import to_host
from slopewise.support.inputs import (
    check_finite,
    check_length,
    is_dask,
    is_path,
    is_sparse,
    to_numbers,
    to_offset,
    to_weights,
)
from slopewise.support.numerics import hashing
from slopewise.terms.columns import Column, Labels, Numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class Arguments:
    y: Any
    weights: Any = None
    offset: Any = None
    clusters: Any = None
    groups: Any = None
    time: Any = None
    trials: Any = None

    def given(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def target_names(self, classifies: bool) -> tuple[str, ...]:
        y = self.y
        _check_given(y)
        names = list(y.columns) if hasattr(type(y), "columns") else [getattr(y, "name", None)]
        shape = y.shape if hasattr(y, "shape") else to_array(y, "y").shape
        outputs = shape[1] if len(shape) > 1 and not classifies else 1
        is_named = not hasattr(y, "chunks") and all(isinstance(x, str) and x for x in names)
        if is_named and len(names) == outputs:
            return tuple(map(str, names))
        return ("y",) if outputs == 1 else tuple(f"y{number + 1}" for number in range(outputs))

    def per_row(self, rows: int, classifies: bool) -> dict[str, Any]:
        """The fields of a chunk."""
        return {
            "answers": to_answers(self.y, rows, classifies),
            "weights": to_weights(self.weights, rows),
            "offset": to_offset(self.offset, rows),
            "clusters": _to_clusters(self.clusters, rows),
            "groups": _to_ids(self.groups, "groups", rows),
            "time": _to_times(self.time, rows),
        }


def to_array(values: Any, name: str) -> Array:
    if np.ma.is_masked(values):
        row = np.argwhere(np.ma.getmaskarray(values))[0][0] + 1
        raise InputError(f"{name} is masked, first in row {row}. Leave those rows out.")
    try:
        return np.asarray(to_host(values))
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None


def _check_given(y: Any) -> None:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise InputError("y must be dense.")


def to_answers(y: Any, rows: int, classifies: bool) -> tuple[Column, ...]:
    if classifies:
        found, codes = distinct_labels(to_labels(y, rows))
        if found.dtype.kind == "f" and len(found) > 2 and (found != found.round()).any():
            raise InputError(
                "Unknown label type: continuous. For measured values use LinearRegression."
            )
        return (Labels(codes, found.tolist()),)
    _check_given(y)
    values = to_numbers(to_array(y, "y"), "y").astype(np.float64, copy=False)
    if values.ndim not in (1, 2) or (values.size == 0 and len(values)):
        raise InputError("y must have one number, or one line of numbers, for each row.")
    check_length(values, "y", rows)
    check_finite(values, "y")
    if max(values.max(initial=0), -values.min(initial=0)) > limits.LARGEST_VALUE:
        raise InputError(f"y has values beyond {limits.LARGEST_VALUE:g}. Rescale it.")
    return tuple(map(Numbers, np.atleast_2d(values.T)))


def warn_of_column(y: Any, read_as: str) -> None:
    """scikit-learn's conventions ask for this of an array. A list is how the course types it."""
    if isinstance(y, list | tuple):
        return
    exceptions = sys.modules.get("sklearn.exceptions")
    warnings.warn(
        f"A column-vector y was passed when a 1d array was expected; it is read as {read_as}.",
        exceptions.DataConversionWarning if exceptions else SlopewiseWarning,
        stacklevel=5,
    )


def exposed(X: Any, offset: Any, exposure: Any) -> Any:
    """The offset, plus the logarithm of the exposure. One number serves every row of an array."""
    if is_dask(exposure):  # checked as an offset, part by part
        return np.log(exposure) + (0 if offset is None else offset)
    values = to_numbers(exposure, "exposure").astype(np.float64, copy=False)
    if not values.ndim and not is_path(X) and not is_dask(X):
        values = np.full(X.shape[0] if hasattr(X, "shape") else len(X), values)
    values = values.ravel()
    check_finite(values, "exposure")
    if (values <= 0).any():
        place = f"row {np.argmax(values <= 0) + 1}"
        raise InputError(
            f"An exposure must be above zero, and that of {place} is not.", place=place
        )
    offset = to_offset(offset, len(values))
    return np.log(values)[:, None] + (0 if offset is None else offset)


def to_labels(y: Any, rows: int) -> Array:
    """``y`` as one label for each row. One-hot rows become the numbers of their columns."""
    _check_given(y)
    labels = to_array(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        warn_of_column(y, "labels")
        labels = labels[:, 0]
    if labels.ndim == 2:
        ones = labels == 1
        wrong = (ones.sum(axis=1) != 1) | (~ones & (labels != 0)).any(axis=1)
        if wrong.any():
            raise InputError(
                f"A y of several columns must be one-hot, but row {np.argmax(wrong) + 1} is not a "
                "single 1 among zeros."
            )
        labels = ones.argmax(axis=1)
    if labels.ndim != 1:
        raise InputError("y must have one label for each row.")
    check_length(labels, "y", rows)
    if labels.dtype.kind == "O":
        kinds = set(map(type, labels))
        if not all(issubclass(kind, str) for kind in kinds):
            if not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
                raise InputError(
                    "Unknown label type: y has missing labels, or mixes text and numbers."
                )
            labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biufUSO":
        raise InputError(f"Unknown label type: {labels.dtype}. Use numbers, text or booleans.")
    if labels.dtype.kind == "f":
        check_finite(labels, "y")
    return labels.astype(str) if labels.dtype.kind in "SO" else labels


def distinct_labels(labels: Array) -> tuple[Array, Array]:
    """The sorted labels, and each row's position among them."""
    is_whole = labels.dtype.kind in "biu" or (
        labels.dtype.kind == "f" and (labels == np.floor(labels)).all()
    )
    if is_whole and (counted := by_counting(labels)):
        return counted[0].astype(labels.dtype), counted[1]
    found, codes = np.unique(labels, return_inverse=True)
    return found, codes.astype(np.int32)


def _to_times(values: Any, rows: int) -> Array | None:
    if values is None:
        return None
    times = to_array(values, "time")
    if times.ndim != 1:
        raise InputError("time must have one date or number for each row.")
    check_length(times, "time", rows)
    if times.dtype.kind == "O" and all(isinstance(one, datetime.date) for one in times):
        times = np.array([_seconds(one) for one in times])
    elif times.dtype.kind in "mM":
        times = np.where(np.isnat(times), np.nan, times.astype(np.int64))
    times = to_numbers(times, "time").astype(np.float64)
    check_finite(times, "time")
    return times


def _seconds(date: datetime.date) -> float:
    if date != date:  # pandas's NaT
        return np.nan
    return date.timestamp() if isinstance(date, datetime.datetime) else date.toordinal() * 86400.0


def _to_clusters(values: Any, rows: int) -> Array | None:
    """Rows by ways: one column of labels, or two."""
    if values is None:
        return None
    if hasattr(type(values), "columns"):  # each column keeps its own type
        lines = [values[name] for name in getattr(values, "column_names", values.columns)]
    else:
        labels = to_array(values, "clusters")
        lines = list(labels.T) if labels.ndim == 2 else [labels]
    if len(lines) not in (1, 2):
        raise InputError("clusters must have one label, or a line of two, for each row.")
    return np.column_stack([np.asarray(_to_ids(line, "clusters", rows)) for line in lines])


def _to_ids(values: Any, name: str, rows: int) -> Array | None:
    """A number for each cluster or group, on which separate chunks agree."""
    if values is None:
        return None
    labels = to_array(values, name)
    if labels.ndim != 1:
        raise InputError(f"{name} must have one label for each row.")
    check_length(labels, name, rows)
    if labels.dtype.kind in "biu":
        return labels.astype(np.int64)
    if labels.dtype.kind == "f":
        check_finite(labels, name)
        whole = (labels == np.floor(labels)) & (np.abs(labels) < 2**62)
        ids = np.where(whole, labels, 0).astype(np.int64)
        return np.where(whole, ids, hashing.of_floats(labels).view(np.int64))
    found, codes = np.unique(labels.astype(str), return_inverse=True)
    if gaps := {"None", "nan", "<NA>", "NaT"} & set(found.tolist()):
        row = np.argmax(np.isin(found, list(gaps))[codes]) + 1
        raise InputError(f"{name} has no label in row {row}.")
    return hashing.of_texts(found.tolist())[codes]
