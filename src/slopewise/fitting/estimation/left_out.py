"""How well a classical fit predicts rows that it has not seen, without folds."""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.row_terms import RowTerms
from slopewise.support.arrays import Array

CLEARLY = 0.02  # of the loss on new rows: what another fit must gain to predict in its place
_USUAL, _HIGH, _LONE = range(3)  # leverages: up to a half, above that, and one


def cost_of(parameters: float, rows: float) -> float:
    """What estimating so many adds to the mean loss of new rows, over the dispersion."""
    return 0.5 * parameters / max(rows - parameters, 1)


def left_out_loss(problem: Problem, found: Fit) -> float:
    """The mean loss of rows that are left out one at a time, by a Newton step."""
    covariance = Covariance(
        objective=found.objective,
        params=found.solution.params,
        counts=problem.weight_kind == "counts",
        class_weights=problem.class_weights,
        observations=problem.observations,
    )
    losses, weights = problem.source.reduce(partial(_left_out_sums, covariance.rows))
    # A row that decides a term alone is taken to fare like those that nearly do.
    alike = _HIGH if weights[_HIGH] else _USUAL
    lone = weights[_LONE] * losses[alike] / weights[alike] if weights[alike] else np.inf
    return float(losses[:_LONE].sum() + lone) / problem.moments.weight


@np.errstate(over="ignore", invalid="ignore")
def _left_out_sums(rows: RowTerms, block: Block) -> Array:
    """The losses and the weights, by leverage."""
    family, sums = rows.family, np.zeros((2, 3))
    for run in rows.runs(block.with_weight()):
        weights = rows.unit_weights(run)
        slopes, variance, leverage = rows.left_out(run, weights)
        scores = run.scores(rows.coef) + np.einsum("nkl,ln->kn", variance, slopes) * weights
        losses = family.loss(scores, family.expand(run.target))
        kinds = np.digitize(leverage, [0.5, 1 - 1e-9])
        sums += [np.bincount(kinds, line, 3) for line in (losses * run.weights, run.weights)]
    return sums
