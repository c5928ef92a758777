"""What a family must say about itself, and what follows from that.

Scores and targets have the shape ``(..., outputs, rows)``. Everything is computed from scores, so
nothing overflows or is clipped. ``xp`` is the array API namespace of the scores.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

import numpy as np

from slopewise.families.links import Link
from slopewise.families.responses import Classes, ManyClasses, Response
from slopewise.support.arrays import Array
from slopewise.support.registry import Registry

# Claims about one particular loss, which a subclass with another loss must not inherit.
_SHORTCUTS = (
    "is_quadratic",
    "greatest_curvature",
    "row_loss",
    "class_losses",
    "loss",
    "slopes",
    "curvature_factors",
    "intercept_only",
    "log_likelihood",
)

Constants = tuple[float, ...]
RowLoss = Callable[[float, float, Constants], tuple[float, float, float]]
ClassLosses = Callable[[Array, Array, Array, int], tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class FitTotals:
    """What a likelihood is computed from."""

    observations: float
    weight: float
    mean_loss: float
    weights_are_counts: bool
    sum_rows: Callable[[Callable[[Array, Array], Array]], float]  # of f(target, weights); a pass


@dataclass(frozen=True)
class Family(ABC):
    """Frozen data. A subclass's fields, such as a power, are saved with the model."""

    outputs: int = 1

    name: ClassVar[str]
    response: ClassVar[Response]
    link: ClassVar[Link]
    valid_targets: ClassVar[str] = "a number"  # ``is_valid`` in words
    has_dispersion: ClassVar[bool] = False  # whether the noise has a size of its own to estimate
    is_quadratic: ClassVar[bool] = False  # half the squared error, which one Newton step solves
    greatest_curvature: ClassVar[float] = math.inf

    # Optional static methods in plain Python, which Numba compiles into the loops over large data.
    # ``row_loss(score, target, constants)`` gives one row's loss, slope and curvature.
    row_loss: ClassVar[Any] = None
    # ``class_losses(scores, codes, weights, rows)`` is for a score for each class; see ``Softmax``.
    class_losses: ClassVar[Any] = None

    def __init_subclass__(cls) -> None:
        def owner(name: str) -> type:
            return next(base for base in cls.__mro__ if name in vars(base))

        for name in _SHORTCUTS:
            if not issubclass(owner(name), owner("loss_and_slopes")):
                setattr(cls, name, vars(Family)[name])

    @abstractmethod
    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        """Each row's loss, and its derivative by each score.

        The loss is half the unit deviance, so it is zero where the fit is perfect.
        """

    @abstractmethod
    def curvature(self, scores: Array, target: Array) -> Array:
        """The second derivative of the loss by each score. It is never negative."""

    def loss(self, scores: Array, target: Array) -> Array:
        return self.loss_and_slopes(scores, target)[0]

    def slopes(self, scores: Array, target: Array) -> Array:
        """For gradient descent, where speed matters and the digits of a tiny slope do not."""
        return self.loss_and_slopes(scores, target)[1]

    def curvature_factors(self, scores: Array) -> Array | None:
        """``p``, if a row's matrix of second derivatives is ``diag(p) - p p'``."""
        return None

    def curvature_times(self, scores: Array, target: Array, direction: Array) -> Array:
        """Each row's matrix of second derivatives, times a change of its scores."""
        return self.curvature(scores, target) * direction

    def is_valid(self, target: Array) -> Array:
        return np.ones(target.shape, dtype=bool)

    def intercept_only(self, means: Array) -> Array:
        """The best constant scores, or a start near them, from the targets' means."""
        return self.link.scores(means[-self.outputs :])

    def pearson(self, scores: Array, target: Array) -> Array:
        """Each row's squared Pearson residual, whose mean estimates the dispersion."""
        slopes = self.loss_and_slopes(scores, target)[1]
        return slopes**2 / self.curvature(scores, self.link.mean(scores))

    def log_likelihood(self, fit: FitTotals) -> float | None:
        """None where the family does not say; there is then no AIC."""
        return -fit.observations * fit.mean_loss if self.classifies else None

    def expand(self, target: Array) -> Array:
        return self.response.expand(target, self.outputs)

    def hits(self, scores: Array, codes: Array) -> Array:
        """Whether a classifier's likeliest class is the true one."""
        return self.classes.decide(scores) == codes

    @property
    def constants(self) -> Constants:
        """What ``row_loss`` is given: the subclass's own fields, in order."""
        return tuple(float(getattr(self, field.name)) for field in fields(self)[1:])

    @property
    def classifies(self) -> bool:
        return isinstance(self.response, Classes)

    @property
    def has_free_shift(self) -> bool:
        """Whether only the differences between a row's scores matter."""
        return isinstance(self.response, ManyClasses)

    @property
    def classes(self) -> Classes:
        """The response of a classifier."""
        assert isinstance(self.response, Classes)
        return self.response


FAMILIES = Registry[Family]()
SomeFamily = TypeVar("SomeFamily", bound=type[Family])


def register_family(family: SomeFamily) -> SomeFamily:
    """Make ``model=family.name`` fit it, and saved models of it load."""
    FAMILIES.add(family.name, family)
    return family
