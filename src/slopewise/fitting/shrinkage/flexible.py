"""A flexible fit: a curve for each number, shrunk levels, and the pairs that earn their place."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from slopewise.data.dataset import Dataset, survey_terms
from slopewise.data.plan import Plan, Roles
from slopewise.data.rows.chunks import Chunk
from slopewise.fitting.estimation.fit import Fit
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.rows.batches import source_in_runs
from slopewise.fitting.shapes.names import constrained_columns, given_pairs
from slopewise.fitting.shrinkage.group_columns import Traits, traits_of
from slopewise.fitting.shrinkage.level_means import level_means, with_means, without_means
from slopewise.fitting.shrinkage.pairs import choose_pairs, sides_of
from slopewise.fitting.shrinkage.priors import weight_budget
from slopewise.fitting.shrinkage.shrinking import ShrunkFit, shrink
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.spec.state import State
from slopewise.support.devices import to_host
from slopewise.support.notes import Note
from slopewise.terms import Curve, DatePart, Number, Term
from slopewise.terms.axis import Axis
from slopewise.terms.calendar import DATE_PARTS
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.curves.curve import knots_for
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature
from slopewise.terms.sketch import Sketch

_FIRST_CYCLES, _PAIR_CYCLES = 4, (2, 3)
_CURVES_SHARE = 0.3  # of the weights that may be factored
_FEWEST_KNOTS = 3
_LEAST_SEASONS = 1.5 * 365  # days; over fewer, the trend holds the season


def as_table(dataset: Dataset, spec: Spec) -> Dataset:
    """The same rows, with a plain matrix's columns as a table's."""
    if not isinstance(design := dataset.plan, MatrixDesign):
        return dataset
    Problem.of(dataset, spec)  # refuses the values that an array may not hold
    table = design.as_table(None)
    return replace(
        dataset,
        store=dataset.store.map(partial(_by_columns, design.inputs)),
        plan=Plan(roles=Roles(), features=table.features, terms=table.terms),
        schema=replace(dataset.schema, had_header=design.names is not None, missing="error"),
        known_surveys=None,
    )


def _by_columns(names: list[str], chunk: Chunk) -> Chunk:
    lines = np.ascontiguousarray(to_host(chunk.matrix).T, dtype=np.float64)
    columns: dict[str, Column] = dict(zip(names, map(Numbers, lines), strict=True))
    return replace(chunk, matrix=None, columns=columns)


def fit_flexibly(
    dataset: Dataset, spec: Spec, straight: Design, state: State
) -> tuple[Problem, Fit]:
    assert isinstance(straight, TableDesign)
    traits = traits_of(dataset, list(straight.named))
    design, sketches, notes = _with_curves(dataset, spec, straight, traits)

    def problem_of(design: TableDesign) -> Problem:
        return Problem(dataset, design, source_in_runs(dataset, design), spec, state)

    fit, passes = ShrunkFit(problem_of(design)).learn(_FIRST_CYCLES), 0
    given = given_pairs(spec, straight.named)
    sides = sides_of(fit, design, sketches, frozenset().union(*given or ()))
    most = spec.pairs if isinstance(spec.pairs, Integral) else math.inf
    for cycles in _PAIR_CYCLES if len(sides) > 1 and most and given != set() else ():
        pairs, variances, are_all = choose_pairs(fit, design, sides, traits, given, float(most))
        if not pairs:
            break
        design = replace(design, terms=(*design.terms, *pairs))
        starts = [x.progress(own) for x, own in zip(fit.learners, variances, strict=True)]
        passes += fit.problem.source.tally.passes
        family = fit.family
        del fit  # its encoded rows must go before the next are made
        fit = ShrunkFit(problem_of(design), starts, family).learn(cycles)
        if are_all:
            break
    fit.problem.source.tally.passes += passes
    return without_means(fit.problem, fit.estimate(notes), problem_of)


def _with_curves(
    dataset: Dataset, spec: Spec, straight: TableDesign, traits: Traits
) -> tuple[TableDesign, dict[Term, Sketch], list[Note]]:
    """The design with curves in the place of lines and with level means; each curve's sketch."""
    problem = Problem.of(dataset, spec, straight)
    budget = weight_budget(problem.target.family.outputs if problem.target.classifies else 1)
    lines, notes = _worth_curves(problem, straight, int(budget / (2 * _FEWEST_KNOTS)))
    blanks = [(line, curve) for line in lines for curve in _curves(straight.named[line.column])]
    blanks = [(line, curve) for line, curve in blanks if traits.allow(curve.axis)]
    # What repeats cannot keep to a direction.
    directed = constrained_columns(spec, straight.named)
    blanks = [x for x in blanks if not (isinstance(x[1], DatePart) and x[0].column in directed)]
    sketches = dataset.store.total(partial(survey_terms, [x for _, x in blanks], straight.named))
    rows, bent = problem.observations, sum(len(one.values) > 2 for one in sketches)
    knots = max(min(knots_for(rows), int(_CURVES_SHARE * budget / max(bent, 1))), _FEWEST_KNOTS)
    replaced: dict[int, list[Term]] = {}
    found: dict[Term, Sketch] = {}
    for (line, blank), sketch in zip(blanks, sketches, strict=True):
        if curve := blank.with_knots(sketch, traits.knots(blank.axis, knots), rows):
            replaced.setdefault(id(line), []).append(curve)
            found[curve] = sketch
    terms = tuple(new for term in straight.terms for new in replaced.get(id(term), [term]))
    return with_means(replace(straight, terms=terms), level_means(problem)), found, notes


def _worth_curves(
    problem: Problem, straight: TableDesign, most: int
) -> tuple[list[Number], list[Note]]:
    """All lines or, of too many, those that do most in a straight fit."""
    lines = [term for term in straight.terms if isinstance(term, Number)]
    if len(lines) <= most:
        return lines, []
    effects = np.sum((shrink(problem).coef * problem.moments.deviation) ** 2, axis=0)
    sizes = {x.term.name: effects[x.slots].sum() for x in straight.placed}
    message = (
        f"There are {len(lines):,} numbers. The {most:,} with the strongest straight effects have "
        "curves, and the others lines."
    )
    return sorted(lines, key=lambda line: -sizes[line.name])[:most], [Note("flexible", message)]


def _curves(feature: Feature) -> list[Curve]:
    """Without their knots."""
    curves = [Curve(Axis(column=feature.name))]
    if feature.kind == "date" and feature.range:
        has_seasons = np.ptp(feature.range) > _LEAST_SEASONS
        parts = [part for part in DATE_PARTS if part != "season" or has_seasons]
        curves += [DatePart(Axis(column=feature.name, part=part)) for part in parts]
    return curves
