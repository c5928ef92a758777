"""Whether shrinking a large category's levels hands part of their effects to other terms.

It does where the levels share a column, as when large firms both pay more and train more. The
test is Hausman's (1978): one Newton step from the shrunk estimate towards the one within levels.
"""

import math
from dataclasses import replace

import numpy as np

from slopewise.engine.hessian.within import project, within
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.fixed_effects import Absorption, largest
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor

_CRITICAL = 3.0  # standard errors, for a single term
_MATERIAL = 0.02  # of a row's noise: the variance of the scores that a term wrongly claims
_PRIOR = 1e-8  # of a column's square; keeps a column that is constant within levels from moving


def many_levels(problem: Problem) -> Absorption | None:
    """The categories that a classical fit would absorb, or else the largest."""
    if absorption := Absorption.of(problem):
        return absorption
    found = Absorption(problem, largest(problem))
    return found if found.placed and found.is_affordable else None


def confounded_slots(absorption: Absorption, shrunk: Fit, noise: float) -> Array:
    """``noise`` is the dispersion."""
    problem, coef = absorption.problem, shrunk.coef
    objective = replace(absorption.on_all_rows(), family=shrunk.objective.family)
    projection = project(objective, coef, objective.family.curvature)
    inner, params = within(objective, projection, coef)
    if inner.basis.size == 1:
        return np.zeros(0, int)
    point, hessian = inner.evaluate_with_hessian(params)
    curvature = hessian[0, 0]
    factor = Factor(hessian[1:, 1:] + _PRIOR * curvature * np.eye(len(hessian) - 1))
    step, root = factor.solve(point.gradient[0, 1:]), factor.inverse_root()
    variances = np.einsum("ij,ij->j", root, root) * noise / problem.observations
    is_evident = step**2 > variances * (_CRITICAL**2 + 2 * math.log(len(step)))
    is_material = step**2 * curvature > _MATERIAL * noise
    return absorption.levels.others[inner.basis.plain[1:][is_evident & is_material]]
