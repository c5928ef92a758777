"""What ``alpha="auto"`` means: classical coefficients, unless shrunk ones are clearly better.

A handful of parameters, or a request for statistics, keeps them classical. Where no classical fit
exists they are shrunk. The tests are another matter: they are always the classical fit's.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from slopewise.engine.objective.separation import UnsettledSeparation
from slopewise.engine.objective.units import has_free_dispersion, least_dispersion
from slopewise.engine.solvers.choose import LARGEST_HESSIAN, hessian_size
from slopewise.errors import InputError
from slopewise.fitting.estimation.auxiliary import UnboundedCuts
from slopewise.fitting.estimation.fit import Fit, Unpenalised, estimate
from slopewise.fitting.estimation.fixed_effects import is_probability
from slopewise.fitting.estimation.left_out import CLEARLY, cost_of, left_out_loss
from slopewise.fitting.estimation.null_model import null_loss
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.state import Choice
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.support.notes import Note, count
from slopewise.terms import Gap
from slopewise.terms.designs.table_design import texts_of

_HANDFUL = 12  # parameters
_UNEVEN = 2  # how many times their usual cost parameters may have, where leverage is uneven
_SLIGHTLY = 0.005  # of the loss: enough where a classical fit is slow, and keeps no covariance
_FEW_CLASSES = 20  # leaving a row out takes the cube of their number
ASKED = Choice(is_shrunk=False, reason="statistics were asked for")
FOR_TESTS = replace(ASKED)  # where a shrunk fit would be of no use
FOR_GAPS = Choice(is_shrunk=True, reason="that predicts better from so few rows with gaps")


def choose(problem: Problem, tolerance: float = 1e-9, with_tests: bool = False) -> Fit:
    """``with_tests`` keeps the classical fit beside a shrunk one, where it can be tested."""
    spec, made = problem.spec, problem.state.choice
    if spec.asks_for_statistics(problem.dataset.has("clusters")):
        return replace(estimate(problem, spec.alpha, tolerance), choice=ASKED)
    if made and made.is_shrunk:
        return _as_chosen(_shrunk(problem), made)
    if texts_of(problem.design):
        return _with_text(problem)
    classical, shrunk = Classical(problem, tolerance), None
    if made is FOR_TESTS and isinstance(classical.outcome, Choice):
        raise InputError(f"There is no classical fit: {classical.outcome.reason}.")
    if classical.too_large:
        return _as_chosen(_shrunk(problem), classical.too_large)
    if not (choice := made or _without_trying(classical)):
        shrunk = _shrunk(problem)
        classical.unpenalised.near = shrunk.coef
        choice = _better(classical, shrunk)
    if choice.is_shrunk and not (with_tests and classical.is_readable):
        return _as_chosen(shrunk or _shrunk(problem), choice)
    if isinstance(found := classical.outcome, Choice):
        return _as_chosen(shrunk or _shrunk(problem), found)
    if shrunk and choice.is_shrunk:
        return replace(_as_chosen(shrunk, choice), classical=found)
    return replace(found, choice=choice)


class Classical:
    """The fit by maximum likelihood, which is paid for only when it is needed."""

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem, self.unpenalised = problem, Unpenalised(problem, tolerance)
        self.objective = objective = self.unpenalised.objective
        family = objective.family
        cuts = len(objective.moments.target_sums) - 2 if family.response.is_ordered else 0
        scores = family.outputs - 1 if family.has_free_shift else 1  # several amounts: models
        self.parameters: int = objective.basis.size * scores + cuts

    @property
    def is_readable(self) -> bool:
        """Whether the parameters are few enough to keep their covariance.

        Absorbed levels count only in a model of probabilities, whose other terms they bias.
        """
        if is_probability(self.objective.family):
            return self.parameters <= LARGEST_SAVED_COVARIANCE
        return not self.is_slow

    @property
    def is_slow(self) -> bool:
        """Absorbed levels cost little."""
        absorption = self.unpenalised.absorption
        size = len(absorption.levels.others) if absorption else self.parameters
        return size > LARGEST_SAVED_COVARIANCE

    @property
    def per_loss(self) -> float:
        """What turns the cost of parameters into a share of the loss."""
        objective = self.objective
        # Where the noise is estimated, the loss is half of it.
        share = 2 if has_free_dispersion(objective) else 1 / max(null_loss(objective), 1e-300)
        if objective.family.checks_dispersion:  # it may be overdispersed, and a row is what varies
            share = max(share, 2 * self.problem.mean_trials)
        return share

    @cached_property
    def too_large(self) -> Choice | None:
        objective = self.objective
        if (terms := objective.basis.size) > (rows := self.problem.distinct_rows):
            reason = f"there are more terms ({terms:,}) than rows ({rows:,.0f})"
        elif not self.unpenalised.absorption and hessian_size(objective) > LARGEST_HESSIAN:
            reason = (
                f"there are {count(max(objective.size, hessian_size(objective)), 'parameter')}, "
                f"and a classical fit takes {LARGEST_HESSIAN:,} besides the levels that it can "
                "absorb"
            )
        else:
            return None
        return _forced(reason, "shrunk", f"No classical fit is possible: {reason}.")

    @cached_property
    def outcome(self) -> Fit | Choice:
        """The fit or, where none exists, the choice that this forces."""
        if self.too_large:
            return self.too_large
        try:
            if not self.unpenalised.is_wholly_separated:
                return self.unpenalised.held()
            cause = self.unpenalised.explanation()
        except UnboundedCuts as error:
            cause = error.cause
        except UnsettledSeparation:
            message = f"A finite estimate may not exist: {UnsettledSeparation.cause}."
            return _forced("the classes are all but separated", "separation", message)
        message = f"No finite estimate exists: {cause}."
        return _forced("the classes are wholly separated", "separation", message)

    @property
    def left_out_loss(self) -> float | None:
        """None where leaving rows out is too costly."""
        family = self.objective.family
        has_few_classes = not family.classifies or family.outputs <= _FEW_CLASSES
        if self.unpenalised.absorption or not (has_few_classes and self.is_readable):
            return None
        return left_out_loss(self.problem, self.outcome) if isinstance(self.outcome, Fit) else None


def may_be_tested(problem: Problem, found: Fit) -> bool:
    """Whether a classical fit of some of these rows is worth trying for its tests."""
    is_forced = found.choice is None or bool(found.choice.notes)
    return not is_forced and problem.spec.wants_errors and Classical(problem, 0).is_readable


def gaps_are_costly(filled: Problem, predicting: Problem) -> bool:
    """Whether a classical fit predicts clearly worse for what gaps add to its estimates' variance.

    ``predicting`` either lacks the rows with gaps or, like ``filled``, has terms for the gaps.
    """
    classical, design = Classical(predicting, 0), predicting.design
    is_gap = np.zeros(design.slots, bool)
    for term, _, slots in design.placed:
        is_gap[slots] = isinstance(term, Gap)
    share = (is_gap & predicting.free & predicting.has_coef).sum() / classical.objective.basis.size
    without_gaps = cost_of(classical.parameters * (1 - share), filled.observations)
    added = cost_of(classical.parameters, predicting.observations) - without_gaps
    return bool(added * classical.per_loss >= CLEARLY)


def shrunk_for_gaps(filled: Problem) -> Fit:
    return _as_chosen(_shrunk(filled), FOR_GAPS)


def _forced(reason: str, kind: str, message: str) -> Choice:
    note = Note(kind, f"{message} So all terms are shrunk, by strengths learned from the data.")
    return Choice(is_shrunk=True, reason=reason, notes=(note,))


def _without_trying(classical: Classical) -> Choice | None:
    """Shrinking can save no more than what it costs to estimate the parameters."""
    problem, parameters = classical.problem, classical.parameters
    if parameters <= _HANDFUL:
        verb = "is" if parameters == 1 else "are"
        return Choice(is_shrunk=False, reason=f"there {verb} only {count(parameters, 'parameter')}")
    if _UNEVEN * cost_of(parameters, problem.observations) * classical.per_loss < CLEARLY:
        reason = f"each of the {parameters:,} parameters has ample rows"
        return Choice(is_shrunk=False, reason=reason)
    return None


def _better(classical: Classical, shrunk: Fit) -> Choice:
    assert shrunk.shrinkage is not None
    loss, gain = max(shrunk.shrinkage.held_out_loss, 1e-300), _usual_gain(classical, shrunk)
    needed = loss * (_SLIGHTLY if classical.is_slow else CLEARLY)
    if gain < needed and (left_out := classical.left_out_loss) is not None:
        gain = left_out - loss
    if gain < needed:
        return Choice(is_shrunk=False, reason="shrinking would not predict clearly better")
    share = 1 - loss / (loss + gain)
    reason = (
        f"with {classical.parameters:,} parameters that predicts better than a classical fit, "
        f"with a loss {f'about {share:.0%}' if share < 0.3 else 'over 30%'} lower"
    )
    return Choice(is_shrunk=True, reason=reason)


def _usual_gain(classical: Classical, shrunk: Fit) -> float:
    """In the loss on new rows, from the degrees of freedom alone, as if leverage were even."""
    problem, family, learned = classical.problem, shrunk.objective.family, shrunk.shrinkage
    assert learned is not None
    rows, edf = problem.observations, learned.edf / (1 if family.classifies else family.outputs)
    noise = 1.0
    if family.checks_dispersion or has_free_dispersion(classical.objective):
        trials = problem.mean_trials if family.checks_dispersion else 1
        noise = 2 * learned.loss * rows / max(rows / trials - edf, 1)
        noise = max(noise, least_dispersion(classical.objective))
    cost = noise * cost_of(classical.parameters, rows)
    # Near separation, maximum likelihood also inflates every coefficient.
    inflation = min(cost / max(learned.held_out_loss, 1e-300), 1) if family.classifies else 0
    return cost * (1 + inflation) - noise * cost_of(edf, rows)


def _shrunk(problem: Problem) -> Fit:
    from slopewise.fitting.shrinkage.level_means import towards_means
    from slopewise.fitting.shrinkage.shrinking import shrink

    return towards_means(problem, shrink)


def _as_chosen(shrunk: Fit, choice: Choice) -> Fit:
    from slopewise.fitting.shrinkage.recalibration import recalibrated

    found = replace(shrunk, notes=list(choice.notes), choice=choice)
    return recalibrated(found, choice.recalibration)


def _with_text(problem: Problem) -> Fit:
    """The folds keep the strength of the words, whose search would be most of their work."""
    from slopewise.fitting.shrinkage.recalibration import platt_line

    found, rows = _shrunk(problem), problem.observations
    assert found.shrinkage is not None
    variances = {kind: 1 / (rows * one) for kind, one in found.shrinkage.strengths.items()}
    choice = Choice(is_shrunk=True, reason="it reads text", variances=variances)
    line = platt_line(problem, found, rows) if problem.spec.bounds is None else None
    return _as_chosen(found, replace(choice, recalibration=line))
