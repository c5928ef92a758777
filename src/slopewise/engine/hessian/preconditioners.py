"""Cheap stand-ins for the inverse Hessian."""

import numpy as np

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.objective import Objective
from slopewise.engine.objective.objective import LEAST_CURVATURE
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import RESOLVED_IN_SINGLE, Factor

_TRUST_IN_DIAGONAL = 0.1


def full(objective: Objective, params: Array) -> Solve:
    return Factor(objective.hessian(params)).solve


def rough(objective: Objective, params: Array) -> Solve:
    factor = Factor(objective.rough_hessian(params))
    return factor.solve if factor.smallest_pivot > RESOLVED_IN_SINGLE else full(objective, params)


def diagonal(objective: Objective, params: Array) -> Solve:
    curvatures = objective.hessian_diagonal(params)
    ridge = objective.basis.pull_diagonal(objective.penalty.diagonal)
    # Where the ridge outweighs the data, trusting the data's diagonal only spreads the spectrum.
    curvatures = np.where(ridge > 0, ridge + _TRUST_IN_DIAGONAL * (curvatures - ridge), curvatures)
    inverse = 1 / np.maximum(curvatures, LEAST_CURVATURE)
    return lambda gradient: objective.without_shift(objective.without_shift(gradient) * inverse)
