"""What is left of an objective within the levels of absorbed categories.

Each other column is replaced by its residual from the levels, weighted by the curvature. The small
objective over these has the Schur complement for its Hessian, and so the same Newton step and the
same covariance as the whole one: Frisch and Waugh (1933), and Lovell (1963).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block, DenseRows, Moments, measure
from slopewise.engine.hessian.level_sums import LevelGram, LevelSums
from slopewise.engine.hessian.level_system import LevelSystem
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.objective.basis import Basis
from slopewise.engine.objective.far_cells import FarCells, find_far_cells
from slopewise.engine.objective.objective import Objective
from slopewise.engine.sources.tiled import made_dense
from slopewise.families import Family
from slopewise.support.arrays import Array

Curvature = Callable[[Array, Array], Array]  # of scores and targets


def codes_of(block: Block) -> Array:
    assert block.levels is not None
    return block.levels.T


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection:
    """The regression of the other columns on the levels, at some coefficients."""

    system: LevelSystem
    across: Array  # other columns by levels: their weighted sums
    means: Array  # the same shape: the coefficients
    gradient: Array  # of the summed loss, by levels
    step: Array  # Newton's, for the levels alone
    error: float  # see ``LevelSystem.solve``

    @property
    def levels(self) -> Levels:
        return self.system.levels

    def in_slots(self, change: Array) -> Array:
        """Lines of the within objective's coefficients, as lines of the whole one's."""
        levels = self.levels
        coef = np.zeros((*change.shape[:-1], levels.slots))
        coef[..., levels.others], coef[..., levels.own] = change, -change[..., 1:] @ self.means
        return coef


def levels_of(objective: Objective) -> Levels:
    return Levels(objective.basis.absorbed, len(objective.basis.scale))


def project(
    objective: Objective,
    coef: Array,
    curvature: Curvature | None,
    longest: float = np.inf,
    earlier: Projection | None = None,
) -> Projection:
    """Without a ``curvature``, by the rows' weights. No level's own step exceeds ``longest``."""
    levels = levels_of(objective) if earlier is None else earlier.levels
    source = objective.source
    sums, gradient, loss = source.reduce(partial(_sums, levels, objective.family, coef, curvature))
    system = LevelSystem(LevelGram.of(levels, sums, source.shape), np.abs(gradient) / longest)
    start = None if earlier is None else np.vstack([earlier.means, np.zeros(len(gradient))])
    right, sizes = np.vstack([sums.across, gradient]), np.r_[sums.squares, 2 * loss]
    solved, error = system.solved(right, sizes, start)
    return Projection(
        system=system,
        across=right[:-1],
        means=solved[:-1],
        gradient=gradient,
        step=-solved[-1],
        error=error,
    )


def _sums(
    levels: Levels, family: Family, coef: Array, curvature: Curvature | None, block: Block
) -> tuple[LevelSums, Array, float]:
    """Also the gradient by the levels, and the loss."""
    codes, weights = levels.codes(block), block.weights
    scores, target = block.safe_scores(family, coef), family.expand(block.target)
    losses, slopes = family.loss_and_slopes(scores, target)
    curvatures = weights if curvature is None else weights * curvature(scores, target)[0]
    gradient = levels.members(block, codes).transpose_times(slopes * weights)[0]
    return LevelSums.of(levels, block, codes, curvatures), gradient, abs(float(losses @ weights))


def rough_hessian(whole: Objective, projection: Projection, coef: Array) -> Array:
    """Of the within objective's summed loss, by its slots after the intercept.

    The columns stay sparse, which is far quicker than forming their residuals. But it cancels.
    """
    others, family = projection.levels.others, whole.family
    gram = whole.source.reduce(lambda x: x.columns(others).gram(x.curvatures(family, coef)[0]))
    return gram[1:, 1:] - projection.across @ projection.means.T


def within(
    whole: Objective, projection: Projection, coef: Array, like: Objective | None = None
) -> tuple[Objective, Array]:
    """The objective, and its parameters at which the rows have the scores of ``coef``.

    It takes its coordinates from ``like``, an earlier one.
    """
    levels, slopes = projection.levels, coef[:, projection.levels.others]
    effects = coef[0, levels.own] + slopes[0, 1:] @ projection.means
    change = partial(_within_block, levels, np.negative(projection.means, order="C"), effects)
    source = made_dense(whole.source, change, len(levels.others))
    if whole.source.shape.is_compiled:
        source = source.map(Block.compiled)
    if like is None:
        free = whole.basis.slots_in_use[levels.others]
        free[0] = True
        objective = Objective(
            source=source,
            family=whole.family,
            moments=_in_the_whole(source.reduce(partial(measure, family=whole.family)), whole),
            basis=Basis.of(free, whole.basis.scale[levels.others]),
            penalty=whole.penalty.take(levels.others),
            ranks=None if whole.ranks is None else whole.ranks[levels.others],
        )
    else:
        objective = replace(like, source=source, family=whole.family, memo={})
    return objective, objective.basis.parameters(slopes)


def far_cells_within(whole: Objective, inner: Objective) -> FarCells | None:
    """By the sizes of the columns themselves: their residuals may be mostly rounding."""
    if (far := find_far_cells(whole)) is None:
        return None
    others = levels_of(whole).others
    kept = np.isin(far.slots, others[inner.basis.slots_in_use])
    if kept.sum() == 1:
        return None
    return FarCells(others.searchsorted(far.slots[kept]), far.usual[kept], None)


def _in_the_whole(moments: Moments, whole: Objective) -> Moments:
    """Rows that were set aside still count in the mean loss, with none of their own."""
    share = whole.moments.weight / moments.weight
    return replace(
        moments,
        rows=whole.moments.rows,
        weight=whole.moments.weight,
        target_sums=whole.moments.target_sums,
        offset_sums=moments.offset_sums * share,
    )


def _within_block(levels: Levels, minus_means: Array, effects: Array, block: Block) -> Block:
    codes, lines = levels.codes(block), block.dense.explicit()[1:]
    if (entries := levels.other_entries(block)) is not None:
        lines = np.vstack([lines, entries.matrix.T.toarray(order="C")])
    members, lines = levels.members(block, codes), np.ascontiguousarray(lines)
    members.add_scores(minus_means, lines)
    offset = members.scores(effects[None]).T
    if block.offset is not None:
        offset += block.offset
    return replace(block, dense=DenseRows(lines.T), scattered=None, offset=offset, levels=codes.T)
