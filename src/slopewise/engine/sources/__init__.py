"""Where blocks live. A source does one thing: apply a function to each block, and merge."""

from slopewise.engine.sources.memory import MemorySource
from slopewise.engine.sources.source import Shape, Source, gather

__all__ = ["MemorySource", "Shape", "Source", "gather"]
