"""Intervals for a new row's own target: by the model's learned spread, or else R's."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.inference.analyses import new_levels
from slopewise.inference.analyses.analysis_table import chosen_level
from slopewise.inference.analyses.intervals import as_predicted, gap_sizes, rows_a_tile
from slopewise.inference.analyses.uncertainty import root_in_slots
from slopewise.inference.distributions import critical
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.expressions import Across, Constant, Expression, Input, Lookup, call, total
from slopewise.terms.columns import Labels
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature


def has_normal_intervals(model: Model) -> bool:
    """Those of R's ``predict.lm``, which hold if the noise is normal and of one variance."""
    statistics = model.record.statistics
    has_covariance = statistics is not None and statistics.covariance_root is not None
    return has_covariance and model.target.family.is_quadratic


def has_prediction_intervals(model: Model) -> bool:
    return bool(model.spreads) or has_normal_intervals(model)


def check_prediction_intervals(model: Model) -> None:
    if has_prediction_intervals(model):
        return
    if model.target.classifies or model.target.family.response.has_trials:
        raise InputError(
            "Prediction intervals are for amounts and counts, not for classes or for successes "
            "among trials. Ask for a confidence interval of the probability."
        )
    raise InputError(
        "This model has no prediction intervals: it has no rows to spare for them, was fitted by "
        "partial_fit, or was saved by an earlier slopewise. Fit it again, to more rows."
    )


def prediction_intervals(batch: Batch, level: float | None) -> Array:
    """Lower and upper bounds, by rows and targets."""
    check_prediction_intervals(model := batch.model)
    level = chosen_level(model, level)
    if not model.spreads:
        return _normal(batch, level)[..., None]
    pairs = zip(model.spreads, model.target.link.mean(batch.scores), strict=True)
    ends = new_levels.ends(batch, level) if new_levels.has_levels(model) else None
    return np.stack([spread.bounds(means, level, ends) for spread, means in pairs], axis=-1)


def bound_expressions(model: Model, level: float | None, scores: Expression) -> list[Expression]:
    """The same for export: the lower and the upper bound of each target in turn."""
    level = chosen_level(model, level)
    if not model.spreads:
        return _normal_expressions(model, level, scores)
    means, units = model.target.link.expression(scores), np.eye(len(model.spreads))
    each = [Across(means * unit, "sum") for unit in units] if len(units) > 1 else [means]
    pairs = zip(model.spreads, each, strict=True)
    ends = new_levels.end_expressions(model, level, scores) if new_levels.has_levels(model) else []
    return [bound for spread, mean in pairs for bound in spread.expressions(mean, level, ends)]


def _normal_parts(model: Model, level: float) -> tuple[Array, float, float]:
    """The root of the estimates' covariance, the variance of the noise, and the t quantile."""
    statistics = model.record.statistics
    assert statistics is not None and statistics.covariance_root is not None
    noise = (statistics.figures["sigma"] or 0) ** 2
    return as_predicted(model, statistics.covariance_root), noise, critical(level, statistics.df)


def _unknown_levels(feature: Feature) -> Array:
    """By code: a level that is missing or unseen could have been any."""
    return np.isin(np.arange(len(feature.levels) + 1), [feature.missing_code, len(feature.levels)])


def _normal(batch: Batch, level: float) -> Array:
    model, (root, noise, reach) = batch.model, _normal_parts(batch.model, level)
    lines = root_in_slots(model, batch.design, root)[:, 0]

    def variances(block: Block) -> Array:
        return np.sum(block.centred(batch.scorer.centre).times(lines) ** 2, axis=0)

    scores, variance = batch.scores[0], batch.each(variances, rows_a_tile(len(lines))) + noise
    unknown = dict(batch.gaps)
    for name, column in batch.columns.items():
        if isinstance(column, Labels):
            feature = batch.design.named[name]
            unknown[name] = _unknown_levels(feature)[feature.codes(column)]
    for columns, sizes in gap_sizes(model, batch.design):
        gaps = [unknown[name] for name in columns if name in unknown]
        variance += np.sum(sizes**2) * np.any(gaps, axis=0)
    ends = scores + reach * np.sqrt(variance) * [[-1], [1]]
    transform = model.target.transform
    return np.sort(transform.inverse(ends), axis=0) if transform else ends


def _normal_expressions(model: Model, level: float, scores: Expression) -> list[Expression]:
    root, noise, reach = _normal_parts(model, level)
    root = np.linalg.qr(root[:, 0]).R  # half of which is zeros, and drops out
    design = model.design
    design = replace(design, offsets=()) if isinstance(design, TableDesign) else design
    lines = total([Constant(root[:, 0]), *design.expressions(root[:, 1:], model.centre)])
    variance = total([Across(lines * lines, "sum") + noise, *_gap_variances(model)])
    half = call("sqrt", variance) * reach
    if (transform := model.target.transform) is None:
        return [scores - half, scores + half]
    plain = replace(transform, correction=0.0)
    ends = [plain.expression(scores - half), plain.expression(scores + half)]
    return ends if transform.factor > 0 else ends[::-1]


def _gap_variances(model: Model) -> Iterator[Expression]:
    def is_unknown(name: str) -> Expression:
        if (feature := model.design.named[name]).is_category:
            return Lookup(Input(name, "code"), _unknown_levels(feature) * 1.0)
        return Input(name, "missing")

    for columns, sizes in gap_sizes(model, model.design):
        yield call(">", total(list(map(is_unknown, columns))), 0.0) * float(np.sum(sizes**2))
