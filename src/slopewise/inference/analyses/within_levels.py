"""A model without its absorbed categories. The covariance of its other terms is kept."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from slopewise.model import Model
from slopewise.terms import Category
from slopewise.terms.designs.table_design import TableDesign


def absorbed_columns(model: Model) -> tuple[str, ...]:
    statistics = model.record.statistics
    return statistics.information.absorbed if statistics and statistics.information else ()


def within_levels(model: Model, also: Collection[str] = ()) -> Model:
    """It says nothing of the intercept, and predicts nothing. ``also`` names more to leave out."""
    design, statistics = model.design, model.record.statistics
    names = {*absorbed_columns(model), *also}
    if not (names and isinstance(design, TableDesign) and statistics and statistics.information):
        return model
    kept, terms = np.ones(design.size, bool), []
    for term, coefs, _ in design.placed:
        if isinstance(term, Category) and term.name in names:
            kept[coefs] = False
        else:
            terms.append(term)
    information, places = statistics.information, np.cumsum(kept) - 1
    std_errors = statistics.std_errors[:, np.r_[True, kept]]
    std_errors[:, 0] = np.nan
    root = information.within_root
    fits = root is not None and root.shape[1:] == std_errors.shape
    dfs = None if statistics.dfs is None else statistics.dfs[np.r_[True, kept]]
    statistics = replace(
        statistics, std_errors=std_errors, dfs=dfs, covariance_root=root if fits else None
    )
    status = {
        kind: [int(places[at]) for at in marked if kept[at]]
        for kind, marked in model.record.status.items()
    }
    settings = model.record.settings | {"absorb": sorted(names)}
    return replace(
        model,
        design=replace(design, terms=tuple(terms)),
        record=replace(model.record, statistics=statistics, status=status, settings=settings),
        moved=None if model.moved is None else model.moved[:, np.r_[True, kept]],
        **{
            name: getattr(model, name)[..., kept]
            for name in ("coef", "centre", "mean", "deviation", "span")
        },
    )
