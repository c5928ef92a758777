"""Blocks of rows, and the sums that can be taken over one."""

from slopewise.engine.blocks.block import Block, LossSums, concatenate
from slopewise.engine.blocks.dense import DenseRows
from slopewise.engine.blocks.moments import Moments, measure
from slopewise.engine.blocks.scattered import ScatteredRows

__all__ = ["Block", "DenseRows", "LossSums", "Moments", "ScatteredRows", "concatenate", "measure"]
