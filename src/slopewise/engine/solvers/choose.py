"""Choose an exact method from the shape of the problem, and run it."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from slopewise.engine.hessian import class_factors, preconditioners
from slopewise.engine.objective import Objective
from slopewise.engine.objective.conditioning import (
    Redundancy,
    condition,
    conditioned_at,
)
from slopewise.engine.objective.sampling import sample, sample_size
from slopewise.engine.objective.separation import (
    Separation,
    complete_separation,
    find_separation,
)
from slopewise.engine.solvers.absorbed_newton import absorbed_newton
from slopewise.engine.solvers.dual_ascent import dual_ascent, has_dual
from slopewise.engine.solvers.large_newton import (
    MANY_PARAMETERS,
    Diagnosis,
    hessian_cost,
    large_newton,
)
from slopewise.engine.solvers.least_squares import least_squares
from slopewise.engine.solvers.newton import newton
from slopewise.engine.solvers.proximal_newton import ProximalNewton
from slopewise.engine.solvers.sampled_newton import Guide, sampled_newton
from slopewise.engine.solvers.steps.lbfgs import quasi_newton
from slopewise.engine.solvers.steps.restarts import past_stalls
from slopewise.engine.solvers.steps.solution import TOLERANCE, Solution
from slopewise.engine.solvers.truncated_newton import truncated_newton
from slopewise.engine.solvers.wide_ridge import wide_ridge
from slopewise.support.arrays import Array

LARGEST_HESSIAN = 4096  # parameters
_CHEAP_HESSIAN = 2e9  # operations
_CLASS_FACTOR_CELLS = 1 << 26
_CLASS_STEPS = 300


def hessian_size(objective: Objective) -> int:
    """Sums are taken over all slots, so empty columns count for something too."""
    size = objective.basis.size if objective.family.is_quadratic else objective.size
    return max(size, objective.source.shape.slots // 2)


def choose_method(objective: Objective) -> str:
    """The first of these that applies:

    - ``absorbed`` where the basis has absorbed categories;
    - ``proximal-newton`` for any lasso, groups or constraints;
    - where the Hessian has at most 4,096 parameters, and is either cheap or needed to diagnose
      an unpenalised fit or to undo the stiffness of penalty blocks:
      ``least-squares`` for squared loss, ``sampled-newton`` where a sample of
      the rows can stand in for the Hessian, and otherwise ``newton``;
    - ``class-newton`` for softmax over mostly dense columns, where a factor for each class fits;
    - ``dual-ascent`` for large sparse data in memory, under a ridge;
    - ``truncated-newton``, which needs only products with the Hessian, after a try of L-BFGS.
      It also finishes what the two before it could not.
    """
    if objective.basis.absorbed:
        return "absorbed"
    if objective.penalty.has_corners:
        return "proximal-newton"
    shape, family, terms = objective.source.shape, objective.family, objective.basis.size
    size, per_row = hessian_size(objective), shape.entries / max(shape.rows, 1)
    has_many_classes = family.has_free_shift and size > MANY_PARAMETERS  # even a sample's is costly
    sampled = None if family.is_quadratic or has_many_classes else sample_size(objective)
    cost = hessian_cost(objective, sampled or shape.rows, size)
    mostly_dense = 8 * per_row >= shape.slots
    # For one score over dense columns, nothing is cheaper than the Hessian.
    affordable = cost <= _CHEAP_HESSIAN or (size == terms and mostly_dense and shape.rows >= terms)
    needed = not objective.is_penalised or objective.penalty.has_blocks
    if size <= LARGEST_HESSIAN and (affordable or needed):
        return "least-squares" if family.is_quadratic else "sampled-newton" if sampled else "newton"
    if family.has_free_shift and mostly_dense and size * terms <= _CLASS_FACTOR_CELLS:
        return "class-newton"
    return "dual-ascent" if has_dual(objective) else "truncated-newton"


@dataclass(frozen=True)
class Minimum:
    objective: Objective  # in the coordinates of the solution
    solution: Solution
    redundant: list[Redundancy] = field(default_factory=list)
    separation: Separation | None = None


def minimise(
    objective: Objective,
    indicators: Array,
    tolerance: float = 1e-9,
    start: Array | None = None,
    diagnosis: Diagnosis = "full",
) -> Minimum:
    """``tolerance`` is for the methods that steer by a sample; ``start`` is in the given basis."""
    method = choose_method(objective)
    if method == "proximal-newton":
        return Minimum(objective, ProximalNewton().solve(objective, start))
    if method == "absorbed":
        return Minimum(*absorbed_newton(objective, start))
    if method in ("class-newton", "dual-ascent", "truncated-newton"):
        return _without_hessian(objective, method, objective.start() if start is None else start)
    if method == "sampled-newton":
        return _by_sample(objective, indicators, tolerance, start, diagnosis)
    safe, redundant = condition(objective, indicators)
    if method == "least-squares":
        return Minimum(safe, least_squares(safe), redundant)
    return _by_newton(safe, _carried(start, objective, safe), redundant, diagnosis)


def _carried(start: Array | None, given: Objective, safe: Objective) -> Array:
    """The same start in safe coordinates, unless it rests on slots that they leave out."""
    if start is None or safe is given:
        return safe.start() if start is None else start
    coef = given.basis.coefficients(start)
    if np.delete(coef, safe.basis.origins, axis=1).any():
        return safe.start()
    return safe.basis.parameters(coef)


def _by_newton(
    objective: Objective,
    start: Array,
    redundant: list[Redundancy],
    diagnosis: Diagnosis,
    earlier: Solution | None = None,
) -> Minimum:
    solution, is_in_doubt = large_newton(objective, start, diagnosis)
    objective, solution = past_stalls(objective, solution.after(earlier), _resume_newton)
    return Minimum(
        objective, solution, redundant, _separation(objective, solution) if is_in_doubt else None
    )


def _resume_newton(objective: Objective, start: Array) -> tuple[Objective, Solution]:
    coef = objective.basis.coefficients(start)
    safe = conditioned_at(objective, coef)
    return safe, newton(safe, safe.basis.parameters(coef))


def _separation(objective: Objective, solution: Solution) -> Separation | None:
    if not objective.may_be_separated:
        return None
    return find_separation(objective, solution.params, solution.value)


def _by_sample(
    objective: Objective,
    indicators: Array,
    tolerance: float,
    start: Array | None,
    diagnosis: Diagnosis,
) -> Minimum:
    """If the sample has full rank and is not separated, the same holds for all rows."""
    guide = Guide.of(sample(objective, sample_size(objective) or 0), start)
    redundant: list[Redundancy] = []
    if not guide.has_full_rank:
        objective, redundant = condition(objective, indicators)
        guide = Guide.of(replace(guide.sample, basis=objective.basis), None)
    earlier = None
    if guide.start is not None:
        earlier, has_arrived = sampled_newton(objective, guide, guide.start, tolerance)
        if has_arrived:
            found = replace(earlier, method="sampled-newton")
            objective, checked = past_stalls(objective, found, _resume_newton)
            if checked is found:
                return Minimum(objective, found, redundant)
            return Minimum(objective, checked, redundant, _separation(objective, checked))
    start = earlier.params if earlier else objective.start()
    return _by_newton(objective, start, redundant, diagnosis, earlier)


def _without_hessian(objective: Objective, method: str, start: Array) -> Minimum:
    by_class = method == "class-newton"
    preconditioner = partial(
        class_factors.by_class if by_class else preconditioners.diagonal, objective
    )

    def resume(objective: Objective, params: Array) -> tuple[Objective, Solution]:
        return objective, truncated_newton(objective, params, preconditioner)

    if by_class:
        solution = quasi_newton(
            objective,
            start,
            preconditioner,
            tolerance=TOLERANCE,
            steps=_CLASS_STEPS,
            project=objective.without_shift,
            is_crude=True,
        )
    elif method == "dual-ascent":
        solution = dual_ascent(objective)
    else:
        solution = wide_ridge(objective, start)
    if not solution.converged:
        solution = resume(objective, solution.params)[1].after(solution)
    elif by_class:
        solution = replace(solution, method=method)
    else:  # the ridge has proved the gap, whatever the rows
        return Minimum(objective, solution)
    _, solution = past_stalls(objective, solution, resume)
    solution = replace(solution, params=objective.without_shift(solution.params))
    separated = solution.value < objective.separation_bound
    return Minimum(objective, solution, [], complete_separation(objective) if separated else None)
