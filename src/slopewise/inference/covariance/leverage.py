"""A sample of the rows' leverages and standardised residuals, for plots."""

from functools import partial
from typing import NamedTuple

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.row_terms import RowTerms
from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import scatter

_POINTS = 2000


class Leverages(NamedTuple):
    """It comes from rows, so it is never saved."""

    rows: Array  # from 1
    leverage: Array
    residuals: Array  # Pearson's, standardised
    is_sampled: Array  # or else it is here only because it is influential
    parameters: float


def leverages(covariance: Covariance, dispersion: float, influential: list[float]) -> Leverages:
    one_in = -(-covariance.objective.moments.rows // _POINTS)
    of_block = partial(_points, covariance.rows, one_in, np.array(influential) - 1)
    rows, leverage, residuals, is_sampled = np.hstack(covariance.objective.source.reduce(of_block))
    residuals = residuals / np.sqrt(dispersion)
    return Leverages(rows + 1, leverage, residuals, is_sampled > 0, covariance.parameters)


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _points(terms: RowTerms, one_in: int, influential: Array, block: Block) -> list[Array]:
    numbers = block.row_numbers
    is_sampled = scatter(numbers, one_in, 0) == 0
    chosen = np.flatnonzero((is_sampled | np.isin(numbers, influential)) & (block.weights > 0))
    if not len(chosen):
        return []
    some = block.take(chosen)
    slopes, _, leverage = terms.left_out(some, some.weights)
    information = terms.information(some.scores(terms.coef), terms.family.expand(some.target))[0]
    residuals = -slopes[0] * np.sqrt(some.weights * (1 - leverage) / information)
    points = np.array([numbers[chosen], leverage, residuals, is_sampled[chosen]])
    return [points[:, np.isfinite(residuals) & (leverage < 1 - 1e-9)]]
