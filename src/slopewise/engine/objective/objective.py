"""Weighted mean loss plus penalty, as a function of a solver's parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from slopewise.engine.blocks import Block, LossSums, Moments
from slopewise.engine.blocks.moments import EPSILON
from slopewise.engine.objective import sums
from slopewise.engine.objective.basis import Basis
from slopewise.engine.penalty import Penalty
from slopewise.engine.sources import Source
from slopewise.families import Family
from slopewise.support.arrays import Array

# A floor for divisors. Scaled by one huge cell, a column has little curvature in its other rows.
LEAST_CURVATURE = 1e-60
COSTLY_HESSIAN = 200  # parameters; from here it costs tens of passes
_SAME_POINT = 1e-6  # Newton's last refinement of a parameter, which the Hessian does not feel

Kept = TypeVar("Kept")


class Point(NamedTuple):
    params: Array  # outputs by the size of the basis
    value: float
    gradient: Array
    accuracy: float = 0.0
    rounding: float = 0.0  # of the value, beyond its last digits


@dataclass(frozen=True, eq=False)
class Objective:
    source: Source  # already centred
    family: Family
    moments: Moments
    basis: Basis
    penalty: Penalty  # of each slot. Values and derivatives here are of its smooth part
    memo: dict[Any, Any] = field(default_factory=dict)  # sums that no penalty changes
    ranks: Array | None = None  # of each slot: of redundant ones, the highest is left out

    @property
    def size(self) -> int:
        return self.family.outputs * self.basis.size

    @property
    def is_penalised(self) -> bool:
        return self.penalty.has_smooth_part or self.penalty.has_lasso or bool(self.penalty.groups)

    @cached_property
    def may_be_separated(self) -> bool:
        """Whether a term could run off for ever, since no ridge or lasso keeps it finite."""
        if not self.family.response.can_separate:
            return False
        free = self.basis.slots_in_use & ~self.penalty.keeps_finite
        return not self.is_penalised or bool(free[1:].any())

    def kept(self, name: str, owner: object, find: Callable[[], Kept]) -> Kept:
        """Found once, for as long as what it depends on, its ``owner``, stays the same."""
        if not self.has_kept(name, owner):
            self.memo.pop(name, None)  # free the old one first
            self.memo[name] = owner, find()
        found: Kept = self.memo[name][1]
        return found

    def has_kept(self, name: str, owner: object) -> bool:
        return name in self.memo and self.memo[name][0] == owner

    def start(self) -> Array:
        """The best model that has only an intercept, or one near it."""
        params = np.zeros((self.family.outputs, self.basis.size))
        if self.basis.has_intercept:
            params[:, 0] = self.constant_scores - self.moments.offset_sums / self.moments.weight
        return params

    @cached_property
    def constant_scores(self) -> Array:
        """One for each output, that fit the targets' means."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = self.family.intercept_only(self.moments.target_sums / self.moments.weight)
        return np.where(np.isfinite(scores), scores, 0)

    @cached_property
    def typical_curvature(self) -> float:
        """Of a row whose amount is the mean, and is predicted."""
        means = self.moments.target_sums[:, None] / self.moments.weight
        return self.family.typical_curvature(self.constant_scores[:, None], means)

    def relative(self, decrease: float, value: float) -> float:
        """A possible decrease of the objective, as a share of its value."""
        return max(decrease, 0.0) / max(self.family.loss_unit(value), self._rounding_floor)

    @cached_property
    def _rounding(self) -> float:
        """The error of a value, however small: a deviance is a difference of large terms."""
        if self.family.link.has_units or self.family.classifies:
            return 0.0
        unit, level = self.family.link.unit, float(np.abs(self.constant_scores).max())
        return EPSILON * self.typical_curvature * unit * (unit + level)

    @cached_property
    def _rounding_floor(self) -> float:
        """The value below which a perfect fit's objective is only rounding error."""
        if not self.family.link.has_units:
            return 1e8 * self._rounding + 1e-300
        level = float(np.sum(self.constant_scores**2))
        return 1e-16 * self.at_start.value + 1e8 * EPSILON**2 * level + 1e-300

    @cached_property
    def at_start(self) -> Point:
        known = self.family.is_quadratic and self.has_kept("gram", (self.source, self.basis))
        return self.quadratic[0] if known else self.evaluate(self.start())

    @np.errstate(over="ignore", invalid="ignore")
    def evaluate(self, params: Array) -> Point:
        coef = self.basis.coefficients(params)
        return self._point(
            params,
            coef,
            self.source.reduce(partial(Block.loss_sums, family=self.family, coef=coef)),
        )

    @np.errstate(over="ignore", invalid="ignore")
    def evaluate_with_hessian(self, params: Array) -> tuple[Point, Array]:
        """Both in one pass. Not for squared loss."""
        basis, family, coef = self.basis, self.family, self.basis.coefficients(params)

        def both(block: Block) -> tuple[LossSums, Array]:
            with np.errstate(over="ignore", invalid="ignore"):  # a trial step may overflow
                return block.loss_sums(family, coef), sums.hessian(block, basis, family, coef)

        first, second = self.source.reduce(both)
        return self._point(params, coef, first), self._hessian(second)

    def _point(self, params: Array, coef: Array, totals: LossSums) -> Point:
        (loss, hits, gradient), weight = totals, self.moments.weight
        value = loss / weight
        gradient = np.multiply(
            gradient, 1 / weight, out=gradient if gradient.flags.writeable else None
        )
        if self.penalty.has_smooth_part:
            value += self.penalty.smooth_value(coef)
            gradient += self.penalty.gradient(coef)
        return Point(
            params=params,
            value=value if value < np.inf else np.inf,  # an overflow can give NaN
            gradient=self.basis.pull(gradient),
            accuracy=hits / weight,
            rounding=self._rounding,
        )

    @cached_property
    def penalty_matrix(self) -> Array:
        """The Hessian of the penalty's smooth part, by the parameters of one output."""
        basis = self.basis
        if len(basis.derived):
            return basis.pull(self.penalty.gradient(basis.coefficients(np.eye(basis.size))))
        if self.penalty.has_blocks:
            return basis.pull_gram(self.penalty.matrix())
        return np.diag(self.parameter_ridge)

    def penalty_gradient(self, params: Array) -> Array:
        """Of the smooth part, for each line of parameters."""
        if self.penalty.has_blocks or len(self.basis.derived):
            return self.basis.pull(self.penalty.gradient(self.basis.coefficients(params)))
        return self.parameter_ridge * params

    @cached_property
    def quadratic(self) -> tuple[Point, Array]:
        """For squared loss: the starting point, and the Hessian of each output, in one pass."""
        params, size = self.start(), self.basis.size
        levels = self.basis.coefficients(params)[:, 0]
        gram = self._mean_gram(partial(sums.least_squares, basis=self.basis, levels=levels))
        start = Point(params, 0.5 * float(np.trace(gram[size:, size:])), gram[size:, :size])
        return start, gram[:size, :size] + self.penalty_matrix

    def evaluate_quadratic(self, params: Array) -> Point:
        """``evaluate`` for squared loss, with no further pass, at some cost in rounding."""
        start, gram = self.quadratic
        step = params - start.params
        gradient = start.gradient + step @ gram
        return Point(
            params, start.value + 0.5 * float(np.vdot(start.gradient + gradient, step)), gradient
        )

    @cached_property
    def design_gram(self) -> Array:
        """The mean of each product of two columns, plus the penalty."""
        if self.family.is_quadratic:
            return self.quadratic[1]
        basis = self.basis
        if len(basis.derived) or len(basis.scale) > COSTLY_HESSIAN:
            gram = self._mean_gram(lambda block: sums.gram(block, basis, block.weights))
            return gram + self.penalty_matrix
        # A small one is kept by slots, since conditioning asks for it in one basis after another.
        sum_up = partial(self.source.reduce, lambda block: block.gram(block.weights))
        gram = self.kept("slot gram", self.source, sum_up)
        return basis.pull_gram(gram) / self.moments.weight + self.penalty_matrix

    def _mean_gram(self, of_block: Callable[[Block], Array]) -> Array:
        source, weight = self.source, self.moments.weight
        return self.kept("gram", (source, self.basis), lambda: source.reduce(of_block) / weight)

    def hessian(self, params: Array) -> Array:
        """By the flattened parameters; for squared loss, by those of any one output."""
        if self.family.is_quadratic:
            return self.design_gram
        owner, at, kept = self.memo.get("hessian", (None, None, None))
        if owner == self._identity and np.abs(params - at).max() <= _SAME_POINT:
            return kept
        coef = self.basis.coefficients(params)
        return self._hessian(
            self.source.reduce(
                partial(sums.hessian, basis=self.basis, family=self.family, coef=coef)
            )
        )

    def kept_hessian(self, params: Array) -> Array:
        """A costly one is kept, for the diagnosis and the standard errors that follow a fit."""
        self.memo.pop("hessian", None)
        hessian = self.hessian(params)
        if self.size > COSTLY_HESSIAN and not self.is_penalised:
            self.keep_hessian(params, hessian)
        return hessian

    def keep_hessian(self, params: Array, hessian: Array) -> None:
        self.memo["hessian"] = self._identity, params, hessian

    @property
    def _identity(self) -> tuple[Any, ...]:
        return self.source, self.basis, self.family, self.penalty

    def _hessian(self, total: Array) -> Array:
        total = total / self.moments.weight
        if self.family.has_free_shift:
            total = self._pin_shift(total)
        if len(self.basis.derived) or self.penalty.has_blocks:
            return total + np.kron(np.eye(self.family.outputs), self.penalty_matrix)
        if self.penalty.has_ridge:
            np.einsum("ii->i", total).reshape(self.family.outputs, -1)[:] += self.parameter_ridge
        return total

    @property
    def has_rough_hessian(self) -> bool:
        family = self.family
        is_dense = not self.moments.scattered_sums.size
        return (
            is_dense
            and family.outputs == 1
            and not family.is_quadratic
            and self.basis.suits_float32
        )

    def rough_hessian(self, params: Array) -> Array:
        """The Hessian to float32 accuracy, where that is quicker."""
        if not self.has_rough_hessian:
            return self.hessian(params)
        coef = self.basis.coefficients(params)
        total = self.source.reduce(partial(sums.rough_hessian, family=self.family, coef=coef))
        return self._hessian(self.basis.pull_gram(total))

    @cached_property
    def thresholds(self) -> Array:
        """The lasso's strength on each parameter."""
        plain = self.basis.plain
        return self.penalty.lasso[plain] / self.basis.scale[plain]

    @cached_property
    def parameter_ridge(self) -> Array:
        return self.basis.pull_diagonal(self.penalty.ridge)

    @property
    def term_ridge(self) -> Array:
        """``parameter_ridge`` without the intercept's."""
        return self.parameter_ridge[int(self.basis.has_intercept) :]

    def gap_bound(self, point: Point) -> float:
        """A ridge on every term bounds the gap, as duality does, with no need of a Hessian.

        Blocks only add curvature, so the bound holds with them, but they give none of their own.
        """
        first, ridge = int(self.basis.has_intercept), self.term_ridge
        if not ridge.all():
            return np.inf
        slopes, intercepts = point.gradient[:, first:], point.gradient[:, :first]
        bound = 0.5 * float(np.vdot(slopes, slopes / ridge))
        # The columns are centred, so the intercept, though unpenalised, hardly interacts.
        if self.family.classifies:
            curvature = 0.1 * point.value / self.family.outputs
        else:
            curvature = self.typical_curvature * (1 if self.family.is_quadratic else 0.1)
        bound += float(np.vdot(intercepts, intercepts)) / max(curvature, 1e-300)
        return self.relative(bound, point.value)

    def _pin_shift(self, matrix: Array) -> Array:
        """Adding one vector to all classes changes no probability. Give that shift curvature.

        Gradients have no part along it, so the steps do not change, and sum to zero over classes.
        """
        classes = self.family.outputs
        typical = matrix.diagonal().reshape(classes, -1).mean(axis=0)
        if self.penalty.has_lasso:
            typical[self.lasso_sets_shift] = 0
        np.einsum("ajbj->abj", matrix.reshape(classes, len(typical), classes, -1))[:] += (
            typical / classes
        )
        return matrix

    @cached_property
    def lasso_sets_shift(self) -> Array:
        """The parameters whose sum over classes a lasso decides, itself or by way of a block."""
        return (self.thresholds > 0) | self.penalty.in_blocks[self.basis.plain]

    def without_shift(self, direction: Array) -> Array:
        return direction - direction.mean(axis=0) if self.family.has_free_shift else direction

    def hessian_times(self, params: Array, direction: Array) -> Array:
        coef, change = self.basis.coefficients(params), self.basis.coefficients(direction)
        product = self.source.reduce(
            partial(sums.hessian_times, family=self.family, coef=coef, direction=change)
        )
        return self.basis.pull(product / self.moments.weight + self.penalty.gradient(change))

    def hessian_diagonal(self, params: Array) -> Array:
        coef = self.basis.coefficients(params)
        diagonal = self.source.reduce(
            partial(sums.hessian_diagonal, basis=self.basis, family=self.family, coef=coef)
        )
        return self.basis.pull_diagonal(diagonal / self.moments.weight + self.penalty.diagonal)

    @property
    def separation_bound(self) -> float:
        """Below this value every row is on its own side, so an unpenalised fit has no minimum."""
        if self.is_penalised or not self.family.classifies:
            return -np.inf
        return 0.01 * self.moments.least_weight / self.moments.weight
