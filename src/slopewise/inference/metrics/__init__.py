"""How good predictions are, from sums that merge across blocks and folds."""

from slopewise.engine.blocks import Block
from slopewise.engine.sources import Source
from slopewise.engine.sources.tiled import for_outputs
from slopewise.families import Family
from slopewise.inference.metrics.classes import ClassSums
from slopewise.inference.metrics.deviance import DevianceSums
from slopewise.inference.metrics.errors import ErrorSums
from slopewise.inference.metrics.pinball import PinballSums
from slopewise.model.model import Scorer

__all__ = ["ClassSums", "ErrorSums", "Sums", "loss_name", "score"]
Sums = ClassSums | ErrorSums
_SUMS: dict[str, type[Sums]] = {
    "classes": ClassSums,
    "errors": ErrorSums,
    "deviance": DevianceSums,
    "pinball": PinballSums,
}


def loss_name(family: Family) -> str:
    return _SUMS[family.response.metrics].loss_name


def score(scorer: Scorer, source: Source, all_rows: int | None = None) -> Sums:
    """``all_rows`` counts every row that will be merged with these, and sets the detail kept."""
    rows, kind = all_rows or source.shape.rows, _SUMS[scorer.target.family.response.metrics]

    def of_block(block: Block) -> Sums:
        block = block.with_weight()
        return kind.of(scorer, block, scorer.scores(block), rows)

    return for_outputs(source, scorer.target.family.outputs).reduce(of_block)
