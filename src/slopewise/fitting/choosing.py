"""What ``alpha="auto"`` means for this data: a classical fit, unless the data cannot carry one."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective import Objective
from slopewise.engine.objective.separation import UnsettledSeparation
from slopewise.engine.shrinkage.row_sums import mean_trials
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size
from slopewise.fitting.absorbing import is_probability
from slopewise.fitting.auxiliary import UnboundedCuts
from slopewise.fitting.confounding import confounded_slots, many_levels
from slopewise.fitting.estimate import Estimate, Unpenalised, estimate
from slopewise.fitting.problem import Problem
from slopewise.fitting.settings import Choice
from slopewise.inference.covariance import Covariance, RowTerms
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing
from slopewise.terms.table_design import texts_of

_FEW_PARAMETERS = 100
_CLEARLY = 0.02  # of R2, or McFadden's
_CHEAP_HESSIAN = 600  # parameters
_FEW_CLASSES = 20  # leaving a row out takes the cube of their number
_MOST_MEANS = 20  # of other terms; with more, only those that are plainly confounded get one
_USUAL, _HIGH, _LONE = range(3)  # leverages: up to a half, above that, and one
_SO_SHRUNK = "So all terms are shrunk, by strengths learned from the data."
ASKED = Choice(is_shrunk=False, reason="statistics were asked for")


def choose(problem: Problem, tolerance: float = 1e-9) -> Estimate:
    settings, made = problem.settings, problem.settings.choice
    if settings.asks_for_statistics(problem.source.has_clusters):
        return replace(estimate(problem, settings.alpha, tolerance), choice=ASKED)
    if made and made.is_shrunk:
        return _shrunk(problem, made)
    if texts_of(problem.design):
        return _with_text(problem)
    fit = Unpenalised(problem, tolerance)
    if reason := _why_too_large(fit):
        note = Note("shrunk", f"No classical fit is possible: {reason}. {_SO_SHRUNK}")
        return _shrunk(problem, Choice(is_shrunk=True, reason=reason, notes=(note,)))
    try:
        if reason := made.reason if made else _why_not_look(problem, fit.objective):
            return _classical(fit, reason)
        return _better(fit)
    except UnboundedCuts as error:
        return _separated(problem, error.cause)
    except UnsettledSeparation:
        return _unsettled(problem)


def _shrunk(problem: Problem, choice: Choice, found: Estimate | None = None) -> Estimate:
    from slopewise.fitting.level_means import shrink_towards_means
    from slopewise.fitting.shrinking import shrink

    if choice.level_means and (absorption := many_levels(problem)):
        found = shrink_towards_means(absorption, choice.level_means)
    return replace(found or shrink(problem), notes=list(choice.notes), choice=choice)


def _with_text(problem: Problem) -> Estimate:
    """The folds keep the strength of the words, whose search would be most of their work."""
    from slopewise.fitting.shrinking import observations, shrink

    found, rows = shrink(problem), observations(problem)
    assert found.shrinkage is not None
    variances = {kind: 1 / (rows * one) for kind, one in found.shrinkage.strengths.items()}
    choice = Choice(is_shrunk=True, reason="it reads text", variances=variances)
    return replace(found, choice=choice)


def _classical(fit: Unpenalised, reason: str, shrunk: Estimate | None = None) -> Estimate:
    try:
        if not fit.is_wholly_separated:
            return replace(fit.held(), choice=Choice(is_shrunk=False, reason=reason))
    except UnsettledSeparation:
        return _unsettled(fit.problem, shrunk)
    return _separated(fit.problem, fit.explanation(), shrunk)


def _separated(problem: Problem, cause: str, shrunk: Estimate | None = None) -> Estimate:
    notes = (Note("separation", f"No finite estimate exists: {cause}. {_SO_SHRUNK}"),)
    choice = Choice(is_shrunk=True, reason="the classes are wholly separated", notes=notes)
    return _shrunk(problem, choice, shrunk)


def _unsettled(problem: Problem, shrunk: Estimate | None = None) -> Estimate:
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
    if (terms := objective.basis.size) > problem.observations:
        return f"there are more terms ({terms:,}) than rows ({problem.moments.rows:,})"
    if not fit.absorption and (size := hessian_size(objective)) > LARGEST_HESSIAN:
        return (
            f"there are {count(max(objective.size, size), 'parameter')}, and a classical fit "
            f"takes {LARGEST_HESSIAN:,} besides the levels that it can absorb"
        )
    return None


def _why_not_look(problem: Problem, objective: Objective) -> str | None:
    parameters, rows = _parameters(objective), problem.observations
    if parameters <= _FEW_PARAMETERS:
        return f"there {'is' if parameters == 1 else 'are'} only {count(parameters, 'parameter')}"
    # Noise that is estimated is at most that of the model with no terms.
    skill_per_loss = 2 if objective.family.has_dispersion else 1 / _null_loss(objective)
    if objective.family.checks_dispersion:  # it may be overdispersed, and a row is what varies
        skill_per_loss = max(skill_per_loss, 2 * _trials_a_row(problem))
    if _cost_of(parameters, rows) * skill_per_loss < _CLEARLY:
        return f"each of the {parameters:,} parameters has ample rows"
    return None


def _trials_a_row(problem: Problem) -> float:
    return mean_trials(problem.objective(problem.penalty(0)))


def _null_loss(objective: Objective) -> float:
    if objective.family.classifies:  # the classes' entropy needs no pass; an offset plays no part
        shares = objective.moments.target_sums / objective.moments.weight
        return max(-float(shares @ np.log(np.where(shares > 0, shares, 1))), 1e-300)
    return max(objective.at_start.value, 1e-300)


def _cost_of(parameters: float, rows: float) -> float:
    """What estimating so many adds to the mean loss of new rows, over the dispersion."""
    return 0.5 * parameters / max(rows - parameters, 1)


def _better(fit: Unpenalised) -> Estimate:
    """The classical fit is paid for only where it is cheap, or may win."""
    from slopewise.fitting.shrinking import observations, shrink

    problem, shrunk = fit.problem, shrink(fit.problem)
    family, learned, rows = shrunk.objective.family, shrunk.shrinkage, observations(problem)
    assert learned is not None
    models = 1 if family.classifies else family.outputs
    edf, parameters = learned.edf / models, _parameters(fit.objective)
    noise = 2 * learned.loss * rows / max(rows - edf, 1) if family.has_dispersion else 1.0
    if family.checks_dispersion:
        noise = max(2 * learned.loss * rows / max(rows / _trials_a_row(problem) - edf, 1), 1)
    null = _null_loss(replace(fit.objective, family=family))
    gain = noise * (_cost_of(parameters, rows) - _cost_of(edf, rows)) / null
    is_cheap = parameters <= _CHEAP_HESSIAN and (
        not family.classifies or family.outputs <= _FEW_CLASSES
    )
    if gain < _CLEARLY and not fit.absorption and is_cheap:
        if fit.is_wholly_separated:
            return _classical(fit, "", shrunk)
        gain = (_left_out_loss(problem, fit.held()) - learned.held_out_loss) / null
    if gain < _CLEARLY:
        return _classical(fit, "shrinking would not predict clearly better", shrunk)
    name = "R2" if family.is_quadratic else "pseudo R2"
    reason = (
        f"with {parameters:,} parameters that predicts better than a classical fit, by "
        + (f"about {gain:.2f}" if gain < 0.3 else "over 0.3")
        + f" of {name}"
    )
    return _unless_confounded(fit, shrunk, Choice(is_shrunk=True, reason=reason), noise)


def _unless_confounded(
    fit: Unpenalised, shrunk: Estimate, choice: Choice, noise: float
) -> Estimate:
    """Better predictions are not worth a false slope."""
    problem, absorption = fit.problem, many_levels(fit.problem)
    if absorption is None or not len(slots := confounded_slots(absorption, shrunk, noise)):
        return _shrunk(problem, choice, shrunk)
    terms, columns = problem.design.name_slots(slots, 4), listing(absorption.names)
    if not (is_probability(problem.target.family) and problem.settings.fit_intercept):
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


def _left_out_loss(problem: Problem, found: Estimate) -> float:
    """The mean loss of rows that are left out one at a time, by a Newton step."""
    covariance = Covariance(
        objective=found.objective,
        params=found.solution.params,
        counts=problem.weight_kind == "counts",
        class_weights=problem.class_weights,
        observations=problem.observations,
    )
    losses, weights = problem.source.reduce(partial(_left_out_sums, covariance.rows))
    # A row that decides a term alone is taken to fare like those that nearly do.
    alike = _HIGH if weights[_HIGH] else _USUAL
    lone = weights[_LONE] * losses[alike] / weights[alike] if weights[alike] else np.inf
    return float(losses[:_LONE].sum() + lone) / problem.moments.weight


@np.errstate(over="ignore", invalid="ignore")
def _left_out_sums(rows: RowTerms, block: Block) -> Array:
    """The losses and the weights, by leverage."""
    family, sums = rows.family, np.zeros((2, 3))
    for run in rows.runs(block.with_weight()):
        weights = rows.unit_weights(run)
        slopes, variance, leverage = rows.left_out(run, weights)
        scores = run.scores(rows.coef) + np.einsum("nkl,ln->kn", variance, slopes) * weights
        losses = family.loss(scores, family.expand(run.target))
        kinds = np.digitize(leverage, [0.5, 1 - 1e-9])
        sums += [np.bincount(kinds, line, 3) for line in (losses * run.weights, run.weights)]
    return sums
