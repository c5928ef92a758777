"""The tests of a mixed model's fixed terms: lmerTest's for a linear one, and otherwise glmer's."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy

from slopewise.engine.mixed.laplace import LaplaceMarginal
from slopewise.engine.mixed.linear import LinearMarginal
from slopewise.engine.mixed.maximum import approach
from slopewise.engine.objective.units import pearson_sum
from slopewise.fitting.estimation.fit_figures import Figures, criteria
from slopewise.fitting.mixed.fit import MixedFit, likelihood_at
from slopewise.fitting.statistics import information
from slopewise.fitting.statistics.statistics import Inference
from slopewise.fitting.statistics.term_tests import TermTests
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.smooths import Smooths, smooth_slots
from slopewise.inference.degrees import Degrees
from slopewise.model import Statistics
from slopewise.model.information import Information, Variation
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.numerics.linalg import semidefinite_root

_SAVED_VARIATION = 100_000  # numbers
_FOR_COMPARING = 1e-6  # of log-likelihood
_EVIDENT = 0.01  # the level of the test for overdispersion


@dataclass(frozen=True, eq=False, kw_only=True)
class _Given(Covariance):
    root: Array  # of the inverse information

    @cached_property
    def bread(self) -> Array:
        return self.root


class MixedInference(Inference):
    covariance_kind = _Given

    def __init__(self, whole: MixedFit) -> None:
        assert whole.classical is not None and whole.maximum.covariance is not None
        self._whole, self._mode = whole, whole.maximum.mode
        self._root = semidefinite_root(whole.maximum.covariance)
        super().__init__(whole.fixed, whole.classical, root=self._root / self._mode.dispersion**0.5)
        own = len(self._mode.point.params) - (
            0 if self.family.is_quadratic else len(self._mode.fixed)
        )
        self._parameters = self.covariance.parameters + own + self.family.has_dispersion

    def statistics(self, model_centre: Array, with_influence: bool) -> Statistics | None:
        excess, known = self._excess(), self._known()
        root = self.covariance.in_slots(self._widened(excess) if excess else self._root)
        df = self.likelihood.residual_df if self.family.is_quadratic else None
        tests = TermTests(
            estimates=self.found.coef[:, self.columns],
            root=self._moved(root, 0),
            fitted=self.likelihood.fitted,
            known=known,
            degrees=Degrees(df=df, moments=self._variation(0)),
            losses=None,
            per_loss=0.0,
        )
        dfs = None
        if df is not None:
            dfs = np.where(
                known, np.asarray(tests.degrees.each(np.eye(len(known))[:, None])), np.nan
            )
        smooths = Smooths(self.covariance, smooth_slots(self.design))
        self.notes += smooths.notes(self.design)
        bounded = (name for name in smooths.edf if self._is_bounded(name, known))
        of_smooths = [
            smooths.test(name, self.found.coef, root, self._smooth_df(name, df, dfs))
            for name in bounded
        ]
        saved = self.covariance.factored <= LARGEST_SAVED_COVARIANCE
        return Statistics(
            errors="quasi" if excess else "classic",
            weight_kind=self.problem.weight_kind,
            level=self.spec.level,
            df=df,
            dfs=dfs,
            reason="the counts vary more than the random effects explain" if excess else None,
            std_errors=np.where(known, np.sqrt(np.sum(tests.root**2, axis=0)), np.nan),
            figures=self._figures() | ({"dispersion": excess} if excess else {}),
            overall=None if smooths.edf else tests.test("all terms", np.arange(1, len(known))),
            smooths=smooths.edf,
            joint=tests.type_two(self.design, self._hierarchy) + of_smooths,
            covariance_root=self._moved(root, model_centre) if saved else None,
            information=self._kept(model_centre, saved),
        )

    def _widened(self, excess: float) -> Array:
        """Overdispersion adds to the rows' noise, and nothing to what the levels share."""
        marginal = self._whole.marginal
        assert isinstance(marginal, LaplaceMarginal)
        more = (excess - 1) * marginal.covariance_from_rows(self._mode)
        return semidefinite_root(self._root.T @ self._root + more)

    def _variation(self, point: Array | float) -> Variation | None:
        if (changes := self._whole.maximum.variation) is None:
            return None
        back = np.linalg.pinv(self._root)
        root = self._moved(self.objective.basis.coefficients(self._root), point)
        return Variation(root=root, changes=back.T @ changes @ back)

    def _kept(self, centre: Array, with_matrices: bool) -> Information:
        variation, unit = self._variation(centre), self.problem.dataset.weight_unit
        is_small = with_matrices and variation and variation.changes.size <= _SAVED_VARIATION
        in_columns = partial(self._moved, point=centre)
        return Information(
            totals=information.totals(self.problem.moments),
            parameters=self._parameters
            - self.family.has_dispersion
            - (self.family.nuisance is not None),
            noise=self._mode.dispersion * unit,
            deviance=2 * self._mode.loss * unit,
            aliases=information.aliases(self.found, in_columns) if with_matrices else None,
            variation=variation if is_small else None,
        )

    def _figures(self) -> Figures:
        """A linear model's likelihood is the restricted one, as in lme4, beside the full one."""
        marginal, rows = self._whole.marginal, self.problem.independent_rows
        figures: Figures = {"observations": rows}
        likelihood = -self._mode.point.value
        if isinstance(marginal, LinearMarginal):
            # What the weights add is that of a model whose rows all have a variance of 1.
            unit = (
                likelihood_at(
                    self.problem, self.objective, 0.5 * rows / self.problem.moments.weight
                )
                or 0
            )
            constant = unit + 0.5 * rows * (1 + math.log(2 * math.pi))
            full = approach(marginal.unrestricted(), self._mode.point.params, _FOR_COMPARING)
            likelihood += constant + self.objective.basis.log_determinant
            figures["sigma"] = math.sqrt(self._mode.dispersion * self.problem.dataset.weight_unit)
            figures["ml_log_likelihood"] = constant - full.mode.point.value
        if self.objective.is_penalised:  # which the likelihood would include
            return figures | {"ml_log_likelihood": None}
        return (
            figures | {"log_likelihood": likelihood} | criteria(likelihood, self._parameters, rows)
        )

    def _excess(self) -> float | None:
        """Pearson's ratio, if counts plainly vary more than their random effects allow."""
        if not self.family.checks_dispersion or self.spec.errors == "classic":
            return None
        whole, rows = self._whole, self.problem.independent_rows
        squares = whole.objective.source.reduce(partial(pearson_sum, self.family, whole.coef))
        is_evident = scipy.special.chdtrc(rows - self._parameters, squares) < _EVIDENT
        if not (is_evident or self.spec.errors == "quasi"):
            return None
        ratio = squares / max(rows - self._mode.edf, 1)
        message = (
            f"The counts are overdispersed beyond their random effects (Pearson's ratio is "
            f"{ratio:.3g}). The standard errors allow for that, but the variances may be too large."
        )
        self.notes += [Note("dispersion", message)] if is_evident else []
        return ratio
