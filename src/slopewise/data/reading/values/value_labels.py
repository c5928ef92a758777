"""Columns that a Stata, SPSS or SAS file stores as codes, and shows as labels or dates."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from slopewise.data.reading.tables.arrow_types import categories_of
from slopewise.data.reading.tables.cells import MISSING_NUMBER
from slopewise.data.reading.tables.strings import texts
from slopewise.data.reading.tables.table import Coded, Table
from slopewise.data.reading.values.numbers import read_numbers
from slopewise.support.arrays import Array
from slopewise.support.labels import LabelIndex


def used_codes(cells: Any) -> list[Any]:
    return sorted(set(cells.unique().to_pylist()) - {None, ""})


def labelled(column: Coded) -> Any:
    """Categories, in the order of their codes."""
    codes, used = column.codes, used_codes(column.codes)
    names = texts(_names(column.labels, used))
    return categories_of(codes, pa.array(used, codes.type), names, ordered=True)


def _names(labels: Mapping[Any, str], codes: Iterable[Any]) -> list[str]:
    """Codes that share a label stay apart, as does one without a label from one that spells it."""
    uses = Counter(labels.values())
    own = {code: x if uses[x] == 1 else f"{x} ({_plain(code)})" for code, x in labels.items()}
    bare = "code {}" if np.isfinite(label_numbers(labels)).any() else "{}"
    return [own[code] if code in own else bare.format(_plain(code)) for code in codes]


def _plain(code: Any) -> Any:
    return int(code) if isinstance(code, float) and code.is_integer() else code


def label_numbers(labels: Mapping[Any, str]) -> Array:
    """The number that each label spells, or NaN."""
    if not labels:
        return np.zeros(0)
    return read_numbers(pa.chunked_array([texts(labels.values())]), MISSING_NUMBER).under(".")


def as_learned(table: Table, learned: Mapping[str, LabelIndex]) -> Table:
    """Each coded column as codes or as labels, whichever its levels were in training."""
    columns = dict(table.columns)
    for name, levels in learned.items():
        if (own := table.find(name)) is not None and own in table.coded:
            columns[own] = _best_known(columns[own], table.coded[own], levels)
    return replace(table, columns=columns)


def _best_known(shown: Any, column: Coded, levels: LabelIndex) -> Any:
    def known(names: Iterable[Any]) -> int:
        return sum(levels.find(name) is not None for name in names)

    # Unused labels count too, so that the rows that a file happens to have do not decide.
    codes = {*used_codes(column.codes), *column.labels}
    if not column.labels:
        return column.codes if known(codes) > known(used_codes(shown)) else shown
    if pa.types.is_dictionary(shown.type) and shown.type.ordered:  # every code has a label
        are_values = np.isfinite(label_numbers(column.labels)).all()
        is_bare = not are_values and known(codes) > known(_names(column.labels, codes))
        return column.codes if is_bare else shown
    return shown if known(codes) > known(_names(column.labels, codes)) else labelled(column)
