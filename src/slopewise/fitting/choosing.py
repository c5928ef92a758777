"""What ``alpha="auto"`` means for this data: a classical fit, unless the data cannot carry one."""

import math
from dataclasses import replace

from slopewise.engine.objective import Objective
from slopewise.engine.objective.separation import UnsettledSeparation
from slopewise.engine.objective.units import has_free_dispersion, least_dispersion
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size
from slopewise.fitting.estimation.auxiliary import UnboundedCuts
from slopewise.fitting.estimation.fit import Fit, Unpenalised, estimate
from slopewise.fitting.estimation.fixed_effects import is_probability
from slopewise.fitting.estimation.left_out import left_out_loss
from slopewise.fitting.estimation.null_model import null_loss
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.shrinkage.confounding import confounded_slots, many_levels
from slopewise.fitting.spec.state import Choice
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.support.notes import Note, count, listing
from slopewise.terms.designs.table_design import texts_of

_FEW_PARAMETERS = 100
_HANDFUL, _FEW_ROWS = 20, 5  # parameters that are always classical, and rows for each
_CLEARLY = 0.02  # of R2, or McFadden's
_SLIGHTLY = 0.005  # of the loss: with the error of estimating it, within 1% of a tuned ridge
_FEW_CLASSES = 20  # leaving a row out takes the cube of their number
_MOST_MEANS = 20  # of other terms; with more, only those that are plainly confounded get one
_SO_SHRUNK = "So all terms are shrunk, by strengths learned from the data."
ASKED = Choice(is_shrunk=False, reason="statistics were asked for")


def choose(problem: Problem, tolerance: float = 1e-9) -> Fit:
    spec, made = problem.spec, problem.state.choice
    if spec.asks_for_statistics(problem.dataset.has("clusters")):
        return replace(estimate(problem, spec.alpha, tolerance), choice=ASKED)
    if made and made.is_shrunk:
        return _shrunk(problem, made)
    if texts_of(problem.design):
        return _with_text(problem)
    fit = Unpenalised(problem, tolerance)
    if reason := _why_too_large(fit):
        note = Note("shrunk", f"No classical fit is possible: {reason}. {_SO_SHRUNK}")
        return _shrunk(problem, Choice(is_shrunk=True, reason=reason, notes=(note,)))
    try:
        if made:
            return _classical(fit, made.reason)
        if (parameters := _parameters(fit.objective)) <= _FEW_PARAMETERS:
            return _small(fit, parameters)
        if _has_ample_rows(problem, fit.objective):
            return _classical(fit, f"each of the {parameters:,} parameters has ample rows")
        return _better(fit)
    except UnboundedCuts as error:
        return _separated(problem, error.cause)
    except UnsettledSeparation:
        return _unsettled(problem)


def _shrunk(problem: Problem, choice: Choice, found: Fit | None = None) -> Fit:
    from slopewise.fitting.shrinkage.level_means import shrink_towards_means
    from slopewise.fitting.shrinkage.recalibration import recalibrated
    from slopewise.fitting.shrinkage.shrinking import shrink

    if choice.level_means and (absorption := many_levels(problem)):
        found = shrink_towards_means(absorption, choice.level_means)
    found = replace(found or shrink(problem), notes=list(choice.notes), choice=choice)
    return recalibrated(found, choice.recalibration)


def _with_text(problem: Problem) -> Fit:
    """The folds keep the strength of the words, whose search would be most of their work."""
    from slopewise.fitting.shrinkage.recalibration import platt_line
    from slopewise.fitting.shrinkage.shrinking import shrink

    found, rows = shrink(problem), problem.observations
    assert found.shrinkage is not None
    variances = {kind: 1 / (rows * one) for kind, one in found.shrinkage.strengths.items()}
    choice = Choice(is_shrunk=True, reason="it reads text", variances=variances)
    return _shrunk(problem, replace(choice, recalibration=platt_line(problem, found, rows)), found)


def _classical(fit: Unpenalised, reason: str, shrunk: Fit | None = None) -> Fit:
    try:
        if not fit.is_wholly_separated:
            return replace(fit.held(), choice=Choice(is_shrunk=False, reason=reason))
    except UnsettledSeparation:
        return _unsettled(fit.problem, shrunk)
    return _separated(fit.problem, fit.explanation(), shrunk)


def _separation_notes(cause: str) -> tuple[Note, ...]:
    return (Note("separation", f"No finite estimate exists: {cause}. {_SO_SHRUNK}"),)


def _separated(problem: Problem, cause: str, shrunk: Fit | None = None) -> Fit:
    notes = _separation_notes(cause)
    choice = Choice(is_shrunk=True, reason="the classes are wholly separated", notes=notes)
    return _shrunk(problem, choice, shrunk)


def _unsettled(problem: Problem, shrunk: Fit | None = None) -> Fit:
    message = f"A finite estimate may not exist: {UnsettledSeparation.cause}. {_SO_SHRUNK}"
    notes = (Note("separation", message),)
    choice = Choice(is_shrunk=True, reason="the classes are all but separated", notes=notes)
    return _shrunk(problem, choice, shrunk)


def _parameters(objective: Objective) -> int:
    """Several amounts are so many models."""
    family = objective.family
    cuts = len(objective.moments.target_sums) - 2 if family.response.is_ordered else 0
    return objective.basis.size * (family.outputs - 1 if family.has_free_shift else 1) + cuts


def _why_too_large(fit: Unpenalised) -> str | None:
    objective, problem = fit.objective, fit.problem
    if (terms := objective.basis.size) > (rows := problem.distinct_rows):
        return f"there are more terms ({terms:,}) than rows ({rows:,.0f})"
    if not fit.absorption and (size := hessian_size(objective)) > LARGEST_HESSIAN:
        return (
            f"there are {count(max(objective.size, size), 'parameter')}, and a classical fit "
            f"takes {LARGEST_HESSIAN:,} besides the levels that it can absorb"
        )
    return None


def _small(fit: Unpenalised, parameters: int) -> Fit:
    """Classical, unless its rows are so few that it is worse than no model."""
    problem, verb = fit.problem, "is" if parameters == 1 else "are"
    found = _classical(fit, f"there {verb} only {count(parameters, 'parameter')}")
    is_crowded = parameters > max(_HANDFUL, problem.observations / _FEW_ROWS)
    if not is_crowded or found.penalised or not _can_leave_out(fit):
        return found
    null = _null_loss(replace(fit.objective, family=found.objective.family))
    if left_out_loss(problem, found) <= null:
        return found
    constant = "shares of the classes" if problem.target.classifies else "mean"
    reason = (
        f"with {parameters} parameters on {count(problem.moments.rows, 'row')} a classical fit "
        f"predicts worse than the {constant}"
    )
    notes = _separation_notes(fit.explanation()) if found.separation else ()
    return _shrunk(problem, Choice(is_shrunk=True, reason=reason, notes=notes))


def _has_ample_rows(problem: Problem, objective: Objective) -> bool:
    # Noise that is estimated is at most that of the model with no terms.
    skill_per_loss = 2 if has_free_dispersion(objective) else 1 / _null_loss(objective)
    if objective.family.checks_dispersion:  # it may be overdispersed, and a row is what varies
        skill_per_loss = max(skill_per_loss, 2 * problem.mean_trials)
    return _cost_of(_parameters(objective), problem.observations) * skill_per_loss < _CLEARLY


def _null_loss(objective: Objective) -> float:
    """As a divisor."""
    return max(null_loss(objective), 1e-300)


def _cost_of(parameters: float, rows: float) -> float:
    """What estimating so many adds to the mean loss of new rows, over the dispersion."""
    return 0.5 * parameters / max(rows - parameters, 1)


def _is_readable(fit: Unpenalised) -> bool:
    """Whether the parameters, absorbed levels apart, are few enough to be tested one by one."""
    others = len(fit.absorption.levels.others) if fit.absorption else _parameters(fit.objective)
    return others <= LARGEST_SAVED_COVARIANCE


def _can_leave_out(fit: Unpenalised) -> bool:
    family = fit.objective.family
    has_few_classes = not family.classifies or family.outputs <= _FEW_CLASSES
    return has_few_classes and not fit.absorption and _is_readable(fit)


def _better(fit: Unpenalised) -> Fit:
    """The classical fit is paid for only where it is cheap, or may win."""
    from slopewise.fitting.shrinkage.shrinking import shrink

    problem, shrunk = fit.problem, shrink(fit.problem)
    family, learned, rows = shrunk.objective.family, shrunk.shrinkage, problem.observations
    assert learned is not None
    fit.near = shrunk.coef
    models = 1 if family.classifies else family.outputs
    edf, parameters = learned.edf / models, _parameters(fit.objective)
    trials = problem.mean_trials if family.checks_dispersion else 1
    noise = 2 * learned.loss * rows / max(rows / trials - edf, 1)
    is_estimated = family.checks_dispersion or has_free_dispersion(fit.objective)
    noise = max(noise, least_dispersion(fit.objective)) if is_estimated else 1.0
    null = _null_loss(replace(fit.objective, family=family))
    loss, cost = max(learned.held_out_loss, 1e-300), noise * _cost_of(parameters, rows)
    gain = cost - noise * _cost_of(edf, rows)
    if family.classifies:  # near separation, maximum likelihood also inflates every coefficient
        gain += cost * min(cost / loss, 1)
    needed = _CLEARLY * math.sqrt(null * min(loss, null)) if _is_readable(fit) else _SLIGHTLY * loss
    if gain < needed and _can_leave_out(fit):
        if fit.is_wholly_separated:
            return _classical(fit, "", shrunk)
        gain = left_out_loss(problem, fit.held()) - loss
    if gain < needed:
        return _classical(fit, "shrinking would not predict clearly better", shrunk)
    share = 1 - loss / (loss + gain)
    reason = (
        f"with {parameters:,} parameters that predicts better than a classical fit, with a loss "
        + (f"about {max(share, 0.01):.0%}" if share < 0.3 else "over 30%")
        + " lower"
    )
    return _unless_confounded(fit, shrunk, Choice(is_shrunk=True, reason=reason), noise)


def _unless_confounded(fit: Unpenalised, shrunk: Fit, choice: Choice, noise: float) -> Fit:
    """Better predictions are not worth a false slope."""
    problem, absorption = fit.problem, many_levels(fit.problem)
    if absorption is None or not len(slots := confounded_slots(absorption, shrunk, noise)):
        return _shrunk(problem, choice, shrunk)
    terms, columns = problem.design.name_slots(slots, 4), listing(absorption.names)
    if not (is_probability(problem.target.family) and problem.spec.fit_intercept):
        return _classical(fit, f"shrinking the levels of {columns} would bias {terms}", shrunk)
    message = (
        f"The effects of {columns} are tied to {terms}. So they are shrunk towards what each "
        "level's means suggest, and slopes come from differences within levels."
    )
    others = absorption.levels.others[1:]
    names = map(
        problem.design.slot_name, (others if len(others) <= _MOST_MEANS else slots).tolist()
    )
    notes = (Note("confounding", message, absorption.names),)
    return _shrunk(problem, replace(choice, notes=notes, level_means=tuple(names)))
