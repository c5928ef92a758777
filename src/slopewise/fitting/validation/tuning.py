"""``alpha="cv"``: the strength with the least held-out loss."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.engine.blocks import Block
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.paths import along, strengths
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.scoring import Score, score_named
from slopewise.fitting.validation.cross_validation import CrossValidation
from slopewise.inference import metrics
from slopewise.inference.row_sums import constant_score
from slopewise.model import Tuning
from slopewise.model.model import Scorer
from slopewise.support import limits
from slopewise.support.arrays import Array

_STRENGTHS = {True: 50, False: 30}  # with a lasso part, and without
_PATH_TERMS = 8
_PATIENCE = 8  # strengths past the best
_CLEARLY_WORSE = 1.02


def tune(dataset: Dataset, problem: Problem) -> tuple[float, Tuning]:
    """Each fold learns its own design and scaling. Only the grid comes from all rows."""
    spec = problem.spec
    score = None if spec.scoring is None else score_named(spec.scoring, problem.target)
    judge = _own_loss if score is None else partial(_scored, score)
    alphas = strengths(problem, _STRENGTHS[spec.l1_ratio > 0])
    curves, sizes, weights, validation = [], [], [], CrossValidation(dataset, spec.cv)
    for fold, test in validation.fits(lambda split: Problem.of(split.training, spec)):
        design = fold.design
        held_out, losses, nonzero = test.source(design), list[float](), []
        held_out = held_out.map(Block.with_weight, keep=True)
        for found in along(fold, alphas):
            coef = design.spread(found.coef[:, design.coef_slots])
            coef[:, 0] = found.coef[:, 0]
            loss, weight = judge(held_out, problem, fold, found, coef)
            losses.append(loss)
            nonzero.append(np.count_nonzero(coef[:, design.coef_slots].any(axis=0)))
        if score is not None and np.isnan(losses).any():
            validation.faults.append(
                f"the held-out rows have no {score.label}. Use fewer folds, or another scoring."
            )
            continue
        curves.append(losses)
        sizes.append(nonzero)
        weights.append(weight)
        # Weak penalties cost the most, and are of no use once every fold so far has turned up.
        mean = np.average([curve[: len(alphas)] for curve in curves], axis=0)
        beyond = np.flatnonzero(
            (np.arange(len(mean)) > mean.argmin() + _PATIENCE)
            & (mean > _CLEARLY_WORSE * mean.min())
        )
        if len(curves) > 1 and len(beyond) and score is None:  # other figures can turn down again
            alphas = alphas[: beyond[0] + 1]
    if not sum(weights):
        fault = validation.faults[-1] if validation.faults else "there are too few rows"
        raise InputError(f'alpha="cv" found no fold to fit: {fault}')
    table = np.array([curve[: len(alphas)] for curve in curves])
    mean = np.average(table, axis=0, weights=weights)
    errors = np.sqrt(
        np.average((table - mean) ** 2, axis=0, weights=weights) / max(len(table) - 1, 1)
    )
    best = int(mean.argmin())
    if spec.cv_rule == "1se":
        best = int(np.argmax(mean <= mean[best] + errors[best]))
    typical = np.mean([size[: len(alphas)] for size in sizes], axis=0)
    return float(alphas[best]), Tuning(
        alphas=alphas, losses=mean, std_errors=errors, nonzero=typical, rule=spec.cv_rule
    )


def _own_loss(
    held_out: Source, problem: Problem, fold: Problem, found: Fit, coef: Array
) -> tuple[float, float]:
    """The mean, and the weight of the rows."""
    classifies = problem.target.classifies
    # Cuts belong to the predictions. Losses with different scales or thetas do not compare.
    family = found.objective.family if classifies else problem.family
    total, weight = held_out.reduce(
        partial(_loss, family=family, coef=coef, centre=fold.centre, factors=fold.class_weights)
    )
    return total / (weight or 1) * (1 if classifies or isinstance(family, Quantile) else 2), weight


def _scored(
    score: Score, held_out: Source, problem: Problem, fold: Problem, found: Fit, coef: Array
) -> tuple[float, float]:
    """The same by another figure, as ``evaluate`` would give it."""
    family, threshold = found.objective.family, fold.spec.threshold
    has_deviance = family.response.metrics == "deviance"
    scorer = Scorer(
        target=replace(fold.target, family=problem.family if has_deviance else family),
        coef=coef,
        centre=fold.centre,
        threshold=0.5 if isinstance(threshold, str) else threshold,
        baseline=constant_score(found.objective) if has_deviance else 0.0,
    )
    with np.errstate(over="ignore"):
        sums = metrics.score(scorer, held_out)
        return min(score.loss(sums, scorer.target), limits.LARGEST_VALUE), sums.weight


def _loss(
    block: Block, family: Family, coef: Array, centre: Array | None, factors: Array | None
) -> tuple[float, float]:
    weights = block.weights if factors is None else block.weights * factors[block.target]
    with np.errstate(over="ignore"):  # a weak penalty may predict beyond all bounds
        values = family.loss(block.centred(centre).scores(coef), family.expand(block.target))
    values = (
        np.minimum(values, limits.LARGEST_VALUE**2)
        if family.greatest_curvature == np.inf
        else values
    )
    return float(values @ weights), float(weights.sum())


def with_path(tuning: Tuning, problem: Problem, chosen: Fit) -> Tuning:
    """Add how the largest coefficients of the chosen model grow along the path, on all rows."""
    sizes = np.abs(chosen.coef) * problem.moments.deviation
    slots = np.argsort(-sizes.max(axis=0), kind="stable")[:_PATH_TERMS]
    slots = slots[problem.has_coef[slots]]
    lines, deviation = sizes[:, slots].argmax(axis=0), problem.moments.deviation[slots]
    path = np.array(
        [found.coef[lines, slots] * deviation for found in along(problem, tuning.alphas)]
    )
    return replace(
        tuning, terms=[problem.design.slot_name(slot) for slot in slots.tolist()], path=path
    )
