"""Laplace's approximation to the likelihood of a generalised linear mixed model, as in glmer.

The determinant moves with the fixed terms and with the effects, through each row's curvature. So
the fixed terms are among the parameters, and the gradient takes each row's leverage and one adjoint
solve: Kristensen and others (2016), "TMB: automatic differentiation and Laplace approximation".
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.elimination import Eliminated, measure_levels
from slopewise.engine.hessian.level_sums import LevelGram, LevelSums
from slopewise.engine.hessian.level_system import LevelSystem, RowVariances
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.mixed.marginal import Marginal, MixedObjective, Mode, used_by
from slopewise.engine.mixed.roots import Roots
from slopewise.engine.objective import Point, sums
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.errors import SlopewiseError
from slopewise.families import Family
from slopewise.support.arrays import Array

_STEPS, _STILL = 100, 1e-7  # of Newton's method for the effects, and a step that ends it
_NUDGE, _NUISANCE_NUDGE = 1e-5, 1e-3  # for derivatives by differences
_LEAST_EXCESS, _SMALL_EXCESS = 1e-4, 0.01
_MOST_EXAMINED = 50  # fixed parameters; with more, the determinant hardly bends in them


class _Found(NamedTuple):
    """At the likeliest effects."""

    point: Point  # by ``u``
    gradient: Array  # of the loss, by the slots
    system: LevelSystem


class LaplaceMarginal(Marginal):
    """After the roots come the fixed parameters, and then any theta as ``1 / sqrt(theta)``.

    So Poisson's variance, too, is a point like any other. ``saturated`` gives the log-likelihood
    of a perfect fit.
    """

    def __init__(
        self,
        mixed: MixedObjective,
        fixed: Array,
        effects: Array,
        saturated: Callable[[Family], float],
    ) -> None:
        super().__init__(mixed, fixed, effects)
        self._saturated, self._family = saturated, mixed.objective.family
        self._fixed = slice(mixed.layout.size, mixed.layout.size + len(fixed))

    def parameters(self, entries: Array) -> Array:
        excess = [max(one**-0.5, _SMALL_EXCESS) for one in self._family.nuisance_values.values()]
        return np.r_[entries, self._start[0], excess]

    @cached_property
    def examined(self) -> Array:
        places = np.arange(self._fixed.stop + len(self._family.nuisance_values))
        return places if len(self._start[0]) <= _MOST_EXAMINED else np.delete(places, self._fixed)

    def _family_at(self, excess: Array) -> Family:
        values = np.maximum(np.abs(excess), _LEAST_EXCESS) ** -2.0
        return replace(
            self._family, **dict(zip(self._family.nuisance_values, values.tolist(), strict=True))
        )

    @cached_property
    def _constant(self) -> float:
        return self._saturated(self._family)

    def _system(self, level_sums: LevelSums, roots: Roots) -> LevelSystem:
        shape = self.mixed.objective.source.shape
        return self.mixed.system(LevelGram.of(self.mixed.layout.levels, level_sums, shape), roots)

    def _likeliest(self, roots: Roots, family: Family, fixed: Array, u: Array) -> _Found:
        mixed, levels = self.mixed, self.mixed.layout.levels
        known: list[tuple[Point, Array, LevelSums]] = []

        def evaluate(u: Array) -> Point:
            coef = mixed.coef(fixed, roots.effects(u))
            loss, gradient, own = mixed.objective.source.reduce(
                partial(_derivatives, levels, family, family.curvature, coef)
            )
            value = loss + 0.5 * float(u @ u)
            point = Point(
                u, value if value < np.inf else np.inf, roots.pull(gradient[levels.own]) + u
            )
            known[:] = [*known[-1:], (point, gradient, own)]
            return point

        point: Point | None = evaluate(u)
        for _ in range(_STEPS):
            if point is None or point.value == np.inf:
                break
            if not any(point is one[0] for one in known):
                point = evaluate(point.params)
            _, gradient, own = next(one for one in known if one[0] is point)
            system = self._system(own, roots)
            if np.abs(step := -system.solve(point.gradient[None])[0]).max() < _STILL:
                return _Found(point, gradient, system)
            point = line_search(evaluate, point, step, extend=False)
        raise SlopewiseError("The likeliest random effects could not be found.")

    def _find(self, params: Array, fixed: Array, effects: Array) -> Mode:
        mixed, source, levels = self.mixed, self.mixed.objective.source, self.mixed.layout.levels
        roots, fixed = Roots(mixed.layout, params), params[self._fixed]
        family = self._family_at(excess := params[self._fixed.stop :])
        with np.errstate(all="ignore"):  # a trial step may overflow
            found = self._likeliest(roots, family, fixed, roots.nearest(effects))
        u, system = found.point.params, found.system
        coef = mixed.coef(fixed, effects := roots.effects(u))
        if type(family).information is not Family.information:  # the determinant is of the expected
            expected = partial(_derivatives, levels, family, family.information, coef)
            system = self._system(source.reduce(expected)[2], roots)
        nudge = _NUISANCE_NUDGE * np.maximum(np.abs(excess), _SMALL_EXCESS)
        nearby = [self._family_at(excess + side * nudge) for side in (1, -1) if len(excess)]
        variances = system.row_variances()
        pulls, values = source.reduce(partial(_leverages, roots, variances, family, nearby, coef))
        by_fixed, by_effects = mixed.split(found.gradient + pulls[0])
        # With what is left of the effects' own gradient, so that its first order drops out.
        adjoint = found.system.solve(roots.pull(pulls[:1, levels.own]) + found.point.gradient)[0]
        direction = mixed.coef(0 * fixed, roots.effects(adjoint))
        times = partial(sums.hessian_times, family=family, coef=coef, direction=direction)
        fixed_yields, effects_yield = mixed.split(source.reduce(times)[0])
        used = used_by(system.inverse_blocks)
        lines = (
            roots.pull(by_effects - effects_yield),
            u,
            roots.pull(found.gradient[levels.own]),
            adjoint,
        )
        each = zip(used, *map(mixed.layout.parts, lines), strict=True)
        slopes = roots.by_variances(
            [own.sum(axis=2) + a @ b.T - c @ d.T for own, a, b, c, d in each]
        )
        saturated = self._saturated(family) if nearby else self._constant
        value = found.point.value + 0.5 * (system.log_determinant + fixed @ mixed.ridge @ fixed)
        gradient = np.r_[roots.gradient(slopes), by_fixed - fixed_yields + mixed.ridge @ fixed]
        of_theta = np.zeros(0)
        if nearby:
            up, down = values[1:] - values[0] - [self._saturated(x) - saturated for x in nearby]
            slope = 0.5 * (up - down - pulls[1] @ direction[0]) / nudge
            gradient = np.r_[gradient, slope]
            of_theta = np.maximum(np.abs(up + down) / nudge**2, 1)
        return Mode(
            # What is left of the effects' own step would move the determinant this much.
            point=Point(params, value - saturated - adjoint @ found.point.gradient, gradient),
            roots=roots,
            fixed=fixed,
            effects=effects,
            system=system,
            family=family,
            dispersion=1.0,
            loss=found.point.value - 0.5 * float(u @ u),
            information=lambda: block_diag(roots.information(used, slopes), np.diag(of_theta)),
        )

    def curvature(self, params: Array) -> Array:
        mode = self.mode(params)
        matrix, others = (
            np.zeros((len(params),) * 2),
            np.delete(np.arange(len(params)), self._fixed),
        )
        matrix[np.ix_(others, others)] = mode.information()
        matrix[self._fixed, self._fixed] = np.linalg.inv(self.fixed_covariance(mode))
        return matrix

    def fixed_covariance(self, mode: Mode) -> Array:
        root = self._hessian(mode).complement.root
        return root.T @ root

    def covariance_from_rows(self, mode: Mode) -> Array:
        """The part of that which the rows' own noise makes, and not the random effects."""
        hessian = self._hessian(mode)
        root = hessian.complement.root
        return root.T @ (np.eye(len(root)) - hessian.spread @ hessian.spread.T) @ root

    def _hessian(self, mode: Mode) -> Eliminated:
        mixed = self.mixed
        objective, coef = (
            replace(mixed.objective, family=mode.family),
            mixed.coef(mode.fixed, mode.effects),
        )
        gram, across, others = measure_levels(objective, mixed.layout.levels, coef)
        return mixed.hessian(mixed.system(gram, mode.roots), mode.roots, across, others)


def _derivatives(
    levels: Levels,
    family: Family,
    curvature: Callable[[Array, Array], Array],
    coef: Array,
    block: Block,
) -> tuple[float, Array, LevelSums]:
    scores, target = block.safe_scores(family, coef), family.expand(block.target)
    losses, slopes = family.loss_and_slopes(scores, target)
    weights = block.weights * curvature(scores, target)[0]
    own = LevelSums.of(levels, block, levels.codes(block), weights, with_others=False)
    return float(losses @ block.weights), block.transpose_times(slopes * block.weights)[0], own


def _leverages(
    roots: Roots,
    variances: RowVariances,
    family: Family,
    nearby: list[Family],
    coef: Array,
    block: Block,
) -> tuple[Array, Array]:
    """Lines over the slots: half the determinant's gradient, and how the loss's differs between the
    ``nearby`` families. And under each family, the loss plus half the determinant's first order.
    """
    levels, block = roots.layout.levels, block.with_weight()
    codes, values = levels.codes(block), levels.values(block)
    values = np.ones(codes.shape) if values is None else values
    both = zip(roots.matrices, levels.lines, strict=True)
    halves = 0.5 * variances.of(codes, np.vstack([root.T @ values[own] for root, own in both]))
    scores, target = block.scores(coef), family.expand(block.target)
    up, down = (family.information(scores + side, target) for side in (_NUDGE, -_NUDGE))
    lines, totals = [halves * (up - down)[0] / (2 * _NUDGE)], []
    if nearby:
        lines.append((nearby[0].slopes(scores, target) - nearby[1].slopes(scores, target))[0])
        each = (
            x.loss(scores, target) + halves * x.information(scores, target)[0]
            for x in (family, *nearby)
        )
        totals = [float(own @ block.weights) for own in each]
    return block.transpose_times(np.array(lines) * block.weights), np.array(totals)
