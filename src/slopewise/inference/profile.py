"""Profile likelihood intervals (Venzon and Moolgavkar 1988), by Newton's method on each end."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.engine.hessian.hessian import Solve
from slopewise.engine.solvers.steps.lbfgs import Differentiable, quasi_newton
from slopewise.inference.distributions import critical, two_sided
from slopewise.support.arrays import Array
from slopewise.support.numerics.linalg import Factor
from slopewise.support.system import progress

_STEPS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Profile:
    loss: Differentiable  # a mean over the rows
    hessian: Callable[[Array], Array]  # near enough to that of the loss
    best: Array  # the parameters at its minimum
    per_loss: float  # the likelihood-ratio statistic, for each unit of it

    @cached_property
    def _least(self) -> float:
        return self.loss.evaluate(self.best).value

    @cached_property
    def _factor(self) -> Factor:
        return Factor(self.hessian(self.best))

    def of(self, contrast: Array, level: float) -> tuple[float, float, float]:
        """The interval of ``contrast . params``, and the p-value of its being zero."""
        progress.report("Profiling")
        estimate, along = float(np.vdot(contrast, self.best)), self._factor.solve(contrast)
        error = float(np.sqrt(2 * np.vdot(contrast, along) / self.per_loss))
        along = along / np.vdot(contrast, along)

        def curvature(params: Array) -> Solve:
            """Solves within the plane on which the contrast is constant."""
            factor = Factor(self.hessian(params))
            normal = factor.solve(contrast)
            return lambda g: (
                (s := factor.solve(g)) - normal * (np.vdot(contrast, s) / np.vdot(contrast, normal))
            )

        def held_at(value: float, near: Array) -> tuple[float, float, Array]:
            """The root of the deviance, its derivative by the value, and the parameters."""
            start = near + along * (value - np.vdot(contrast, near))
            held = quasi_newton(self.loss, start, curvature, tolerance=1e-15, steps=_STEPS)
            root = float(np.sqrt(max(self.per_loss * (held.value - self._least), 1e-300)))
            slope = float(np.vdot(self.loss.evaluate(held.params).gradient, along))
            return root, self.per_loss * slope / (2 * root), held.params

        def bound(side: int) -> float:
            wanted, inside, outside = critical(level, None), 0.0, np.inf
            distance, near = wanted * error, self.best
            for _ in range(60):
                root, slope, near = held_at(estimate + side * distance, near)
                if abs(root - wanted) < 1e-8:
                    return estimate + side * distance
                inside, outside = (distance, outside) if root < wanted else (inside, distance)
                guess = distance + (wanted - root) / (side * slope) if slope else np.inf
                ceiling = min(outside, 3 * distance)
                distance = guess if inside < guess < ceiling else (inside + ceiling) / 2
            return np.nan

        return bound(-1), bound(1), float(two_sided(held_at(0.0, self.best)[0], None))
