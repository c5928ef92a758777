"""Assemble the statistics of an unpenalised fit."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size
from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.adjusting.at_bounds import bound_slots
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.null_model import null_loss
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.statistics import information
from slopewise.fitting.statistics.clustered_errors import Errors
from slopewise.fitting.statistics.likelihood import Likelihood
from slopewise.fitting.statistics.profiles import check_asked, profiles, wants_profiles
from slopewise.fitting.statistics.reliability import (
    event_notes,
    rare_for_quantile,
    variance_inflation,
)
from slopewise.fitting.statistics.standard_errors import (
    ROW_SANDWICHES,
    is_sandwich,
    standard_errors,
)
from slopewise.fitting.statistics.term_tests import TermTests
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.covariance.leverage import Leverages, leverages
from slopewise.inference.covariance.smooths import Smooths, smooth_slots
from slopewise.inference.degrees import Degrees
from slopewise.inference.hierarchy import Hierarchy
from slopewise.model import Statistics, Test
from slopewise.model.information import ClusterMoments, Information
from slopewise.model.model import against
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.system import progress

_SAVED_MOMENTS = 100_000  # numbers
_LEAST_SEEN = 0.8  # of a variance; the rest is that of clusters that decide a term alone


def can_infer(found: Fit) -> bool:
    objective = found.objective
    several_targets = not objective.family.classifies and objective.family.outputs > 1
    too_large = not found.absorption and hessian_size(objective) > LARGEST_HESSIAN
    return not (found.penalised or several_targets or too_large) and objective.basis.size > 0


class Inference:
    covariance_kind: type[Covariance] = Covariance
    levels: tuple[str, ...] = ()  # the absorbed categories, in the order of their codes

    def __init__(self, problem: Problem, found: Fit, **of_levels: Any) -> None:
        self.problem, self.found, self.notes = problem, found, list[Note]()
        self.spec, self.design = problem.spec, problem.design
        self.objective, self.family = found.objective, found.objective.family
        params, correction = found.solution.params, found.solution.correction
        params = params if correction is None else params + correction
        self.covariance = self.covariance_kind(
            objective=self.objective,
            params=params,
            counts=problem.weight_kind == "counts",
            class_weights=problem.class_weights,
            observations=problem.independent_rows,
            smooths=tuple(smooth_slots(self.design).values()),
            is_robust=is_sandwich(problem),
            **of_levels,
        )
        self.likelihood = Likelihood(problem, found, self.covariance, self._null_loss())
        self.columns = np.concatenate([[0], self.design.coef_slots])
        self.at_bound = bound_slots(problem, found)[self.columns]
        self.leverages: Leverages | None = None
        self.errors: Errors | None = None

    def statistics(self, model_centre: Array, with_influence: bool) -> Statistics | None:
        """``model_centre`` is the point of the dense columns at which the model keeps its level."""
        progress.report("Standard errors")
        self.errors = errors = standard_errors(self.likelihood, self.levels, with_influence)
        if errors is None:
            self.notes.append(Note("inference", "There are no rows to spare for standard errors."))
            return None
        self.notes += errors.notes
        check_asked(self.likelihood, errors)
        root = self._against_reference(self.covariance.in_slots(errors.root))
        tests = self._term_tests(errors, self._moved(root, 0))
        dfs = None
        if errors.adjusted:
            each = tests.degrees.each(np.eye(len(self.columns))[:, None])
            dfs = np.where(tests.known, np.asarray(each), np.nan)
        if self.family.classifies and not self.covariance.cuts:
            self.notes += event_notes(
                self.problem, self.found, self.covariance.hessian, self.likelihood.observations
            )
        smooths = Smooths(self.covariance, smooth_slots(self.design))
        coef = self._against_reference(self.found.coef)
        bounded = (name for name in smooths.edf if self._is_bounded(name, tests.known))
        joint = tests.type_two(self.design, self._hierarchy) + [
            smooths.test(name, coef, root, self._smooth_df(name, errors.df, dfs))
            for name in bounded
        ]
        self.notes += smooths.notes(self.design)
        saved = self.covariance.factored <= LARGEST_SAVED_COVARIANCE
        variances = np.einsum("mkj,mkj->kj", tests.root, tests.root)
        return Statistics(
            clusters=list(errors.clusters),
            clustered_by=list(errors.clustered_by),
            errors=errors.kind,
            weight_kind=self.problem.weight_kind,
            level=self.spec.level,
            df=errors.df,
            dfs=dfs,
            reason=errors.reason,
            std_errors=np.where(tests.known, np.sqrt(variances), np.nan),
            figures=self.likelihood.figures(errors.kind, errors.excess),
            overall=None if smooths.edf or self.at_bound.any() else self._overall(errors, tests),
            smooths=smooths.edf,
            joint=joint,
            inflation=self._inflation(tests),
            influential=self._influential() if with_influence else [],
            profile=self._profile(errors, tests),
            covariance_root=self._moved(root, model_centre) if saved else None,
            information=self._information(errors, model_centre, saved),
        )

    def _smooth_df(self, name: str, df: float | None, dfs: Array | None) -> float | None:
        own = np.isin(self.columns, smooth_slots(self.design)[name]) & self.likelihood.fitted
        return df if dfs is None else float(dfs[own].min())

    def _moments(self, errors: Errors, point: Array | float) -> ClusterMoments | None:
        if errors.adjusted is None:
            return None
        moments = errors.adjusted.moments
        return replace(
            moments, root=self._moved(self.objective.basis.coefficients(moments.root), point)
        )

    def _term_tests(self, errors: Errors, root: Array) -> TermTests:
        fit, known = self.likelihood, self._known()
        degrees = Degrees(df=errors.df, errors=errors.kind, moments=self._moments(errors, 0))
        if errors.kind in (*ROW_SANDWICHES, "cluster", "hac") and not errors.has_floor:
            known &= ~self._rest_on_lone_rows(errors)
        if errors.clusters and not fit.is_exact:
            known &= ~self._rest_on_lone_clusters(errors, degrees, root, known)
        if isinstance(self.family, Quantile) and self.spec.errors != "classic":
            known &= ~self._rest_on_rare_levels(self.family, known)
        if fit.is_exact:
            known[:] = False
            message = "The fit is exact but for rounding, so there are no standard errors."
            self.notes.append(Note("inference", message))
        wants_losses = self._compares_likelihoods(errors) and not self.covariance.cuts
        excess = errors.excess if errors.kind == "quasi" and errors.excess else 1.0
        are_ratios = self.spec.tests == "lr" and not fit.is_exact
        return TermTests(
            estimates=self._against_reference(self.found.coef)[:, self.columns],
            root=root,
            fitted=fit.fitted,
            known=known,
            degrees=degrees,
            losses=fit.least_losses if wants_losses or are_ratios else None,
            per_loss=2 * fit.observations / (excess * fit.dispersion or np.nan),
            are_ratios=are_ratios,
        )

    def _compares_likelihoods(self, errors: Errors) -> bool:
        is_classic = (
            errors.kind == "classic" and self.family.has_deviance and not self.at_bound.any()
        )
        return is_classic and self.likelihood.is_reached and not self.likelihood.is_exact

    def _overall(self, errors: Errors, tests: TermTests) -> Test:
        if self._compares_likelihoods(errors):
            return self.likelihood.ratio_test()
        if separation := self.found.separation:
            # Which of a category's coefficients are finite depends on its reference.
            held = self._hierarchy.beside(np.flatnonzero(separation.slots[self.columns[1:]]))
            if len(free := np.setdiff1d(np.flatnonzero(tests.known[1:]), held)):
                return tests.test("all terms not separated", 1 + free)
        return tests.test("all terms", np.arange(1, len(tests.known)))

    def _influential(self) -> list[dict[str, float]]:
        noise = self.likelihood.noise
        if not noise > 0 or self.likelihood.is_exact:
            return []
        influential = self.covariance.influential(noise)
        if influential and self.family.outputs == 1 and not self.covariance.cuts:
            self.leverages = leverages(self.covariance, noise, [x["row"] for x in influential])
        return influential

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        return Hierarchy(self.design)

    def _information(self, errors: Errors, centre: Array, with_matrices: bool) -> Information:
        root = aliases = None
        moments, unit = self._moments(errors, centre), self.problem.dataset.weight_unit
        is_small = moments is not None and moments.own.size + moments.left.size <= _SAVED_MOMENTS
        is_private = errors.adjusted is not None and errors.adjusted.shows_rows
        if with_matrices:
            aliases = information.aliases(self.found, partial(self._moved, point=centre))
        if with_matrices and errors.kind != "classic":
            root = self._moved(self._against_reference(errors.covariance.rows.root), centre)
            root = root / np.sqrt(unit)  # for the weights as they were given
        return Information(
            totals=information.totals(self.problem.moments),
            parameters=self.covariance.parameters,
            noise=self.likelihood.noise * unit,
            deviance=2 * self.likelihood.mean_loss * self.objective.moments.weight * unit,
            cluster_moments=moments if with_matrices and is_small and not is_private else None,
            class_weights=self.problem.class_weights,
            root=root,
            aliases=aliases,
        )

    def _rest_on_lone_rows(self, errors: Errors) -> Array:
        """The columns whose robust errors would leave out a row's whole variance."""
        pulls = self._moved(errors.covariance.leverages.lone_pulls, 0)
        sizes = np.abs(pulls) * self.problem.spread[self.columns]
        is_pulled = sizes > 1e-7 * sizes.max(axis=1, keepdims=True, initial=0)
        lone: Array = self.likelihood.fitted & is_pulled.any(axis=0)
        if lone[1:].any():
            names = self.design.name_slots(self.columns[1:][lone[1:]])
            message = (
                f"There is no robust standard error for {names}: a single row decides that, or "
                "the reference level that it is compared with."
            )
            self.notes.append(Note("inference", message))
        return lone

    def _rest_on_lone_clusters(
        self, errors: Errors, degrees: Degrees, root: Array, known: Array
    ) -> Array:
        """The columns whose clustered variance is nothing, or leaves out a cluster's own."""

        def variances(root: Array) -> Array:
            lines = self._moved(self._against_reference(self.covariance.in_slots(root)), 0)
            return np.sum(lines**2, axis=0)

        floor = 1e-12 * variances(self.covariance.classic(self.likelihood.dispersion))
        negative = 0 if errors.negative is None else variances(errors.negative)
        lone = (np.sum(root**2, axis=0) - negative <= floor).any(axis=0)
        if errors.adjusted:
            lone |= degrees.seen(np.eye(len(known)), errors.adjusted.variance) < _LEAST_SEEN
        if (named := np.flatnonzero((lone & known)[1:])).size:
            names = self.design.name_slots(self.columns[1:][named])
            message = f"The clusters are too few to give a standard error for {names}."
            self.notes.append(Note("clusters", message))
        return lone

    def _rest_on_rare_levels(self, family: Quantile, known: Array) -> Array:
        rare = rare_for_quantile(self.problem, family, self.likelihood.observations)[self.columns]
        if (named := np.flatnonzero((rare & known)[1:])).size:
            names = self.design.name_slots(self.columns[1:][named])
            message = (
                f"There is no standard error for {names}: at the {family.quantile:g} quantile a "
                f"level needs {family.least_rows:,.0f} rows, and so does the reference level."
            )
            self.notes.append(Note("inference", message))
        return rare

    def _against_reference(self, values: Array) -> Array:
        target = self.problem.target
        return against(values, target.reference or 0) if target.family.has_free_shift else values

    def _moved(self, slots: Array, point: Array | float) -> Array:
        """The terms, and the intercept taken where the dense columns are ``point``."""
        moved = slots[..., self.columns]
        if (centre := self.found.centre) is not None:
            moved[..., 0] += slots[..., 1 : 1 + len(centre)] @ (point - centre)
        return moved

    def _known(self) -> Array:
        """The columns that the data bounds."""
        known = self.likelihood.fitted & ~self.at_bound
        if (separation := self.found.separation) is not None:
            known &= ~separation.slots[self.columns]
            directions = self._against_reference(separation.directions)
            sizes = np.abs(directions * self.objective.basis.scale).max(axis=(1, 2))
            known[0] &= not (
                np.abs(self._moved(directions, 0)[..., 0]).max(axis=1) > 1e-6 * sizes
            ).any()
        return known

    def _null_loss(self) -> float:
        return null_loss(self.objective)

    def _is_bounded(self, smooth: str, known: Array) -> bool:
        own = np.isin(self.columns, smooth_slots(self.design)[smooth]) & self.likelihood.fitted
        return bool(known[own].all())

    def _inflation(self, tests: TermTests) -> Array | None:
        if not self.objective.basis.has_intercept or self.found.separation:
            return None
        found, notes = variance_inflation(self.problem, self.covariance, tests, self._hierarchy)
        self.notes += notes
        return found

    def _profile(self, errors: Errors, tests: TermTests) -> Array | None:
        if not wants_profiles(self.likelihood, errors, self.notes):
            return None
        basis = self.objective.basis
        contrasts = self._moved(basis.coefficients(np.eye(basis.size)), 0).T
        return profiles(self.likelihood, contrasts, tests.per_loss)
