"""The columns that ``slopewise predict`` writes."""

from slopewise.inference.intervals import intervals
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.outputs import contributions, predictions, probabilities
from slopewise.support.arrays import Array


def columns(
    batch: Batch, interval: bool = False, level: float | None = None, explain: bool = False
) -> dict[str, Array]:
    """The columns that ``slopewise predict`` writes."""
    target = batch.model.target
    if target.classifies:
        names = [f"probability_{label}" for label in target.classes]
        table = {
            "prediction": predictions(batch),
            **dict(zip(names, probabilities(batch).T, strict=True)),
        }
    else:
        names = (
            [f"prediction_{name}" for name in target.names]
            if len(target.names) > 1
            else ["prediction"]
        )
        table = dict(zip(names, batch.scores, strict=True))
    if interval:
        for kind in ["confidence"] if target.classifies else ["confidence", "prediction"]:
            ends = intervals(batch, kind, level).reshape(2, len(batch.block), -1)
            for name, low, high in zip(
                names if target.classifies else [kind], ends[0].T, ends[1].T, strict=True
            ):
                table |= {f"{name}_low": low, f"{name}_high": high}
    return table | (contributions(batch) if explain else {})
