"""Which columns matter most, and which way, in plain words and in the data's units."""

from itertools import pairwise

import numpy as np

from slopewise.model import Model
from slopewise.reporting import effects
from slopewise.reporting.averages import Averaged, Averages
from slopewise.reporting.figures.scales import place_names
from slopewise.reporting.page.subject import Subject
from slopewise.reporting.sections import figure
from slopewise.reporting.words import telling_words
from slopewise.support.arrays import Array
from slopewise.support.notes import count, listing, quote
from slopewise.terms.features import Feature

_MOST_COLUMNS, _MOST_WORDS, _MOST_LEVELS, _PLACES = 3, 3, 30, 13
_SLIGHT = 0.1  # of the leading column's effect: a lesser one is not said to matter most
_TURN = 0.2  # of a curve's range: a lesser peak or dip is not worth the words
_MARKS, _INNER = np.arange(2, 100, 4) / 100, slice(2, -2)  # quantiles; from 0.1 to 0.9
_ENOUGH = 0.2  # of the effect's variance. A line has 0.5 there, if its column is normal


def findings(subject: Subject) -> tuple[str, list[str], str]:
    """What leads in to the findings, one for each leading column, and how to read them."""
    model, averages = subject.model, subject.averages
    if not subject.beats_baseline:
        return "As it predicts no better than the baseline, no column is said to matter.", [], ""
    ranked, unsafe = effects.ranked_columns(averages, _SLIGHT), _unsafe_alone(subject)
    ranked = [name for name in ranked if name not in unsafe][:_MOST_COLUMNS]
    if not (lines := [line for name in ranked if (line := _of_column(averages, name))]):
        return "", [], ""
    has_figures = not set(ranked).isdisjoint(effects.varied_columns(model))
    how = [basis(subject, ranked)] if has_figures and len(model.design.inputs) > 1 else []
    if model.record.settings.get("class_weight") is not None:
        how.append("Class weights move the probabilities away from the classes' real shares.")
    return (
        _lead(ranked, len(model.design.inputs)),
        lines,
        " ".join([*how, "These are associations in this data, not causes."]),
    )


def _unsafe_alone(subject: Subject) -> set[str]:
    """Without rows, there is no telling which of tied columns go together."""
    notes = [] if subject.averages.has_rows else subject.model.record.result.notes
    return {name for note in notes if note.kind == "collinearity" for name in note.columns}


def _lead(ranked: list[str], columns: int) -> str:
    if len(ranked) == columns:
        return f"Its columns matter in this order: {listing(ranked)}." if ranked[1:] else ""
    most = "matter most, in that order" if ranked[1:] else "matters most"
    return f"Of its {count(columns, 'column')}, {listing(ranked)} {most}."


def basis(subject: Subject, columns: list[str]) -> str:
    """What the effects of these columns are averages of."""
    averages = subject.averages
    if not averages.has_rows:
        return (
            "No rows are at hand, so each figure is for one row whose other columns are at "
            "their average. Give the report some data, and it averages over real rows."
        )
    kind = "evaluated" if subject.evaluation else "training"
    kind = f"complete {kind}" if averages.skips_incomplete else kind
    rows = count(len(averages.shares), f"{kind} row")
    has_ties = not averages.followers.keys().isdisjoint(columns)
    return (
        f"Each figure is an average over {'' if averages.sample.is_whole else 'a sample of '}"
        f"{rows}, with one column changed and the others left as they are."
    ) + (" Columns that are closely tied to it change with it." if has_ties else "")


def _of_column(averages: Averages, name: str) -> str:
    model = averages.model
    if name not in effects.varied_columns(model):
        return _of_words(model, name)
    feature = effects.feature_of(model, name)
    line = (_of_levels if feature.is_category else _of_number)(averages, feature)
    if line and (partner := effects.partner(model, name)):
        line += f" The size of that effect depends on {partner}."
    return line


def _of_words(model: Model, name: str) -> str:
    found = [one for one in telling_words(model) if one.column == name and one.words]
    clauses = [f"{listing(map(quote, x.words[:_MOST_WORDS]))} for {x.towards}" for x in found[:2]]
    return f"In {name}, the most telling words are {'; and '.join(clauses)}." if found else ""


def _of_levels(averages: Averages, feature: Feature) -> str:
    codes = effects.commonest(feature, _MOST_LEVELS)
    if len(codes) < 2:
        return ""
    usual = codes[np.array(feature.shares)[codes] >= effects.RARE]
    usual = usual[usual != feature.missing_code]
    if len(usual) < 2 and (levels := np.count_nonzero(feature.shares)) > len(codes):
        return f"The prediction differs among the {levels:,} levels of {feature.name}."
    codes = usual if len(usual) > 1 else codes
    found = averages.at({feature.name: codes})
    if (outcome := _most_moved(found)) is None:
        return ""
    line = found.values[outcome]
    high, low = int(line.argmax()), int(line.argmin())
    most, least = _amounts(averages.model, line[[high, low]])
    among = ""
    if np.setdiff1d(np.flatnonzero(feature.shares), [*codes, feature.missing_code]).size:
        among = f": the highest and lowest of {len(codes)} common levels"
    elif len(codes) > 2:
        among = f": the highest and lowest of its {len(codes)} levels"
    return (
        f"Where {effects.with_followers(averages, feature.name)} is "
        f"{feature.levels[codes[high]]}, "
        f"{_predicted(averages, outcome)} is {most}, against {least} where it is "
        f"{feature.levels[codes[low]]}{among}."
    ) + _doubt(averages, {feature.name: codes[[low, high]]}, outcome)


def _of_number(averages: Averages, feature: Feature) -> str:
    if len(places := _usual_places(averages, feature)) < 2:
        return ""
    found = averages.at({feature.name: places})
    if (outcome := _most_moved(found)) is None:
        return ""
    line, names = found.values[outcome], _place_names(feature, places)
    beyond = np.maximum(line - line[[0, -1]].max(), line[[0, -1]].min() - line)
    turn = int(beyond.argmax())
    stops = [0, turn, -1] if beyond[turn] > _TURN * np.ptp(line) else [0, -1]
    amounts = _amounts(averages.model, line[stops])
    ways = ["rises" if step > 0 else "falls" for step in np.diff(line[stops])]
    start = (
        f"As {effects.with_followers(averages, feature.name)} goes from {names[0]} to {names[-1]}, "
        f"{_predicted(averages, outcome)} {ways[0]} from {amounts[0]} to {amounts[1]}"
    )
    end = f" near {names[turn]}, and then {ways[1]} to {amounts[2]}." if ways[1:] else "."
    return start + end + _doubt(averages, {feature.name: places[stops[:2]]}, outcome)


def _usual_places(averages: Averages, feature: Feature) -> Array:
    """From the 10th to the 90th percentile, or further where most of the effect is beyond them."""
    if averages.has_rows:
        values = averages.sample.values_of(feature.name)
        known = np.isfinite(values)
        if not known.any():
            return np.zeros(0)
        values, weights = values[known], averages.sample.block.weights[known]
        marks = np.quantile(values, _MARKS, weights=weights, method="inverted_cdf")
        lines = averages.at({feature.name: marks}).values
        is_inner = lines[:, _INNER].var(axis=1).sum() >= _ENOUGH * lines.var(axis=1).sum()
        low, high = (marks[_INNER] if is_inner else marks)[[0, -1]]
        low, high = (low, high) if low < high else (values.min(), values.max())
        is_whole = bool((values == values.round()).all())
    else:
        (low, *_, high), is_whole = np.tile(effects.splits_of(averages.model, feature), 2), False
    if not low < high:
        return np.zeros(0)
    decimals = 2 - int(np.floor(np.log10(high - low)))  # three digits of the distance
    decimals = min(decimals, 0) if is_whole else decimals
    decimals = 0 if feature.kind == "date" and high - low > _PLACES else decimals
    return np.unique(np.linspace(low, high, _PLACES).round(decimals))


def _place_names(feature: Feature, places: Array) -> list[str]:
    if feature.kind != "number":
        return [name.replace("\n", " ") for name in place_names(feature.kind, places)]
    comma = "," if np.abs(places).max() >= 1e4 else ""
    return [f"{place + 0:{comma}.12g}" for place in places.tolist()]


def _most_moved(found: Averaged) -> int | None:
    """Of the classes or targets."""
    ranges = np.ptp(found.values, axis=1)
    is_moved = ranges > 1e-12 * np.abs(found.values).max(axis=1)
    return int(np.argmax(ranges)) if np.isfinite(ranges).all() and is_moved.any() else None


def _predicted(averages: Averages, outcome: int) -> str:
    name = effects.outcome_names(averages.model)[outcome]
    return f"the predicted {effects.quantity(averages, name)}"


def _amounts(model: Model, values: Array) -> list[str]:
    """With as many digits as it takes to tell them apart."""
    for digits in range(3, 14):
        if effects.is_share(model):
            names = [_percent(value, digits - 3) for value in values.tolist()]
        else:
            names = [figure(value, digits) for value in values.tolist()]
        if all(first != second for first, second in pairwise(names)):
            break
    return names


def _percent(share: float, decimals: int) -> str:
    """Never 0% or 100%, which would claim certainty."""
    decimals += min(share, 1 - share) < 0.095
    least = 10.0 ** -(decimals + 2)
    if share < least:
        return f"under {least:.{decimals}%}"
    return f"over {1 - least:.{decimals}%}" if share > 1 - least else f"{share:.{decimals}%}"


def _doubt(averages: Averages, two_places: dict[str, Array], outcome: int) -> str:
    change = averages.tested.at(two_places).change(outcome)
    reach = averages.tested.reach(change)
    is_unsure = reach is not None and abs(change.values.item()) < reach.item()
    return " That difference could be chance." if is_unsure else ""
