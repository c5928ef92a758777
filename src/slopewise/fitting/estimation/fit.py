"""Find the coefficients: by maximum likelihood, or under a given penalty."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from slopewise.engine.objective import Objective
from slopewise.engine.objective.conditioning import Redundancy, condition
from slopewise.engine.objective.separation import CURES, Separation
from slopewise.engine.objective.units import loss_unit
from slopewise.engine.solvers.choose import (
    LARGEST_HESSIAN,
    Minimum,
    choose_method,
    hessian_size,
    minimise,
)
from slopewise.engine.solvers.large_newton import Diagnosis
from slopewise.engine.solvers.steps.solution import Solution
from slopewise.errors import Advice, InputError, SeparationError
from slopewise.fitting.estimation.auxiliary import first_tolerance, settled
from slopewise.fitting.estimation.earlier_model import exact_start
from slopewise.fitting.estimation.fixed_effects import Absorption, categories
from slopewise.fitting.estimation.penalised import Penalised
from slopewise.fitting.estimation.precedence import within
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.estimation.smoothing import with_smoothing
from slopewise.fitting.estimation.weak_prior import holding, plain_ridge
from slopewise.fitting.estimation.weight_history import WeightHistory
from slopewise.fitting.spec.state import Choice
from slopewise.inference.explanations import explain
from slopewise.model import Shrinkage
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, listing
from slopewise.support.numerics import extended

if TYPE_CHECKING:
    from slopewise.engine.strengths import Start

_MOST_REDUNDANCY_NOTES = 10
_SAME_LOSS = 1e-8
_PENALISE_ALL = Advice("Give them a penalty_factor above 0.", {"penalty_factor": None})


@dataclass(frozen=True, eq=False)
class Fit:
    objective: Objective
    solution: Solution
    centre: Array | None  # of the dense columns
    alpha: float = 0.0
    penalised: bool = False  # all terms, not just separated ones
    redundant: list[Redundancy] = field(default_factory=list)
    separation: Separation | None = None
    notes: list[Note] = field(default_factory=list)
    shrinkage: Shrinkage | None = None
    absorption: Absorption | None = None
    choice: Choice | None = None
    classical: "Fit | None" = None  # of the same rows, for the tests beside a shrunk fit
    starts: tuple["Start", ...] = ()  # where the learners of a shrunk fit ended
    roots: tuple[Array, ...] = ()  # of the covariances of random effects
    trail: WeightHistory | None = None  # of a descent
    least_loss: float | None = None  # of a separated fit, before the ridge held it
    run_off: Array | None = None  # and the coefficients that came so near to it

    @property
    def held(self) -> Array:
        """The slots that only a weak ridge keeps finite."""
        held = self.absorption.held if self.absorption else np.zeros(self.coef.shape[1], bool)
        return held | self.separation.slots if self.separation else held

    @property
    def is_redundant(self) -> Array:
        """Whether each slot was left out, since it follows from others."""
        found = np.zeros(self.coef.shape[1], bool)
        found[[item.slot for item in self.redundant]] = True
        return found

    @cached_property
    def _exact(self) -> extended.Pair:
        basis, solution = self.objective.basis, self.solution
        coef = basis.coefficients(solution.params)
        correction = solution.correction
        return coef, np.zeros_like(coef) if correction is None else basis.coefficients(correction)

    @cached_property
    def coef(self) -> Array:
        """Outputs by slots, for the centred columns."""
        return self._exact[0] + self._exact[1]

    def level_at(self, point: Array | float) -> Array:
        """The score where the dense columns are ``point`` and the others zero."""
        if self.centre is None:
            return self.coef[:, 0]
        dense = slice(1 + len(self.centre))
        if self.solution.correction is None:
            return self.coef[:, 0] + self.coef[:, 1 : dense.stop] @ (point - self.centre)
        step = extended.exact_sum(
            np.r_[1, np.broadcast_to(point, len(self.centre))], -np.r_[0, self.centre]
        )
        high, low = (part[:, dense].T for part in self._exact)
        return extended.dot((high, low), (step[0][:, None], step[1][:, None]))[0]


def estimate(problem: Problem, alpha: float | str, tolerance: float = 1e-9) -> Fit:
    """With "auto" it is classical, and separated terms are held."""
    if not isinstance(alpha, str) and alpha > 0:
        return _penalised(problem, float(alpha), tolerance)
    if problem.spec.firth:
        objective = with_smoothing(problem, problem.objective(problem.penalty(0))).objective
        return _firth(problem, objective)
    fit = Unpenalised(problem, tolerance)
    if problem.family.has_free_shift and hessian_size(fit.objective) > LARGEST_HESSIAN:
        _check_every_class_occurs(problem)
    if alpha != "auto" and not fit.has_no_rows and fit.minimum.separation:
        raise _separation_error(problem, fit.minimum.separation)
    return fit.held()


def _penalised(problem: Problem, alpha: float, tolerance: float) -> Fit:
    fits = checked(Penalised(problem))
    objective = fits.objective(alpha)
    start = _warm_params(problem, objective)
    start = exact_start(problem, objective) if start is None else start
    first = first_tolerance(objective.family, tolerance)
    minimum = minimise(objective, problem.design.indicators, first, start)
    notes = fits.absorption.notes() if fits.absorption else []
    found = from_minimum(problem, fits.finished(minimum, tolerance), alpha, notes)
    return replace(found, absorption=fits.absorption)


def _check_every_class_occurs(problem: Problem) -> None:
    """The commonest separation of many classes, and the only kind that one pass can find."""
    family, (sums, squares) = problem.family, problem.moments.scattered_sums
    counts = problem.source.reduce(lambda x: x.transpose_times(family.expand(x.target) * x.weights))
    lacks = problem.free & (counts == 0).any(axis=0)
    slots = problem.moments.dense.stop + np.flatnonzero(sums == squares)  # of zeros and ones
    if lacks[slots].any():
        raise SeparationError(
            "No finite estimate exists without a penalty: some class never occurs with "
            f"{problem.design.name_slots(slots[lacks[slots]], 5)}.",
            advice=CURES,
        )


def _warm_params(problem: Problem, objective: Objective) -> Array | None:
    """The answer for all rows, if these are a fold of them that has the same slots."""
    warm, dense = problem.state.warm, problem.moments.dense
    if warm is None or warm.coef is None or warm.centre is None:
        return None
    centre = np.zeros(0) if problem.centre is None else problem.centre
    if warm.coef.shape[1] != problem.design.slots or len(warm.centre) != len(centre):
        return None
    coef = warm.coef.copy()
    if len(centre):
        coef[:, 0] += coef[:, dense] @ (centre - warm.centre)
    return objective.basis.parameters(coef)


class Unpenalised:
    """The maximum-likelihood fit. Each step is taken when it is first needed."""

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem, self.tolerance = problem, tolerance
        self.absorption = Absorption.of(problem)
        self.objective = problem.objective(problem.penalty(0))
        self.near: Array | None = None  # coefficients to start from, which rule out no separation
        if self.absorption and not self.has_no_rows:
            self._within, self.near = with_smoothing(
                problem, _ranked(problem, self.absorption.objective())
            )
        elif not self.absorption:
            self.objective, self.near = with_smoothing(problem, _ranked(problem, self.objective))

    @cached_property
    def minimum(self) -> Minimum:
        problem, indicators = self.problem, self.problem.design.indicators
        if self.absorption:
            return minimise(self._within, indicators, self.tolerance, self._near(self._within))
        start, warm = _warm_params(problem, self.objective), problem.state.warm
        if start is not None and warm is not None and warm.held is not None:
            # What all the rows leave unbounded, so do some of them.
            coef = self.objective.basis.coefficients(start)
            strength = problem.weak_alpha * loss_unit(self.objective, coef)
            penalty = self.objective.penalty + plain_ridge(problem, strength, warm.held)
            held = replace(self.objective, penalty=penalty)
            return minimise(held, indicators, self.tolerance, start, "none")
        diagnosis: Diagnosis = "bounded" if start is None else "none"
        if problem.spec.asks_for_statistics(problem.dataset.has("clusters")) and start is None:
            diagnosis = "full"  # since it may not shrink instead
        start = self._near(self.objective) if start is None else start
        tolerance = first_tolerance(self.objective.family, self.tolerance)
        return minimise(self.objective, indicators, tolerance, start, diagnosis)

    def _near(self, objective: Objective) -> Array | None:
        """Only for the methods that go on to look for separation, wherever they start."""
        is_safe = choose_method(objective) in ("newton", "absorbed")
        if self.near is None or objective.family.is_quadratic or not is_safe:
            return None
        return objective.basis.parameters(self.near)

    @property
    def has_no_rows(self) -> bool:
        """Whether none is left, once those of unbounded levels are set aside."""
        return self.absorption is not None and self.absorption.decides_every_row

    @property
    def is_wholly_separated(self) -> bool:
        if self.has_no_rows:
            return True
        is_perfect = self.minimum.solution.value < self.objective.separation_bound
        return is_perfect and self.minimum.separation is not None

    def explanation(self) -> str:
        if self.absorption and self.has_no_rows:
            return f"the levels of {listing(self.absorption.names)} decide every row"
        assert self.minimum.separation is not None
        return _explain(self.problem, self.minimum.separation)

    def held(self) -> Fit:
        """With a weak ridge on whatever has no finite estimate."""
        if self.has_no_rows:
            raise SeparationError(f"No finite estimate exists: {self.explanation()}.")
        problem, minimum, absorption = self.problem, self.minimum, self.absorption
        separation, notes, least_loss, run_off = minimum.separation, [], None, None
        if separation is not None:
            least_loss = None if problem.family.has_auxiliary else minimum.solution.value
            run_off = minimum.objective.basis.coefficients(minimum.solution.params)
            minimum = _hold_separated(problem, minimum, separation)
            notes.append(_separation_note(problem, separation))
        if absorption:
            notes += absorption.joint_notes(minimum)
        free = settled(minimum, problem.design.indicators, self.tolerance)
        if _is_within(problem, free):
            minimum = free
        else:
            whole = self._within if absorption else self.objective
            minimum, least_loss = _constrained(problem, whole, minimum, self.tolerance), None
        if absorption:
            minimum = absorption.with_held_levels(minimum)
            notes += absorption.notes()
        found = replace(
            from_minimum(problem, minimum, 0.0, notes),
            separation=separation,
            absorption=absorption,
            least_loss=least_loss,
            run_off=run_off,
        )
        return replace(found, alpha=problem.weak_alpha) if found.held.any() else found


def from_minimum(
    problem: Problem, minimum: Minimum, alpha: float, notes: list[Note] | None = None
) -> Fit:
    notes = _redundancy_notes(problem, minimum) + (notes or [])
    return Fit(
        objective=minimum.objective,
        solution=minimum.solution,
        centre=problem.centre,
        alpha=alpha,
        penalised=alpha > 0,
        redundant=minimum.redundant,
        notes=notes,
    )


def _ranked(problem: Problem, objective: Objective) -> Objective:
    if not (constraints := problem.constraints):
        return objective
    return replace(objective, ranks=within(constraints, problem.design, objective.ranks))


def _is_within(problem: Problem, minimum: Minimum) -> bool:
    coef = minimum.objective.basis.coefficients(minimum.solution.params)
    return problem.constraints is None or problem.constraints.hold(coef)


def _constrained(problem: Problem, whole: Objective, free: Minimum, tolerance: float) -> Minimum:
    """What is redundant stays out, and what is held stays so."""
    penalty = replace(free.objective.penalty, constraints=problem.constraints)
    objective, indicators = replace(free.objective, penalty=penalty), problem.design.indicators
    found = minimise(objective, indicators, tolerance, free.solution.params)
    assert problem.constraints is not None
    bound = set(problem.constraints.slots.tolist())
    if slots := [
        x.slot for x in free.redundant if not bound.isdisjoint([x.slot, *x.determined_by])
    ]:
        least = minimise(replace(objective, basis=whole.basis), indicators, tolerance).solution
        if objective.relative(found.solution.value - least.value, least.value) > _SAME_LOSS:
            raise InputError(
                f"{problem.design.name_slots(slots)} follows from other terms, and within the "
                "bounds it matters which is left out. Leave one out, or give alpha a small value."
            )
    return replace(settled(found, indicators, tolerance), redundant=free.redundant)


def _hold_separated(problem: Problem, free: Minimum, separation: Separation) -> Minimum:
    basis, start = free.objective.basis, None
    coef = basis.coefficients(free.solution.params)
    strength = problem.weak_alpha * loss_unit(free.objective, coef)
    penalty = free.objective.penalty + holding(problem, strength, separation, free.redundant)
    objective = replace(free.objective, penalty=penalty)
    if (method := choose_method(objective)) == "absorbed":
        start = free.solution.params
    elif method == "newton":
        # Where a few terms ran off alone, the others hardly move when those are held.
        near = basis.parameters(coef * ~separation.slots)
        start = near if objective.evaluate(near).value < objective.at_start.value else None
    held = minimise(objective, problem.design.indicators, 1e-12, start)
    return replace(held, redundant=free.redundant)


def _separation_note(problem: Problem, separation: Separation) -> Note:
    return Note(
        "separation",
        f"No finite estimate exists: {_explain(problem, separation)}. A weakly informative "
        f"prior (alpha={problem.weak_alpha:.3g}) gives finite ones to "
        f"{problem.design.name_slots(np.flatnonzero(separation.slots), 30)}. "
        "Those estimates show a direction, not a size, and have no p-values.",
        advice=firth_advice(problem),
    )


def firth_advice(problem: Problem) -> tuple[Advice, ...]:
    text = "Firth's method (--firth, firth=True) gives finite estimates with little bias."
    return (Advice(text, {"firth": True}),) if problem.design.size < LARGEST_HESSIAN else ()


def _explain(problem: Problem, separation: Separation) -> str:
    return explain(separation, problem.raw_source, problem.design, problem.target)


def _separation_error(problem: Problem, separation: Separation) -> SeparationError:
    is_freed = problem.spec.penalty_factor is not None
    cures = (_PENALISE_ALL,) if is_freed else (*CURES, *firth_advice(problem))
    return SeparationError(
        f"No finite estimate exists without a penalty: {_explain(problem, separation)}. Leave "
        "those terms out, or keep them finite.",
        advice=cures,
    )


def checked(fits: Penalised) -> Penalised:
    """Terms that a zero penalty factor frees could still separate the classes."""
    may_separate = fits.problem.target.family.response.can_separate and fits.has_free_terms
    if may_separate and (separation := fits.of_free_terms.separation):
        raise _separation_error(fits.problem, separation)
    return fits


def _firth(problem: Problem, objective: Objective) -> Fit:
    from slopewise.inference.firth import Firth

    if hessian_size(objective) > LARGEST_HESSIAN:
        penalty = Advice("Use alpha=0.01 in its place.", {"firth": False, "alpha": 0.01})
        message = f"Firth's method takes at most {LARGEST_HESSIAN:,} terms."
        raise InputError(message, advice=(penalty,))
    safe, redundant = condition(objective, problem.design.indicators)
    return from_minimum(problem, Minimum(safe, Firth(safe).solve(), redundant), 0.0)


def _redundancy_notes(problem: Problem, minimum: Minimum) -> list[Note]:
    design, redundant, notes = problem.design, minimum.redundant, []
    absorbed = {slots.start for slots in minimum.objective.basis.absorbed}
    levels = [x.term.name for x in categories(problem) if x.slots.start in absorbed]
    by_cause: dict[str, list[int]] = {}
    for item in redundant[:_MOST_REDUNDANCY_NOTES]:
        terms = design.name_slots(item.determined_by)
        causes = listing(filter(None, [*levels, terms])) or "the intercept"
        by_cause.setdefault(causes, []).append(item.slot)
    for causes, slots in by_cause.items():
        verb, subject = ("is", "it") if len(slots) == 1 else ("are", "each")
        message = (
            f"{design.name_slots(slots)} {verb} redundant: {subject} follows from {causes}. "
            f"{subject.capitalize()} was left out, with coefficient 0."
        )
        notes.append(Note("redundant", message))
    if further := [item.slot for item in redundant[_MOST_REDUNDANCY_NOTES:]]:
        notes.append(
            Note("redundant", f"Also redundant, and left out: {design.name_slots(further)}.")
        )
    return notes
