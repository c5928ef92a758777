"""Confidence intervals for each row's prediction."""

from collections.abc import Iterator

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.families.links import LogitLink
from slopewise.families.ordered import Ordered
from slopewise.inference.analyses.analysis_table import chosen_level
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE, root_in_slots
from slopewise.inference.analyses.within_levels import absorbed_columns
from slopewise.inference.degrees import Degrees
from slopewise.inference.distributions import critical
from slopewise.inference.level_effects import to_least_effects
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.notes import listing
from slopewise.terms.designs.design import Design

_TILE_CELLS = 1 << 19


def rows_a_tile(lines: int) -> int:
    return max(16, _TILE_CELLS // lines)


def for_intervals(model: Model) -> Model:
    """The fit that is tested; but a mixed model's lacks the random effects."""
    return model if model.record.random else model.tested


def has_confidence_intervals(model: Model) -> bool:
    statistics = model.record.statistics
    has_covariance = statistics is not None and statistics.covariance_root is not None
    return has_covariance and not model.record.status.get("held")


def intervals(batch: Batch, level: float | None) -> Array:
    """Lower and upper bounds, by rows, and for a classifier by classes."""
    model, target, statistics = batch.model, batch.model.target, batch.model.record.statistics
    if model.record.random:
        raise InputError(
            "A mixed model has no confidence intervals for single rows. means gives those of a "
            "typical level, random_effects each level's error, and amounts and counts have "
            "prediction intervals."
        )
    absorbed = absorbed_columns(model)
    if absorbed and statistics and statistics.covariance_root is None:
        raise InputError(
            f"This model has no confidence intervals: the levels of {listing(absorbed)} are "
            "absorbed, and their covariance is not kept. They need a fit of at most "
            f"{LARGEST_SAVED_COVARIANCE} parameters, with none absorbed."
        )
    if (
        statistics is None
        or statistics.covariance_root is None
        or not has_confidence_intervals(model)
    ):
        raise InputError(
            "This model has no confidence intervals. They need an exact fit of one target with "
            f"standard errors, at most {LARGEST_SAVED_COVARIANCE} parameters, and neither a "
            "penalty nor separated classes."
        )
    level, root = chosen_level(model, level), statistics.covariance_root
    slots = root_in_slots(model, batch.design, as_predicted(model, root))
    flat, degrees = slots.reshape(-1, slots.shape[-1]), Degrees.of(statistics)
    link = LogitLink() if target.family.has_free_shift else target.family.class_link

    by_columns = None
    if degrees.dfs is not None:
        units = as_predicted(model, np.eye(1 + model.design.size))
        by_columns = model.slot_coefficients(batch.design, units[:, 0], units[:, 1:])

    def bounds(block: Block) -> Array:
        scores = batch.scorer.scores(block)
        spread = (
            block.centred(batch.scorer.centre).times(flat).reshape(*slots.shape[:2], len(block))
        )
        spread = np.concatenate([spread, *_filled_in(batch, block)])
        if target.family.has_free_shift:
            scores, spread = _against_rest(scores, spread)
        if isinstance(response := target.family.response, Ordered):
            assert statistics.thresholds is not None and statistics.thresholds.cuts_root is not None
            cuts_root = statistics.thresholds.cuts_root
            scores, spread = _by_stretch(response, scores, spread, cuts_root)
        df: Array | float | None = degrees.df
        if by_columns is not None:
            columns = block.centred(batch.scorer.centre).times(by_columns)
            df = degrees.roughly(columns.T[:, None])
        reach = critical(level, df)
        half = reach * np.sqrt((spread**2).sum(axis=0))
        ends = np.stack([scores - half, scores + half])
        if target.transform:
            return target.transform.mean_bounds(scores, half, reach)
        if target.has_positive_class:
            ends = np.concatenate([link.complement(ends[::-1]), ends], axis=1)[:, target.order]
        return link.mean(ends if link.rises else ends[::-1])

    batch.check()
    ends = batch.each(bounds, rows_a_tile(len(flat) + len(root) * model.thresholds.size))
    ends = ends.transpose(0, 2, 1)
    return ends if target.classifies else ends[..., 0]


def as_predicted(model: Model, changes: Array) -> Array:
    """What changes of the estimates do to the coefficients that predict."""
    information = model.record.statistics.information if model.record.statistics else None
    if model.moved is None or information is None or information.aliases is None:
        return changes
    return changes + to_least_effects(model, information.aliases, changes).change


def gap_sizes(model: Model, design: Design) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Where the estimates never saw a gap, its column could have had any of its usual values.

    Each term's columns, and the deviations of its part of the scores: coefficients by outputs.
    """
    if model.schema.missing != "impute":
        sizes = (model.coef * model.deviation).T
        yield from ((term.columns, sizes[coefs]) for term, coefs, _ in design.placed)


def _filled_in(batch: Batch, block: Block) -> Iterator[Array]:
    for columns, sizes in gap_sizes(batch.model, batch.design) if batch.gaps else ():
        if gaps := [batch.gaps[name][block.numbers] for name in columns if name in batch.gaps]:
            yield sizes[:, :, None] * np.any(gaps, axis=0)


def _by_stretch(
    response: Ordered, scores: Array, spread: Array, cuts_root: Array
) -> tuple[Array, Array]:
    """The same as ``_against_rest``, for ordered classes."""
    edges = np.pad(cuts_root, [(0, len(spread) - len(cuts_root)), (1, 1)])[:, :, None]
    lower, upper = response.class_score_slopes(scores)
    moved = lower * (spread - edges[:, :-1]) - upper * (spread - edges[:, 1:])
    return response.class_scores(scores), moved


def _against_rest(scores: Array, spread: Array) -> tuple[Array, Array]:
    """Each class's log-odds against all others, and by the delta method its root of variance."""
    odds, spreads = np.empty_like(scores), np.empty_like(spread)
    for k in range(len(scores)):
        others = np.arange(len(scores)) != k
        rest = np.logaddexp.reduce(scores[others], axis=0)
        odds[k] = scores[k] - rest
        spreads[:, k] = spread[:, k] - (spread[:, others] * np.exp(scores[others] - rest)).sum(
            axis=1
        )
    return odds, spreads
