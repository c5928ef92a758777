"""Which options a fit refuses. Advice is put to the same check, so none is given in vain."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.errors import Advice, InputError
from slopewise.families import FAMILIES
from slopewise.fitting.rows.independence import time_column
from slopewise.fitting.spec.spec import Spec
from slopewise.support.inputs import fit_offset
from slopewise.support.notes import Note
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.functions.smooth import Smooth


def check(spec: Spec, dataset: Dataset) -> None:
    """Every refusal that the options and the kind of data decide, before anything is fitted."""
    plan, is_clustered = dataset.plan, dataset.has("clusters")
    has_smooth = isinstance(plan, Plan) and any(isinstance(term, Smooth) for term in plan.terms)
    is_sparse = isinstance(plan, MatrixDesign) and plan.lifted is not None
    faults = {
        "A formula is fitted without a penalty, so leave alpha out. For a penalised fit use "
        "features and terms.": spec.has_formula and spec.alpha not in ("auto", 0),
        "A formula says what is fitted, so leave flexible out. It can hold curves, such as "
        "spline(x, 4).": spec.has_formula and spec.flexible,
        "A formula is fitted exactly, not by gradient descent.": spec.has_formula and spec.descent,
        "Firth's method is a penalty of its own. Use spline in place of smooth.": has_smooth
        and spec.firth,
        "Levels cannot be absorbed beside a smooth. Use spline in its place.": has_smooth
        and spec.absorb,
        "flexible needs a table or a dense array, and this is sparse. Leave it out, or make the "
        "columns dense.": is_sparse and spec.flexible,
    }
    for message, applies in faults.items():
        if applies:
            raise InputError(message)
    spec.check_for(dataset.target)
    spec.check_text(dataset.text_columns, is_clustered)
    spec.check_effects(dataset.target, is_clustered, dataset.has("groups"))
    _check_errors(spec, dataset)
    _check_without_errors(spec, dataset)


def _check_without_errors(spec: Spec, dataset: Dataset) -> None:
    """What only standard errors would use, in a fit that is to have none."""
    is_given = spec.alpha not in ("auto", 0) or spec.descent is not None
    has_none = is_given or not spec.wants_errors or len(dataset.target.prediction_names) > 1
    # Folds, and strengths that are learned, also heed which rows are related.
    is_idle = is_given and not (spec.tunes or spec.held_out)
    faults = {
        "level": has_none and not spec.flexible and spec.level != Spec.level,
        'errors="classic"': (has_none or spec.flexible) and spec.errors == "classic",
        **{name: is_idle and dataset.has(name) for name in ("groups", "time")},
    }
    for name, applies in faults.items():
        if applies:
            raise InputError(
                f"{name} would have no effect, since this fit has no standard errors. Those need "
                "an exact, unpenalised fit of one target. Leave it out."
            )


def _check_errors(spec: Spec, dataset: Dataset) -> None:
    errors, has_clusters = spec.errors, dataset.has("clusters")
    is_clustered = has_clusters or dataset.has("groups")
    is_reweighted = spec.weight_kind == "sampling" or spec.class_weight is not None
    has_time = dataset.has("time") or time_column(dataset) is not None
    is_classical = spec.alpha in ("auto", 0) and not (spec.flexible or spec.descent)
    allows_for_time = errors in ("auto", "hac") and is_classical and not is_clustered
    faults = {
        f"Clustered errors have no {errors} form. Use cr2, hc0 or hc1, or leave errors out.": (
            is_clustered and errors in ("hc2", "hc3", "hac", "quasi")
        )
        or (has_clusters and errors == "classic"),
        f"Under class weights or sampling weights, {errors} errors would be wrong. Leave errors "
        "out.": is_reweighted and errors in ("classic", "quasi"),
        "cr2 errors need cluster or groups.": errors == "cr2" and not is_clustered,
        "cr2 errors take one way of clustering, not two.": errors == "cr2"
        and has_clusters
        and dataset.store.first(_ways) > 1,
        "hac errors need time: a column of dates or numbers that puts the rows in order.": (
            errors == "hac" and not has_time
        ),
        'time is for split="time", or for the default or hac errors of an unpenalised fit without '
        "clusters. Leave it out.": dataset.has("time")
        and not (spec.splits_in_time or allows_for_time),
        "margins are of the classes' real shares, so leave class_weight out.": spec.margins
        and spec.class_weight is not None,
    }
    for message, applies in faults.items():
        if applies:
            raise InputError(message)


def _ways(chunk: Chunk) -> int:
    return 0 if chunk.clusters is None else int(chunk.clusters.shape[1])


def accepts(spec: Spec, dataset: Dataset, options: dict[str, Any]) -> bool:
    """Whether the same fit would be taken with these options changed."""
    changes = dict(options)
    try:
        if "model" in changes:
            dataset = _as_model(dataset, changes.pop("model"))
        changed = replace(spec, **changes)
        if changed.earlier_model is not None:
            changed.check_start()
        check(changed, dataset)
    except InputError:
        return False
    return True


def _as_model(dataset: Dataset, name: str) -> Dataset:
    target = replace(dataset.target, family=FAMILIES[name]())
    if dataset.schema.has_offset:
        offset = np.zeros((0, dataset.target.family.outputs))
        fit_offset(offset, target.family.outputs, target.family.has_free_shift)
    return replace(dataset, target=target)


def worded(message: str, advice: tuple[Advice, ...], spec: Spec, dataset: Dataset) -> str:
    def can_follow(one: Advice) -> bool:
        changes = any(getattr(spec, name, None) != new for name, new in one.options.items())
        return changes and accepts(spec, dataset, one.options)

    sentences = (one.text if can_follow(one) else one.otherwise for one in advice)
    return " ".join([message, *filter(None, sentences)])


def advised(notes: list[Note], spec: Spec, dataset: Dataset) -> list[Note]:
    """Each message, followed by as much of its advice as this fit can take."""
    return [
        replace(note, message=worded(note.message, note.advice, spec, dataset), advice=())
        for note in notes
    ]


@contextmanager
def advising(spec: Spec, dataset: Dataset) -> Iterator[None]:
    """The same for a refusal."""
    try:
        yield
    except InputError as error:
        if error.advice:
            error.args, error.advice = (worded(str(error), error.advice, spec, dataset),), ()
        raise
