"""Newton's method with large categories eliminated from the Hessian, not factored with it.

Time and memory are linear in the levels. For several categories this is the method of Gaure
(2013), "OLS with multiple high dimensional category variables", and of Stammann (2018), "Fast and
feasible estimation of generalized linear models with high-dimensional k-way fixed effects".
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.hessian.within import (
    Projection,
    far_cells_within,
    project,
    rough_hessian,
    within,
)
from slopewise.engine.objective import Basis, Objective, Point
from slopewise.engine.objective.conditioning import Redundancy, condition
from slopewise.engine.objective.separation import Separation, complete_separation
from slopewise.engine.solvers.least_squares import least_squares
from slopewise.engine.solvers.proximal_newton import ProximalNewton
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.errors import SlopewiseError
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.support.system import progress

METHOD = "absorbed"
_REDUNDANT = 1e-7  # the share of a column's spread that must be left within levels, as in R's lm
_STEPS, _ROUGH_STEPS = 200, 40
_MANY_CELLS = 1 << 20  # rows by other slots
_FLAT = 1e-10  # where a direction is all but flat, gaps stay this small
_SETTLED = 1e-12  # what a round gains
_LONG = 0.1  # a change of a score
_UNSEEN = 1e-14  # a step this small no longer changes the value


@dataclass(frozen=True, eq=False, kw_only=True)
class WithinFit:
    projection: Projection
    objective: Objective  # the within one
    solution: Solution  # in its coordinates
    coef: Array  # of the whole one's slots
    last_step: Array | None = None  # of those
    long_steps: tuple[Array, ...] = ()  # the last few in which some level's effect moved far

    @property
    def params(self) -> Array:
        correction = self.solution.correction
        return self.solution.params + (0 if correction is None else correction)


def absorbed_newton(
    objective: Objective, start: Array | None
) -> tuple[Objective, Solution, list[Redundancy], Separation | None]:
    """Every level with weight must have a finite effect. Only other slots may bear a penalty."""
    is_quadratic, penalty = objective.family.is_quadratic, objective.penalty
    if is_quadratic:  # along a path, only the penalty changes
        owner, find = (objective.source, objective.basis), partial(_first, objective, None)
        projection, inner, coef, redundant = objective.kept("within", owner, find)
    else:
        projection, inner, coef, redundant = _first(objective, start)
    inner = replace(inner, penalty=penalty.take(projection.levels.others))
    inner, redundant = _independent(objective, projection, inner, redundant)
    used = objective.basis.slots_in_use
    used[[item.slot for item in redundant]] = False
    if is_quadratic:
        fit = _least_squares(projection, inner, coef)
    else:
        coef[:, [item.slot for item in redundant]] = 0
        fit = (_in_turn if penalty.has_corners else _newton)(objective, projection, inner, coef)
    basis = replace(objective.basis, plain=np.flatnonzero(used), shift=None)
    coef = against_references(basis, fit.coef, projection.system.weights)
    gap = max(fit.solution.gap, 1e6 * fit.projection.error)  # residuals understate the error
    solution = Solution(
        METHOD, basis.parameters(coef), fit.solution.value, gap, fit.solution.history
    )
    found = replace(objective, basis=basis, memo={METHOD: fit})
    return found, solution, redundant, _separation(fit)


def _first(
    whole: Objective, start: Array | None
) -> tuple[Projection, Objective, Array, list[Redundancy]]:
    """The within objective at the start, without the columns that the levels determine."""
    coef = whole.basis.coefficients(whole.start() if start is None else start)
    projection = project(whole, coef, None)
    if whole.family.is_quadratic:
        coef[0, projection.levels.own] += projection.step
    inner, others = within(whole, projection, coef)[0], projection.levels.others
    spreads, moments, basis = whole.moments.deviation[others], inner.moments, inner.basis
    kept = np.hypot(moments.mean, moments.deviation) > _REDUNDANT * spreads
    redundant = [
        Redundancy(slot, [], 1.0 * (np.arange(len(others)) == slot))
        for slot in basis.plain[~kept[basis.plain]].tolist()
    ]
    inner = replace(inner, basis=replace(basis, plain=basis.plain[kept[basis.plain]]))
    return projection, inner, coef, redundant


def _independent(
    whole: Objective, projection: Projection, inner: Objective, redundant: list[Redundancy]
) -> tuple[Objective, list[Redundancy]]:
    """Nor those that the levels determine together with earlier columns. A lasso picks its own."""
    others, moments, safe = projection.levels.others, inner.moments, inner
    if not inner.penalty.has_corners:
        squares = whole.moments.deviation[others[1:]] ** 2 * moments.weight
        rounded = replace(moments, dense_squares=squares, precision=_REDUNDANT / 2)
        none, far_cells = np.zeros(len(others), bool), partial(far_cells_within, whole)
        safe, further = condition(replace(inner, moments=rounded), none, far_cells)
        redundant = sorted(redundant + further, key=lambda item: item.slot)
    aliases = whole_aliases(whole.basis, projection, [item.alias for item in redundant])
    return replace(safe, moments=moments), [
        Redundancy(int(others[item.slot]), others[item.determined_by].tolist(), alias)
        for item, alias in zip(redundant, aliases, strict=True)
    ]


def whole_aliases(basis: Basis, projection: Projection, lines: Array | list[Array]) -> Array:
    """Combinations of the other columns that the levels determine, less those levels' part."""
    within_lines = np.reshape(lines, (-1, len(projection.levels.others))).copy()
    within_lines[:, 0] = 0
    aliases = projection.in_slots(within_lines)
    for line in aliases:
        line[:] = against_references(basis, line[None], projection.system.weights)[0]
    return aliases


def _least_squares(projection: Projection, inner: Objective, coef: Array) -> WithinFit:
    has_corners = inner.penalty.has_corners
    solution = (
        ProximalNewton().solve(inner) if has_corners else least_squares(inner, is_rounded=True)
    )
    params = solution.params + (0 if solution.correction is None else solution.correction)
    change = inner.basis.coefficients(params) - coef[:, projection.levels.others]
    gained = -0.5 * float(projection.gradient @ projection.step) / inner.moments.weight
    history = [solution.history[0] + gained, solution.value]
    return WithinFit(
        projection=projection,
        objective=inner,
        solution=replace(solution, history=history),
        coef=coef + projection.in_slots(change),
    )


def _by_slots(whole: Objective) -> Objective:
    slots = len(whole.basis.scale)
    return replace(whole, basis=Basis.of(np.ones(slots, bool), np.ones(slots)))


def _in_turn(whole: Objective, projection: Projection, inner: Objective, coef: Array) -> WithinFit:
    """Under a lasso or constraints: a step of the levels, and then the minimum within them.

    The two hardly interact, so this too ends in a few rounds.
    """
    levels, whole = projection.levels, _by_slots(whole)
    point = whole.evaluate(coef)
    longest, history = _longest_step(whole, point.value), [np.inf]
    for _ in range(_STEPS):
        projection = project(whole, point.params, whole.family.curvature, longest, projection)
        step = np.zeros_like(coef)
        step[0, levels.own] = projection.step
        coef = (line_search(whole.evaluate, point, step, extend=False) or point).params
        inner = within(whole, projection, coef, inner)[0]
        solution = ProximalNewton().solve(inner)
        slopes = inner.basis.coefficients(solution.params)
        coef = coef + projection.in_slots(slopes - coef[:, levels.others])
        coef[:, levels.others] = slopes  # with their exact zeros
        point = whole.evaluate(coef)
        history.append(solution.value)
        if (gap := whole.relative(history[-2] - solution.value, solution.value)) <= _SETTLED:
            break
    solution = replace(solution, gap=max(gap, solution.gap), history=history[1:])
    return WithinFit(projection=projection, objective=inner, solution=solution, coef=coef)


def _newton(whole: Objective, projection: Projection, inner: Objective, coef: Array) -> WithinFit:
    levels, scale = projection.levels, whole.basis.scale
    whole = _by_slots(whole)
    point = whole.evaluate(coef)
    longest = _longest_step(whole, point.value)
    history, gap, steps_near = [point.value], np.inf, 0
    long_steps: tuple[Array, ...] = ()
    is_rough = _suits_rough_steps(whole, levels)
    for taken in range(_STEPS):
        progress.report("Fitting")
        projection = project(whole, point.params, whole.family.curvature, longest, projection)
        is_rough = is_rough and taken < _ROUGH_STEPS
        if not is_rough or (change := _rough_step(whole, inner, point, projection)) is None:
            (inner, params), is_rough = within(whole, projection, point.params, inner), False
            change = _inner_step(inner, params, projection)
        step = projection.in_slots(change)
        step[0, levels.own] += projection.step
        gap = whole.relative(-0.5 * float(np.vdot(point.gradient, step)), point.value)
        steps_near += gap <= _FLAT
        if np.abs(step[0, levels.own]).max() > _LONG:
            long_steps = (*long_steps[-2:], step)
        is_flat = steps_near > 3 and gap <= _FLAT
        is_done = gap <= _UNSEEN or is_flat or point.value < whole.separation_bound
        if not is_done and (lower := line_search(whole.evaluate, point, step, extend=False)):
            point = lower
            history.append(point.value)
        elif is_rough:  # such steps may steer, but never judge
            is_rough = False
        else:
            break
    # A long step that gains nothing follows a flat direction; it is not a refinement.
    is_small = np.abs(step * scale).max() < 1e-3
    coef = point.params + step if is_small and gap <= _UNSEEN else point.params
    solution = Solution(METHOD, params, point.value, gap, history)
    return WithinFit(
        projection=projection,
        objective=inner,
        solution=solution,
        coef=coef,
        last_step=step,
        long_steps=long_steps,
    )


def _longest_step(objective: Objective, value: float) -> float:
    """A few times the spread of the scores, as the loss shows it, for levels with no curvature."""
    constant = objective.constant_scores[:, None]
    means = objective.moments.target_sums[-1:, None] / objective.moments.weight
    curvature = float(objective.family.curvature(constant, means)[0, 0])
    spread = np.sqrt(2 * value / max(curvature, 1e-300))
    return float(max(2 * spread, 2))


def _suits_rough_steps(whole: Objective, levels: Levels) -> bool:
    cells = whole.source.shape.rows * len(levels.others)
    return cells > max(_MANY_CELLS, 3 * whole.source.shape.entries)


def _rough_step(
    whole: Objective, inner: Objective, point: Point, projection: Projection
) -> Array | None:
    """``_inner_step``, from sums over the columns as they are. None if those cancel too far."""
    levels, slopes = projection.levels, point.gradient[0]
    lines = inner.basis.coefficients(np.eye(inner.basis.size))[1:]
    curvature = lines[:, 1:] @ rough_hessian(whole, projection, point.params) @ lines[:, 1:].T
    try:
        factor = Factor(curvature / inner.moments.weight + inner.penalty_matrix[1:, 1:])
    except SlopewiseError:
        return None
    gradient = slopes[levels.others[1:]] - projection.means @ slopes[levels.own]
    return -factor.solve(lines[:, 1:] @ gradient)[None] @ lines


def _inner_step(inner: Objective, params: Array, projection: Projection) -> Array:
    """As a change of its coefficients. The levels' own step moves the intercept."""
    point, hessian = inner.evaluate_with_hessian(params)
    moved = inner.basis.pull(np.c_[np.zeros(projection.means.shape[1]), projection.means.T])
    hessian += (moved.T * projection.system.ridge) @ moved / inner.moments.weight
    step = np.zeros_like(params)
    step[:, 1:] = -Factor(hessian[1:, 1:]).solve(point.gradient[:, 1:])
    return inner.basis.coefficients(step)


def against_references(basis: Basis, coef: Array, weights: Array) -> Array:
    """The same scores from the slots of the basis. A level of no weight gets the mean effect.

    ``weights`` are those of the levels, in the order of ``Levels``.
    """
    coef, used, at = coef.copy(), basis.slots_in_use, 0
    stand_in = slice(1)  # for the intercept
    for category in sorted(basis.absorbed, key=len):
        slots, own = slice(category.start, category.stop), weights[at : at + len(category)]
        effects, at = coef[0, slots], at + len(category)
        effects[own == 0] = np.average(effects, weights=own)
        if used[category.start]:
            stand_in = slots
        else:
            coef[0, 0] += effects[0]
            effects -= effects[0]
    constant, coef[0, 0] = coef[0, 0], 0
    coef[0, stand_in] += constant
    return coef * used


def _separation(fit: WithinFit) -> Separation | None:
    """Newton's steps gain less and less, and yet stay long, only where no minimum exists."""
    inner, others = fit.objective, fit.projection.levels.others
    if not inner.may_be_separated or inner.basis.size == 1 or fit.last_step is None:
        return None
    found = complete_separation(inner)
    if fit.solution.value >= inner.separation_bound:
        step = fit.last_step[:, others]
        if fit.solution.gap > _FLAT or not inner.source.reduce(partial(_rows_moved, step)):
            return None
        sizes = np.abs(step[0]) * inner.basis.scale
        found = replace(found, directions=step[None], slots=sizes > 1e-4 * sizes.max())
    slots = np.zeros(fit.projection.levels.slots, bool)
    slots[others] = found.slots
    return replace(found, directions=fit.projection.in_slots(found.directions), slots=slots)


def _rows_moved(step: Array, block: Block) -> int:
    return int(np.count_nonzero((np.abs(block.times(step)[0]) > _LONG) & (block.weights > 0)))
