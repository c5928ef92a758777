"""Keep what later analyses need of the rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.engine.blocks import Moments
from slopewise.errors import InputError
from slopewise.fitting.estimation.fit import Fit
from slopewise.inference.analyses.analysis_table import chosen_level
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.numerics.linalg import Factor


def totals(moments: Moments) -> Array:
    """They do not depend on which class is the positive one."""
    return np.r_[moments.weight, np.sort(moments.target_sums), np.sum(np.abs(moments.offset_sums))]


def aliases(found: Fit, in_columns: Callable[[Array], Array]) -> Array | None:
    """Each redundant term less its regression on the others, in the order of the coefficients."""
    if not found.redundant:
        return None
    objective, slots = found.objective, [item.slot for item in found.redundant]
    units = (np.array(slots)[:, None] == np.arange(found.coef.shape[1])) * 1.0
    sums = objective.source.reduce(
        lambda block: block.transpose_times(block.times(units) * block.weights)
    )
    across = objective.basis.pull(sums / objective.moments.weight)
    gram = objective.design_gram - objective.penalty_matrix
    fitted = objective.basis.coefficients(Factor(gram).solve_each(across))
    return in_columns(units - fitted)[np.argsort(in_columns(units)[:, 1:].argmax(axis=1))]


def with_margins(model: Model, dataset: Dataset) -> Model:
    """Averaged over the rows behind the estimates. If there can be none, a note says why."""
    from slopewise.inference.analyses.margins import Margins, MarginSums, for_margins
    from slopewise.inference.analyses.over_rows import margin_sums
    from slopewise.inference.analyses.random_effects import over_levels

    record, tested = model.record, over_levels(model)

    def of_chunk(chunk: Chunk) -> MarginSums:
        rows = chunk.with_weight()
        block = rows.encode(tested.design)
        batch = Batch(model=tested, design=tested.design, block=block, columns=rows.columns)
        return margin_sums(margins, batch, None) if len(rows) else MarginSums({})

    try:
        margins, level = Margins(for_margins(tested)), chosen_level(tested, None)
        record = replace(
            record, margins=margins.findings(dataset.store.total(of_chunk), level).rows()
        )
    except InputError as error:
        notes = [*record.result.notes, Note("inference", str(error))]
        record = replace(record, result=replace(record.result, notes=notes))
    return replace(model, record=record)
