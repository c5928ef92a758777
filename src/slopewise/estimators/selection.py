"""``coef_`` as scikit-learn's feature selectors must see it.

They take coefficient ``j`` for column ``j`` unchecked, and offer an estimator no hook. So the
only way to keep them from picking wrong columns in silence is to notice who is asking.
"""

import inspect

import numpy as np

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import count, listing
from slopewise.terms.matrix_design import MatrixDesign

_LEAST_KEPT = 1e-5  # SelectFromModel takes a lasso's smaller coefficients for zero


def as_read(model: Model, coef: Array) -> Array:
    """For a selector, a lasso's tiny coefficients are lifted over its bar, in their order."""
    if not _is_read_by_selector():
        return coef
    _check_terms_are_columns(model)
    if model.record.settings.get("l1_ratio") != 1:
        return coef
    lifted = np.sign(coef) * _LEAST_KEPT + coef / 2
    return np.where(np.abs(coef) < 2 * _LEAST_KEPT, lifted, coef)


def _is_read_by_selector() -> bool:
    """Whether the nearest caller outside slopewise is one."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("slopewise."):
        frame = frame.f_back
    caller: str = frame.f_globals.get("__name__", "") if frame else ""
    return caller.startswith("sklearn.feature_selection.")


def _check_terms_are_columns(model: Model) -> None:
    design = model.design
    if isinstance(design, MatrixDesign):
        return
    given = model.schema.columns
    columns = [name for name in given if name in design.inputs or name not in model.target.names]
    alone = [group.name for group in design.groups if len(group.coefs) == 1]
    if alone != columns or design.size != len(columns):
        others = [name for name in columns if name not in alone] or design.coef_names[::-1]
        raise InputError(
            "scikit-learn's selectors need one coefficient for each column, but this model made "
            f"{count(design.size, 'term')} of {count(len(columns), 'column')} (see "
            f"{listing(others, 5)}). Give it plain numbers without gaps, as a ColumnTransformer "
            "makes them; or read the terms that were kept from terms_ and coef_."
        )
