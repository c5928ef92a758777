"""Which fits get profile intervals and likelihood-ratio tests, and those intervals."""

import numpy as np

from slopewise.errors import InputError
from slopewise.fitting.estimation.fit import firth_advice
from slopewise.fitting.statistics.clustered_errors import Errors
from slopewise.fitting.statistics.likelihood import Likelihood
from slopewise.options.conflicts import CLASSIC_ERRORS, refuse
from slopewise.support.arrays import Array
from slopewise.support.notes import Note

_BUDGET = 2e9  # rows times terms cubed


def check_asked(fit: Likelihood, errors: Errors) -> None:
    """Both take the model's likelihood at its word."""
    if not (fit.spec.profile or fit.spec.tests == "lr"):
        return
    asked = "profile" if fit.spec.profile else 'tests="lr"'
    if errors.kind not in ("classic", "quasi"):
        reason = f", because {errors.reason}" if errors.reason else ""
        refuse({asked: True, CLASSIC_ERRORS: False}, f"These are {errors.kind}{reason}.")
    if fit.covariance.absorbed:
        raise InputError(f"The fit absorbs a category's many levels, so leave {asked} out.")
    if fit.spec.profile and fit.found.separation:
        message = "Some terms separate the outcomes, so their profiles have no end."
        raise InputError(message, advice=firth_advice(fit.problem))


def wants_profiles(fit: Likelihood, errors: Errors, notes: list[Note]) -> bool:
    """Firth's method has them unasked. Those of least squares are Wald's already."""
    if fit.spec.profile:
        return not (fit.family.is_quadratic or fit.is_exact)
    if not (fit.spec.firth and errors.kind == "classic"):
        return False
    if is_large := fit.objective.moments.rows * fit.objective.basis.size**3 > _BUDGET:
        message = "The model is large, so its intervals are Wald's unless you ask for --profile."
        notes.append(Note("inference", message))
    return not is_large


def profiles(fit: Likelihood, contrasts: Array, per_loss: float) -> Array:
    """The ends of each contrast's interval, and its p-value, as three lines."""
    from slopewise.inference.firth import Firth
    from slopewise.inference.profile import Profile

    objective, is_firth = fit.objective, fit.spec.firth
    profile = Profile(
        loss=Firth(objective) if is_firth else objective,
        hessian=objective.hessian,
        best=fit.found.solution.params,
        per_loss=2 * objective.moments.weight if is_firth else per_loss,
    )
    found = np.full((3, len(contrasts)), np.nan)
    for column in np.flatnonzero(fit.fitted):
        found[:, column] = profile.of(contrasts[column][None], fit.spec.level)
    return found
