"""Python values that reading would leave as they are, and would have nothing to say about."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slopewise.data.reading.tables.cells import MISSING
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.values import units
from slopewise.data.schema import Schema
from slopewise.model.scoring.ranges import Usual
from slopewise.support.labels import key_of
from slopewise.terms.features import Feature

CellReader = Callable[[Any], tuple[float, bool]]  # to a number or a code, and whether it was a gap

_WHOLE = frozenset({int, np.int64, np.int32, np.int16, np.int8, np.uint8})
_NUMBERS = _WHOLE | {float, np.float64, np.float32}
_LABELS = _WHOLE | {str, np.str_, bool, np.bool_}
_EXACT = 2.0**53  # up to which a float holds every whole number
_BARE = Notation(unit="", largest=1.0)


class NotPlain(Exception):
    """The value needs the table's reader: to be parsed, warned of or refused."""


def cell_reader(feature: Feature, schema: Schema, trained: Usual | None) -> CellReader:
    if feature.is_category:
        return _label_reader(feature, schema)
    usual = schema.notations.get(feature.name, Notation())
    has_codes = any(map(str.isdigit, "".join(schema.missing_values)))
    is_bare = not units.in_percent(usual.unit) and units.conversion(_BARE, usual) == 1
    if feature.kind != "number" or usual.kind not in (None, "number") or has_codes or not is_bare:
        raise NotPlain
    return _number_reader(feature, schema, trained)


def _is_gap(value: Any) -> bool:
    return value is None or (type(value) in _NUMBERS and value != value)


def _number_reader(feature: Feature, schema: Schema, trained: Usual | None) -> CellReader:
    least, most, smallest = trained.reach if trained else (-_EXACT, _EXACT, 0.0)
    is_filled = feature.has_gaps and schema.missing != "error"
    fill = feature.fill if is_filled and feature.name not in schema.offset_columns else None

    def read(value: Any) -> tuple[float, bool]:
        if type(value) in _NUMBERS and -_EXACT < (number := float(value)) < _EXACT:
            if least <= number <= most and (abs(number) >= smallest or not number):
                return number, False
        elif fill is not None and _is_gap(value):
            return fill, True
        raise NotPlain

    return read


def _label_reader(feature: Feature, schema: Schema) -> CellReader:
    doubtful = {"", *MISSING, *map(key_of, schema.missing_values)}
    unseen = len(feature.levels)
    gap_code = unseen if schema.missing == "error" else feature.missing_code

    def read(value: Any) -> tuple[float, bool]:
        is_label = type(value) in _LABELS or (type(value) is float and value.is_integer())
        if is_label and key_of(value) not in doubtful:
            code = feature.code_of(value)
        else:
            code = gap_code if _is_gap(value) else unseen
        if code == unseen:
            raise NotPlain
        return code, not is_label

    return read
