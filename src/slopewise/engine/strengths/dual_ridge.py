"""The same minimum by dual ascent, where one variance holds all terms of large sparse rows."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from slopewise.engine.blocks.dense import DenseRows
from slopewise.engine.components import Coordinates
from slopewise.engine.objective import Basis, Objective, Point
from slopewise.engine.objective.dual import Dual, WholeRows, can_sweep
from slopewise.engine.penalty import Penalty
from slopewise.engine.solvers.dual_ascent import dual_ascent
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.engine.sources import MemorySource
from slopewise.engine.strengths.held_out import held_out_loss
from slopewise.engine.strengths.ridge import Ridge
from slopewise.engine.strengths.wide_ridge import ROUGH_GAP, WideRidge
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_SOONER = 4  # a search takes so many more passes than a fit, and so repays loading the kernels
_MOST_SWEEPS = 30
_LEAST_CURVATURE = 1e-12
_PROBED_CELLS, _MOST_PROBES = 10_000, 4  # with fewer rows times outputs, one probe is too noisy
_PROBE_ACCURACY = 0.02


def suits_dual(objective: Objective, coordinates: Coordinates) -> bool:
    shape, family = objective.source.shape, objective.family
    shrunk = [one.layout for one in coordinates.components if one.name]
    is_large = _SOONER * shape.entries * family.outputs >= shape.compiled_from
    is_plain = shrunk == ["overlapping"] and not family.has_auxiliary
    return is_large and is_plain and can_sweep(objective)


class DualRidge(WideRidge):
    """The dual variables are its state. ``point`` costs a pass, and is found when asked for."""

    def __init__(self, first: Ridge) -> None:
        super().__init__(first)
        self._dual: Dual | None = None
        self._ranks = first._ranks  # sweeps stop early, so their order shows in the strengths

    @cached_property
    def point(self) -> Point:  # type: ignore[override]
        return self.evaluate(self._weights_of(self._swept.coef))

    def _weights_of(self, coef: Array) -> Array:
        ones = np.ones((1, self.coordinates.slots))
        return self.coordinates.pull(coef) / self.coordinates.pull(ones) ** 2

    def _variances(self) -> Array:
        """Of the slots' coefficients."""
        ridge, coordinates = self.ridge, self.coordinates
        deviations = np.divide(1, np.sqrt(ridge), out=np.zeros(len(ridge)), where=ridge > 0)
        return coordinates.coefficients(deviations[None])[0] ** 2

    @property
    def _swept(self) -> Dual:
        if self._dual is None:
            rows = WholeRows.of(self.objective, self._ranks)
            self._dual = Dual(self.objective, self._variances(), rows)
        return self._dual

    def _forget_point(self) -> None:
        vars(self).pop("point", None)
        self._curvature = self._posterior = None

    def set_ridge(self, ridge: Array) -> None:
        if self._dual is not None:
            self._dual.scale_variances(self.ridge[-1] / ridge[-1])
        self.ridge = ridge
        self._forget_point()

    def approach(self, tolerance: float) -> None:
        """A sweep's gain is about the gap that it started from, which is several times the next."""
        dual = self._swept
        dual.sweep()
        enough = 3 * tolerance * dual.rows.loss(self.objective.family, dual.scores)
        for _ in range(_MOST_SWEEPS):
            progress.report("Fitting")
            if dual.sweep() < enough:
                break
        self._forget_point()

    def held_out_loss(self, rows: float) -> float:
        """From the scores that the dual keeps, which spares reading the rows."""
        source, scores = cast("MemorySource", self.objective.source), self._swept.scores
        stops = np.cumsum([len(block) for block in source.blocks])[:-1]
        blocks = [
            replace(x, dense=DenseRows(np.empty((len(x), 0))), scattered=None, offset=own.T.copy())
            for x, own in zip(source.blocks, np.split(scores, stops, axis=1), strict=True)
        ]
        scored = replace(self.objective, source=MemorySource(blocks, source.shape))
        return held_out_loss(scored, np.zeros((len(scores), 1)), self._total_edf() / rows)

    def edf(self) -> Array:
        """The total is shared out as if all rows were curved alike."""
        objective, overlaps = self.objective, self.coordinates.overlaps
        family, dual = objective.family, self._swept
        curvature = np.mean(family.curvature(dual.scores, dual.rows.target) @ dual.rows.weights)
        diagonal = curvature * self.coordinates.pull(objective.moments.deviation[None])[0] ** 2
        used = np.divide(diagonal, diagonal + self.ridge, out=0 * diagonal, where=overlaps)
        free = family.outputs - family.has_free_shift
        total = free * used.sum() if self.is_rough else self._total_edf()
        return np.where(overlaps, used * total / used.sum(), free)

    def _total_edf(self) -> float:
        """Without the intercept's. Hutchinson's estimate of a trace."""
        shape, order = self._swept.scores.shape, self._swept.rows.order
        repeats = min(-(-_PROBED_CELLS // self._swept.scores.size), _MOST_PROBES)
        drawn = np.random.default_rng(0).integers(2, size=(repeats, shape[0], len(order)))
        signs = np.ones((repeats, *shape))
        signs[..., order] = 2 * drawn - 1
        return max(float(np.mean([self._probe(own) for own in signs])), 1e-6)

    def _probe(self, signs: Array) -> float:
        """Twice what a fit gains on noise, under a quadratic loss that is curved as this one is."""
        family, dual, rows = self.objective.family, self._swept, self._swept.rows
        chances = family.curvature_factors(dual.scores)
        curvatures = family.curvature(dual.scores, rows.target) if chances is None else chances
        curvatures = np.maximum(curvatures, _LEAST_CURVATURE)
        noise = signs / np.sqrt(curvatures * np.where(rows.weights > 0, rows.weights, 1))
        if chances is None:
            noisy = rows._replace(weights=rows.weights * curvatures[0], target=0 * noise)
        else:
            noise -= np.sum(curvatures * noise, axis=0)
            noisy = rows._replace(target=curvatures)
        probe = Dual(self.objective, dual.variances, noisy._replace(offset=noise), is_probe=True)
        ridge = np.divide(1, dual.variances, out=0 * dual.variances, where=dual.variances > 0)
        at_start = left = float(np.sum(curvatures * noise**2 @ rows.weights))
        for _ in range(_MOST_SWEEPS):
            probe.sweep()
            # Twice the dual's value, which is right to second order.
            before, left = left, float(np.sum(probe.duals * (probe.scores - 2 * noise)))
            left -= float(np.einsum("kj,kj->j", probe.coef, probe.coef) @ ridge)
            if abs(left - before) < _PROBE_ACCURACY * min(left, at_start - left):
                break
        return at_start - left

    def polish(self) -> Solution:
        """L-BFGS takes over if the sweeps stall."""
        if self.is_rough:
            self.approach(ROUGH_GAP)
            point = self.point
            return Solution("shrinkage", point.params, point.value, ROUGH_GAP, [point.value])
        objective, variances = self.objective, self._swept.variances
        free, has_intercept = variances > 0, objective.basis.has_intercept
        ridge = np.divide(1, variances, out=np.zeros(len(free)), where=free)
        free[0] = has_intercept
        basis = Basis.of(
            free, np.ones(len(free)), objective.moments.shift if has_intercept else None
        )
        held = replace(objective, basis=basis, penalty=Penalty(ridge, np.zeros(len(free))))
        found = dual_ascent(held, self._swept)
        self._forget_point()
        self.point = self.evaluate(self._weights_of(basis.coefficients(found.params)))
        if not found.converged:
            return super().polish()
        return replace(found, method="shrinkage", params=self.point.params)
