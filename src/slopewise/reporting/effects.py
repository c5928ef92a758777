"""How much each column matters, and what the prediction does as it varies."""

from dataclasses import dataclass

import numpy as np

from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.notes import unknown
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.features import Feature
from slopewise.terms.matrix import MatrixEncoder

_POINTS = 40
_MOST_LEVELS = 12


def importances(model: Model) -> dict[str, float]:
    """The standard deviation of each column's part of the score, greatest first."""
    coef = (
        model.coef - model.coef.mean(axis=0) if model.target.family.has_free_shift else model.coef
    )
    variances = ((coef * model.deviation) ** 2).sum(axis=0)
    is_level = model.encoder.indicators[model.encoder.term_slots]
    sizes = {}
    for group in model.encoder.groups:
        terms = slice(group.terms.start, group.terms.stop)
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


def effect(model: Model, column: str) -> Effect:
    encoder, scorer = model.encoder, model.bind()
    if column not in encoder.inputs:
        raise unknown("column", column, encoder.inputs)
    at = encoder.inputs.index(column)
    if isinstance(encoder, MatrixEncoder):
        feature, places = Feature(column), _across(model, at)
        average = model.level + model.coef @ (model.mean - model.centre)
        scores = average[:, None] + np.outer(model.coef[:, at], places - model.mean[at])
    else:
        feature, own = encoder.features[at], None
        if feature.kind == "category":
            commonest = np.sort(np.argsort(-np.array(feature.shares), kind="stable")[:_MOST_LEVELS])
            places, own = (
                np.array(feature.levels)[commonest],
                Labels(commonest, list(feature.levels)),
            )
        else:
            places = _across(model, encoder.groups[at].terms.start)
        columns = {other.name: _average(other, len(places)) for other in encoder.features}
        scores = scorer.scores(
            encoder.encode(columns | {column: own or Numbers(places)}, range(len(places)))
        )
    target = model.target
    if not target.classifies:
        return Effect(feature, places, scores, list(target.names))
    first = int(target.has_positive_class)
    return Effect(
        feature, places, scorer.probabilities(scores)[first:], list(map(str, target.coded[first:]))
    )


def _across(model: Model, term: int) -> Array:
    return np.linspace(model.span[0, term], model.span[1, term], _POINTS)


def _average(feature: Feature, rows: int) -> Column:
    if (
        feature.kind == "category"
    ):  # a level longer than any is unseen, and so gets the average effect
        return Labels(np.zeros(rows, int), ["?" + max(feature.levels, key=len) + "?"])
    return Numbers(np.full(rows, feature.fill))
