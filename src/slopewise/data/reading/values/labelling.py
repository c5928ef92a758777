"""From cells to labels, each spelled as the source spells it."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.cells import MISSING
from slopewise.data.reading.tables.strings import distinct, texts, to_numpy
from slopewise.support.arrays import Array, by_counting
from slopewise.support.labels import are_whole_numbers, key_of
from slopewise.terms.columns import Labels

_CODES = ("NA", "Na", "NAN", "NAT")  # Namibia, sodium, and two airports
_REGIONS = {"EMEA", "APAC", "LATAM"}  # beside which NA is North America


def to_labels(
    cells: Any, missing_values: Iterable[str], coded: tuple[Any, Array] | None = None
) -> Labels:
    """A level that a dataframe declares is missing only if the user says so.

    ``coded`` is ``distinct(cells)``, if that is at hand.
    """
    given = set(map(key_of, missing_values))
    if pa.types.is_integer(cells.type) and not (given or cells.null_count):
        counted = by_counting(to_numpy(cells, str(cells.type), 0))
        if counted is not None:
            return Labels(counted[1], counted[0].tolist())
    declared = pa.types.is_dictionary(cells.type)
    words, positions = coded or distinct(cells)
    if pa.types.is_float32(words.type):  # as it prints: 0.1, not 0.10000000149
        words = words.cast(pa.string()).cast(pa.float64())
    column = Labels(positions, words.to_pylist(), declared, declared and cells.type.ordered)
    if pa.types.is_integer(words.type) and not (given or words.null_count):
        return column
    missing = {"", *given, *(() if declared else MISSING)}
    absent = [x is None or x != x or key_of(x) in missing for x in column.labels]
    if not any(absent):
        return column
    renumbered = np.where(absent, -1, np.cumsum(np.logical_not(absent)) - 1)
    labels = [label for label, gone in zip(column.labels, absent, strict=True) if not gone]
    return replace(column, codes=column.looked_up(renumbered, -1), labels=labels)


def codes_among(labels: Collection[object]) -> tuple[str, ...]:
    """The words for a missing value that have the shape of most of these labels."""
    if are_whole_numbers(labels):
        return ()
    others = [text for label in labels if (text := str(label).strip()) not in _CODES]
    if _REGIONS.intersection(others):
        return ("NA",)
    shapes = list(map(_shape, others))
    return tuple(word for word in _CODES if 2 * shapes.count(_shape(word)) > len(shapes) > 1)


def _shape(text: str) -> str | None:
    if not (text.isascii() and text.isalnum()) or text.upper() in ("NO", "YES"):
        return None
    if text.isupper() and len(text) > 1:
        return f"{len(text)} capitals"
    return "symbol" if text.istitle() and len(text) == 2 else None


def with_labels(column: Labels, cells: Any, words: Collection[str]) -> Labels:
    """Take these words, which usually mean that a value is missing, as labels."""
    if not (words and pa.types.is_string(cells.type) and column.missing.any()):
        return column
    found = pc.index_in(pc.utf8_trim_whitespace(cells), texts(words))
    places = to_numpy(found, np.int32, -1)
    codes = np.where(column.missing & (places >= 0), len(column.labels) + places, column.codes)
    return Labels(codes.astype(np.int32), [*column.labels, *words])
