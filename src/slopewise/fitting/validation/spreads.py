"""What a model of amounts needs for its prediction intervals: residuals of rows left out.

Folds give those. Without folds, each row's score is moved as leaving it out would move it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.engine.blocks import Block
from slopewise.engine.strengths.held_out import left_out_variance
from slopewise.families.amounts import Count
from slopewise.families.glm import is_whole
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.freedom import mean_leverage
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.mixed.fit import MixedFit
from slopewise.fitting.rows.batches import score
from slopewise.inference import metrics
from slopewise.inference.analyses.prediction_intervals import has_normal_intervals
from slopewise.inference.metrics.scored import Scored
from slopewise.inference.spreads import Residuals, is_even, learn_spread
from slopewise.model import Model
from slopewise.model.model import Scorer
from slopewise.model.spread import Spread
from slopewise.support.arrays import Array

_FEWEST_ROWS = 5
_SLIGHT, _WHOLE = 0.002, 1 - 1e-6  # mean leverages: one that changes nothing, and an exact fit's


def spreads_of(
    model: Model,
    problem: Problem,
    found: Fit,
    dataset: Dataset,
    sums: tuple[metrics.Sums | None, metrics.Sums | None],
) -> tuple[Spread, ...]:
    """One for each target; none for classes or trials, or where R's intervals hold.

    ``dataset`` also has the rows that the estimates left out. ``sums`` are the training and the
    held-out figures, where those were wanted.
    """
    if model.target.classifies:
        return ()
    own, held_out = map(_scored, sums)
    if has_normal_intervals(model) and _are_normal(own := own or _sampled(model, problem), problem):
        return ()
    if held_out is None or (model.record.random and dataset.has("groups")):  # of known levels
        own = _scored(score(model, dataset)) if problem.state.leaves_gaps else own
        held_out = _as_left_out(own or _sampled(model, problem), problem, found)
    if held_out is None or np.any(model.target.family.response.trials(held_out.target) != 1):
        return ()
    each = [_learned(model, problem, held_out, at) for at in range(model.target.family.outputs)]
    return tuple(filter(None, each)) if all(each) else ()


def _scored(sums: metrics.Sums | None) -> Scored | None:
    return sums.scored if isinstance(sums, metrics.ErrorSums) else None


def _are_normal(rows: Scored, problem: Problem) -> bool:
    residuals = (rows.target - rows.scores)[:, 0] * np.sqrt(_precisions(rows, problem))
    return problem.spec.errors == "classic" or is_even(rows.scores[:, 0], residuals)


def _precisions(rows: Scored, problem: Problem) -> Array | float:
    return rows.weights if problem.weight_kind == "precision" else 1.0


def _sampled(model: Model, problem: Problem) -> Scored:
    of_block = partial(_some_scored, model.bind(problem.design), problem.moments.rows)
    return problem.raw_source.total(of_block)


def _some_scored(scorer: Scorer, all_rows: int, block: Block) -> Scored:
    rows = block.take(Scored.places(len(block), all_rows)).with_weight()
    return Scored(scorer.scores(rows).T, rows.target, rows.weights)


def _as_left_out(rows: Scored, problem: Problem, found: Fit) -> Scored | None:
    """All rows' scores are taken to be as uncertain. None where no row is to spare."""
    family = found.objective.family
    if isinstance(found, MixedFit):
        leverage = found.maximum.mode.edf / problem.distinct_rows
    else:
        leverage = mean_leverage(problem, found)
    if not _SLIGHT < leverage < _WHOLE:
        return rows if leverage <= _SLIGHT else None
    variance = leverage / (1 - leverage)
    if not family.is_quadratic:
        variance = left_out_variance(found.objective, found.coef, leverage)
    slopes = family.slopes(rows.scores.T, family.expand(rows.target))
    return replace(rows, scores=rows.scores + variance * slopes.T)


@np.errstate(over="ignore", invalid="ignore")
def _learned(model: Model, problem: Problem, rows: Scored, at: int) -> Spread | None:
    target, family = model.target, model.target.family
    means, targets = target.link.mean(rows.scores.T)[at], target.in_own_units(rows.target[:, at])
    if np.count_nonzero(kept := np.abs(means) < 1e150) < _FEWEST_ROWS:
        return None
    means, targets, weights = means[kept], targets[kept], rows.weights[kept]
    precisions: Array | float = 1.0
    if problem.weight_kind == "precision":
        precisions, weights = weights, np.ones(len(weights))
    elif problem.weight_kind == "sampling":
        weights = weights * weights.sum() / (weights @ weights)
    is_never_negative = not family.is_valid(np.array(-1.0)) or targets.min() >= 0
    return learn_spread(
        Residuals(means, targets, weights, precisions),
        is_relative=not target.link.has_units and is_never_negative and bool(means.min() > 0),
        ends=(0.0 if is_never_negative else None, None if family.is_valid(np.array(2.0)) else 1.0),
        is_whole=isinstance(family.response, Count) and bool(is_whole(targets).all()),
    )
