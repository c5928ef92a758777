"""Notes on what would make a better model: a curve, a lasso, or another reference level."""

import json
from functools import partial
from typing import Any

import numpy as np
import scipy

from slopewise.data.plan import Plan
from slopewise.engine.blocks import Block
from slopewise.errors import Advice
from slopewise.families import Family
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.null_model import null_loss
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.refusals import accepts
from slopewise.inference.analyses.uncertainty import LARGEST_SAVED_COVARIANCE
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing
from slopewise.support.numerics import hashing
from slopewise.terms import Category, Gap, Number
from slopewise.terms.designs.table_design import TableDesign

_FEW_ROWS = 30
_RARER = 10  # times than the commonest level
_BINS = 8  # each half a standard deviation wide, but for the outer two
_LEAST_ROWS, _MOST_COLUMNS, _CELLS_JUDGED = 40, 200, 500_000
_PLAINLY = 1e-4  # a p-value
_MATERIAL = 0.01  # of R2, or its like
_ROWS_A_COLUMN = 2  # with fewer, a ridge cannot tell a few real columns from the rest
_GOOD_SKILL = 0.5
_OF_PENALTIES = {
    "flexible": False,
    "l1_ratio": 0,
    "penalty_factor": None,
    "cv_rule": "best",
    "scoring": None,
}


def reference_notes(problem: Problem, found: Fit, plan: object) -> list[Note]:
    design, rare, better = problem.design, {}, []
    if not isinstance(plan, Plan):
        return []
    passed = {*plan.references, *(found.absorption.names if found.absorption else ())}
    for term in design.terms:
        if isinstance(term, Category) and term.size > 1 and not term.keeps_reference:
            name, levels, shares = term.feature.name, term.feature.levels, term.feature.share_line
            if passed & {name, term.name} or _RARER * shares[0] > shares.max():
                continue
            if (rows := shares * problem.observations)[0] < _FEW_ROWS:
                rare[name] = f"{name}={levels[0]} ({count(max(round(rows[0]), 1), 'row')})"
                better.append(f"{name}={levels[int(rows.argmax())]}")
    if not rare:
        return []
    message = (
        f"A rare level is a poor reference, since every comparison with it is uncertain: "
        f"{listing(rare.values(), 4)}. Choose another, as with --reference {better[0]}. "
        "Predictions will not change."
    )
    return [Note("rare_reference", message, tuple(rare))]


def lasso_notes(problem: Problem, found: Fit, skill: float | None) -> list[Note]:
    """``skill`` is on held-out rows. Without those, the shrunk fit's own estimate serves."""
    if found.shrinkage is None or problem.spec.flexible:
        return []
    columns, rows = len(_straight_slots(problem)), problem.moments.rows
    if columns * _ROWS_A_COLUMN < problem.observations:
        return []
    if skill is None:
        skill = 1 - found.shrinkage.held_out_loss / (null_loss(found.objective) or np.inf)
    if skill >= _GOOD_SKILL:
        return []
    message = f"Shrinking keeps all {columns:,} columns, on {count(rows, 'row')}."
    lasso = Advice(
        'If only a few of them matter, a lasso predicts better: try alpha="cv", l1_ratio=1 '
        "(--alpha cv --l1-ratio 1).",
        {"alpha": "cv", "l1_ratio": 1},
    )
    return [Note("shrunk", message, advice=(lasso,))]


def way_to_classical(problem: Problem, found: Fit) -> str | None:
    """The options that turn a penalised fit, or a descent, into one with standard errors."""
    spec = problem.spec
    if not (found.penalised or spec.descent) or problem.design.size >= problem.independent_rows:
        return None
    if any(note.kind == "separation" for note in found.notes):
        return None
    idle = {
        name: unset for name, unset in _OF_PENALTIES.items() if np.any(getattr(spec, name) != unset)
    }
    options = _unpenalised(problem) if found.penalised else {}
    if not accepts(spec, problem.dataset, {**options, "solver": "auto", **idle}):
        return None
    given = [f"{name}={json.dumps(value)}" for name, value in options.items()]
    given += ['the exact solver (solver="auto")'] if spec.descent else []
    return listing(given) + (f", without {listing(idle)}" if idle else "")


def _unpenalised(problem: Problem) -> dict[str, Any]:
    """``alpha=0`` is refused where rows are separated, which a penalised fit cannot know."""
    if not problem.family.response.can_separate:
        return {"alpha": 0}
    # A default fit has the classical one's tests, but a large one only if they are asked for.
    is_large = (1 + problem.design.size) * problem.family.outputs > LARGEST_SAVED_COVARIANCE
    return {"alpha": "auto", "errors": "hc1"} if is_large else {"alpha": "auto"}


def curve_notes(problem: Problem, found: Fit) -> list[Note]:
    """A score test of whether the residuals differ between stretches of a column."""
    moments, family = problem.moments, found.objective.family
    slots = _straight_slots(problem)
    if not 0 < len(slots) <= _MOST_COLUMNS or moments.rows < _LEAST_ROWS:
        return []
    if problem.source.has_clusters:  # their rows share a residual, which would look like a curve
        return []
    stride = -(-moments.rows * len(slots) * family.outputs // _CELLS_JUDGED)
    if moments.rows < stride * family.outputs * _BINS:  # most stretches would lack most classes
        return []
    columns = slots - 1, moments.mean[slots], moments.deviation[slots]
    sums = problem.source.total(partial(_binned, family, found.coef, columns, stride))
    slopes, squares, curvatures, places = sums.reshape(4, family.outputs, len(slots), _BINS)
    noise = squares.sum(axis=2, keepdims=True) / (curvatures.sum(axis=2, keepdims=True) + 1e-300)
    # Neither unequal variances, a stretch without events nor a tilted line may raise an alarm.
    line = np.stack([curvatures, places], axis=-1)
    statistics = _beyond_line(slopes, line, np.maximum(squares, noise * curvatures))
    df = np.count_nonzero(curvatures, axis=(0, 2)) - 2 * family.outputs
    chances = scipy.special.chdtrc(np.maximum(df, 1), statistics)
    if not (is_plain := (df > 0) & (chances * len(slots) < _PLAINLY)).any():
        return []
    gains = _beyond_line(slopes, line, curvatures) - df * noise.mean(axis=(0, 2))
    gains *= stride / (2 * moments.weight)
    null = null_loss(problem.objective(problem.penalty(0), family))
    if not len(curved := np.flatnonzero(is_plain & (gains > _MATERIAL * null))):
        return []
    names = [problem.design.slot_name(slot) for slot in slots[curved[np.argsort(-gains[curved])]]]
    message = (
        f"The effect of {listing(names, 5)} is plainly curved, and a straight line misses that."
    )
    term = f"spline({names[0]}, 4) in its place" if problem.spec.has_formula else f"{names[0]}^2"
    curves = Advice(
        "--flexible (flexible=True) learns curves.",
        {"flexible": True},
        f"Give it a term that bends, such as {term}.",
    )
    return [Note("curved", message, tuple(names), advice=(curves,))]


def _beyond_line(sums: Array, line: Array, variances: Array) -> Array:
    """For each column, the weighted squares of the stretches' sums that no line accounts for."""
    units = 1 / np.sqrt(np.where(variances > 1e-290, variances, np.inf))
    sums, basis = sums * units, np.linalg.qr(line * units[..., None])[0]
    along = np.einsum("kcb,kcbl->kcl", sums, basis)
    return np.maximum((sums**2).sum(axis=(0, 2)) - (along**2).sum(axis=(0, 2)), 0)


def _straight_slots(problem: Problem) -> Array:
    """Of the numbers that have a slope, and are in no other term."""
    design = problem.design
    slots = np.arange(1, 1 + design.dense)
    if isinstance(design, TableDesign):
        others = (term for term in design.terms if not isinstance(term, Number | Gap))
        shaped = {name for term in others for name in term.columns}
        lines = (x for x in design.placed if isinstance(x.term, Number))
        slots = np.array([x.slots.start for x in lines if x.term.name not in shaped], int)
    return slots[problem.moments.deviation[slots] > 0]


def _binned(
    family: Family, coef: Array, columns: tuple[Array, Array, Array], stride: int, block: Block
) -> Array:
    """The slopes, their squares, the curvatures, and those times the standardised values: each by
    output, column and stretch.
    """
    if stride > 1:
        numbers = int(block.numbers[0]) + np.arange(len(block))
        block = block.take(np.flatnonzero(hashing.scatter(numbers, stride, 0) == 0))
    chosen, means, deviations = columns
    scores, target = block.safe_scores(family, coef), family.expand(block.target)
    slopes = family.slopes(scores, target) * block.weights
    if family.slope_variance is None:
        curvatures = family.information(scores, target)
    else:  # a stretch with no row near a quantile is no more certain for that
        curvatures = np.full_like(scores, family.typical_curvature(scores, target))
    lines = np.vstack([slopes, slopes**2, curvatures * block.weights])
    places = ((block.dense.take(slice(None))[:, chosen] - means) * (2 / deviations)).T
    bins = np.clip(places + _BINS / 2, 0, _BINS - 1).astype(np.intp)
    bins += _BINS * np.arange(len(chosen))[:, None]
    size = _BINS * len(chosen)
    cells = [np.tile(line, len(chosen)) for line in lines]
    cells += [(line * places).ravel() for line in lines[-len(scores) :]]
    return np.array([np.bincount(bins.ravel(), one, size) for one in cells])
