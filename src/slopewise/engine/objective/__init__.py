"""The function that solvers minimise."""

from slopewise.engine.objective.basis import Basis
from slopewise.engine.objective.objective import Objective, Point

__all__ = ["Basis", "Objective", "Point"]
