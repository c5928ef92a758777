"""Assemble the statistics of an unpenalised fit."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from slopewise.engine.objective import Basis
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size, minimise
from slopewise.fitting.estimate import Estimate
from slopewise.fitting.problem import Problem
from slopewise.inference.covariance import Covariance
from slopewise.inference.distributions import chi_squared_test, wald
from slopewise.model import Statistics, Test
from slopewise.support import progress
from slopewise.support.arrays import Array
from slopewise.support.linalg import Factor
from slopewise.support.notes import Note, count, listing

_LARGEST_SAVED_COVARIANCE = 600  # parameters
_PROFILE_BUDGET = 2e9  # rows times terms cubed
_EVENTS_PER_TERM = 10
_HIGH_INFLATION = 10


def can_infer(found: Estimate) -> bool:
    objective = found.objective
    several_targets = not objective.family.classifies and objective.family.outputs > 1
    too_large = hessian_size(objective) > LARGEST_HESSIAN
    return not (found.penalised or several_targets or too_large) and objective.basis.size > 0


class Inference:
    def __init__(self, problem: Problem, found: Estimate) -> None:
        self.problem, self.found, self.notes = problem, found, list[Note]()
        self.settings, self.encoder, self.objective = (
            problem.settings,
            problem.encoder,
            found.objective,
        )
        self.is_linear = not problem.target.classifies
        self.weight_kind = self.settings.weight_kind or (
            "precision" if self.is_linear else "counts"
        )
        counts = self.weight_kind == "counts"
        self.observations = problem.total_weight if counts else problem.moments.rows
        params, correction = found.solution.params, found.solution.correction
        params = params if correction is None else params + correction
        self.covariance = Covariance(
            self.objective, params, counts, problem.class_weights, self.observations
        )
        self.residual_df = self.observations - self.covariance.parameters
        self.columns = np.concatenate([[0], self.encoder.term_slots])

    def statistics(self, model_centre: Array, with_influence: bool) -> Statistics | None:
        """``model_centre`` is the point of the dense columns at which the model keeps its level."""
        if self.residual_df <= 0 and (
            self.is_linear or self.settings.errors != "classic" or self._clustered
        ):
            self.notes.append(Note("inference", "There are no rows to spare for standard errors."))
            return None
        progress.report("Standard errors")
        errors, df, root = self._root()
        root = self._against_first(self.covariance.in_slots(root))
        table_root = self._moved(root, 0)
        known = self._known()
        std_errors = np.where(
            known, np.sqrt(np.einsum("mkj,mkj->kj", table_root, table_root)), np.nan
        )
        estimates = self._against_first(self.found.coef)[:, self.columns]

        def test(name: str, columns: Array) -> Test:
            columns = columns[self._fitted[columns]]
            statistic = None
            if known[columns].all():
                statistic = wald(
                    estimates[:, columns].ravel(), table_root[:, :, columns].reshape(len(root), -1)
                )
            return chi_squared_test(name, statistic, len(columns) * len(estimates), df)

        groups = self.encoder.groups if self.encoder.indicators.any() else []
        overall = (
            self._likelihood_ratio()
            if errors == "classic"
            else test("all terms", np.arange(1, len(known)))
        )
        saved = self.covariance.parameters <= _LARGEST_SAVED_COVARIANCE
        dispersion = self._dispersion * self.objective.moments.weight / self.observations
        self._check_events()
        return Statistics(
            errors,
            self.weight_kind,
            self.settings.level,
            df,
            std_errors,
            self._figures(),
            overall,
            [
                test(group.name, 1 + np.array(group.terms, int))
                for group in groups
                if group.categorical
            ],
            self._inflation(),
            self.covariance.influential(dispersion) if with_influence and dispersion else [],
            self._profile() if self.settings.firth else None,
            self._moved(root, model_centre) if saved else None,
        )

    @property
    def _clustered(self) -> bool:
        return self.problem.source.has_clusters

    def _root(self) -> tuple[str, float | None, Array]:
        errors, df = self.settings.errors or "classic", self.residual_df if self.is_linear else None
        if self._clustered:
            root, clusters = self.covariance.clustered(self.is_linear)
            if clusters < 30:
                self.notes.append(
                    Note(
                        "clusters",
                        f"With only {clusters} clusters, clustered errors tend to be too small.",
                    )
                )
            return "cluster", clusters - 1 if self.is_linear else None, root
        if errors == "classic" and self.problem.class_weights is not None:
            errors = "hc0"  # class weights are no counts, so the likelihood's own errors are wrong
        return (
            errors,
            df,
            self.covariance.classic(self._dispersion)
            if errors == "classic"
            else self.covariance.robust(errors),
        )

    def _against_first(self, values: Array) -> Array:
        return (
            values[..., 1:, :] - values[..., :1, :]
            if self.problem.target.family.has_free_shift
            else values
        )

    def _moved(self, slots: Array, point: Array | float) -> Array:
        """The terms, and the intercept taken where the dense columns are ``point``."""
        moved = slots[..., self.columns]
        if (centre := self.found.centre) is not None:
            moved[..., 0] += slots[..., 1 : 1 + len(centre)] @ (point - centre)
        return moved

    @cached_property
    def _fitted(self) -> Array:
        fitted = self.problem.free.copy()
        fitted[[item.slot for item in self.found.redundant]] = False
        return fitted[self.columns]

    def _known(self) -> Array:
        """The columns that the data bounds."""
        known = self._fitted.copy()
        if (separation := self.found.separation) is not None:
            known &= ~separation.slots[self.columns]
            directions = self._against_first(separation.directions)
            sizes = np.abs(directions * self.objective.basis.scale).max(axis=(1, 2))
            known[0] &= not (
                np.abs(self._moved(directions, 0)[..., 0]).max(axis=1) > 1e-6 * sizes
            ).any()
        return known

    @cached_property
    def _mean_loss(self) -> float:
        if self.settings.firth:
            return self.objective.evaluate(self.covariance.params).value
        return self.found.solution.value - 0.5 * float(
            np.sum(self.found.coef**2 @ self.objective.penalty.ridge)
        )

    @cached_property
    def _null_loss(self) -> float:
        if not self.problem.source.has_offset or not self.settings.fit_intercept:
            return self.objective.at_start.value
        free = np.arange(self.encoder.slots) == 0
        alone = replace(self.objective, basis=Basis.of(free, self.problem.spread), memo={})
        return minimise(alone, self.encoder.indicators).solution.value

    @cached_property
    def _dispersion(self) -> float:
        """The variance of an observation of average weight."""
        return 2 * self._mean_loss * self.observations / self.residual_df if self.is_linear else 1.0

    @property
    def _slopes(self) -> int:
        return self.covariance.parameters - self.settings.fit_intercept * len(
            self._against_first(self.found.coef)
        )

    def _likelihood_ratio(self) -> Test:
        gain = 2 * self.observations * (self._null_loss - self._mean_loss)
        if self.is_linear:
            statistic = gain / self._dispersion if self._dispersion else None
            return chi_squared_test("all terms", statistic, self._slopes, self.residual_df)
        if self.settings.firth:
            return chi_squared_test("all terms", self._firth_gain(), self._slopes)
        return chi_squared_test("all terms", None if self.found.separation else gain, self._slopes)

    def _firth_gain(self) -> float:
        from slopewise.inference.firth import Firth

        return (
            2
            * self.objective.moments.weight
            * (Firth(self.objective).null_value() - self.found.solution.value)
        )

    def _figures(self) -> dict[str, float | None]:
        rows, loss, null = self.observations, self._mean_loss, self._null_loss
        parameters, weight = (
            self.covariance.parameters + self.is_linear,
            self.objective.moments.weight,
        )
        explained = 1 - loss / null if null > 0 else None
        figures: dict[str, float | None] = {"observations": rows, "df_residual": self.residual_df}
        if self.is_linear:
            adjusted = (rows - self.settings.fit_intercept) / self.residual_df
            figures |= {
                "r2": explained,
                "adjusted_r2": None if explained is None else 1 - (1 - explained) * adjusted,
                "sigma": math.sqrt(self._dispersion * weight / rows),
            }
            likelihood = None
            if loss > 0:
                likelihood = 0.5 * (
                    self._log_weights() - rows * (math.log(4 * math.pi * loss * weight / rows) + 1)
                )
        else:
            figures |= {
                "pseudo_r2": explained,
                "deviance": 2 * rows * loss,
                "null_deviance": 2 * rows * null,
            }
            likelihood = -rows * loss if self.problem.class_weights is None else None
        is_maximum = likelihood is not None and not (self.found.separation or self.settings.firth)
        for name, price in (("aic", 2), ("bic", math.log(rows))):
            figures[name] = price * parameters - 2 * (likelihood or 0) if is_maximum else None
        return figures | {"log_likelihood": likelihood}

    def _log_weights(self) -> float:
        moments = self.objective.moments
        if self.weight_kind == "counts" or (
            moments.least_weight == 1 and moments.weight == moments.rows
        ):
            return 0.0
        return self.objective.source.reduce(
            lambda block: float(np.log(block.weights[block.weights > 0]).sum())
        )

    def _inflation(self) -> Array | None:
        """1 / (1 - R2) of each term on the others, weighted as the fit weighs the rows."""
        basis = self.objective.basis
        if not basis.has_intercept or self.found.separation:
            return None
        gram = (
            self.objective.design_gram
            if self.problem.target.family.has_free_shift
            else self.covariance.hessian
        )
        root = basis.coefficients(Factor(gram).inverse_root())
        spreads = np.full(self.encoder.slots, np.nan)
        plain = slice(1, len(basis.plain))
        spreads[basis.plain[1:]] = (
            gram.diagonal()[plain] - gram[0, plain] ** 2 / gram[0, 0]
        ) * basis.scale[basis.plain[1:]] ** 2
        # Slots that derived columns stand in for are inflated a millionfold; their spread is near
        # enough.
        spreads = np.where(np.isnan(spreads), gram[0, 0] * basis.scale**2, spreads)
        inflation = np.where(self._fitted, (spreads * (root**2).sum(axis=0))[self.columns], np.nan)[
            1:
        ]
        high = self.encoder.term_slots[
            (inflation > _HIGH_INFLATION) & ~self.encoder.indicators[self.encoder.term_slots]
        ]
        if len(high):
            message = (
                f"{self.encoder.name_slots(high)} {'are' if len(high) > 1 else 'is'} closely tied "
                "to other terms "
                f"(variance inflation above {_HIGH_INFLATION}). Predictions are unharmed, but "
                "single coefficients are uncertain."
            )
            self.notes.append(Note("collinearity", message))
        return inflation

    def _check_events(self) -> None:
        if self.is_linear:
            return
        totals, terms = (
            self.objective.moments.target_sums,
            self.objective.basis.size - self.settings.fit_intercept,
        )
        if self.problem.class_weights is not None:
            totals = totals / self.problem.class_weights
        events = totals * self.observations / totals.sum()
        if few := [
            c
            for c, n in zip(self.problem.target.coded, events, strict=True)
            if n < _EVENTS_PER_TERM * terms
        ]:
            message = (
                f"Class {listing(few, 6)} {'have' if len(few) > 1 else 'has'} fewer than "
                f"{_EVENTS_PER_TERM} rows for each of the "
                f"{count(terms, 'term')} ({events.min() / terms:.2g} at the least), so estimates "
                "and p-values may be unreliable."
            )
            self.notes.append(Note("few_events", message))

    def _profile(self) -> Array | None:
        from slopewise.inference.firth import Firth

        basis = self.objective.basis
        if self.objective.moments.rows * basis.size**3 > _PROFILE_BUDGET:
            self.notes.append(
                Note(
                    "inference",
                    "The model is too large for profile intervals, so these are Wald's.",
                )
            )
            return None
        contrasts = self._moved(basis.coefficients(np.eye(basis.size)), 0).T
        firth, profile = Firth(self.objective), np.full((3, len(contrasts)), np.nan)
        for column in np.flatnonzero(self._fitted):
            profile[:, column] = firth.profile(
                self.found.solution, contrasts[column][None], self.settings.level
            )
        return profile
