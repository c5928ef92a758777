"""Ridge fits whose strengths are learned from the marginal likelihood."""

from slopewise.engine.components import FLAT, Component
from slopewise.engine.strengths.learner import Learner, Start

__all__ = ["FLAT", "Component", "Learner", "Start"]
