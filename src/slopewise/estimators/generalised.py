"""Estimators of counts, of skewed or noisy amounts, and of ordered classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from slopewise.estimators.classifiers import Classifier
from slopewise.estimators.regressors import Regressor
from slopewise.families import Family
from slopewise.families.distributions.quantile import Quantile
from slopewise.families.distributions.tweedie import Tweedie
from slopewise.support.arrays import Array


@dataclass(eq=False, repr=False)
class PoissonRegression(Regressor):
    """Counts or, with ``exposure``, rates.

    >>> model = PoissonRegression().fit([[0], [0], [1], [1]], [1, 3, 4, 8], exposure=[1, 3, 1, 2])
    >>> model.predict([[0], [1]], exposure=[10, 10]).round(6)
    array([10., 40.])
    """

    def _family(self) -> str:
        return "poisson"


@dataclass(eq=False, repr=False)
class NegativeBinomialRegression(Regressor):
    """Counts whose variance is ``mean + mean^2 / theta_``."""

    def _family(self) -> str:
        return "negative-binomial"

    @property
    def theta_(self) -> float:
        """The variance is ``mean + mean**2 / theta``."""
        return self._model.target.family.nuisance_values["theta"]


@dataclass(eq=False, repr=False)
class GammaRegression(Regressor):
    """Positive amounts, whose terms multiply."""

    def _family(self) -> str:
        return "gamma"


@dataclass(eq=False, repr=False)
class TweedieRegression(Regressor):
    """Amounts that are often zero, with a variance proportional to ``mean ^ power``."""

    power: float = field(default=1.5, kw_only=True)

    def _family(self) -> Family:
        return Tweedie(power=self.power)


@dataclass(eq=False, repr=False)
class HuberRegression(Regressor):
    """A linear model that gives wild targets less weight."""

    def _family(self) -> str:
        return "huber"

    @property
    def scale_(self) -> float:
        """The robust standard deviation of the residuals."""
        return self._model.target.family.nuisance_values["scale"]


@dataclass(eq=False, repr=False)
class QuantileRegression(Regressor):
    """The value that a share ``quantile`` of the targets fall below, by the pinball loss.

    >>> model = QuantileRegression(quantile=0.7).fit([0] * 5 + [1] * 5, [1, 2, 3, 4, 90] * 2)
    >>> model.predict([0, 1]).round(6)
    array([4., 4.])
    """

    quantile: float = field(default=0.5, kw_only=True)

    def _family(self) -> Family:
        return Quantile(quantile=self.quantile)


@dataclass(eq=False, repr=False, kw_only=True)
class ProbitRegression(Classifier):
    """Two classes or, with ``trials``, counts of successes."""

    def _family(self) -> str:
        return "probit"


@dataclass(eq=False, repr=False, kw_only=True)
class OrdinalRegression(Classifier):
    """Proportional odds. ``order`` lists the classes from the lowest, unless ``y`` shows it."""

    order: Sequence[Any] | str | None = None

    def _family(self) -> str:
        return "ordinal"

    @property
    def thresholds_(self) -> Array:
        """The link of the ``k + 1`` lowest classes' share is ``thresholds_[k] - X @ coef_[0]``."""
        return self._model.thresholds
