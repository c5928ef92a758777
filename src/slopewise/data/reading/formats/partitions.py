"""Columns that are kept in the names of folders, as in ``sales/year=2024/part-0.parquet``."""

import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from slopewise.data.reading.options import Expectation
from slopewise.data.reading.tables.table import Table, clean_name
from slopewise.support.notes import listing, quote

_NULL = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def partition_values(files: list[Path], expected: Expectation | None) -> list[dict[str, Any]]:
    """For each file, an Arrow scalar by column.

    A folder above all the files says nothing of their rows, unless a model needs that column.
    """
    found = [_named_in(path) for path in files]
    needed = () if expected is None else expected.names
    columns = {}
    for name in dict.fromkeys(name for values in found for name in values):
        texts = [values.get(name) for values in found]
        if len(set(texts)) > 1 or name in needed:
            columns[name] = _typed(texts)
    return [{name: cells[at] for name, cells in columns.items()} for at in range(len(files))]


def with_partition(table: Table, values: dict[str, Any]) -> Table:
    """The new columns come first, so that a file's last column stays the last."""
    added = {
        name: pa.chunked_array([pa.repeat(value, table.rows)])
        for name, value in values.items()
        if table.find(name) is None
    }
    if not added:
        return table
    assumed = (*table.assumed, f"{listing(map(quote, added))} from the folders' names")
    return replace(table, columns=added | table.columns, assumed=assumed)


def _named_in(path: Path) -> dict[str, str | None]:
    folders = takewhile(lambda name: "=" in name[1:], reversed(path.absolute().parent.parts))
    pairs = reversed([name.split("=", 1) for name in folders])
    return {clean_name(unquote(k)): None if v in (_NULL, "") else unquote(v) for k, v in pairs}


def _typed(texts: list[str | None]) -> Any:
    cells = pa.array(texts, pa.string())
    for pattern, kind in ((_WHOLE, pa.int64()), (_DECIMAL, pa.float64())):
        if all(text is None or pattern.fullmatch(text) for text in texts):
            return cells.cast(kind)
    return cells
