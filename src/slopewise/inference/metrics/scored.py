"""Some rows' scores beside their targets, which prediction intervals are learned from."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import scatter

_ROWS = 3000  # from twice as many on, only some are kept


@dataclass(frozen=True, eq=False)
class Scored:
    """They come from rows, so they are never saved."""

    scores: Array  # rows by outputs
    target: Array  # as it is stored
    weights: Array

    @staticmethod
    def places(rows: int, all_rows: int) -> Array | slice:
        """One from each run of a block's rows, at a place that no period in the data can follow."""
        if (one_in := all_rows // _ROWS) < 2:
            return slice(None)
        runs = np.arange(-(-rows // one_in))
        drawn = runs * one_in + scatter(runs + rows, one_in, 0)
        return drawn[drawn < rows]

    @classmethod
    def of(cls, block: Block, scores: Array, all_rows: int) -> "Scored":
        rows = cls.places(len(block), all_rows)
        return cls(scores.T[rows], block.target[rows], block.weights[rows])

    def __add__(self, other: "Scored") -> "Scored":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Scored(*map(np.concatenate, pairs))
