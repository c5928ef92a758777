"""How much each column matters, and what the prediction does as it varies."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.inference.analyses.intervals import intervals
from slopewise.model import Model
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.notes import quote, unknown
from slopewise.terms.columns import Labels, Numbers
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature
from slopewise.terms.plain.number import Number

_POINTS = 40
_MOST_LEVELS, _MOST_SPLITS = 12, 4
_RARE = 0.01  # of the rows
_WIDEST_BUILT = 1000  # columns of a matrix; a wider model keeps no covariance


def importances(model: Model) -> dict[str, float]:
    """The standard deviation of each column's part of the score, greatest first.

    That of a column in several terms was found in the fit, which had the rows.
    """
    coef = (
        model.coef - model.coef.mean(axis=0) if model.target.family.has_free_shift else model.coef
    )
    variances = ((coef * model.deviation) ** 2).sum(axis=0)
    is_level = model.design.indicators[model.design.coef_slots]
    pooled, names = model.record.importances, _column_names(model)
    sizes = dict(pooled)
    for group in model.design.groups:
        if (name := names.get(group.name, group.name)) is None:
            continue
        terms = slice(group.coefs.start, group.coefs.stop)
        variance = variances[terms].sum()
        if group.categorical and is_level[terms].all():  # levels exclude each other
            own, shares = coef[:, terms], model.mean[terms]
            variance = (own**2 @ shares - (own @ shares) ** 2).sum()
        sizes[name] = float(np.sqrt(max(variance, 0)))
    return dict(sorted(sizes.items(), key=lambda item: -item[1]))


def _column_names(model: Model) -> dict[str, str | None]:
    """For a group, its column if it has that to itself; None if the fit pooled it with others."""
    design, pooled = model.design, model.record.importances
    groups = {x.group: x.columns for x in design.terms}
    uses = Counter(column for columns in groups.values() for column in columns)
    alone = {name: own[0] for name, own in groups.items() if len(own) == uses[own[0]] == 1}
    return {**alone, **{name: None for name, own in groups.items() if own[0] in pooled}}


@dataclass(frozen=True, eq=False, kw_only=True)
class Effect:
    """Predictions as one column varies, with every other at its average."""

    feature: Feature
    places: Array  # numbers, or the names of the commonest levels
    values: Array  # lines by places: for each class or target, or for each of the splits
    labels: list[str]  # the class or target of each line
    bounds: Array | None  # lower and upper
    is_usual: Array  # for each place; a rare level is not
    by: Feature | None = None
    splits: Array = field(default_factory=lambda: np.zeros(0))  # the places of ``by``


def varied_columns(model: Model) -> set[str]:
    """Those that an effect can be drawn of."""
    return set(model.design.inputs) - {
        one.name for one in model.design.features if not one.is_plain
    }


def effect(model: Model, column: str, by: str | None = None) -> Effect:
    """Unless ``by`` is given, one target's effect is split by a column that it interacts with."""
    for name in [column] if by is None else [column, by]:
        if name not in model.design.inputs:
            raise unknown("column", str(name), model.design.inputs)
        if name not in varied_columns(model):
            raise InputError(f"Column {quote(name)} holds text or vectors, which have no one axis.")
    if by == column:
        raise InputError(f"The effect of {quote(column)} cannot be split by that same column.")
    model, target = model.tested, model.target  # which has the bands
    labels = list(map(str, target.coded[target.has_positive_class :] or target.names))
    by = by or (_partner(model, column) if len(labels) == 1 else None)
    feature = _feature(model, column)
    places = _commonest(feature, _MOST_LEVELS) if feature.is_category else _across(model, feature)
    shares = np.array(feature.shares)[places] if feature.is_category else np.ones(len(places))
    found = Effect(
        feature=feature,
        places=_named(feature, places),
        values=places,
        labels=labels,
        bounds=None,
        is_usual=shares >= _RARE,
    )
    if by is None:
        values, bounds = _predict(model, {column: places})
        return replace(found, values=values, bounds=bounds)
    splits = _splits(model, other := _feature(model, by))
    grid = {column: np.tile(places, len(splits)), by: np.repeat(splits, len(places))}
    values, bounds = _predict(model, grid)
    line = int(np.ptp(values, axis=1).argmax())
    return replace(
        found,
        values=values[line].reshape(len(splits), -1),
        labels=[labels[line]] * len(splits),
        bounds=None if bounds is None else bounds[:, line].reshape(2, len(splits), -1),
        by=other,
        splits=_named(other, splits),
    )


def _feature(model: Model, column: str) -> Feature:
    return model.design.named.get(column) or Feature(name=column)


def _partner(model: Model, column: str) -> str | None:
    """Of the columns that share a term with this one, that which matters most."""
    placed = model.design.placed
    terms = [x.term for x in placed if column in x.term.columns and model.coef[:, x.coefs].any()]
    others = {name for term in terms for name in term.columns} & varied_columns(model) - {column}
    return next((name for name in importances(model) if name in others), None) if others else None


def _commonest(feature: Feature, most: int) -> Array:
    shares = np.array(feature.shares)
    return np.sort(np.argsort(-shares, kind="stable")[: min(most, np.count_nonzero(shares))])


def _named(feature: Feature, places: Array) -> Array:
    return np.array(feature.levels, object)[places] if feature.is_category else places


def _line_of(model: Model, column: str) -> int | None:
    """The coefficient of the column as it is, which knows its mean and spread."""
    design = model.design
    if not isinstance(design, TableDesign):
        return design.inputs.index(column)
    return next((x.coefs.start for x in design.placed if x.term == Number(column)), None)


def _across(model: Model, feature: Feature) -> Array:
    line = _line_of(model, feature.name)
    low, high = feature.range or (0, 1)
    if line is not None:
        usual = model.mean[line] + np.array([-3, 3]) * model.deviation[line]
        low, high = np.clip(usual, *model.span[:, line])
    return np.linspace(low, high, _POINTS)


def _splits(model: Model, feature: Feature) -> Array:
    """A few levels; a number's two values, or its mean and a deviation to either side."""
    if feature.is_category:
        return _commonest(feature, _MOST_SPLITS)
    low, high = _across(model, feature)[[0, -1]]
    if (line := _line_of(model, feature.name)) is None:
        return np.linspace(low, high, 5)[1:-1]
    mean, deviation = model.mean[line], model.deviation[line]
    least, greatest = feature.range or (low, high)
    if np.isclose((greatest - mean) * (mean - least), deviation**2, atol=0):
        return np.unique([least, greatest])
    return np.unique(np.clip(mean + deviation * np.array([-1, 0, 1]), low, high))


def _block(model: Model, grid: dict[str, Array]) -> Block:
    design, rows = model.design, len(next(iter(grid.values())))
    if isinstance(design, MatrixDesign):
        matrix = np.tile(model.mean, (rows, 1))
        for name, places in grid.items():
            matrix[:, design.inputs.index(name)] = places
        return replace(design, lifted=None).encode(matrix)
    assert isinstance(design, TableDesign)
    columns = {one.name: one.typical(rows) for one in design.features}
    for name, places in grid.items():
        levels = list(design.named[name].levels)
        columns[name] = Labels(places, levels) if levels else Numbers(places)
    return design.encode(columns, range(rows))


def _predict(model: Model, grid: dict[str, Array]) -> tuple[Array, Array | None]:
    design, target = model.design, model.target
    first, bounds = int(target.has_positive_class), None
    if isinstance(design, MatrixDesign) and design.width > _WIDEST_BUILT:
        scores = (model.level + model.coef @ (model.mean - model.centre))[:, None]
        for name, places in grid.items():
            at = design.inputs.index(name)
            scores = scores + np.outer(model.coef[:, at], places - model.mean[at])
    else:
        design = replace(design, lifted=None) if isinstance(design, MatrixDesign) else design
        batch = Batch(model=model, design=design, block=_block(model, grid))
        scores = batch.scorer.scores(batch.block)
        with suppress(InputError):  # a model without a covariance gets no band
            ends = intervals(batch, "confidence", None)
            bounds = ends.transpose(0, 2, 1)[:, target.order] if ends.ndim == 3 else ends[:, None]
            bounds = bounds[:, first:] if _has_errors(model) else None
    if target.classifies:
        return model.bind().probabilities(scores)[first:], bounds
    return target.link.mean(scores), bounds


def _has_errors(model: Model) -> bool:
    statistics = model.record.statistics
    return statistics is not None and bool(np.isfinite(statistics.std_errors).any())
