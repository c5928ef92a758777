"""Each row's fit and influence."""

from dataclasses import replace

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis
from slopewise.inference.analyses.analysis_table import AnalysisTable
from slopewise.inference.analyses.uncertainty import root_in_slots, statistics_of
from slopewise.inference.analyses.within_levels import absorbed_columns
from slopewise.inference.covariance.row_terms import RowTerms, information_of
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.notes import listing


def diagnose_rows(batch: Batch) -> dict[str, Array]:
    """The batch has its targets, and no weight in rows that have none."""
    model, block, target = batch.model, batch.block, batch.model.target
    has_target = block.weights > 0
    if not target.classifies:
        fitted = target.link.mean(batch.scores)[0]
        residual = target.in_own_units(block.target[:, 0]) - fitted
    elif target.has_positive_class:
        fitted = batch.scorer.probabilities(batch.scores)[1]
        residual = block.target - fitted
    else:
        own = batch.scorer.probabilities(batch.scores)[block.target, np.arange(len(block))]
        fitted = np.where(has_target, own, np.nan)
        residual = 1 - fitted
    is_estimated = has_target.copy()
    for missing in batch.gaps.values() if model.schema.missing != "impute" else ():
        is_estimated &= ~missing
    influence = np.full((2, len(block)), np.nan)
    if is_estimated.any() and not (
        model.thresholds.size or model.record.random or absorbed_columns(model)
    ):
        estimated = batch.encoded(block.take(np.flatnonzero(is_estimated)))
        influence[:, is_estimated] = _influence(batch, estimated)
    fitted = fitted.copy()
    fitted[list(batch.damaged)] = np.nan
    residuals = {"residual": residual}
    if target.transform:
        residuals["transformed_residual"] = block.target[:, 0] - batch.scores[0]
    return {
        "fitted": fitted,
        **{name: np.where(has_target, own, np.nan) for name, own in residuals.items()},
        "leverage": influence[0],
        "cooks_distance": influence[1],
    }


def _influence(batch: Batch, block: Block) -> Array:
    model, statistics = batch.model, statistics_of(batch.model, "diagnostics")
    information, root = statistics.information, statistics.covariance_root
    assert information is not None and root is not None
    root = root / np.sqrt(information.noise) if information.root is None else information.root
    if information.class_weights is not None:
        block = replace(block, weights=block.weights * information.class_weights[block.target])
    rows = RowTerms(
        basis=Basis.of(np.ones(block.slots, bool), np.ones(block.slots)),
        family=model.target.family,
        counts=False,
        class_weights=None,
        absorbed=None,
        information=information_of(model.target.family, information.root is not None),
        coef=batch.scorer.coef,
        root=root_in_slots(model, batch.design, root),
    )
    parts = []
    for run in rows.runs(block.centred(batch.scorer.centre)):
        slopes, variance, hats = rows.left_out(run, run.weights)
        parts.append([np.einsum("kn,nkl,ln->n", slopes, variance, slopes) * run.weights**2, hats])
    distance, leverage = np.hstack(parts)
    distance /= information.parameters * information.noise
    return np.array([leverage, np.where(np.abs(1 - leverage) > 1e-9, distance, np.nan)])


def joined_diagnostics(model: Model, parts: list[dict[str, Array]]) -> AnalysisTable:
    figures = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    lines = []
    if model.thresholds.size:
        lines.append("An ordinal model has no leverage.")
    elif model.record.random:
        lines.append("The fitted values include the random effects. A mixed model has no leverage.")
    elif names := absorbed_columns(model):
        lines.append(
            f"There is no leverage or Cook's distance: the levels of {listing(names)} are "
            "absorbed, and their covariance is not kept."
        )
    elif np.isnan(figures["leverage"]).any():
        lines.append("A row that the estimates leave out, as for a missing value, has no leverage.")
    if model.target.classifies:
        whose = "the positive" if model.target.has_positive_class else "the row's own"
        lines.append(f"The fitted value is the probability of {whose} class.")
    return AnalysisTable(
        title="Diagnostics",
        labels={"row": np.arange(1, 1 + len(figures["fitted"]))},
        figures=figures,
        lines=lines,
        headings={"cooks_distance": "Cook's distance"},
    )
