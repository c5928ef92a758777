"""Blocks of rows, and the sums that can be taken over one."""

from slopewise.blocks.block import Block, LossSums, concatenate
from slopewise.blocks.dense import DenseRows
from slopewise.blocks.moments import Moments, measure
from slopewise.blocks.scattered import ScatteredRows

__all__ = ["Block", "DenseRows", "LossSums", "Moments", "ScatteredRows", "concatenate", "measure"]
