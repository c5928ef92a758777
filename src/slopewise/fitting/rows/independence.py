"""Which rows are independent. The folds, the strengths and the standard errors all go by this.

Rows belong together if they share a group or a cluster, or are copies of each other.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.data.rows.copies import Copies
from slopewise.data.rows.row_hashes import row_hashes
from slopewise.fitting.spec.spec import Spec
from slopewise.inference.covariance.score_tests import UNDERSTATED

if TYPE_CHECKING:
    from slopewise.terms.columns import Numbers


def with_fold_groups(dataset: Dataset) -> Dataset:
    """With ``groups`` for the rows that must share a fold, if any must."""
    if dataset.has("groups"):
        return dataset
    if holds_out_clusters(dataset):
        change: Callable[[Chunk], Chunk] = _grouped_by_cluster
    elif dataset.copies:
        change = partial(_grouped_by_copy, dataset.copies.with_unused)
    else:
        return dataset
    store, extras = dataset.store.map(change), dataset.extras | {"groups"}
    return replace(dataset, store=store, extras=extras, known_surveys=dataset.surveys)


def holds_out_clusters(dataset: Dataset) -> bool:
    """A model with an effect for each cluster or absorbed level is for the ones that it knows."""
    if not (isinstance(plan := dataset.plan, Plan) and dataset.has("clusters")):
        return dataset.has("clusters")
    categories = {feature.name for feature in plan.features if feature.is_category}
    return not (plan.absorbed or categories & set(plan.roles.clusters[:1]))


def with_related_rows(dataset: Dataset, spec: Spec) -> Dataset:
    """With the ``clusters`` and the ``time`` that standard errors go by, besides given ones."""
    store = dataset.store
    if not dataset.has("time") and (name := time_column(dataset)):
        store = store.map(partial(_timed, name))
    is_classical = spec.alpha in ("auto", 0) and not spec.flexible
    if is_classical and spec.wants_errors and not dataset.has("clusters"):
        if dataset.has("groups") and spec.errors != "classic":
            store = store.map(_clustered_by_group)
        elif spec.errors == "auto" and (copies := _harmful_copies(dataset, spec)):
            store = store.map(partial(_clustered_by_copy, copies.with_unused))
    return replace(dataset, store=store)


def time_column(dataset: Dataset) -> str | None:
    """The one that was named, or else the model's only date."""
    if not isinstance(plan := dataset.plan, Plan):
        return None
    dates = [feature.name for feature in plan.features if feature.kind == "date"]
    return plan.roles.time or (dates[0] if len(dates) == 1 and not dataset.has("time") else None)


def _harmful_copies(dataset: Dataset, spec: Spec) -> Copies | None:
    """Counts are taken at their word."""
    if dataset.are_counts or spec.weight_kind == "counts" or dataset.text_columns:
        return None
    return copies if (copies := dataset.copies) and copies.design_effect > UNDERSTATED else None


def _grouped_by_cluster(chunk: Chunk) -> Chunk:
    assert chunk.clusters is not None
    return replace(chunk, groups=chunk.clusters[:, 0])


def _grouped_by_copy(with_unused: bool, chunk: Chunk) -> Chunk:
    return replace(chunk, groups=row_hashes(chunk, with_unused))


def _clustered_by_group(chunk: Chunk) -> Chunk:
    assert chunk.groups is not None
    return replace(chunk, clusters=chunk.groups[:, None])


def _clustered_by_copy(with_unused: bool, chunk: Chunk) -> Chunk:
    return replace(chunk, clusters=row_hashes(chunk, with_unused).view("int64")[:, None])


def _timed(name: str, chunk: Chunk) -> Chunk:
    return replace(chunk, time=cast("Numbers", chunk.columns[name]).values)
