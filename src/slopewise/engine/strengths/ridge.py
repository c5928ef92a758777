"""Newton steps on the mean loss plus a ridge on the weights."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Coordinates
from slopewise.engine.hessian.curvature import Curvature, GramSums
from slopewise.engine.hessian.deflation import Deflation
from slopewise.engine.hessian.hessian import ByProducts, by_gain
from slopewise.engine.hessian.posterior import Posterior
from slopewise.engine.hessian.probes import probe, row_ranks
from slopewise.engine.hessian.products import hessian_products
from slopewise.engine.objective import Objective, Point
from slopewise.engine.solvers.steps.line_search import line_search
from slopewise.engine.solvers.steps.solution import TOLERANCE, Solution
from slopewise.engine.strengths.held_out import held_out_loss
from slopewise.support.arrays import Array
from slopewise.support.system import progress

_POLISHING_STEPS = 60
_POLISHING_PRODUCTS = 2000
_MARGIN = 0.01  # of the tolerance, since a Newton step gives only an estimate of the gap
_APPROACHING_STEPS, _APPROACHING_PRODUCTS = 6, 30
_PROBED_ROWS = 9000  # a probe's noise costs the mean loss about one over the rows probed
_MOST_PROBES = 8
_MANY_CLASSES, _MANY_ROWS, _LONG_ROW = 20, 50_000, 60
_STILL = 0.05  # a share of the loss
_PROBE_SHARE, _PROBE_PRODUCTS = 0.05, 50


class Ridge:
    """The current weights, with the loss's derivatives there. ``objective`` has no penalty."""

    tolerance = TOLERANCE  # the relative gap to which it is polished
    other_edf = 0.0  # of terms that are not among its weights

    def __init__(
        self, objective: Objective, coordinates: Coordinates, weights: Array, ridge: Array
    ) -> None:
        self.objective, self.coordinates, self.ridge = objective, coordinates, ridge
        family = objective.family
        shape, is_whole = objective.source.shape, coordinates.factored == coordinates.size
        self.gram_sums = GramSums(coordinates, family, objective.moments.dense.stop)
        is_long = is_whole and shape.rows > _MANY_ROWS and shape.entries > _LONG_ROW * shape.rows
        # Whether the Gram matrices cost so many passes that old ones had better serve.
        self._is_costly = not family.is_quadratic and (is_long or family.outputs > _MANY_CLASSES)
        # Whether the factors leave part of the Hessian out, or may be old.
        is_exact = family.outputs == 1 and (is_whole or self.gram_sums.levels is not None)
        self.is_coupled = not is_exact or self._is_costly
        is_full = 2 * shape.entries > shape.rows * shape.slots
        self._is_dense = is_full and bool(coordinates.overlaps.any())
        self._curvature: Curvature | None = None
        self._measured_at = 0.0  # the loss at that curvature
        self._posterior: Posterior | None = None
        self._products: tuple[Array, Callable[[Array], Array]] | None = None  # and their weights
        self._used = 0.0  # the share of the rows that the last probes found the edf to take
        self.point = self.evaluate(weights)

    @property
    def coef(self) -> Array:
        return self.coordinates.coefficients(self.point.params)

    @property
    def loss(self) -> float:
        return max(self.point.value - 0.5 * float(np.sum(self.point.params**2 @ self.ridge)), 0)

    @property
    def curvature(self) -> Curvature:
        if self._curvature is None:
            self._curvature, self._measured_at = self._new_curvature(), self.loss
        return self._curvature

    def _new_curvature(self) -> Curvature:
        return self.gram_sums.measure(self.objective.source, self.coef)

    @property
    def posterior(self) -> Posterior:
        if self._posterior is None:
            family, weight = self.objective.family, self.objective.moments.weight
            self._posterior = Posterior(
                self.coordinates, family, self.curvature, self.ridge, weight
            )
        return self._posterior

    def forget_curvature(self) -> None:
        if self._is_costly and abs(self.loss - self._measured_at) < _STILL * self._measured_at:
            return
        if not self.objective.family.is_quadratic:
            self._curvature = self._posterior = None

    def set_ridge(self, ridge: Array) -> None:
        weights = self.point.params
        self.point = self.point._replace(
            value=self.loss + 0.5 * float(np.sum(weights**2 @ ridge)),
            gradient=self.point.gradient + (ridge - self.ridge) * weights,
        )
        self.ridge, self._posterior = ridge, None

    def evaluate(self, weights: Array) -> Point:
        progress.report("Fitting")
        objective, coef = self.objective, self.coordinates.coefficients(weights)
        totals = objective.source.reduce(
            partial(Block.loss_sums, family=objective.family, coef=coef)
        )
        pull, weight = self.ridge * weights, objective.moments.weight
        value = totals.loss / weight + 0.5 * float(np.vdot(pull, weights))
        with np.errstate(over="ignore", invalid="ignore"):  # a trial step may overflow
            gradient = self.coordinates.pull(totals.gradient) / weight + pull
        return Point(weights, value if value < np.inf else np.inf, gradient)

    def _hessian_times(self, direction: Array) -> Array:
        progress.report("Fitting")
        objective, weights = self.objective, self.point.params
        if self._products is None or self._products[0] is not weights:
            self._products = None  # free the old rows first
            self._products = weights, hessian_products(objective, self.coef)
        product = self.coordinates.pull(self._products[1](self.coordinates.coefficients(direction)))
        product /= objective.moments.weight
        product += self.ridge * direction
        return product

    @cached_property
    def _means(self) -> Array:
        """Of the overlapping columns, if the first weight is an intercept that can take them up."""
        coordinates, moments = self.coordinates, self.objective.moments
        has_intercept = coordinates.components[0].slots[0] == 0
        means = moments.mean.copy()
        means[moments.dense] = 0  # beside an intercept these are centred already
        return coordinates.pull(means[None])[0] * (coordinates.overlaps & has_intercept)

    @property
    def _loss_gradient(self) -> Array:
        """By the weights, which have no units and no reference level."""
        return self.point.gradient - self.ridge * self.point.params

    @cached_property
    def _ranks(self) -> Array | None:
        direction = self.coordinates.coefficients(self._loss_gradient)
        return row_ranks(self.objective, self.coef, direction)

    @cached_property
    def _deflation(self) -> Deflation:
        return Deflation(self.objective, self.coordinates, self._loss_gradient[0])

    def _flattened(self, lines: Array) -> Array:
        if not self._is_dense:
            return lines
        ridge = float(self.ridge[self.coordinates.overlaps].mean())
        return self._deflation.flattened(lines, self.posterior.overlapping_curvature, ridge)

    def precondition(self, right: Array) -> Array:
        """As if the columns were centred: their mean is by far their strongest direction."""
        if not self.coordinates.overlaps.any():
            return self.posterior.solve(right)
        centred = right - right[:, :1] * self._means
        solved = self._flattened(self.posterior.solve(self._flattened(centred)))
        solved[:, 0] -= solved @ self._means
        return solved

    def solve(self, right: Array, share: float, most: int, negligible: float = 0) -> Array:
        """With the penalised Hessian, in at most so many products; see ``by_gain``."""
        if not self.is_coupled:
            return self.precondition(right)
        is_done = partial(by_gain, share, negligible)
        return ByProducts(self._hessian_times, self.precondition, is_done, most).solve(right)

    def move(self, step: Array) -> bool:
        """As far along ``step`` as lowers the value, if that is any way at all."""
        lower = line_search(self.evaluate, self.point, step, extend=False) if step.any() else None
        self.point = lower or self.point
        return lower is not None

    def edf(self) -> Array:
        """Of each weight. Overlapping columns' total is Hutchinson's estimate of a trace."""
        edf, overlaps, objective = self.posterior.edf, self.coordinates.overlaps, self.objective
        if not overlaps.any():
            return edf
        family, moments = objective.family, objective.moments
        # The rows that are left judge the fit, so the fewer they are, the more the noise matters.
        probed = _PROBED_ROWS * max(self._used / max(1 - self._used, 0.01), 1)
        repeats = min(math.ceil(probed / moments.rows), _MOST_PROBES) if family.outputs == 1 else 1
        total = objective.source.reduce(
            partial(probe, family, self.coef, self._ranks, repeats * family.outputs)
        )
        probes = self.coordinates.pull(total) / np.sqrt(moments.weight)
        # From the last solution, this would stop too soon and so flatter weak strengths.
        solved = self.solve(probes, _PROBE_SHARE, _PROBE_PRODUCTS)
        traces = (probes * solved).sum(axis=0) / repeats
        self._used = float(traces.sum()) / moments.rows
        # Whatever the other weights are taken to have, the overlapping ones have the rest.
        rest = max(traces.sum() - edf[~overlaps].sum(), traces[overlaps].sum())
        share = min(rest / edf[overlaps].sum(), 1) if rest > 0 else 1
        return np.where(overlaps, share * edf, edf)

    def held_out_loss(self, rows: float) -> float:
        self.forget_curvature()
        return self.estimated_loss(self.edf(), rows)

    def estimated_loss(self, edf: Array, rows: float) -> float:
        """The same, where the edf are at hand."""
        # Probes see all classes at once. On words, counting so too makes the ridge too strong.
        return held_out_loss(self.objective, self.coef, edf.sum() / rows, self._is_dense)

    def approach(self, tolerance: float) -> None:
        """Come about this near to the minimum."""
        for _ in range(_APPROACHING_STEPS):
            gradient, value = self.point.gradient, self.point.value
            step = self.solve(-gradient, 0.1, _APPROACHING_PRODUCTS)
            if -0.5 * float(np.vdot(gradient, step)) < tolerance * value or not self.move(step):
                break

    def polish(self) -> Solution:
        """The minimum, with the strengths as they are."""
        history, gap = [self.point.value], np.inf
        for _ in range(_POLISHING_STEPS):
            gradient, value = self.point.gradient, self.point.value
            step = self.solve(-gradient, 0.01, _POLISHING_PRODUCTS)
            decrease = -0.5 * float(np.vdot(gradient, step))
            previous, gap = gap, self.objective.relative(decrease, value)
            if gap <= _MARGIN * self.tolerance or not self.move(step):
                break
            history.append(self.point.value)
            if gap > max(0.1 * previous, 0.01 * TOLERANCE):
                self.forget_curvature()
        return Solution("shrinkage", self.point.params, self.point.value, gap, history)
