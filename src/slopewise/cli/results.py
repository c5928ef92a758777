"""The columns that ``slopewise predict`` writes."""

import numpy as np

from slopewise.inference.intervals import intervals
from slopewise.model.scoring import answers
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.contributions import contributions
from slopewise.support.arrays import Array


def columns(
    batch: Batch, interval: bool = False, level: float | None = None, explain: bool = False
) -> dict[str, Array]:
    """The columns that ``slopewise predict`` writes."""
    target = batch.model.target
    lines = np.atleast_2d(answers.predict(batch).T)
    table, names = dict(zip(target.prediction_names, lines, strict=True)), target.probability_names
    if target.classifies:
        table |= dict(zip(names, answers.predict_proba(batch).T, strict=True))
    if interval:
        for kind in ["confidence", "prediction"] if target.family.is_quadratic else ["confidence"]:
            ends = intervals(batch, kind, level).reshape(2, len(batch.block), -1)
            for name, low, high in zip(
                names if target.classifies else [kind], ends[0].T, ends[1].T, strict=True
            ):
                table |= {f"{name}_low": low, f"{name}_high": high}
    return table | (contributions(batch, words=True) if explain else {})
