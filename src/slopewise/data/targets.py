"""Check and code a ``y``, and decide what kind of model it calls for."""

import sys
import warnings
from typing import Any

import numpy as np

from slopewise.errors import InputError, SlopewiseWarning
from slopewise.families import FAMILIES, Linear
from slopewise.families.target import Label, Target, find_class
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.devices import to_host
from slopewise.support.inputs import check_finite, check_length, is_sparse, to_numbers
from slopewise.support.notes import quote


def _target_names(y: Any, outputs: int) -> tuple[str, ...]:
    names = getattr(y, "columns", None)
    names = [getattr(y, "name", None)] if names is None else list(names)
    if len(names) == outputs and all(isinstance(name, str) and name for name in names):
        return tuple(names)
    return ("y",) if outputs == 1 else tuple(f"y{number}" for number in range(1, outputs + 1))


def _check_given(y: Any) -> None:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise InputError("y must be dense.")


def linear_target(y: Any, rows: int) -> tuple[Target, Array]:
    _check_given(y)
    values = to_numbers(y, "y").astype(np.float64, copy=False)
    if values.ndim not in (1, 2) or (values.size == 0 and len(values)):
        raise InputError("y must have one number, or one line of numbers, for each row.")
    check_length(values, "y", rows)
    check_finite(values, "y")
    if max(values.max(), -values.min()) > limits.LARGEST_VALUE:
        raise InputError(f"y has values beyond {limits.LARGEST_VALUE:g}. Rescale it.")
    matrix = values.reshape(rows, -1)
    as_column = values.ndim == 2 and matrix.shape[1] == 1
    return Target(Linear(), _target_names(y, matrix.shape[1]), as_column=as_column), matrix


def to_labels(y: Any, rows: int) -> Array:
    """``y`` as one label for each row. One-hot rows become the numbers of their columns."""
    _check_given(y)
    labels = np.asarray(to_host(y))
    if labels.ndim == 2 and labels.shape[1] == 1:
        exceptions = sys.modules.get("sklearn.exceptions")
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected; it is read as labels.",
            exceptions.DataConversionWarning if exceptions else SlopewiseWarning,
            stacklevel=4,
        )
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
    if labels.dtype.kind in "biuf" and len(labels) and labels.min() >= 0 and labels.max() < 256:
        codes: Array = labels.astype(np.uint8)  # counting is many times faster than sorting
        if labels.dtype.kind != "f" or (codes == labels).all():
            present = np.bincount(codes) > 0
            codes = codes if present.all() else (np.cumsum(present) - 1)[codes]
            return np.flatnonzero(present).astype(labels.dtype), codes.astype(np.int32)
    found, codes = np.unique(labels, return_inverse=True)
    return found, codes.astype(np.int32)


def class_target(y: Any, weights: Array, positive: Label | None) -> tuple[Target, Array]:
    found, codes = distinct_labels(to_labels(y, len(weights)))
    if found.dtype.kind == "f" and len(found) > 2 and (found != found.round()).any():
        raise InputError(
            "Unknown label type: continuous. For measured values use LinearRegression."
        )
    if not weights.all():  # a class whose rows have no weight is not there
        present = np.bincount(codes, weights, len(found)) > 0
        found, codes = found[present], np.maximum(np.cumsum(present, dtype=np.int32) - 1, 0)[codes]
    target = classifier(_target_names(y, 1)[0], tuple(found.tolist()), positive)
    return target, codes if target.positive else 1 - codes


def classifier(
    name: str, classes: tuple[Label, ...], positive: Label | None, kind: str | None = None
) -> Target:
    if len(classes) < 2:
        only = f"only one class, {quote(classes[0])}" if classes else "no class"
        raise InputError(f"The target {quote(name)} has {only}. A classifier needs at least two.")
    cure = "Is it a measurement or an identifier? Choose another target, or a linear model."
    limits.check(f"classes in {quote(name)}", len(classes), limits.CLASSES, cure)
    kind = kind or ("logistic" if len(classes) == 2 else "softmax")
    chosen = 1 if positive is None or kind != "logistic" else find_class(classes, positive)
    return Target(FAMILIES[kind](), (name,), classes, chosen)


def to_ids(values: Any, name: str, rows: int) -> Array | None:
    """A number for each cluster or group."""
    if values is None:
        return None
    labels = np.asarray(to_host(values))
    if labels.ndim != 1:
        raise InputError(f"{name} must have one label for each row.")
    check_length(labels, name, rows)
    if labels.dtype.kind == "f":
        check_finite(labels, name)
    return np.unique(
        labels.astype(str) if labels.dtype.kind == "O" else labels, return_inverse=True
    )[1]
