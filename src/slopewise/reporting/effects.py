"""How much each column matters, and what the prediction does as it varies."""

from dataclasses import dataclass

import numpy as np

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import quote, unknown
from slopewise.terms.columns import Labels, Numbers
from slopewise.terms.features import Feature
from slopewise.terms.matrix_design import MatrixDesign
from slopewise.terms.table_design import TableDesign

_POINTS = 40
_MOST_LEVELS = 12


def importances(model: Model) -> dict[str, float]:
    """The standard deviation of each column's part of the score, greatest first."""
    coef = (
        model.coef - model.coef.mean(axis=0) if model.target.family.has_free_shift else model.coef
    )
    variances = ((coef * model.deviation) ** 2).sum(axis=0)
    is_level = model.design.indicators[model.design.coef_slots]
    sizes = {}
    for group in model.design.groups:
        terms = slice(group.coefs.start, group.coefs.stop)
        variance = variances[terms].sum()
        if group.categorical and is_level[terms].all():  # levels exclude each other
            own, shares = coef[:, terms], model.mean[terms]
            variance = (own**2 @ shares - (own @ shares) ** 2).sum()
        sizes[group.name] = float(np.sqrt(max(variance, 0)))
    return dict(sorted(sizes.items(), key=lambda item: -item[1]))


@dataclass(frozen=True, eq=False)
class Effect:
    """Predictions as one column varies, with every other at its average."""

    feature: Feature
    places: Array  # numbers, or the names of the commonest levels
    values: Array  # classes or targets by places
    labels: list[str]


def varied_columns(model: Model) -> set[str]:
    """Those that an effect can be drawn of."""
    features = model.design.features if isinstance(model.design, TableDesign) else ()
    return set(model.design.inputs) - {one.name for one in features if not one.is_plain}


def effect(model: Model, column: str) -> Effect:
    design, scorer = model.design, model.bind()
    if column not in design.inputs:
        raise unknown("column", column, design.inputs)
    if column not in varied_columns(model):
        raise InputError(f"Column {quote(column)} holds text or vectors, which have no one axis.")
    at = design.inputs.index(column)
    if isinstance(design, MatrixDesign):
        feature, places = Feature(name=column), _across(model, at)
        average = model.level + model.coef @ (model.mean - model.centre)
        scores = average[:, None] + np.outer(model.coef[:, at], places - model.mean[at])
    else:
        assert isinstance(design, TableDesign)
        feature, own = design.features[at], None
        if feature.kind == "category":
            commonest = np.sort(np.argsort(-np.array(feature.shares), kind="stable")[:_MOST_LEVELS])
            places, own = (
                np.array(feature.levels)[commonest],
                Labels(commonest, list(feature.levels)),
            )
        else:
            places = _across(model, design.groups[at].coefs.start)
        columns = {other.name: other.typical(len(places)) for other in design.features}
        scores = scorer.scores(
            design.encode(columns | {column: own or Numbers(places)}, range(len(places)))
        )
    target = model.target
    if not target.classifies:
        return Effect(feature, places, target.family.link.mean(scores), list(target.names))
    first = int(target.has_positive_class)
    return Effect(
        feature, places, scorer.probabilities(scores)[first:], list(map(str, target.coded[first:]))
    )


def _across(model: Model, term: int) -> Array:
    return np.linspace(model.span[0, term], model.span[1, term], _POINTS)
