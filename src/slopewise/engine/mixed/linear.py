"""The likelihood of a linear mixed model, with the fixed terms and the noise profiled out."""

import math
from copy import copy
from functools import partial
from typing import Self

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.hessian.elimination import Eliminated, measure_levels
from slopewise.engine.mixed.marginal import Marginal, MixedObjective, Mode, used_by
from slopewise.engine.mixed.roots import Roots
from slopewise.engine.objective import Point
from slopewise.support.arrays import Array


class LinearMarginal(Marginal):
    """The restricted one (REML), up to a constant. Only the residuals take a pass each time."""

    def __init__(self, mixed: MixedObjective, fixed: Array, effects: Array, rows: float) -> None:
        super().__init__(mixed, fixed, effects)
        self._sums = measure_levels(
            mixed.objective, mixed.layout.levels, mixed.coef(fixed, effects)
        )
        self._rows, self._is_restricted = rows, True
        self.freedom = rows - len(fixed) + np.linalg.matrix_rank(mixed.ridge, hermitian=True)
        self._last: tuple[Array, Roots, Eliminated] | None = None

    def unrestricted(self) -> Self:
        """The likelihood itself, by which different fixed terms can be compared."""
        other = copy(self)
        other._is_restricted, other.freedom = False, self._rows
        other._mode, other._least = None, np.inf
        return other

    def _factored(self, params: Array) -> tuple[Roots, Eliminated]:
        if self._last is None or not np.array_equal(self._last[0], params):
            self._last = None  # free the old one first
            (gram, across, others), roots = self._sums, Roots(self.mixed.layout, params)
            system = self.mixed.system(gram, roots)
            self._last = params, roots, self.mixed.hessian(system, roots, across, others)
        return self._last[1:]

    def _find(self, params: Array, fixed: Array, effects: Array) -> Mode:
        mixed, (roots, hessian) = self.mixed, self._factored(params)
        objective, u = mixed.objective, roots.nearest(effects)
        coef = mixed.coef(fixed, roots.effects(u))
        sums = objective.source.reduce(partial(Block.loss_sums, family=objective.family, coef=coef))
        by_fixed, by_effects = mixed.split(sums.gradient[0])
        gradient = np.r_[by_fixed + mixed.ridge @ fixed, roots.pull(by_effects) + u]
        step = -hessian.solve(gradient[None])[0]
        squares = max(2 * sums.loss + fixed @ mixed.ridge @ fixed + u @ u + gradient @ step, 1e-300)
        fixed, u = fixed + step[: len(fixed)], u + step[len(fixed) :]
        dispersion, used = squares / self.freedom, self._used(hessian)
        determinant = (hessian if self._is_restricted else hessian.system).log_determinant
        value = 0.5 * (determinant + self.freedom * (1 + math.log(2 * math.pi * dispersion)))
        edf, parts = [own.sum(axis=2) for own in used], mixed.layout.parts(u)
        slopes = roots.by_variances(
            [a - b @ b.T / dispersion for a, b in zip(edf, parts, strict=True)]
        )
        freedom = self.freedom

        def information() -> Array:
            with_noise = roots.gradient(roots.by_variances(edf))  # which takes up some of a change
            return roots.information(used, slopes) - 2 * np.outer(with_noise, with_noise) / freedom

        return Mode(
            point=Point(params, value, roots.gradient(slopes), rounding=1e-15 * self._rows),
            roots=roots,
            fixed=fixed,
            effects=roots.effects(u),
            system=hessian.system,
            family=objective.family,
            dispersion=dispersion,
            loss=0.5 * max(squares - u @ u - fixed @ mixed.ridge @ fixed, 0),
            information=information,
        )

    def _used(self, hessian: Eliminated) -> list[Array]:
        used = used_by(hessian.system.inverse_blocks)
        if self._is_restricted:
            for own, span in zip(used, self.mixed.layout.levels.spans, strict=True):
                spread = hessian.spread[:, span].reshape(-1, *own.shape[1:])
                own -= np.einsum("paj,pbj->abj", spread, spread)
        return used

    def curvature(self, params: Array) -> Array:
        return self.mode(params).information()

    def fixed_covariance(self, mode: Mode) -> Array:
        root = self._factored(mode.point.params)[1].complement.root
        return mode.dispersion * root.T @ root
