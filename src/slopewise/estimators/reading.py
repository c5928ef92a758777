"""The keywords that come with rows to predict: reading options, and the exposure."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from slopewise.data.reading.options import ReadOptions
from slopewise.estimators.training import with_exposure
from slopewise.families import Family
from slopewise.model import Model
from slopewise.model.scoring.exposure import WithExposure
from slopewise.support.inputs import is_dask, to_numbers
from slopewise.terms.designs.table_design import TableDesign


def offset_and_options(
    model: Model, X: Any, offset: Any, keywords: Mapping[str, Any]
) -> tuple[Any, ReadOptions]:
    options = ReadOptions.of({name: x for name, x in keywords.items() if name != "exposure"})
    return at_exposure(model, X, offset, keywords.get("exposure"), options)


def at_exposure(
    model: Model, X: Any, offset: Any, exposure: Any, options: ReadOptions
) -> tuple[Any, ReadOptions]:
    """An exposure stands in for the model's column, if it has one, and otherwise is an offset."""
    family = model.target.family
    if exposure is None or (is_dask(X) and (offset is not None or np.ndim(exposure))):
        return with_exposure(family, X, offset, exposure), options
    if offset is not None:
        return _added(family, offset, exposure), options
    values = to_numbers(exposure, "exposure").astype(np.float64).ravel()
    logarithms = with_exposure(family, values, None, values)  # which checks them
    if model.schema.exposure is not None and isinstance(model.design, TableDesign):
        return None, WithExposure.beside(options, values)
    return logarithms if np.ndim(exposure) or is_dask(X) else logarithms.item(), options


def _added(family: Family, offset: Any, exposure: Any) -> Any:
    """The offset plus the exposure's logarithm. Either may be one number for all rows."""
    if np.ndim(offset):
        return with_exposure(family, offset, offset, exposure)
    values = to_numbers(exposure, "exposure").ravel()
    total = with_exposure(family, values, np.full(len(values), offset), values)
    return total if np.ndim(exposure) else total.item()
