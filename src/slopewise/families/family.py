"""What a family must say about itself, and what follows from that.

Scores and targets have the shape ``(..., outputs, rows)``. Everything is computed from scores, so
nothing overflows or is clipped. ``xp`` is the array API namespace of the scores.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.families.links import Link, LogitLink
from slopewise.families.responses import Classes, ManyClasses, Response
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.registry import Registry

# Claims about one particular loss, which a subclass with another loss must not inherit.
_SHORTCUTS = (
    "is_quadratic",
    "greatest_curvature",
    "row_loss",
    "class_losses",
    "loss",
    "slopes",
    "grouped_model",
    "checks_dispersion",
    "curvature_factors",
    "intercept_only",
    "log_likelihood",
    "links",
    "convex_links",
    "form_of",
    "distribution_name",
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

    def with_saturated(self, term: Callable[[Array, Array], Array]) -> float | None:
        """The log-likelihood, from each row's where its fit is perfect. NaN says there is none."""
        saturated = self.sum_rows(term)
        return None if math.isnan(saturated) else saturated - self.weight * self.mean_loss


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
    has_deviance: ClassVar[bool] = (
        True  # whether the loss is a likelihood's, so gains can be tested
    )
    nuisance: ClassVar[str | None] = None  # a positive field that ``refined`` estimates
    nuisance_slack: ClassVar[float] = 0.0  # a relative error in it that does not matter
    checks_dispersion: ClassVar[bool] = False  # whether it has ``excess_variance``
    overdispersed_model: ClassVar[str | None] = None  # the one to suggest then
    grouped_model: ClassVar[str | None] = None  # the one for successes among trials

    # Its distribution also takes these links, by way of ``linked.py``.
    links: ClassVar[tuple[str, ...]] = ()
    convex_links: ClassVar[tuple[str, ...]] = ()  # those under which the loss is still convex
    distribution_name: ClassVar[str | None] = None  # where ``name`` implies the link
    form_of: ClassVar["type[Family] | None"] = None  # whose distribution it has, under another link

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
        if hasattr(cls, "response") and hasattr(cls, "link"):
            cls.response = cls.response.under(cls.link)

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

    def typical_curvature(self, scores: Array, means: Array) -> float:
        """Of a row whose amount is the mean, and is predicted."""
        return float(self.curvature(scores, means).min())

    def curvature_factors(self, scores: Array) -> Array | None:
        """``p``, if a row's matrix of second derivatives is ``diag(p) - p p'``."""
        return None

    def curvature_times(self, scores: Array, target: Array, direction: Array) -> Array:
        """Each row's matrix of second derivatives, times a change of its scores."""
        return self.curvature(scores, target) * direction

    def information(self, scores: Array, target: Array) -> Array:
        """The curvature that standard errors rest on; for a GLM, the expected one."""
        return self.curvature(scores, target)

    def robust_information(self, scores: Array, target: Array) -> Array:
        """The same for the bread of a sandwich."""
        return self.information(scores, target)

    def robust_slopes(self, scores: Array, target: Array) -> Array:
        """Those for its meat."""
        return self.loss_and_slopes(scores, target)[1]

    @property
    def slope_variance(self) -> float | None:
        """Of every row's slope, where that is known whatever the noise."""
        return None

    def for_errors(
        self, rows: FittedRows, observations: float, terms: int, is_classic: bool
    ) -> tuple[Self | None, list[Note]]:
        """With whatever its ``information`` must first learn from the fit; None if it cannot."""
        return self, []

    def is_valid(self, target: Array) -> Array:
        return np.ones(target.shape, dtype=bool)

    def intercept_only(self, means: Array) -> Array:
        """The best constant scores, or a start near them, from the targets' means."""
        return self.link.scores(means[-self.outputs :])

    def best_constant(self, rows: FittedRows) -> float | None:
        """The shift of these scores with the least loss, where Newton's method would miss it."""
        return None

    def pearson(self, scores: Array, target: Array) -> Array:
        """Each row's squared Pearson residual, whose mean estimates the dispersion."""
        slopes = self.loss_and_slopes(scores, target)[1]
        return slopes**2 / np.maximum(self.curvature(scores, self.link.mean(scores)), 1e-300)

    def dispersion(self, rows: FittedRows, observations: float, parameters: int) -> float:
        """The variance of an observation of average weight, by Pearson's statistic."""
        mean = rows.total(partial(_pearson_sum, self)) / rows.weight
        return mean * observations / (observations - parameters)

    def excess_variance(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's score for a dispersion above 1, and the variance of that.

        The score is NaN where the target is no whole count.
        """
        raise NotImplementedError

    @property
    def distribution(self) -> "Family":
        """The same distribution under its usual link."""
        return self if self.form_of is None else self.form_of()

    def own_form(self, link: str) -> "Family | None":
        """A family that is written for this distribution under that link, and so is quicker."""
        forms = (kind for kind in FAMILIES.values() if kind.form_of is type(self))
        return next((kind() for kind in forms if kind.link.name == link), None)

    def usual_scores(self, scores: Array, xp: Any = np) -> Array:
        """Those that give the same means in the family whose loss this one borrows."""
        return scores

    def with_parameters(self, **values: Any) -> Self:
        return replace(self, **values)

    def for_classes(self, classes: int) -> Self:
        return self

    def started(self, means: Array) -> Self:
        """With a first guess at its own parameters, from the targets' means."""
        return self

    def refined(self, rows: FittedRows) -> Self:
        """With the ``nuisance`` that suits these scores."""
        return self

    def nuisance_error(self, rows: FittedRows) -> float | None:
        return None

    def notes(self) -> list[Note]:
        """About its own parameters, once they are estimated."""
        return []

    def log_likelihood(self, fit: FitTotals) -> float | None:
        """None where the family does not say; there is then no AIC."""
        return -fit.observations * fit.mean_loss if self.classifies else None

    def expand(self, target: Array) -> Array:
        return self.response.expand(target, self.outputs)

    def hits(self, scores: Array, codes: Array, xp: Any = np) -> Array:
        """Whether a classifier's likeliest class is the true one."""
        return self.classes.decide(scores, 0.0, xp) == codes

    @property
    def constants(self) -> Constants:
        """What ``row_loss`` is given: the subclass's own fields, in order."""
        return tuple(float(getattr(self, field.name)) for field in fields(self)[1:])

    def loss_unit(self, mean_loss: float) -> float:
        """What gaps are relative to."""
        return abs(mean_loss)

    @property
    def nuisance_values(self) -> dict[str, float]:
        return (
            {}
            if self.nuisance is None
            else {self.nuisance: getattr(self.distribution, self.nuisance)}
        )

    @property
    def errors_use_hessian(self) -> bool:
        """Whether standard errors rest on the very Hessian that Newton's method ends with."""
        return type(self).information is Family.information and not self.has_auxiliary

    @property
    def has_auxiliary(self) -> bool:
        """Whether it has parameters of its own to estimate: a nuisance, or cuts."""
        return self.nuisance is not None or self.response.is_ordered

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def class_link(self) -> Link:
        """From ``class_scores`` to probabilities."""
        return LogitLink() if self.response.is_ordered else self.link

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


def _pearson_sum(family: Family, rows: Rows) -> float:
    return float(family.pearson(rows.scores[None], rows.target[None])[0] @ rows.weights)


FAMILIES = Registry[Family]()
SomeFamily = TypeVar("SomeFamily", bound=type[Family])


def register_family(family: SomeFamily) -> SomeFamily:
    """Make ``model=family.name`` fit it, and saved models of it load."""
    FAMILIES.add(family.name, family)
    return family
