"""Values far beyond the usual ones of their column, such as a code of 999999999 among ages.

A few of them set the column's mean, spread and curvature, which then say nothing of the other rows.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block, measure
from slopewise.engine.objective.objective import Objective
from slopewise.support.arrays import Array

# A nearer cell hides a gain of at most (gap * _FAR) ** 2, which is no more than the gap.
_FAR = 1e4
_ROWS_LOOKED_AT = 2048  # of each block


@dataclass(frozen=True, eq=False)
class FarCells:
    slots: Array  # the intercept's, and those that may have far cells
    usual: Array  # the usual size of a value in each of them, less the centre
    centre: Array | None  # of every dense column

    def narrow(self, block: Block) -> Block:
        return block.centred(self.centre).columns(self.slots)

    def excess(self, narrow: Block) -> Array:
        """Each row's squared length, where 1 is the least that counts as far."""
        return narrow.row_squares((_FAR * self.usual) ** -2)

    def levelling(self, block: Block) -> Array:
        """Weights by which no row counts for more than a usual one."""
        return 1 / np.maximum(self.excess(self.narrow(block)) * _FAR**2, 1)

    def units(self, scale: Array) -> Array:
        """``scale``, with the usual size wherever far cells may have set it."""
        units = scale.copy()
        units[self.slots] = self.usual
        return units


def find_far_cells(objective: Objective) -> FarCells | None:
    if not objective.moments.may_have_far_cells:
        return None
    found = objective.kept("far cells", objective.source, partial(_survey, objective))
    if found is None:
        return None
    in_use = objective.basis.slots_in_use[found.slots] | (found.slots == 0)
    if in_use.sum() == 1:
        return None
    return FarCells(found.slots[in_use], found.usual[in_use], found.centre)


def _survey(objective: Objective) -> FarCells | None:
    """A column's usual size is the geometric mean of its nonzero distances from the centre."""
    moments, source = objective.moments, objective.source
    centre = moments.sample.median if objective.basis.has_intercept else None
    origin = 0 if centre is None else centre
    reach = np.zeros(len(objective.basis.scale))
    reach[moments.dense] = np.maximum(moments.high - origin, origin - moments.low)
    with_values = False
    if (moments.scattered_sums[0] != moments.scattered_sums[1]).any():
        ends = np.array(source.reduce(_range_of_entries))
        with_values = ends[:, 1].max() > _FAR * ends[:, 0].min()
    if with_values:
        reach[moments.dense.stop :] = np.sqrt(moments.scattered_sums[1] / moments.least_weight)
    if not reach.any():
        return None
    counts, logs = source.reduce(partial(_log_sizes, centre=centre, with_values=with_values))
    usual = np.exp(logs / np.maximum(counts, 1))
    slots = np.flatnonzero((counts > 0) & (reach > _FAR * usual))
    return FarCells(np.r_[0, slots], np.r_[1, usual[slots]], centre) if len(slots) else None


def _range_of_entries(block: Block) -> list[tuple[float, float]]:
    values = None if block.scattered is None else block.scattered.values
    sizes = np.ones(1) if values is None else values
    if not (least := sizes.min(initial=np.inf)) > 0:
        sizes = np.abs(sizes)
        least = sizes.min(initial=np.inf) or sizes.min(where=sizes > 0, initial=np.inf)
    return [(float(least), float(sizes.max(initial=0)))]


def _log_sizes(block: Block, centre: Array | None, with_values: bool) -> Array:
    """Two lines: each slot's number of nonzero values, and the sum of their logarithms."""
    sums, split = np.zeros((2, block.slots)), block.dense.width
    rows = np.flatnonzero(block.weights)
    few = block.dense.part(rows[:: len(rows) // _ROWS_LOOKED_AT + 1])
    for _, tile in replace(few, centre=centre).tiles():
        sums[0, :split] += np.count_nonzero(tile, axis=1)
        sums[1, :split] += np.log(np.abs(tile) + (tile == 0)).sum(axis=1)
    if with_values and block.scattered is not None and block.scattered.values is not None:
        values, present = block.scattered.values, np.sign(block.weights)[None]
        logs = np.log(np.abs(values, dtype=np.float64) + (values == 0))
        for line, entries in enumerate([(values != 0).astype(np.float64), logs]):
            sums[line, split:] = replace(block.scattered, values=entries).transpose_times(present)
    return sums


def levelled(objective: Objective, far: FarCells) -> Objective:
    """The rows weighted so that none outweighs the rest. Weights change no column's rank."""
    family, basis = objective.family, objective.basis.without_derived()

    def level(block: Block) -> Block:
        return block.centred(None).weighted(block.weights * far.levelling(block))

    source = objective.source.map(level)
    moments = source.reduce(partial(measure, family=family))
    moments = replace(moments, precision=objective.moments.precision)
    if basis.has_intercept:
        source = source.map(partial(Block.centred, centre=moments.dense_mean))
    scale = np.where(moments.deviation > 0, moments.deviation, basis.scale)
    basis = replace(basis, scale=scale, shift=None)
    return replace(objective, source=source, moments=moments, basis=basis, memo={})
