"""Python values whose meaning is sure without the rest of a column."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from slopewise.data.reading.tables.cells import MISSING
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.values import units
from slopewise.data.reading.values.one_date import days_of, hours_of
from slopewise.data.reading.values.prose import PADDING, missing_words
from slopewise.data.schema import Schema
from slopewise.model.scoring.ranges import Usual
from slopewise.model.scoring.surprises import Surprises
from slopewise.support.labels import MISSING_LEVEL, key_of
from slopewise.terms.features import Feature
from slopewise.terms.text.column import TEXT

# To a number, a code or tokens, and whether it was missing. It lists what training did not see.
CellReader = Callable[[Any, list[Surprises]], tuple[Any, bool]]

_WHOLE = frozenset({int, np.int64, np.int32, np.int16, np.int8, np.uint8})
_NUMBERS = _WHOLE | {float, np.float64, np.float32}
_TEXTS = frozenset({str, np.str_})
_LABELS = _WHOLE | _TEXTS | {bool, np.bool_}
_EXACT = 2.0**53  # up to which a float holds every whole number
_EXACT_IN_SINGLE = 2.0**24  # a frame's float may have been a float32, which prints otherwise
_BARE = Notation(unit="", largest=1.0)


class NotPlain(Exception):
    """The value needs the table's reader: to be parsed, guessed at or refused."""


def cell_reader(feature: Feature, schema: Schema, trained: Usual | None) -> CellReader:
    if feature.is_category:
        return _label_reader(feature, schema)
    if feature.is_text:
        return _text_reader(feature, schema)
    usual = schema.notations.get(feature.name, Notation())
    if usual.kind not in (None, feature.kind) or any(
        map(str.isdigit, "".join(schema.missing_values))
    ):
        raise NotPlain
    is_bare = not units.in_percent(usual.unit) and units.conversion(_BARE, usual) == 1
    parsers: dict[str, Callable[[Any], float]] = {
        "date": partial(days_of, usual=usual),
        "time": hours_of,
    }
    if not (is_bare if feature.kind == "number" else feature.kind in parsers):
        raise NotPlain
    return _number_reader(feature, schema, trained, parsers.get(feature.kind))


def _is_gap(value: Any) -> bool:
    return value is None or (type(value) in _NUMBERS and value != value)


def _number_reader(
    feature: Feature, schema: Schema, trained: Usual | None, parse: Callable[[Any], float] | None
) -> CellReader:
    least, most, smallest = trained.reach if trained else (-_EXACT, _EXACT, 0.0)
    is_filled = schema.missing != "error" and feature.name not in schema.offset_columns
    fill = feature.fill if is_filled else None

    def read(value: Any, surprises: list[Surprises]) -> tuple[float, bool]:
        if parse and not _is_gap(value):
            value = parse(value)
        if type(value) in _NUMBERS and -_EXACT < (number := float(value)) < _EXACT:
            if trained and not (
                least <= number <= most and (abs(number) >= smallest or not number)
            ):
                surprises.append(Surprises(numbers={trained: trained.tally(np.array([number]))}))
            return number, False
        if fill is None or not _is_gap(value):
            raise NotPlain
        if not feature.has_gaps:
            surprises.append(Surprises(missing=Counter([feature.name])))
        return fill, True

    return read


def _is_label(value: Any) -> bool:
    if type(value) is float:
        return value.is_integer() and abs(value) <= _EXACT_IN_SINGLE
    return type(value) in _LABELS and (type(value) is not int or abs(value) < _EXACT)


def _label_reader(feature: Feature, schema: Schema) -> CellReader:
    doubtful = {"", *MISSING, *map(key_of, schema.missing_values)}
    unseen = len(feature.levels)

    def read(value: Any, surprises: list[Surprises]) -> tuple[float, bool]:
        if _is_label(value) and key_of(value) not in doubtful:
            code, is_missing = feature.code_of(value), False
        elif _is_gap(value) and schema.missing != "error":
            code, is_missing, value = feature.missing_code, True, MISSING_LEVEL
        else:
            raise NotPlain
        if code == unseen:
            str(value).encode()  # half of an emoji is for the table's reader to mend
            surprises.append(Surprises(unseen=Counter([(feature.name, str(value))])))
        return code, is_missing

    return read


def _text_reader(feature: Feature, schema: Schema) -> CellReader:
    from slopewise.terms.text.one_text import tokens_of

    absent, with_runs = missing_words(schema.missing_values), feature.kind == TEXT
    is_plain = all(map(str.isascii, absent))  # so that Python lowers them as Arrow does

    def read(value: Any, surprises: list[Surprises]) -> tuple[list[str], bool]:
        text = "" if _is_gap(value) else value
        if type(text) not in _TEXTS or not (is_plain or text.isascii()):
            raise NotPlain
        if text.strip(PADDING).lower() not in absent:
            return tokens_of(text, with_runs), False
        if schema.missing == "error":
            raise NotPlain
        return [], True

    return read
