"""Variances that maximise the marginal likelihood, in Laplace's approximation.

The update is that of Wood and Fasiolo (2017), "A generalized Fellner-Schall method for smoothing
parameter optimization": a variance becomes its weights' sum of squares over their effective
degrees of freedom (edf). It serves ridges, smooths, shrunk levels and random effects alike.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopewise.engine.components import FLAT, Component, Coordinates, Key
from slopewise.engine.objective import Objective
from slopewise.engine.objective.units import has_free_dispersion, least_dispersion, pearson_sum
from slopewise.engine.strengths import row_sums
from slopewise.engine.strengths.ridge import Ridge
from slopewise.support.arrays import Array

_PULL = 2.0  # the degrees of freedom with which a kind's variance weighs on each of its members'
_FIRST_SHARE = 0.1  # of the noise, that all terms together start with
# On a handful of classes' rows Laplace's approximation shrinks far too much: it would get a truth
# table wrong. There, each kind is itself pulled towards this share of the noise.
_HANDFUL, _BOLD_SHARE = 10, 8.0
_FLOOR = 1e-10  # of variances and the dispersion, relative to the first noise
_SETTLED = 1e-3  # about four times what a round gains in log marginal likelihood
_SETTLED_BY_ROW, _FEW_ROWS = 5e-5, 500  # on many rows, what matters is the gain for each
_DOUBT = 0.03  # of the change before, since one round may stand still by chance
_NEGLIGIBLE = 0.01  # twice what a step gains in log-likelihood
_MANY, _STILL = 200_000, 0.003  # rows, and a share of the loss
_ROUGH_PRODUCTS = 20
_USUAL_PACE, _QUICKEST_PACE = 1.5, 4.0  # multiples of a plain round's change of a log variance
_LONGEST = np.log(2)  # that is added to one
_EXACT_ROUNDS, _EXACTLY_SETTLED = 500, 1e-14
_EXACT_CYCLES, _EXACT_EDF = 40, 1e-5


@dataclass(frozen=True, eq=False, kw_only=True)
class Start:
    noise: float  # the variance of a score as one row tells it, in a fit without terms
    dispersion: float
    least_dispersion: float
    weights: Mapping[Key, Array]
    variances: Mapping[Key, float]


class Learner:
    """``objective`` has no penalty. Its weights count as ``rows`` observations in all."""

    def __init__(
        self,
        objective: Objective,
        rows: float,
        components: Sequence[Component],
        start: Start | None = None,
        fit: Callable[[Objective, Coordinates, Array, Array], Ridge] = Ridge,
        least: float | None = None,  # of the dispersion, where the rows alone do not tell it
    ) -> None:
        self.objective, self.rows = objective, rows
        # Overdispersed counts, taken at their word, would be fitted noise and all.
        self._has_dispersion = has_free_dispersion(objective) or objective.family.checks_dispersion
        self._mean_trials = row_sums.mean_trials(objective)
        self.coordinates = Coordinates(components, objective.source.shape.slots)
        components, spans = self.coordinates.components, self.coordinates.spans
        self._kinds = np.unique([one.kind for one in components], return_inverse=True)[1]
        self._is_pooled = np.array([one.is_pooled for one in components], bool)
        self._is_flat = np.array([one.kind == FLAT for one in components], bool)
        self._is_large = np.array([one.layout != "factored" for one in components], bool)
        self._start = start = start or self._without_terms(least)
        self.dispersion = start.dispersion
        sizes = self._kind_sums([one.size for one in components]) / self._kind_sums()
        self._least_variances = _FLOOR * start.noise / sizes
        terms = len({one.name for one in components if one.kind != FLAT}) or 1
        self._noise_variances = start.noise / (terms * sizes)  # at which all terms match the noise
        self.variances = _FIRST_SHARE * self._noise_variances
        weights = np.zeros((objective.family.outputs, self.coordinates.size))
        for at, (one, span) in enumerate(zip(components, spans, strict=True)):
            own = start.weights.get(one.key)
            if own is not None and (own.shape[1] == one.width or one.is_graded):
                weights[:, span][:, : own.shape[1]] = own[:, : one.width]
            self.variances[at] = start.variances.get(one.key, self.variances[at])
        self._make_fit = fit
        self._begin(weights)
        self._last_round = np.zeros(len(components)), np.zeros(len(components))  # asked, and moved
        self._is_exact = False

    def unresolved(self) -> dict[str, Array]:
        """By term and slot: the prior variance of any shapes that the fit leaves out."""
        return {}

    def _begin(self, weights: Array) -> None:
        self.fit = self._make_fit(self.objective, self.coordinates, weights, self._ridge())
        self.edf = np.zeros(self.coordinates.size)  # of each weight

    def _without_terms(self, least: float | None) -> Start:
        coef = self.objective.basis.coefficients(self.objective.start())
        dispersion = self._mean_pearson(coef) or 1.0
        least = least or least_dispersion(self.objective)
        return Start(
            noise=dispersion / (self._mean_curvature(coef) or 1.0),
            dispersion=dispersion,
            least_dispersion=min(max(least, _FLOOR * dispersion), dispersion),
            weights={x.key: coef[:, :1] for x in self.coordinates.components if not x.name},
            variances={},
        )

    def progress(self, variances: Mapping[Key, float]) -> Start:
        """For a fit to a fold, or with further components, which start at these variances."""
        keys, weights = [one.key for one in self.coordinates.components], self.fit.point.params
        spans = dict(zip(keys, self.coordinates.spans, strict=True))
        return replace(
            self._start,
            dispersion=self.dispersion,
            weights={key: weights[:, span] for key, span in spans.items()},
            variances={**dict(zip(keys, self.variances, strict=True)), **variances},
        )

    def _mean_pearson(self, coef: Array) -> float:
        objective = self.objective
        if not self._has_dispersion:
            return 1.0
        total = objective.source.reduce(partial(pearson_sum, objective.family, coef))
        return total / objective.moments.weight * self._mean_trials

    def _mean_curvature(self, coef: Array) -> float:
        objective = self.objective
        if objective.family.is_quadratic:
            return 1.0
        total = objective.source.reduce(partial(row_sums.curvature_sum, objective.family, coef))
        return total / objective.moments.weight

    def _kind_sums(self, values: Array | list[float] | None = None) -> Array:
        """For each component, the sum over all of its kind, or else their number."""
        return np.bincount(self._kinds, values)[self._kinds]

    @property
    def strengths(self) -> Array:
        """Each component's ridge, beside the mean loss."""
        return np.where(self._is_flat, 0, self.dispersion / (self.rows * self.variances))

    def _ridge(self) -> Array:
        return self.strengths[self.coordinates.owners]

    def set_variances(self, variances: Array) -> None:
        self.variances = variances
        self.fit.set_ridge(self._ridge())

    def learn(self, cycles: int) -> None:
        """A cycle measures the curvature once, for two rounds. It may settle in fewer."""
        measured_at = self.fit.loss
        settled = max(_SETTLED, _SETTLED_BY_ROW * (self.rows - _FEW_ROWS))
        change = 0.0
        for _ in range(cycles):
            # Passes over many rows are dear, and a fit that has hardly moved curves as it did.
            if abs(self.fit.loss - measured_at) > (
                _STILL * measured_at if self.rows > _MANY else 0
            ):
                measured_at = self.fit.loss
                self.fit.forget_curvature()
            # Where the factors are the whole Hessian, the Newton point will do, and needs no pass.
            if not self.fit.is_coupled:
                change = self._round(moves=False) + self._round(moves=True)
            elif (change := _DOUBT * change + self._round(moves=True)) >= settled:
                change = _DOUBT * change + self._round(moves=True)
            if change + self._update_dispersion() < settled:
                break

    def conclude(self) -> None:
        """Whatever is worth doing only to the last of a series of fits."""

    def learn_exactly(self) -> None:
        """To many digits, for tests that rest on the strengths. The fit's rounds must be cheap."""
        self._is_exact, edf = True, np.zeros(len(self.variances))
        for _ in range(_EXACT_CYCLES):
            mean = None if self.objective.family.is_quadratic else self._mean_pearson(self.fit.coef)
            for _ in range(_EXACT_ROUNDS):
                if self._round(moves=True) + self._update_dispersion(mean) < _EXACTLY_SETTLED:
                    break
            earlier, edf = edf, self.coordinates.by_component(self.edf)
            if mean is None or np.abs(edf - earlier).max() < _EXACT_EDF:
                break
            self.fit.forget_curvature()

    def _round(self, moves: bool) -> float:
        fit, negligible = self.fit, _NEGLIGIBLE * self.dispersion / self.rows
        step = fit.solve(-fit.point.gradient, 0.1, _ROUGH_PRODUCTS, negligible)
        gain = -float(np.vdot(fit.point.gradient, step)) * self.rows / self.dispersion
        if moves:
            fit.move(step)
        self.edf = fit.edf()
        return _SETTLED * gain + self._update(fit.point.params + (0 if moves else step))

    def _update(self, weights: Array) -> float:
        old, edf = self.variances, self.coordinates.by_component(self.edf)
        new = self._updated(old, self.coordinates.by_component((weights**2).sum(axis=0)), edf)
        changes = np.log(new / old)
        self.set_variances(new * np.exp(self._beyond(changes)))
        return float(edf @ changes**2)

    def _updated(self, old: Array, squares: Array, edf: Array) -> Array:
        """The variances, from each component's sum of squares and its edf."""
        is_doubtful = self.objective.family.classifies and not self._is_exact
        doubt = min(_HANDFUL / self.rows, 1) ** 3 if is_doubtful else 0
        pull = _PULL * doubt / self._kind_sums()
        bold = pull * _BOLD_SHARE * self._noise_variances
        # Dividing by the old variances keeps a few strong terms from setting the kind's.
        shared = self._kind_sums((squares + bold) / old) / self._kind_sums((edf + pull) / old)
        new = np.where(self._is_pooled, shared, (squares + _PULL * shared) / (edf + _PULL))
        return np.where(self._is_flat, old, np.maximum(new, self._least_variances))

    def _beyond(self, changes: Array) -> Array:
        """Plain rounds creep, so each goes further.

        A large component's goes to where its last two changes point. Small ones are too unsteady.
        """
        earlier, moved = self._last_round
        if self._is_exact:  # free of noise, they can go ever further while they keep their way
            paces = (
                _USUAL_PACE
                * np.abs(moved)
                / np.where(earlier * changes > 0, np.abs(earlier), np.inf)
            )
            self._last_round = changes, np.clip(np.maximum(paces, 1) * changes, -2, 2)
            return self._last_round[1] - changes
        slowing = (earlier - changes) * np.sign(changes)
        is_steady = self._is_large & (earlier * changes > 0) & (slowing > 0)
        paces = np.where(is_steady, np.abs(moved) / np.where(is_steady, slowing, 1), 0)
        paces = np.clip(paces, _USUAL_PACE, _QUICKEST_PACE) - 1
        beyond = paces * np.clip(changes, -_LONGEST, _LONGEST)
        beyond = np.clip(beyond, -_LONGEST, _LONGEST)
        self._last_round = changes, changes + beyond
        return beyond

    def _update_dispersion(self, mean: float | None = None) -> float:
        """``mean`` is that of the squared Pearson residuals, if it is known."""
        family, old = self.objective.family, self.dispersion
        if not self._has_dispersion:
            return 0.0
        if mean is None:
            mean = 2 * self.fit.loss if family.is_quadratic else self._mean_pearson(self.fit.coef)
        used, rows = float(self.edf.sum()) + self.fit.other_edf, self.rows / self._mean_trials
        # Only the rows where a robust loss is curved bear the degrees of freedom.
        is_clipped = not (family.has_deviance or family.slope_variance or self._is_exact)
        curved = rows * self._mean_curvature(self.fit.coef) if is_clipped else rows
        self.dispersion = max(mean * rows / max(curved - used, 1), self._start.least_dispersion)
        self.fit.set_ridge(self._ridge())
        return used * float(np.log(self.dispersion / old)) ** 2
