"""Rows that might have been: columns set to values of the analyst's choice."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from slopewise.data.options import to_items
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.notes import quote, unknown
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.designs.table_design import TableDesign
from slopewise.terms.features import Feature

MOST_SCENARIOS = 1000
Scenario = dict[str, float]  # for each column a number, or the code of a level
_RESULTS = {"term", "class", "against", "estimate", "std_error", "statistic", "p_value"}


def settable(model: Model) -> TableDesign:
    """With the column of the exposure, which margins may set too."""
    design, exposure = model.table_design(), model.schema.exposure
    if exposure is None or exposure in design.named:
        return design
    return replace(design, features=(*design.features, Feature(name=exposure)))


def feature_named(design: TableDesign, name: object) -> Feature:
    """By the column's name, or by that of a term of it alone."""
    alone = {term.group: term.columns[0] for term in design.terms if len(term.columns) == 1}
    column = str(name) if str(name) in design.named else alone.get(str(name))
    if column is None:
        raise unknown("column in the model called", name, design.named)
    return design.named[column]


def only_terms(design: TableDesign, kept: list[bool]) -> tuple[TableDesign, Array]:
    """A design of some of the terms, and the slot of the whole for each of its own."""
    placed = [one for one, is_kept in zip(design.placed, kept, strict=True) if is_kept]
    part = replace(design, terms=tuple(one.term for one in placed))
    slots = np.zeros(part.slots, np.intp)
    for whole, own in zip(placed, part.placed, strict=True):
        slots[own.slots] = np.arange(whole.slots.start, whole.slots.stop)
    return part, slots


def estimated_levels(feature: Feature) -> list[int]:
    """The codes of the levels that the estimates saw."""
    return np.flatnonzero(feature.shares).tolist()


def column_of(feature: Feature, values: Array) -> Column:
    if feature.is_category:
        return Labels(values.astype(np.int32), list(feature.levels))
    return Numbers(values.astype(np.float64, copy=False), feature.kind)


def scenarios(design: TableDesign, at: Mapping[str, Any] | None) -> list[Scenario]:
    """Every combination of the values that ``at`` gives."""
    if not isinstance(at, Mapping | None):
        raise InputError('at must be a dict of columns and values: {"age": [30, 50]}.')
    choices = {}
    for name, values in (at or {}).items():
        feature = feature_named(design, name)
        choices[feature.name] = dict.fromkeys(_coded(feature, value) for value in to_items(values))
        if not choices[feature.name]:
            raise InputError(f"at gives no value for {quote(name)}.", column=feature.name)
    limits.check(
        "combinations in at", prod(map(len, choices.values())), MOST_SCENARIOS, "Use fewer."
    )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _coded(feature: Feature, value: Any) -> float:
    if feature.is_category:
        if (code := feature.code_of(value)) == len(feature.levels):
            raise unknown(f"level of {quote(feature.name)} called", value, feature.levels)
        return code
    if not feature.is_plain:
        raise InputError(f"at cannot set {quote(feature.name)}, which has many values in a row.")
    return feature.number_of(value, "at")


def label_key(column: str) -> str:
    """A column yields its name to a result."""
    return f"input_{column}" if column in _RESULTS else column


def in_words(design: TableDesign, scenario: Scenario) -> dict[str, Any]:
    def shown(feature: Feature, value: float) -> Any:
        if feature.kind == "date":
            return str(np.datetime64(int(np.floor(value)), "D"))
        return feature.levels[int(value)] if feature.is_category else value

    return {label_key(name): shown(design.named[name], value) for name, value in scenario.items()}
