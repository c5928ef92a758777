"""What every solver returns."""

from dataclasses import dataclass, replace

from slopewise.support.arrays import Array

TOLERANCE = 1e-8  # the promised gap; solvers aim lower, since a gap is an estimate


@dataclass(frozen=True, eq=False)
class Solution:
    method: str
    params: Array
    value: float
    gap: float  # the estimated distance of the value from the minimum, relative
    history: list[float]
    correction: Array | None = None  # digits of the parameters that one float cannot hold
    accuracy: list[float] | None = None

    @property
    def converged(self) -> bool:
        return self.gap <= TOLERANCE

    def after(self, earlier: "Solution | None") -> "Solution":
        """With the history of the run that it carried on from."""
        return replace(self, history=earlier.history + self.history[1:]) if earlier else self
