"""The facts of a fit, for the table of conflicts. Advice is put to the same check."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.errors import Advice, InputError
from slopewise.families import FAMILIES, Logistic
from slopewise.families.links import Bounded
from slopewise.families.target import Target
from slopewise.fitting.rows.independence import holds_out_clusters, time_column
from slopewise.fitting.rows.weights import weight_kind
from slopewise.fitting.spec.spec import Spec
from slopewise.options import conflicts as fact
from slopewise.options.conflicts import given, refuse
from slopewise.support.inputs import fit_offset
from slopewise.support.notes import Note
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.plain.random_effects import random_terms


def check_early(spec: Spec, more: dict[str, Any]) -> None:
    """What can be refused before the data is read. ``more`` are facts that the spec lacks."""
    facts = _of_spec(spec) | more
    if not spec.is_penalised:  # what needs a penalty comes with advice, which needs the data
        del facts[fact.PENALTY]
    refuse(facts)


def check(spec: Spec, dataset: Dataset, *methods: str) -> None:
    """Every refusal that the options and the kind of data decide, before anything is fitted."""
    facts = _of_spec(spec) | _of_model(dataset.target) | _of_rows(spec, dataset)
    refuse(facts | dict.fromkeys(methods, True), dataset.target.family.name)


def check_for_batch(spec: Spec, target: Target, has_text: bool) -> None:
    """For ``partial_fit`` of a model that is already begun, whose options may have changed."""
    facts = {fact.PARTIAL_FIT: True, fact.ERRORS: False, "text": has_text}
    refuse(_of_spec(spec) | _of_model(target) | facts, target.family.name)


def _of_spec(spec: Spec) -> dict[str, Any]:
    descent, has_start = spec.descent, spec.earlier_model is not None
    return given(spec) | {
        "cv": False,  # only the caller knows whether it was given
        "print_every": descent and descent.print_every,
        fact.PENALTY: spec.is_penalised,
        fact.LASSO: spec.l1_ratio,
        fact.DESCENT: descent,
        fact.TUNING: spec.tunes,
        fact.TUNED_THRESHOLD: isinstance(spec.threshold, str),
        fact.NO_INTERCEPT: not spec.fit_intercept,
        fact.IN_TIME: spec.splits_in_time,
        fact.GPU: spec.device not in (None, "cpu"),
        fact.START: has_start,
        fact.TAKES_START: spec.takes_start,
        fact.FROM_MODEL: descent and has_start,
        fact.FOLDS: spec.tunes or spec.held_out,
        fact.EXACT: spec.may_be_classical and spec.wants_errors,
    }


def _of_model(target: Target) -> dict[str, Any]:
    family = target.family
    return {
        fact.CLASSIFIER: target.classifies,
        fact.TWO_CLASSES: target.has_positive_class,
        fact.ONE_SCORE: family.outputs == 1 and len(target.classes) <= 2,
        fact.ONE_PREDICTOR: family.outputs == 1,
        fact.ORDINAL: family.response.is_ordered,
        fact.SOFTMAX: family.has_free_shift,
        fact.LOGISTIC: type(family) is Logistic,
        fact.OWN_PARAMETERS: family.has_auxiliary,
        fact.HAS_EDGE: isinstance(family.link, Bounded),
        fact.COUNTS: family.checks_dispersion,
        fact.DEVIANCE: family.has_deviance,
    }


def _of_rows(spec: Spec, dataset: Dataset) -> dict[str, Any]:
    plan, has_clusters, has_groups = dataset.plan, dataset.has("clusters"), dataset.has("groups")
    is_exact = spec.may_be_classical and spec.wants_errors
    has_errors = is_exact and len(dataset.target.prediction_names) == 1 and not dataset.text_columns
    # Folds, and strengths that are learned, also heed which rows are related.
    has_folds = spec.tunes or spec.held_out
    learns = not (spec.is_penalised or spec.descent)
    mixed = _of_random_effects(spec, dataset)
    allows_for_time = spec.may_be_classical and spec.errors in ("auto", "hac") and not mixed
    return mixed | {
        "cluster": has_clusters,
        "groups": has_groups,
        "time": dataset.has("time"),
        "text": dataset.text_columns,
        fact.SMOOTH: isinstance(plan, Plan) and any(term.smooths for term in plan.terms),
        fact.SPARSE: isinstance(plan, MatrixDesign) and plan.lifted is not None,
        fact.STATISTICS: spec.asks_for_statistics(has_clusters),
        fact.ERRORS: has_errors,
        fact.INTERVALS: has_errors or spec.flexible or not dataset.target.classifies,
        fact.RELATED: has_clusters or has_groups,
        fact.TWO_WAYS: has_clusters and dataset.store.first(_ways) > 1,
        fact.HAS_TIME: dataset.has("time") or time_column(dataset),
        fact.USES_CLUSTERS: has_errors
        or ((has_folds or spec.flexible) and holds_out_clusters(dataset) and not has_groups),
        fact.USES_GROUPS: has_folds or learns,
        fact.USES_TIME: spec.splits_in_time
        or (allows_for_time and not (has_clusters or has_groups)),
    }


def _of_random_effects(spec: Spec, dataset: Dataset) -> dict[str, Any]:
    plan, family = dataset.plan, dataset.target.family
    if not (isinstance(plan, Plan) and (terms := random_terms(plan.terms))):
        return {}
    factors = {name for term in terms for name in term.factor.columns}
    has_likelihood = family.is_quadratic or not (
        family.has_dispersion or family.response.is_ordered
    )
    return {
        fact.RANDOM: True,
        fact.SAMPLING: weight_kind(dataset, spec) == "sampling",
        fact.OTHER_GROUPS: dataset.has("groups") and plan.roles.groups not in factors,
        fact.LAPLACE: has_likelihood and family.outputs == 1,
    }


def _ways(chunk: Chunk) -> int:
    return 0 if chunk.clusters is None else int(chunk.clusters.shape[1])


def accepts(spec: Spec, dataset: Dataset, options: dict[str, Any]) -> bool:
    """Whether the same fit would be taken with these options changed."""
    changes = dict(options)
    try:
        if "model" in changes:
            dataset = _as_model(dataset, changes.pop("model"))
        check(replace(spec, **changes), dataset)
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
