"""The figures of a whole classical fit: R2, deviance, likelihood and AIC."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.families import Family, FitTotals
from slopewise.support.arrays import Array

Figures = dict[str, float | None]


class Losses(NamedTuple):
    """Mean losses, and what scales them to the whole."""

    fitted: float
    null: float
    observations: float
    residual_df: float
    mean_trials: float
    weight: float  # of all rows, on the scale that the figures are given in
    dispersion: float  # the variance of an observation of average weight


def explained_figures(family: Family, losses: Losses, has_intercept: bool) -> Figures:
    weight, rows = losses.weight, losses.observations
    explained = 1 - losses.fitted / losses.null if losses.null > 0 else None
    figures: Figures = {"observations": rows, "df_residual": losses.residual_df}
    if family.is_quadratic:
        adjusted = (rows - has_intercept) / losses.residual_df
        figures["r2"] = explained
        figures["adjusted_r2"] = None if explained is None else 1 - (1 - explained) * adjusted
        figures["sigma"] = math.sqrt(losses.dispersion * weight / rows)
    elif family.has_deviance:
        size = weight if family.has_dispersion else rows * losses.mean_trials
        figures["pseudo_r2" if family.classifies else "deviance_explained"] = explained
        figures |= {"deviance": 2 * size * losses.fitted, "null_deviance": 2 * size * losses.null}
        if family.has_dispersion:
            figures["dispersion"] = losses.dispersion * weight / rows
    return figures


def log_likelihood(objective: Objective, losses: Losses, weights_are_counts: bool) -> float | None:
    totals = FitTotals(
        observations=losses.observations,
        weight=objective.moments.weight,
        mean_loss=losses.fitted,
        weights_are_counts=weights_are_counts,
        sum_rows=lambda term: objective.source.reduce(partial(_row_sum, term)),
    )
    return objective.family.log_likelihood(totals)


def criteria(maximum: float | None, parameters: float, observations: float) -> Figures:
    prices = {"aic": 2, "bic": math.log(observations)}
    return {
        name: None if maximum is None else price * parameters - 2 * maximum
        for name, price in prices.items()
    }


def _row_sum(term: Callable[[Array, Array], Array], block: Block) -> float:
    rows = block.with_weight()
    return float(np.sum(term(rows.target.T, rows.weights)))
