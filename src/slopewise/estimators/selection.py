"""Where scikit-learn's feature selectors would misread ``coef_``.

They take coefficient ``j`` for column ``j`` unchecked. The one thing that they ask an estimator
for besides is its ``penalty``, so that is where it warns.
"""

import numpy as np

from slopewise.model import Model
from slopewise.support.notes import count, listing
from slopewise.terms.designs.matrix_design import MatrixDesign

_LEAST_KEPT = 1e-5  # SelectFromModel takes a lasso's smaller coefficients for zero


def selection_fault(model: Model) -> str | None:
    return _terms_are_not_columns(model) or _coefficients_look_like_zero(model)


def _terms_are_not_columns(model: Model) -> str | None:
    design = model.design
    if isinstance(design, MatrixDesign):
        return None
    given = model.schema.columns
    columns = [name for name in given if name in design.inputs or name not in model.target.names]
    alone = [group.name for group in design.groups if len(group.coefs) == 1]
    if alone == columns and design.size == len(columns):
        return None
    others = [name for name in columns if name not in alone] or design.coef_names[::-1]
    return (
        "scikit-learn's selectors need one coefficient for each column, but this model made "
        f"{count(design.size, 'term')} of {count(len(columns), 'column')} (see "
        f"{listing(others, 5)}). Give it plain numbers, none missing, as a ColumnTransformer "
        "makes them; or read the terms that were kept from terms_ and coef_."
    )


def _coefficients_look_like_zero(model: Model) -> str | None:
    sizes = np.abs(model.coef).sum(axis=0)
    tiny = np.count_nonzero((sizes > 0) & (sizes < _LEAST_KEPT))
    if not tiny or model.record.settings.get("l1_ratio") != 1:
        return None
    return (
        f"SelectFromModel drops coefficients under {_LEAST_KEPT}, and in the columns' own units "
        f"this lasso has {tiny:,} of those that it kept. Pass it threshold=1e-300."
    )
