"""From the minimum of the smoothed pinball loss to that of the loss itself.

Few rows lie so near the fit that they could change sides. Only those are brought together, and the
rest become two rows: their sum above the fit, and their sum below. That can only lower the loss, so
if no other row has crossed at the minimum, it is the minimum for all rows. This is Portnoy and
Koenker's (1997) preprocessing, with the smoothed fit in the place of their subsample's.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block, concatenate
from slopewise.engine.objective import Objective, sums
from slopewise.engine.solvers.steps.interior_point import Programme, interior_point
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.families.distributions.quantile import Quantile, pinball
from slopewise.support.arrays import Array

MOST_PARAMETERS = 2000
_BAND = 2.5  # times the root of rows by parameters
_FEWEST_ROWS = 2000
_WIDENING, _PATIENCE = 3, 3  # a factor of the band's rows, and the rounds before it is taken
_FEWEST_BARRIERS = 1000  # the band's barriers, over that of a sum of rows
_REMOTE_BYTES = 1 << 30
_ROUNDING = 1e-9  # bandwidths
_FINE = 1e4  # for each unit by which a constraint fails: far more than any slope of the loss


def exact_quantile(objective: Objective, near: Solution) -> Solution | None:
    """None where the parameters, constraints or tied rows are too many, and for a group lasso."""
    source, shape, size = objective.source, objective.source.shape, objective.basis.size
    family = objective.family
    assert isinstance(family, Quantile)
    is_small = 0 < size <= MOST_PARAMETERS and shape.slots <= 2 * MOST_PARAMETERS
    constraints = objective.penalty.constraints
    if not is_small or objective.penalty.groups or (constraints and constraints.cases):
        return None
    start = objective.basis.coefficients(near.params)
    spare = _REMOTE_BYTES if source.is_remote else source.spare_bytes
    wanted = max(_BAND * math.sqrt(shape.rows * size), _FEWEST_ROWS)
    most = max(2 * wanted, spare / 16 * shape.rows / shape.entries)
    deviation = objective.moments.deviation
    factors = np.r_[1, 1 / np.where(deviation > 0, deviation, np.inf)[1:] ** 2]
    band, rounds = np.zeros(0, np.int64), 0
    while len(band) <= most:
        if rounds % _PATIENCE == 0:
            nearest = source.reduce(partial(_nearest, start, factors, wanted / shape.rows))
            band, wanted = np.union1d(band, np.concatenate(nearest)), _WIDENING * wanted
            if len(band) > most:
                break
        rows, rest = source.reduce(partial(_split, start, band))
        found = _Reduced(objective, near.params, _resident(concatenate(rows)), rest).solve()
        coef, slack = objective.basis.coefficients(found.params), _ROUNDING * family.bandwidth
        crossed = np.concatenate(source.reduce(partial(_crossed, np.vstack([start, coef]), slack)))
        if not len(crossed := np.setdiff1d(crossed, band)):
            return replace(found, history=[*near.history, found.value])
        is_astray = len(crossed) > len(band)  # such a minimum says little about the right one
        band, rounds = (band, 0) if is_astray else (np.union1d(band, crossed), rounds + 1)
    return None


def _residuals(coef: Array, block: Block) -> Array:
    return block.target[:, 0] - block.scores(coef)


def _nearest(coef: Array, factors: Array, share: float, block: Block) -> list[Array]:
    """A row far from the others, or of a rare level, moves further with the fit."""
    numbers, has_weight = block.row_numbers, block.weights > 0
    if share >= 1 or not has_weight.any():
        return [numbers[has_weight]]
    sizes = _residuals(coef, block)[0, has_weight] ** 2
    sizes /= block.row_squares(factors)[has_weight]
    last = int(share * len(sizes))
    return [numbers[has_weight][sizes <= np.partition(sizes, last)[last]]]


def _split(coef: Array, band: Array, block: Block) -> tuple[list[Block], Array]:
    """The band's rows, with residuals for targets; and the others' weighted sums on either side."""
    residuals, inside = _residuals(coef, block)[0], np.isin(block.row_numbers, band)
    sides = np.array([residuals > 0, residuals <= 0]) * (block.weights * ~inside)
    rows = replace(block, target=residuals[:, None], offset=None).take(np.flatnonzero(inside))
    return [rows], np.column_stack([block.transpose_times(sides), sides @ residuals])


def _crossed(coefs: Array, slack: float, block: Block) -> list[Array]:
    before, after = (_residuals(coef[None], block)[0] for coef in coefs)
    has_crossed = np.where(before > 0, after < -slack, after > slack) & (block.weights > 0)
    return [block.row_numbers[has_crossed]]


def _resident(block: Block) -> Block:
    return replace(block, dense=replace(block.dense, resident=True))


@dataclass(frozen=True, eq=False)
class _Reduced:
    """The band's rows, the two sums, a row for each constraint, and one for each lasso term."""

    objective: Objective
    start: Array
    rows: Block
    rest: Array

    def solve(self) -> Solution:
        objective, basis = self.objective, self.objective.basis
        family = objective.family
        assert isinstance(family, Quantile)
        held = np.flatnonzero(objective.thresholds)
        programme = self._programme(family.quantile, held)
        unit = max(float(np.median(np.abs(self.rows.target))), 1e-3 * family.bandwidth)
        change, is_on_fit, gap = interior_point(programme, unit)
        dropped = held[is_on_fit[len(is_on_fit) - len(held) :]]
        change[dropped] = -self.start[0, dropped]
        losses = pinball(programme.residuals - programme.times(change), programme.quantiles)
        params = self.start + change
        value = float(losses @ programme.weights)
        value += objective.penalty.smooth_value(basis.coefficients(params))
        relative = gap / max(family.loss_unit(value), unit)
        return Solution("interior-point", params, value, relative, [value])

    def _constraints(self) -> tuple[Array, Array]:
        """Lines of length 1, and by how much each falls short at the start."""
        basis = self.objective.basis
        if (constraints := self.objective.penalty.constraints) is None:
            return np.zeros((0, basis.size)), np.zeros(0)
        lines = constraints.lines @ basis.coefficients(np.eye(basis.size))[:, constraints.slots].T
        lengths = np.linalg.norm(lines, axis=1)
        lines, lower, lengths = (x[lengths > 0] for x in (lines, constraints.lower, lengths))
        return lines / lengths[:, None], (lower - lines @ self.start[0]) / lengths

    def _programme(self, quantile: float, held: Array) -> Programme:
        objective, basis, rows = self.objective, self.objective.basis, self.rows
        rest = self.rest[self.rest[:, 0] > 0]
        means = rest / rest[:, :1]
        lines, shortfalls = self._constraints()
        summed = np.vstack([basis.pull(means[:, :-1]), lines])
        stop = len(rows) + len(summed)
        own, others, last = slice(len(rows)), slice(len(rows), stop), slice(stop, None)

        def times(change: Array) -> Array:
            scores = rows.times(basis.coefficients(change[None]))[0]
            return np.concatenate([scores, summed @ change, change[held]])

        def transpose_times(values: Array) -> Array:
            found = basis.pull(rows.transpose_times(values[None, own]))[0] + values[others] @ summed
            found[held] += values[last]
            return found

        def gram(weights: Array) -> Array:
            found = sums.gram(rows, basis, weights[own]) + summed.T * weights[others] @ summed
            found[held, held] += weights[last]
            return found

        shares = np.r_[rows.weights, rest[:, 0]] / objective.moments.weight
        weights = np.r_[shares, np.full(len(lines), _FINE), 2 * objective.thresholds[held]]
        barriers = np.minimum(shares[own].sum() / _FEWEST_BARRIERS / weights, 1)
        barriers[own] = 1
        return Programme(
            residuals=np.r_[rows.target[:, 0], means[:, -1], shortfalls, -self.start[0, held]],
            weights=weights,
            barriers=barriers,
            quantiles=np.repeat([quantile, 1, 0.5], [len(shares), len(lines), len(held)]),
            times=times,
            transpose_times=transpose_times,
            gram=gram,
            hessian=objective.penalty_matrix if objective.penalty.has_smooth_part else None,
            gradient=objective.penalty_gradient(self.start)[0],
        )
