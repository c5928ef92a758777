"""How good predictions are, from sums that merge across blocks and folds."""

from slopewise.engine.blocks import Block
from slopewise.engine.sources import Source
from slopewise.inference.metrics.classes import ClassSums
from slopewise.inference.metrics.errors import ErrorSums
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array

__all__ = ["ClassSums", "ErrorSums", "Sums", "of_scores", "score"]
Sums = ClassSums | ErrorSums


def score(scorer: Scorer, source: Source, all_rows: int | None = None) -> Sums:
    """``all_rows`` counts every row that will be merged with these, and sets the detail kept."""
    rows = all_rows or source.shape.rows

    def of_block(block: Block) -> Sums:
        block = block.with_weight()
        return of_scores(scorer, block, scorer.scores(block), rows)

    return source.reduce(of_block)


def of_scores(scorer: Scorer, block: Block, scores: Array, all_rows: int | None = None) -> Sums:
    kind = ClassSums if scorer.target.classifies else ErrorSums
    return kind.of(scorer, block, scores, all_rows or len(block))
