"""Small data as one scaled matrix. There a pass costs only its NumPy calls, so few are made."""

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.basis import Basis
from slopewise.families import Family


class ExplicitRows:
    def __init__(self, block: Block, basis: Basis, family: Family) -> None:
        self.block = block
        self.design = np.ascontiguousarray(basis.pull(block.explicit().T).T)
        self.target = family.expand(block.target)
        self.shares = block.weights / block.weights.sum()
