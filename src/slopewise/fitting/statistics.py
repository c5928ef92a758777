"""Assemble the statistics of an unpenalised fit."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Basis
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size, minimise
from slopewise.families import Family
from slopewise.families.fitted_rows import FittedRows
from slopewise.fitting import information
from slopewise.fitting.estimate import Estimate
from slopewise.fitting.fit_figures import (
    Figures,
    Losses,
    criteria,
    explained_figures,
    log_likelihood,
)
from slopewise.fitting.problem import Problem
from slopewise.fitting.reliability import event_notes, variance_inflation
from slopewise.fitting.term_tests import LIKELIHOOD_RATIO, LeastLosses, TermTests
from slopewise.inference.absorbed import Absorbed
from slopewise.inference.covariance import Covariance
from slopewise.inference.distributions import chi_squared_test
from slopewise.inference.hierarchy import Hierarchy
from slopewise.inference.leverage import Leverages, leverages
from slopewise.inference.overdispersion import Overdispersion, measure_overdispersion
from slopewise.inference.row_sums import fitted_rows
from slopewise.inference.smooths import Smooths, smooth_slots
from slopewise.inference.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.model import Statistics, Test
from slopewise.model.information import Information
from slopewise.model.model import against
from slopewise.support import progress
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.terms.table_design import TableDesign

_PROFILE_BUDGET = 2e9  # rows times terms cubed
_FEW_CLUSTERS = 30
SANDWICHES = ("cluster", "hc0", "hc1", "hc2", "hc3")


def can_infer(found: Estimate) -> bool:
    objective = found.objective
    several_targets = not objective.family.classifies and objective.family.outputs > 1
    too_large = not found.absorption and hessian_size(objective) > LARGEST_HESSIAN
    return not (found.penalised or several_targets or too_large) and objective.basis.size > 0


def asked_errors(problem: Problem) -> str:
    """Class weights and sampling weights are no counts, so the likelihood's own are wrong."""
    settings = problem.settings
    if problem.source.has_clusters:
        return "cluster"
    if settings.wants_robust_errors:
        return str(settings.errors)
    if problem.weight_kind == "sampling":
        return "hc1"
    return str(settings.errors) if problem.class_weights is None else "hc0"


def _repeats(family: Family, block: Block) -> float:
    return float(np.sum(block.weights / family.response.trials(block.target)))


class Inference:
    covariance_kind = Covariance

    def __init__(self, problem: Problem, found: Estimate, absorbed: Absorbed | None = None) -> None:
        self.problem, self.found, self.notes = problem, found, list[Note]()
        self.settings, self.design, self.objective = (
            problem.settings,
            problem.design,
            found.objective,
        )
        self.family, self._asked = found.objective.family, asked_errors(problem)
        self.weight_kind = problem.weight_kind
        counts = self.weight_kind == "counts"
        repeats = problem.total_weight
        if self.family.response.has_trials:
            repeats = problem.raw_source.reduce(partial(_repeats, self.family))
        self.observations = repeats if counts else problem.moments.rows
        # A rate's or a share's precision is its denominator, which is on no arbitrary scale.
        is_absolute = self.weight_kind == "precision" and self.family.checks_dispersion
        self._mean_trials = problem.total_weight / (self.observations if is_absolute else repeats)
        params, correction = found.solution.params, found.solution.correction
        params = params if correction is None else params + correction
        self.covariance = self.covariance_kind(
            objective=self.objective,
            params=params,
            counts=counts,
            class_weights=problem.class_weights,
            observations=self.observations,
            absorbed=absorbed,
            smooths=tuple(smooth_slots(self.design).values()),
            is_robust=self._asked in SANDWICHES,
        )
        self.residual_df = self.observations - self.covariance.parameters
        self.columns = np.concatenate([[0], self.design.coef_slots])
        self.leverages: Leverages | None = None
        self._clusters: list[int] = []

    def statistics(self, model_centre: Array, with_influence: bool) -> Statistics | None:
        """``model_centre`` is the point of the dense columns at which the model keeps its level."""
        if self.residual_df <= 0 and (self.family.has_dispersion or self._errors != "classic"):
            self.notes.append(Note("inference", "There are no rows to spare for standard errors."))
            return None
        progress.report("Standard errors")
        errors, df, root = self._root
        root = self._against_reference(self.covariance.in_slots(root))
        table_root = self._moved(root, 0)
        known = self._known() & ~self._rest_on_lone_rows()
        if self._is_exact:
            known[:] = False
        std_errors = np.where(
            known, np.sqrt(np.einsum("mkj,mkj->kj", table_root, table_root)), np.nan
        )
        estimates = self._against_reference(self.found.coef)[:, self.columns]
        tests = TermTests(
            estimates=estimates,
            root=table_root,
            fitted=self._fitted,
            known=known,
            df=df,
            losses=self._least_losses if self._has_ratios and not self.covariance.cuts else None,
            per_loss=2 * self.observations / (self._dispersion or np.nan),
        )
        if self._has_ratios:
            overall = self._likelihood_ratio()
        elif self.found.separation and known[1:].any():
            overall = tests.test("all terms not separated", 1 + np.flatnonzero(known[1:]))
        else:
            overall = tests.test("all terms", np.arange(1, len(known)))
        saved = self.covariance.factored <= LARGEST_SAVED_COVARIANCE
        dispersion = self._dispersion * self.objective.moments.weight / self.observations
        if self.family.classifies and not self.covariance.cuts:
            self.notes += event_notes(self.problem, self.objective, self.observations)
        joint = self._type_two(tests)
        smooths = Smooths(self.covariance, smooth_slots(self.design))
        coef, edf = self._against_reference(self.found.coef), smooths.edf
        joint += [
            smooths.test(name, coef, root, df) for name in edf if self._is_bounded(name, known)
        ]
        self.notes += smooths.notes()
        has_influence = with_influence and dispersion > 0 and not self._is_exact
        influential = self.covariance.influential(dispersion) if has_influence else []
        if influential and self.family.outputs == 1 and not self.covariance.cuts:
            self.leverages = leverages(self.covariance, dispersion, [x["row"] for x in influential])
        return Statistics(
            clusters=self._clusters,
            errors=errors,
            weight_kind=self.weight_kind,
            level=self.settings.level,
            df=df,
            std_errors=std_errors,
            figures=self._figures(),
            overall=None if edf else overall,
            smooths=edf,
            joint=joint,
            inflation=self._inflation(),
            influential=influential,
            profile=self._profile() if self.settings.firth else None,
            covariance_root=self._moved(root, model_centre) if saved else None,
            information=self._information(dispersion, model_centre, saved),
        )

    def _type_two(self, tests: TermTests) -> list[Test]:
        """Without interactions, a term of one coefficient has its test in their table."""
        groups = self.design.groups if isinstance(self.design, TableDesign) else []
        hierarchy, smooths = self._hierarchy, smooth_slots(self.design)
        found = []
        for group in (g for g in groups if g.coefs and g.name not in smooths):
            columns = 1 + np.array(group.coefs, int)
            is_wanted = hierarchy.has_interactions or group.categorical
            is_held = tests.losses and not tests.known[columns[self._fitted[columns]]].all()
            if is_wanted or is_held or hierarchy.is_curve(group.name):
                found.append(tests.test(group.name, columns, 1 + hierarchy.above(group.name)))
        return found

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        return Hierarchy(self.design)

    @property
    def _has_ratios(self) -> bool:
        """Whether likelihoods may be compared."""
        is_reached = not self.found.separation or self._least_losses is not None
        is_classic = self._errors == "classic" and self.family.has_deviance
        return is_classic and is_reached and not self._is_exact

    @cached_property
    def _least_losses(self) -> LeastLosses | None:
        """Of a separated fit, whose ridge keeps it short of the likelihood's limit."""
        if not self.found.separation or self.covariance.absorbed or self.covariance.smooths:
            return None
        return LeastLosses(self.problem, self.family, self._fitted)

    def _information(self, noise: float, centre: Array, with_matrices: bool) -> Information:
        root = aliases = None
        if with_matrices:
            aliases = information.aliases(self.found, partial(self._moved, point=centre))
        if with_matrices and self._errors != "classic":
            root = self._moved(self._against_reference(self.covariance.rows.root), centre)
        return Information(
            totals=information.totals(self.problem.moments),
            parameters=self.covariance.parameters,
            noise=noise,
            deviance=2 * self._mean_loss * self.objective.moments.weight,
            class_weights=self.problem.class_weights,
            root=root,
            aliases=aliases,
        )

    @cached_property
    def _fitted_rows(self) -> FittedRows:
        return fitted_rows(self.objective, self.found.coef)

    @cached_property
    def _overdispersion(self) -> Overdispersion | None:
        if self._asked in SANDWICHES or self.residual_df <= 0:
            return None
        parameters = round(self.covariance.parameters)
        return measure_overdispersion(self.family, self._fitted_rows, parameters, self.weight_kind)

    @cached_property
    def _errors(self) -> str:
        found, asked = self._overdispersion, self._asked
        if found is None or not (found.is_evident or found.has_fractions):
            return "classic" if asked == "auto" else asked
        self.notes.append(found.note(self.family, asked != "classic"))
        return "overdispersed" if asked == "auto" else asked

    @cached_property
    def _root(self) -> tuple[str, float | None, Array]:
        errors, has_df = self._errors, self.family.has_dispersion
        if errors == "cluster":
            asked = self.settings.errors
            corrects_df = (
                self.family.is_quadratic if asked in ("auto", "classic") else asked == "hc1"
            )
            root, counts, is_mended = self.covariance.clustered(corrects_df)
            self._clusters = counts
            if is_mended:
                message = "Two-way clustering gave negative variances, which were raised to zero."
                self.notes.append(Note("clusters", message))
            if (clusters := min(counts)) < _FEW_CLUSTERS:
                message = f"With only {clusters} clusters, clustered errors tend to be too small."
                self.notes.append(Note("clusters", message))
            return errors, clusters - 1 if has_df else None, root
        covariance = self.covariance
        if errors in ("quasi", "overdispersed") and self._overdispersion is not None:
            dispersion = self._dispersion * self._overdispersion.ratio
            least = dispersion * self.objective.moments.weight / self.observations
            is_quasi = errors == "quasi"
            root = covariance.classic(dispersion) if is_quasi else covariance.robust("hc3", least)
            return errors, self.residual_df, root
        root = (
            covariance.classic(self._dispersion)
            if errors == "classic"
            else covariance.robust(errors)
        )
        return errors, self.residual_df if has_df else None, root

    @cached_property
    def _is_exact(self) -> bool:
        """Whether the residuals are only rounding error, of float32 at the most."""
        if not self.family.has_dispersion:
            return False
        moments = self.objective.moments
        level = (
            float(np.sum((moments.target_sums / moments.weight) ** 2)) * self.family.is_quadratic
        )
        if exact := self._mean_loss <= 1e-13 * self._null_loss + 1e-31 * level:
            message = "The fit is exact but for rounding, so there are no standard errors."
            self.notes.append(Note("inference", message))
        return exact

    def _rest_on_lone_rows(self) -> Array:
        """The columns whose robust errors would leave out a row's whole variance."""
        lone = np.zeros(len(self.columns), dtype=bool)
        if self._errors not in SANDWICHES:
            return lone
        sizes = (
            np.abs(self._moved(self.covariance.lone_pulls(), 0)) * self.problem.spread[self.columns]
        )
        lone = self._fitted & (sizes > 1e-7 * sizes.max(axis=1, keepdims=True, initial=0)).any(
            axis=0
        )
        if lone[1:].any():
            names = self.design.name_slots(self.columns[1:][lone[1:]])
            message = (
                f"A single row decides {names}, so there is no robust standard error for that."
            )
            self.notes.append(Note("inference", message))
        return lone

    def _against_reference(self, values: Array) -> Array:
        target = self.problem.target
        return against(values, target.reference or 0) if target.family.has_free_shift else values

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
            directions = self._against_reference(separation.directions)
            sizes = np.abs(directions * self.objective.basis.scale).max(axis=(1, 2))
            known[0] &= not (
                np.abs(self._moved(directions, 0)[..., 0]).max(axis=1) > 1e-6 * sizes
            ).any()
        return known

    @cached_property
    def _mean_loss(self) -> float:
        if self.settings.firth:
            return self.objective.evaluate(self.covariance.params).value
        if self._least_losses:
            return self._least_losses.without()
        return self.found.solution.value - self.objective.penalty.smooth_value(self.found.coef)

    @cached_property
    def _null_loss(self) -> float:
        objective, has_offset = self.objective, self.problem.source.has_offset
        if self.family.classifies and self.settings.fit_intercept and not has_offset:
            shares = objective.moments.target_sums / objective.moments.weight
            scores = np.repeat(objective.constant_scores[:, None], len(shares), axis=1)
            return float(
                self.family.loss(scores, self.family.expand(np.arange(len(shares)))) @ shares
            )
        if not has_offset or not self.settings.fit_intercept:
            return objective.at_start.value
        free = np.arange(self.design.slots) == 0
        alone = replace(self.objective, basis=Basis.of(free, self.problem.spread), memo={})
        return minimise(alone, self.design.indicators).solution.value

    @cached_property
    def _dispersion(self) -> float:
        """The variance of an observation of average weight."""
        if not self.family.has_dispersion:
            return 1 / self._mean_trials
        if self.family.is_quadratic:
            return 2 * self._mean_loss * self.observations / self.residual_df
        parameters = round(self.covariance.parameters)
        return self.family.dispersion(self._fitted_rows, self.observations, parameters)

    @property
    def _slopes(self) -> int:
        return (
            round(self.covariance.parameters)
            - self.covariance.cuts
            - self.settings.fit_intercept * len(self._against_reference(self.found.coef))
        )

    def _likelihood_ratio(self) -> Test:
        gain = 2 * self.observations * self._mean_trials * (self._null_loss - self._mean_loss)
        df = None
        if self.family.has_dispersion:
            gain, df = gain / (self._dispersion or np.nan), self.residual_df
        elif self.settings.firth:
            gain = self._firth_gain()
        return chi_squared_test("all terms", gain, self._slopes, df, LIKELIHOOD_RATIO)

    def _firth_gain(self) -> float:
        from slopewise.inference.firth import Firth

        return (
            2
            * self.objective.moments.weight
            * (Firth(self.objective).null_value() - self.found.solution.value)
        )

    def _figures(self) -> Figures:
        family, problem, counts = self.family, self.problem, self.weight_kind == "counts"
        losses = Losses(
            fitted=self._mean_loss,
            null=self._null_loss,
            observations=self.observations,
            residual_df=self.residual_df,
            mean_trials=self._mean_trials,
            dispersion=self._dispersion,
        )
        figures = explained_figures(self.objective, losses, self.settings.fit_intercept)
        if self._errors in ("quasi", "overdispersed") and self._overdispersion is not None:
            figures["dispersion"] = self._overdispersion.ratio
        if (nuisance := family.nuisance) is not None:
            is_plain = self._errors == "classic" and counts
            error = family.nuisance_error(self._fitted_rows) if is_plain else None
            figures[f"{nuisance}_std_error"] = error
        likelihood = None
        is_reweighted = problem.class_weights is not None or self.weight_kind == "sampling"
        if not is_reweighted and self._errors != "quasi":
            likelihood = log_likelihood(self.objective, losses, counts or not problem.is_weighted)
        is_reached = not self.found.separation or self._least_losses is not None
        maximum = likelihood if is_reached and not self.settings.firth else None
        parameters = self.covariance.parameters + family.has_dispersion + (nuisance is not None)
        figures |= criteria(maximum, parameters, self.observations)
        return figures | {"log_likelihood": likelihood}

    def _is_bounded(self, smooth: str, known: Array) -> bool:
        own = np.isin(self.columns, smooth_slots(self.design)[smooth]) & self._fitted
        return bool(known[own].all())

    def _inflation(self) -> Array | None:
        if not self.objective.basis.has_intercept or self.found.separation:
            return None
        fitted = self._fitted[1:]
        found, notes = variance_inflation(self.problem, self.covariance, fitted, self._hierarchy)
        self.notes += notes
        return found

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
