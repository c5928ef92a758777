"""A column of lists of numbers, as one matrix."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import flags, floats, to_numpy
from slopewise.data.reading.tables.table import Damage
from slopewise.data.reading.values.findings import Findings, is_numeric
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import count, quote
from slopewise.terms.columns import Vectors

_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def holds_vectors(cells: Any) -> bool:
    return isinstance(cells.type, _LISTS) and is_numeric(cells.type.value_type)


def read_vectors(findings: Findings, name: str, usual: Notation | None) -> Vectors:
    """The length is that of the training data, of the file's other parts, or of most rows."""
    cells = findings.table.columns[name]
    lengths = _lengths(findings, name)
    known = (usual or Notation()).length or findings.settled.get(name, Notation()).length
    length = known or int(np.argmax(np.bincount(lengths[lengths > 0], minlength=1)))
    findings.notations[name] = Notation(length=length or None)
    odd = (lengths >= 0) & (lengths != length)
    for row in np.flatnonzero(odd).tolist():
        others = f"the model has {length:,}" if usual else f"other rows have {length:,}"
        _refuse(findings, name, row, f"has {count(lengths[row], 'number')}, and {others}")
    if not (length and (is_listed := lengths == length).any()):
        return Vectors(np.full((len(cells), length), np.nan), np.ones(len(cells), bool))
    values = listed = _numbers(pc.list_flatten(cells))
    if not is_listed.all():
        listed = listed[np.repeat(is_listed, np.maximum(lengths, 0))] if odd.any() else listed
        values = np.full((len(cells), length), np.nan, listed.dtype)
        values[is_listed] = listed.reshape(-1, length)
    values = values.reshape(-1, length)
    return Vectors(values, _missing(findings, name, values))


def _lengths(findings: Findings, name: str) -> Array:
    """-1 where there is no list. An empty column has whatever type its source fell back on."""
    cells = findings.table.columns[name]
    is_blank = isinstance(cells.type, _LISTS) and pa.types.is_null(cells.type.value_type)
    if holds_vectors(cells) or is_blank:
        return to_numpy(pc.list_value_length(cells).cast(pa.int64()), np.int64, -1)
    if (filled := ~flags(cells.is_null(nan_is_null=True))).any():
        row = int(np.argmax(filled))
        raise findings.error(name, row, "is not a list of numbers, as the model needs.")
    return np.full(len(cells), -1)


def _numbers(elements: Any) -> Array:
    """A view, if they are floats in one piece."""
    is_single = pa.types.is_float32(elements.type)
    return to_numpy(elements, np.float32, np.nan) if is_single else floats(elements)


def _missing(findings: Findings, name: str, values: Array) -> Array:
    """A list of nothing but gaps is a gap."""
    with np.errstate(over="ignore", invalid="ignore"):
        doubtful = np.flatnonzero(~np.isfinite(values.sum(axis=1)))
    own, missing = values[doubtful], np.zeros(len(values), bool)
    missing[doubtful] = ~np.isfinite(own).all(axis=1)
    for row in doubtful[missing[doubtful] & ~np.isnan(own).all(axis=1)].tolist():
        at = int(np.argmin(np.isfinite(values[row])))
        _refuse(findings, name, row, f"has no finite number at [{at}]")
    return missing


def _refuse(findings: Findings, name: str, row: int, fault: str) -> None:
    """Or set the row aside, if that was asked for."""
    reason = f"{findings.table.where(row)}, column {quote(name)}: the list {fault}."
    damage = Damage(findings.table.place(row), reason)
    if not findings.options.skip_bad_rows:
        cure = "Mend it, or pass --skip-bad-rows, or leave the column out with --ignore."
        raise InputError(f"{damage.reason} {cure}", column=name, place=damage.place)
    findings.damaged.setdefault(row, damage)
