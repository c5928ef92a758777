"""How well a classical fit does as a whole: its loss, its noise, and the figures from those."""

from functools import cached_property

import numpy as np

from slopewise.families.fitted_rows import FittedRows
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.fit_figures import (
    Figures,
    Losses,
    criteria,
    explained_figures,
    log_likelihood,
)
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.statistics.term_tests import LIKELIHOOD_RATIO, LeastLosses
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.distributions import chi_squared_test
from slopewise.inference.row_sums import fitted_rows
from slopewise.model import Test
from slopewise.support.arrays import Array


class Likelihood:
    def __init__(
        self, problem: Problem, found: Fit, covariance: Covariance, null_loss: float
    ) -> None:
        self.problem, self.found, self.covariance = problem, found, covariance
        self.spec, self.objective = problem.spec, found.objective
        self.family, self.null_loss = found.objective.family, null_loss
        self.observations = covariance.observations
        self.residual_df = self.observations - covariance.parameters

    @cached_property
    def fitted(self) -> Array:
        """Of the intercept and the terms: those that have an estimate."""
        fitted = self.problem.free & ~self.found.is_redundant
        return fitted[np.append(0, self.problem.design.coef_slots)]

    @cached_property
    def fitted_rows(self) -> FittedRows:
        return fitted_rows(self.objective, self.found.coef)

    @cached_property
    def least_losses(self) -> LeastLosses | None:
        """For tests; and of a separated fit, whose ridge keeps it short of the limit."""
        if self.covariance.absorbed or self.covariance.smooths:
            return None
        found = self.found
        if not (found.separation or self.spec.tests == "lr"):
            return None
        return LeastLosses(self.problem, self.family, self.fitted, found)

    @property
    def is_reached(self) -> bool:
        """Whether ``mean_loss`` is the least that the terms can approach."""
        return not self.found.separation or self.least_losses is not None

    @cached_property
    def mean_loss(self) -> float:
        if self.spec.firth:
            return self.objective.evaluate(self.covariance.params).value
        if self.least_losses:
            return self.least_losses.without()
        return self.found.solution.value - self.objective.penalty.smooth_value(self.found.coef)

    @cached_property
    def dispersion(self) -> float:
        """The variance of an observation of average weight."""
        if not self.family.has_dispersion:
            return 1 / self.problem.mean_trials
        if self.family.is_quadratic:
            return 2 * self.mean_loss * self.observations / self.residual_df
        parameters = round(self.covariance.parameters)
        return self.family.dispersion(self.fitted_rows, self.observations, parameters)

    @property
    def noise(self) -> float:
        """The variance of an observation of weight 1."""
        return self.dispersion * self.objective.moments.weight / self.observations

    @cached_property
    def is_exact(self) -> bool:
        """Whether the residuals are only rounding error, of float32 at the most."""
        if not self.family.has_dispersion:
            return False
        moments = self.objective.moments
        means = moments.target_sums / moments.weight
        level = float(np.sum(means**2)) if self.family.is_quadratic else 0
        return self.mean_loss <= 1e-13 * self.null_loss + 1e-31 * level

    @property
    def slopes(self) -> int:
        """The parameters that the model with no terms lacks."""
        lines = self.family.outputs - self.family.has_free_shift
        constants = self.covariance.cuts + (lines if self.spec.fit_intercept else 0)
        return round(self.covariance.parameters) - constants

    def ratio_test(self) -> Test:
        """Against the model with no terms."""
        size = self.observations * self.problem.mean_trials
        gain, df = 2 * size * (self.null_loss - self.mean_loss), None
        if self.family.has_dispersion:
            gain, df = gain / (self.dispersion or np.nan), self.residual_df
        elif self.spec.firth:
            from slopewise.inference.firth import Firth

            null = Firth(self.objective).null_value()
            gain = 2 * self.objective.moments.weight * (null - self.found.solution.value)
        return chi_squared_test("all terms", gain, self.slopes, df, LIKELIHOOD_RATIO)

    def figures(self, errors: str, excess: float | None) -> Figures:
        """``excess`` is the overdispersion that the ``errors`` allow for."""
        family, problem, counts = self.family, self.problem, self.covariance.counts
        is_relative = problem.weight_kind == "sampling"  # so their size says nothing of the noise
        losses = Losses(
            fitted=self.mean_loss,
            null=self.null_loss,
            observations=self.observations,
            residual_df=self.residual_df,
            mean_trials=problem.mean_trials,
            weight=self.observations if is_relative else self.objective.moments.weight,
            dispersion=self.dispersion,
        )
        figures = explained_figures(family, losses, self.spec.fit_intercept)
        if excess is not None:
            figures["dispersion"] = excess
        if (nuisance := family.nuisance) is not None:
            is_plain = errors == "classic" and counts
            error = family.nuisance_error(self.fitted_rows) if is_plain else None
            figures[f"{nuisance}_std_error"] = error
        likelihood = None
        if not problem.is_reweighted and errors != "quasi":
            likelihood = log_likelihood(self.objective, losses, counts or not problem.is_weighted)
        maximum = likelihood if self.is_reached and not self.spec.firth else None
        parameters = self.covariance.parameters + family.has_dispersion + (nuisance is not None)
        figures |= criteria(maximum, parameters, self.observations)
        return figures | {"log_likelihood": likelihood}
