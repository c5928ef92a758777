"""How much each column matters, and what the prediction does as it varies."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from slopewise.errors import InputError
from slopewise.families.distributions.quantile import Quantile
from slopewise.families.links import LogitLink
from slopewise.model import Model
from slopewise.reporting.averages import Averaged, Averages
from slopewise.reporting.parts import is_flexible, part_entries
from slopewise.support.arrays import Array
from slopewise.support.notes import listing, quote, unknown
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature
from slopewise.terms.plain.number import Number
from slopewise.terms.plain.random_effects import RandomEffects, random_terms

_POINTS = 30
_MOST_LEVELS, _MOST_SPLITS = 12, 4
RARE = 0.01  # of the rows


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


def with_ties(averages: Averages, sizes: dict[str, float]) -> dict[str, float]:
    """A column counts together with those that follow it, which are not listed."""
    following = {name for own in averages.followers.values() for name in own.closest}
    tied = {
        name: size * averages.following_factors.get(name, 1)
        for name, size in sizes.items()
        if name not in following
    }
    return dict(sorted(tied.items(), key=lambda item: -item[1]))


def with_followers(averages: Averages, name: str) -> str:
    own = averages.followers.get(name)
    return f"{name} (with {listing(own.closest, 3)})" if own else name


def ranked_columns(averages: Averages, least: float = 0.0) -> list[str]:
    """Those whose effect is more than ``least`` of the greatest, which comes first."""
    sizes = with_ties(averages, averages.model.prepared("sizes of columns", _column_sizes))
    floor = least * max(sizes.values(), default=0)
    return [name for name, size in sizes.items() if size > floor]


def _column_sizes(model: Model) -> dict[str, float]:
    sizes = Counter[str]()
    if is_flexible(model):  # the columns of a pair each get half of it
        columns = {term.group: term.columns for term in model.design.terms}
        for part in part_entries(model) or []:
            own = columns[part["term"]]
            sizes.update(dict.fromkeys(own, part["share"] / len(own)))
    else:
        sizes.update(importances(model))
    inputs = set(model.design.inputs)
    power = 0.5 if is_flexible(model) else 1  # a share is of the variance
    return {name: size**power for name, size in sizes.most_common() if name in inputs}


@dataclass(frozen=True, eq=False, kw_only=True)
class Effect:
    """Average predictions as one column varies."""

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


def outcome_names(model: Model) -> list[str]:
    """The classes whose probabilities are predicted, or the targets."""
    target = model.target
    return list(map(str, target.coded[target.has_positive_class :] or target.names))


def is_share(model: Model) -> bool:
    return model.target.classifies or model.target.family.response.has_trials


def event(model: Model, label: object) -> str:
    """A class with its column, since a label such as 1 or High says nothing alone."""
    names = model.target.names
    return str(label) if names[1:] else f"{names[0]} = {label}"


def quantity(averages: Averages, outcome: str) -> str:
    """What is averaged, in words."""
    model = averages.model
    if model.target.classifies:
        return f"probability of {event(model, outcome)}"
    if is_share(model):
        return f"share of {outcome}"
    if isinstance(family := model.target.family, Quantile):
        return f"{family.quantile:g} quantile of {outcome}"
    return f"{outcome} per {model.schema.exposure}" if averages.is_per_exposure else outcome


def effect(averages: Averages, column: str, by: str | None = None) -> Effect:
    """Unless ``by`` is given, one target's effect is split by a column that it interacts with."""
    model = averages.model
    for name in [column] if by is None else [column, by]:
        if name not in model.design.inputs:
            raise unknown("column", str(name), model.design.inputs)
        if name not in varied_columns(model):
            raise InputError(f"Column {quote(name)} holds text or vectors, which have no one axis.")
    if by == column:
        raise InputError(f"The effect of {quote(column)} cannot be split by that same column.")
    labels = outcome_names(model)
    by = by or (partner(model, column) if len(labels) == 1 else None)
    feature = feature_of(model, column)
    places = commonest(feature, _MOST_LEVELS) if feature.is_category else _across(model, feature)
    shares = np.array(feature.shares)[places] if feature.is_category else np.ones(len(places))
    found = Effect(
        feature=feature,
        places=_named(feature, places),
        values=places,
        labels=labels,
        bounds=None,
        is_usual=shares >= RARE,
    )
    if by is None:
        values, bounds = _predict(averages, {column: places})
        return replace(found, values=values, bounds=bounds)
    splits = splits_of(model, other := feature_of(model, by))
    grid = {column: np.tile(places, len(splits)), by: np.repeat(splits, len(places))}
    values, bounds = _predict(averages, grid)
    line = int(np.ptp(values, axis=1).argmax())
    return replace(
        found,
        values=values[line].reshape(len(splits), -1),
        labels=[labels[line]] * len(splits),
        bounds=None if bounds is None else bounds[:, line].reshape(2, len(splits), -1),
        by=other,
        splits=_named(other, splits),
    )


def _predict(averages: Averages, grid: dict[str, Array]) -> tuple[Array, Array | None]:
    found, tested = averages.at(grid), averages.tested
    factors = (term.factor.columns for term in random_terms(averages.model.design.terms))
    if any(name in grid for own in factors for name in own):
        return found.values, None  # a band would leave out the error of each level's own effects
    return found.values, _band(tested, found if tested is averages else tested.at(grid))


@np.errstate(all="ignore")
def _band(averages: Averages, found: Averaged) -> Array | None:
    """It is even on a scale that has no ends, so it stays within what can be predicted."""
    if (reach := averages.reach(found)) is None:
        return None
    values, steps = found.values, np.multiply.outer([-1, 1], reach)
    if is_share(averages.model):
        link = LogitLink()
        return link.mean(link.scores(values) + steps / (values * (1 - values)))
    is_positive = not averages.model.target.link.has_units and (values > 0).all()
    return values * np.exp(steps / values) if is_positive else values + steps


def feature_of(model: Model, column: str) -> Feature:
    return model.design.named.get(column) or Feature(name=column)


def partner(model: Model, column: str) -> str | None:
    """Of the columns that share a fixed term with this one, that which matters most."""
    placed = [x for x in model.design.placed if not isinstance(x.term, RandomEffects)]
    terms = [x.term for x in placed if column in x.term.columns and model.coef[:, x.coefs].any()]
    others = {name for term in terms for name in term.columns} & varied_columns(model) - {column}
    sizes: dict[str, float] = model.prepared("sizes of columns", _column_sizes) if others else {}
    return next((name for name, size in sizes.items() if name in others and size), None)


def commonest(feature: Feature, most: int) -> Array:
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


def splits_of(model: Model, feature: Feature) -> Array:
    """A few levels; a number's two values, or its mean and a deviation to either side."""
    if feature.is_category:
        return commonest(feature, _MOST_SPLITS)
    low, high = _across(model, feature)[[0, -1]]
    if (line := _line_of(model, feature.name)) is None:
        return np.linspace(low, high, 5)[1:-1]
    mean, deviation = model.mean[line], model.deviation[line]
    least, greatest = feature.range or (low, high)
    if np.isclose((greatest - mean) * (mean - least), deviation**2, atol=0):
        return np.unique([least, greatest])
    return np.unique(np.clip(mean + deviation * np.array([-1, 0, 1]), low, high))
