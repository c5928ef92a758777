"""The keywords that come with rows to predict: reading options, and the exposure."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from slopewise.data.arguments import exposed
from slopewise.data.reading.options import ReadOptions
from slopewise.estimators.training import with_exposure
from slopewise.model import Model
from slopewise.model.scoring.exposure import WithExposure
from slopewise.support.inputs import is_dask, to_numbers
from slopewise.terms.table_design import TableDesign


def offset_and_options(
    model: Model, X: Any, offset: Any, keywords: Mapping[str, Any]
) -> tuple[Any, ReadOptions]:
    """An exposure stands in for the model's column, if it has one, and otherwise is an offset."""
    exposure = keywords.get("exposure")
    options = ReadOptions.of({name: x for name, x in keywords.items() if name != "exposure"})
    has_column = model.schema.exposure is not None and isinstance(model.design, TableDesign)
    if (
        exposure is None
        or offset is not None
        or not has_column
        or (is_dask(X) and np.ndim(exposure))
    ):
        return with_exposure(model.target.family, X, offset, exposure), options
    values = to_numbers(exposure, "exposure").astype(np.float64).ravel()
    exposed(values, None, values)  # refuses what is not above zero
    return None, WithExposure.beside(options, values)
