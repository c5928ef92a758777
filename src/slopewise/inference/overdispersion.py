"""Whether counts vary more than their model allows.

The score tests are those of Dean (1992), "Testing for overdispersion in Poisson and binomial
regression models": one for an excess that is the same in every row, and one for an excess that
grows with a row's information.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from slopewise.errors import Advice
from slopewise.families import Family
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.support.arrays import Array
from slopewise.support.notes import Note

_CRITICAL = 2.33  # one-sided, at 1%
_HARMLESS = 0.05  # an excess variance that leaves a 5% test under 5.6%


@dataclass(frozen=True, kw_only=True)
class Overdispersion:
    ratio: float  # Pearson's statistic over its degrees of freedom
    is_evident: bool
    has_fractions: bool  # so the targets are no counts, and their variance is not the model's

    def note(self, family: Family, is_allowed_for: bool) -> Note:
        found = (
            "The targets are not all whole counts, so the model does not say how much they vary."
            if self.has_fractions
            else f"The counts are overdispersed: they vary more than a {family.name} model allows "
            f"(Pearson's ratio is {self.ratio:.3g})."
        )
        if not is_allowed_for:
            return Note(
                "overdispersion", f"{found} Classic p-values ignore that, and may be false."
            )
        other = None if self.has_fractions else family.overdispersed_model
        advice = (Advice(f"--model {other} may fit better.", {"model": other}),) if other else ()
        return Note("dispersion", f"{found} The standard errors allow for that.", advice=advice)


def measure_overdispersion(
    family: Family, rows: FittedRows, parameters: int, weights_are_counts: bool
) -> Overdispersion:
    (pearson, repeats), sums = rows.total(partial(_sums, family, weights_are_counts))
    excess, variance, size = sums
    excess = excess + parameters * size / repeats  # fitting absorbs some of every residual
    is_evident = (excess > _CRITICAL * np.sqrt(variance)) & (excess > _HARMLESS * size)
    return Overdispersion(
        ratio=float(pearson / (repeats - parameters)) if repeats > parameters else math.nan,
        is_evident=bool((is_evident & (variance > 0)).any()),
        has_fractions=bool(np.isnan(excess).any()),
    )


def _sums(family: Family, weights_are_counts: bool, rows: Rows) -> tuple[Array, Array]:
    scores, target = rows.scores[None], rows.target[None]
    weights = rows.weights / rows.trials
    repeats = weights if weights_are_counts else np.ones(len(weights))
    excess, variance = family.excess_variance(rows)
    shares = np.array([np.ones(len(repeats)), family.information(scores, target)[0] * rows.trials])
    shares *= variance > 0
    pearson = family.pearson(scores, target)[0] * rows.trials
    return (
        np.array([pearson @ weights, repeats.sum()]),
        np.array([shares * excess, shares**2 * variance, shares]) @ repeats,
    )
