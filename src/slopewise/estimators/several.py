"""A ``y`` of several 0/1 columns, for each of which a model is fitted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from slopewise.data.arguments import Arguments, to_array
from slopewise.data.targets.indicators import Indicators
from slopewise.errors import InputError, UnavailableError
from slopewise.families import Family
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.devices import Device, is_foreign
from slopewise.support.inputs import is_dask, is_sparse
from slopewise.support.notes import count, listing
from slopewise.terms.designs.design import Design


def overlapping_columns(y: Any, family: Family | None) -> dict[str, Any] | None:
    """By name; None for any other ``y``."""
    if y is None or is_sparse(y) or getattr(y, "ndim", 2) != 2:
        return None
    values = y if is_dask(y) else to_array(y, "y")
    if values.ndim != 2 or values.shape[1] < 2:
        return None
    if not is_dask(y) and values.dtype.kind not in "biufO":
        return None
    return _by_name(y) if Indicators.of(values).get_a_model_each(family) else None


def _by_name(y: Any) -> dict[str, Any]:
    names, values = Arguments(y=y).target_names(False), y if is_dask(y) else to_array(y, "y")
    if len(set(names)) < len(names):
        raise InputError("Two columns of y have the same name.")
    lines = values.iloc if hasattr(values, "iloc") else values
    return {name: lines[:, at] for at, name in enumerate(names)}


def columns_for(names: Sequence[str], y: Any) -> list[Any]:
    """The part of ``y`` for each of a fit's models: by name if ``y`` has those, or in order."""
    if y is None or len(names) == 1:
        return [y] * len(names)
    shape = y.shape if hasattr(y, "shape") else to_array(y, "y").shape
    if len(shape) != 2 or shape[1] != len(names):
        raise InputError(f"y must have {count(len(names), 'column')}: {listing(names)}.")
    columns = _by_name(y)
    return [columns[name] for name in (names if set(names) == set(columns) else columns)]


def shared_design(models: Sequence[Model]) -> Design:
    design = models[0].design
    if any(model.design.coef_names != design.coef_names for model in models[1:]):
        raise UnavailableError("The targets' models differ in their terms. Ask one of estimators_.")
    return design


def side_by_side(answers: list[Any]) -> Array:
    """Rows by targets. Of a pair of probabilities, that of 1 is taken."""
    lines = [answer[:, 1] if answer.ndim == 2 else answer for answer in answers]
    if is_dask(lines[0]):
        import dask.array

        stacked: Array = dask.array.stack(lines, axis=1, allow_unknown_chunksizes=True)
        return stacked
    return (Device.of(lines[0]).xp if is_foreign(lines[0]) else np).stack(lines, axis=1)
