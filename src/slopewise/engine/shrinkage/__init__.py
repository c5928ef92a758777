"""Ridge fits whose strengths are learned from the marginal likelihood."""

from slopewise.engine.shrinkage.components import FLAT, Component
from slopewise.engine.shrinkage.learner import Learner, Start

__all__ = ["FLAT", "Component", "Learner", "Start"]
