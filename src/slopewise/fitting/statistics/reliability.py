"""What makes classical estimates unreliable: tied terms, too few events, and rare levels."""

import numpy as np

from slopewise.families.distributions.quantile import Quantile
from slopewise.fitting.estimation.fit import Fit, firth_advice
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.statistics.term_tests import TermTests
from slopewise.inference.covariance.covariance import Covariance
from slopewise.inference.hierarchy import Hierarchy
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count
from slopewise.support.numerics.linalg import Factor
from slopewise.terms import Category

_AMPLE_EVENTS = 10  # for each term: with these the bias is not worth a Hessian
_STEP = 0.02
_CRITICAL = 2.58  # two-sided, at 1%
HIGH_INFLATION = 10


def variance_inflation(
    problem: Problem, covariance: Covariance, tests: TermTests, hierarchy: Hierarchy
) -> tuple[Array, list[Note]]:
    """1 / (1 - R2) of each fitted term on the others, weighted as the fit weighs the rows."""
    objective, design = covariance.objective, problem.design
    basis, slots = objective.basis, design.coef_slots
    gram = objective.design_gram if problem.target.family.has_free_shift else covariance.hessian
    root = basis.coefficients(Factor(gram).inverse_root())
    spreads = np.full(design.slots, np.nan)
    plain = slice(1, len(basis.plain))
    spreads[basis.plain[1:]] = (
        gram.diagonal()[plain] - gram[0, plain] ** 2 / gram[0, 0]
    ) * basis.scale[basis.plain[1:]] ** 2
    # Slots that derived columns stand in for are inflated a millionfold; their spread is near
    # enough.
    spreads = np.where(np.isnan(spreads), gram[0, 0] * basis.scale**2, spreads)
    inflation = np.where(tests.fitted[1:], (spreads * (root**2).sum(axis=0))[slots], np.nan)
    tied = np.flatnonzero((inflation > HIGH_INFLATION) & ~design.indicators[slots])
    # That x goes with x^2, or with x:z, is by design, and changes with where zero is.
    shares = hierarchy.unexplained(root[:, slots], tied) if len(tied) else 1
    return inflation, _tie_notes(problem, tests, tied[inflation[tied] * shares > HIGH_INFLATION])


def _tie_notes(problem: Problem, tests: TermTests, tied: Array) -> list[Note]:
    """A tie misleads only where it leaves terms in doubt, each of which may stand for another."""
    columns = 1 + tied[tests.known[1 + tied]]
    errors = np.linalg.norm(tests.root[..., columns], axis=0)
    hidden = columns[(np.abs(tests.estimates[:, columns]) < _CRITICAL * errors).all(axis=0)]
    if len(hidden) < 2:
        return []
    design = problem.design
    message = (
        f"{design.name_slots(design.coef_slots[hidden - 1])} are closely tied to other terms "
        f"(variance inflation above {HIGH_INFLATION}). That leaves each one's own effect "
        "uncertain, though together they may have a clear one. Predictions are unharmed."
    )
    return [Note("collinearity", message, tuple(design.coef_names[at] for at in tied))]


def event_notes(problem: Problem, found: Fit, hessian: Array, observations: float) -> list[Note]:
    """Whether maximum likelihood's bias, along the slopes, exceeds its standard error.

    To first order that bias follows from the gradient of the information's log determinant, which
    is what Firth (1993) adds to the score.
    """
    objective, params = found.objective, found.solution.params
    totals, basis = objective.moments.target_sums, objective.basis
    if problem.class_weights is not None:
        totals = totals / problem.class_weights
    events, terms = totals.min() * observations / totals.sum(), basis.size - basis.has_intercept
    has_own_note = found.separation is not None or found.absorption is not None
    if events >= _AMPLE_EVENTS * terms or has_own_note or problem.spec.firth:
        return []
    slopes = params.ravel().copy()
    if basis.has_intercept:  # which is fitted again, as the slopes shrink
        own = np.arange(len(params)) * basis.size
        slopes[own] -= Factor(hessian[np.ix_(own, own)]).solve(hessian[own] @ slopes)
    statistic = float(observations * slopes @ hessian @ slopes)
    shrunk = objective.hessian(params - _STEP * slopes.reshape(params.shape))
    pull = (np.linalg.slogdet(shrunk)[1] - np.linalg.slogdet(hessian)[1]) / (2 * _STEP)
    if not pull > np.sqrt(max(statistic, 1)):
        return []
    share = f"about {pull / statistic:.0%}" if 2 * pull < statistic else "much"
    message = (
        f"With {count(terms, 'term')} and {count(events, 'row')} of the rarest class, maximum "
        f"likelihood overstates the coefficients: {share} of their size "
        "is bias, and p-values are unreliable. Use fewer terms."
    )
    return [Note("few_events", message, advice=firth_advice(problem))]


def rare_for_quantile(problem: Problem, family: Quantile, rows: float) -> Array:
    """The slots whose coefficients rest on a level with too few of the ``rows`` for its quantile.

    A number with only two values has levels too.
    """
    design, moments = problem.design, problem.moments
    rare, least = np.zeros(design.slots, bool), family.least_rows / rows * (1 - 1e-9)
    dense = moments.dense
    below, above = moments.mean[dense] - moments.low, moments.high - moments.mean[dense]
    has_two = np.isclose(moments.deviation[dense] ** 2, below * above, 1e-9, 0)
    rare[dense] = has_two & (np.minimum(below, above) < least * (below + above))
    rare[0] = (rare[dense] & (np.where(above < below, moments.low, moments.high) == 0)).any()
    for term, _, slots in design.placed:
        if isinstance(term, Category):
            is_rare = term.feature.share_line < least
            is_against_rare = is_rare[0] and not term.keeps_reference
            rare[slots][: len(is_rare)] = is_rare | is_against_rare
            rare[0] |= is_against_rare
    return rare
