"""Whether scikit-learn's ``SelectFromModel`` can read a model rightly.

It takes coefficient ``j`` for column ``j`` unchecked, and a lasso's tiniest ones for zero.
"""

from collections.abc import Sequence

import numpy as np

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.notes import count, listing
from slopewise.terms.matrix_design import MatrixDesign

_LEAST_KEPT = 1e-5


def check_terms_are_columns(model: Model) -> None:
    design = model.design
    if isinstance(design, MatrixDesign):
        return
    given = model.schema.columns
    columns = [name for name in given if name in design.inputs or name not in model.target.names]
    alone = [group.name for group in design.groups if len(group.coefs) == 1]
    if alone != columns or design.size != len(columns):
        others = [name for name in columns if name not in alone] or design.coef_names[::-1]
        raise InputError(
            "SelectFromModel needs one coefficient for each column, but this model made "
            f"{count(design.size, 'term')} of {count(len(columns), 'column')} (see "
            f"{listing(others, 5)}). Give it plain numbers without gaps, as a ColumnTransformer "
            "makes them; or read the terms that were kept from terms_ and coef_."
        )


def check_none_is_overlooked(models: Sequence[Model]) -> None:
    """Of a lasso. A column in large units has a tiny coefficient, however much it matters."""
    sizes = np.abs(np.concatenate([model.coef for model in models])).sum(axis=0)
    if tiny := np.flatnonzero((sizes > 0) & (sizes < _LEAST_KEPT)).tolist():
        names = [models[0].design.inputs[at] for at in tiny]
        raise InputError(
            f"The lasso kept {listing(names, 5)}, but SelectFromModel takes a coefficient under "
            "1e-5 for zero. Give it threshold=1e-300, or put a StandardScaler before it.",
            column=names[0],
        )
