"""Start from an earlier model: the weights that give its scores, in this fit's own terms."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.rows.chunks import Chunk
from slopewise.engine.objective import Objective
from slopewise.engine.solvers.choose import minimise
from slopewise.errors import InputError
from slopewise.families import Linear
from slopewise.families.links import unbounded
from slopewise.families.target import Target
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.spec import Spec
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import count, listing, quote
from slopewise.support.plain import to_plain
from slopewise.terms.columns import Numbers
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.plain.number import Number

_EARLIER = "The model to start from"


def warm_start(problem: Problem, objective: Objective, centre: Array | None) -> Array:
    """The objective's parameters. Its dense columns are centred at ``centre``."""
    model = _aligned(problem.state.start, problem.target)
    point = np.zeros(problem.design.slots)
    if centre is not None:
        point[problem.moments.dense] = centre
    coef = _copied(model, problem, point)
    if coef is None:
        coef = _projected(model, problem, point)
    # A column that is constant here has no weight, so the intercept takes over its part.
    fixed = np.flatnonzero(~problem.free[1:]) + 1
    coef[:, 0] += coef[:, fixed] @ (problem.moments.mean - point)[fixed]
    coef[:, fixed] = 0
    return objective.basis.parameters(coef)


def exact_start(problem: Problem, objective: Objective) -> Array | None:
    """The optimum is the same from anywhere, so a start is used only where it is cheap and good."""
    earlier = problem.state.start
    if not (earlier and problem.spec.takes_start and _is_plain(earlier[0].design)):
        return None
    try:
        start = warm_start(problem, objective, problem.centre)
    except InputError:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        return start if objective.evaluate(start).value < objective.at_start.value else None


def _aligned(models: tuple[Model, ...], target: Target) -> Model:
    """With one line of weights for each score of ``target``, in that order."""
    named = [model for model in models if len(models) == 1 or model.target.names == target.names]
    if not named:
        raise InputError(f"{_EARLIER} has several targets, but not {listing(target.names)}.")
    model, old = named[0], named[0].target
    links = [(type(unbounded(x.link)), x.transform and x.transform.function) for x in (old, target)]
    if (
        links[0] != links[1]
        or old.family.response.is_ordered
        or old.classifies != target.classifies
    ):
        raise InputError(
            f"{_EARLIER} is a {old.family.name} model of {listing(old.labels)}, whose weights "
            f"mean nothing to a {target.family.name} model of {listing(target.labels)}."
        )
    lines, sign = _lines(old, target)
    return replace(model, coef=sign * model.coef[lines], level=sign * model.level[lines])


def _lines(old: Target, new: Target) -> tuple[list[int], int]:
    """The old line of each new one, and the sign that it takes."""
    if not new.classifies:
        if len(old.names) != len(new.names):
            had = count(len(old.names), "target")
            raise InputError(f"{_EARLIER} has {had}, and this fit {len(new.names)}.")
        names = new.names if set(old.names) == set(new.names) else old.names
        return [old.names.index(name) for name in names], 1
    codes: list[int] = old.codes_of(list(new.coded)).tolist()
    if min(codes) < 0 or len(set(codes)) < len(codes):
        raise InputError(
            f"{_EARLIER} has the classes {listing(map(quote, old.classes))}, and this data "
            f"{listing(map(quote, new.classes))}."
        )
    return ([0], 1 if codes[1] else -1) if new.has_positive_class else (codes, 1)


def _is_plain(design: Design) -> bool:
    return all(type(term) is Number for term in design.terms)


def _copied(model: Model, problem: Problem, point: Array) -> Array | None:
    """Outputs by slots, if every earlier term is also one of this fit."""
    design, places = problem.design, _places(model, problem)
    if places is None:
        return None
    coef, slots = np.zeros((len(model.coef), design.slots)), design.coef_slots[places]
    coef[:, slots] = model.coef
    coef[:, 0] = model.level + model.coef @ (point[slots] - model.centre)
    return coef


def _places(model: Model, problem: Problem) -> Array | None:
    old, new = model.design, problem.design
    if not _is_plain(old):
        return np.arange(old.size) if to_plain(old.shrunk()) == to_plain(new.shrunk()) else None
    are_named = (
        design.names is not None if isinstance(design, MatrixDesign) else schema.had_header
        for design, schema in ((old, model.schema), (new, problem.dataset.schema))
    )
    if not all(are_named) and _is_plain(new):
        if old.size != new.size:
            raise InputError(f"{_EARLIER} has {count(old.size, 'column')}, and X {new.size}.")
        return np.arange(old.size)
    places = {name: at for at, name in enumerate(new.coef_names)}
    absent = [name for name in old.coef_names if name not in places]
    if absent and isinstance(old, MatrixDesign):
        raise InputError(f"{_EARLIER} has a term {quote(absent[0])}, and this fit has none.")
    return None if absent else np.array([places[name] for name in old.coef_names], np.intp)


def _projected(model: Model, problem: Problem, point: Array) -> Array:
    """Least squares of the earlier scores on this fit's terms, over its rows.

    That is exact whatever the reference levels and fill values, and the nearest there is where
    knots or words differ.
    """
    dataset, design = problem.dataset, problem.design
    _check_columns(model.design, design)
    scored = replace(
        dataset,
        store=dataset.store.map(partial(_scored, model, design)),
        target=Target(family=Linear(), names=("score",) * len(model.coef)),
    )
    design = replace(design, offsets=()) if isinstance(design, TableDesign) else design
    spec = Spec(fit_intercept=problem.spec.fit_intercept)
    squares = Problem.of(scored, spec, design)
    is_wide = design.size >= squares.moments.rows
    penalty = squares.penalty(1e-3 * squares.weak_alpha if is_wide else 0)
    minimum = minimise(squares.objective(penalty), design.indicators)
    coef, dense = (
        minimum.objective.basis.coefficients(minimum.solution.params),
        squares.moments.dense,
    )
    if squares.centre is not None:
        coef[:, 0] += coef[:, dense] @ (point[dense] - squares.centre)
    return coef


def _check_columns(old: Design, new: Design) -> None:
    assert isinstance(old, TableDesign)
    table = new.as_table(None) if isinstance(new, MatrixDesign) else new
    assert isinstance(table, TableDesign)
    for feature in old.features:
        own = table.named.get(feature.name)
        if own is None or (own.kind, len(own.fills)) != (feature.kind, len(feature.fills)):
            here = "does not use it" if own is None else f"reads it as another {own.kind}"
            raise InputError(
                f"{_EARLIER} reads the {feature.kind} {quote(feature.name)}, and this fit {here}.",
                column=feature.name,
            )


def _scored(model: Model, design: Design, chunk: Chunk) -> Chunk:
    """With the earlier model's scores for its target."""
    columns = chunk.columns
    if chunk.matrix is not None:
        values = chunk.encode(design).explicit()[design.coef_slots]
        columns = dict(zip(design.inputs, map(Numbers, values), strict=True))
    block = replace(chunk, columns=columns).encode(model.design)
    scores = model.bind().scores(replace(block, offset=None))
    return replace(chunk, target=np.nan_to_num(scores.T), offset=None)
