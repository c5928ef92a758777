"""Judge a way of fitting on rows that it has not seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.engine.sources.source import add
from slopewise.errors import InputError
from slopewise.fitting.rows.batches import score
from slopewise.fitting.rows.independence import holds_out_clusters
from slopewise.fitting.spec.folds import Folds
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.validation.cross_validation import CrossValidation
from slopewise.fitting.validation.folds import Split
from slopewise.fitting.validation.new_levels import as_new, of_many_levels
from slopewise.fitting.validation.overfitting import Judge
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.support.notes import Note, count, listing
from slopewise.terms.plain.random_effects import random_terms

Fitter = Callable[[Dataset, Spec], Model]
_STAGE = "Held-out folds"


def _score_folds(fit: Fitter, spec: Spec, validation: CrossValidation) -> list[metrics.Sums]:
    folds = validation.fits(lambda split: fit(split.training, spec), _STAGE)
    sums = (score(model, test, validation.dataset.rows) for model, test in folds)
    return [one for one in sums if one.rows]


def _merge(sums: list[metrics.Sums]) -> metrics.Sums:
    return reduce(add, sums)


def _is_table_of_shares(dataset: Dataset) -> bool:
    is_split = dataset.weights != "none" and not (dataset.has("groups") or dataset.has("clusters"))
    can_be_dealt = dataset.are_counts and dataset.weights == "whole"
    return is_split and not can_be_dealt and dataset.is_frequency_table


def hold_out(
    fit: Callable[[Split], Model], dataset: Dataset, folds: Folds, judge: Judge, notes: list[Note]
) -> tuple[metrics.Sums | None, dict[str, Any]]:
    """Also the method, and the figures for new levels where a category has many."""
    if _is_table_of_shares(dataset):
        message = (
            "There are no held-out figures: each row stands for all the cases of one outcome, "
            "and weights that are not counts cannot be split. Give the counts as weights."
        )
        notes.append(Note("folds", message))
        return None, {}
    validation = CrossValidation.for_figures(dataset, folds)
    sums, for_new, names = [], [], of_many_levels(dataset)
    for model, test in validation.fits(fit, _STAGE):
        if (own := score(model, test, dataset.rows)).rows:
            sums.append(own)
            for_new += [score(model, as_new(test, model, names), dataset.rows)] if names else []
    if faults := validation.faults:
        notes.append(
            Note(
                "folds",
                f"Held-out figures lack {count(len(faults), 'fold')} that could not be fitted. "
                f"{faults[0]}",
            )
        )
    if (chunk := dataset.chunk) is not None and dataset.target.classifies:
        counts = chunk.weights if dataset.are_counts else chunk.weights > 0
        sizes = np.bincount(chunk.target, counts, len(dataset.target.classes))
        if rare := [
            f"{c} ({count(n, 'row')})"
            for c, n in zip(dataset.target.coded, sizes, strict=True)
            if n < folds.count
        ]:
            lone = " A class's only row is never held out." if (sizes == 1).any() else ""
            notes.append(
                Note(
                    "rare_class",
                    f"Class {listing(rare)} is too rare to be in every fold, so held-out figures "
                    f"say little about it.{lone}",
                )
            )
    if not sums:
        return None, {}
    how = "one split" if validation.is_one_split else count(len(sums), "fold")
    about: dict[str, Any] = {"method": how + (" in time order" if folds.split == "time" else "")}
    merged = _merge(sums)
    if names:
        notes += judge.new_level_notes(names, merged, _merge(for_new))
        about |= {"new_levels_of": names, "new_levels": _main_figures(for_new, dataset)}
    return merged, about


def tune_threshold(fit: Fitter, dataset: Dataset, spec: Spec, alpha: float) -> float:
    plain = replace(spec, threshold=0.5, alpha=alpha if spec.alpha == "cv" else spec.alpha)
    if not (sums := _score_folds(fit, plain, CrossValidation.for_figures(dataset, spec.cv))):
        raise InputError("There are too few rows to tune a threshold on. Give it as a number.")
    merged = _merge(sums)
    assert isinstance(merged, metrics.ClassSums)
    cut = merged.scores.ranking(0).best_cut(str(spec.threshold))
    return float(np.clip(dataset.target.family.link.mean(np.array(cut)), 1e-13, 1 - 1e-13))


def held_out_context(fit: Fitter, dataset: Dataset, spec: Spec) -> dict[str, Any]:
    """What it takes to read the held-out figures rightly."""
    straight = _straight_figures(fit, dataset, spec) if spec.flexible else None
    context = {"scope": _scope(dataset, spec), "straight": straight}
    return {key: value for key, value in context.items() if value}


def _scope(dataset: Dataset, spec: Spec) -> str | None:
    """Whether held-out rows share their clusters with the rows that predict them."""
    if dataset.has("groups"):
        roles = dataset.plan.roles if isinstance(dataset.plan, Plan) else None
        return "new clusters" if roles and roles.groups in roles.clusters else "new groups"
    if dataset.has("clusters"):
        return "new clusters" if holds_out_clusters(dataset) else "known clusters"
    is_mixed = isinstance(dataset.plan, Plan) and random_terms(dataset.plan.terms)
    return "known levels" if spec.absorb or is_mixed or of_many_levels(dataset) else None


def _straight_figures(fit: Fitter, dataset: Dataset, spec: Spec) -> dict[str, Any] | None:
    """The held-out figures of the default fit, on the folds of a flexible one."""
    validation = CrossValidation.for_figures(dataset, spec.held_out)
    plain = replace(spec, flexible=False)
    sums = _score_folds(fit, plain, validation)
    return None if validation.faults or not sums else _main_figures(sums, dataset)


def _main_figures(sums: list[metrics.Sums], dataset: Dataset) -> dict[str, Any]:
    figures = _merge(sums).figures(dataset.target)
    return {key: value for key, value in figures.items() if not isinstance(value, list | dict)}
