"""How good predictions are, from sums that merge across blocks and folds."""

from slopewise.blocks import Block
from slopewise.metrics.classes import ClassSums
from slopewise.metrics.errors import ErrorSums
from slopewise.model.model import Scorer
from slopewise.sources import Source

__all__ = ["ClassSums", "ErrorSums", "Sums", "score"]
Sums = ClassSums | ErrorSums


def score(scorer: Scorer, source: Source, all_rows: int | None = None) -> Sums:
    """``all_rows`` counts every row that will be merged with these, and sets the detail kept."""
    kind = ClassSums if scorer.target.classifies else ErrorSums
    rows = all_rows or source.shape.rows

    def of_block(block: Block) -> Sums:
        block = block.with_weight()
        return kind.of(scorer, block, scorer.scores(block), rows)

    return source.reduce(of_block)
