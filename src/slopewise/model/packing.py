"""A text model's long arrays in its file. As decimals they would take four times the space."""

import base64
from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.model.model import Model
from slopewise.support.arrays import Array
from slopewise.terms.designs.table_design import texts_of

PACKED = ("coef", "mean", "deviation", "span")
_PACKED_FROM = 10_000  # numbers


def in_single_precision(model: Model) -> Model:
    """Round the figures of tokens at once, so that a saved model predicts to the same digits."""
    if not (texts := texts_of(model.design)):
        return model
    arrays = {name: getattr(model, name).copy() for name in PACKED}
    for values in arrays.values():
        for placed in texts:
            values[..., placed.coefs] = _rounded(values[..., placed.coefs])
    return replace(model, **arrays)


def _rounded(values: Array) -> Array:
    """Those that single precision cannot hold to its full digits stay as they are."""
    sizes, single = np.abs(values), np.finfo(np.float32)
    fits = (sizes > single.tiny) & (sizes < single.max)
    return np.where(fits, np.where(fits, values, 0).astype(np.float32), values)


def pack(values: Array) -> Any:
    """Single precision in Base64, with the few numbers that it cannot hold beside it."""
    if values.size < _PACKED_FROM:
        return values
    with np.errstate(over="ignore"):
        single = values.astype("<f4")
    places = np.flatnonzero(single != values)
    return {
        "shape": list(values.shape),
        "float32": base64.b64encode(single.tobytes()).decode(),
        "exact_places": places,
        "exact": values.flat[places],
    }


def unpack(plain: dict[str, Any]) -> Array:
    content = base64.b64decode(plain["float32"], validate=True)
    with np.errstate(invalid="ignore"):
        values = np.frombuffer(content, "<f4").astype(np.float64)
    values[plain["exact_places"]] = plain["exact"]
    return values.reshape(plain["shape"])
