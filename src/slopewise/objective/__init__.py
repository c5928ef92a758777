"""The function that solvers minimise."""

from slopewise.objective.basis import Basis
from slopewise.objective.objective import Objective, Point

__all__ = ["Basis", "Objective", "Point"]
