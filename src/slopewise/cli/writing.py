"""Write predictions as CSV, JSON or Parquet, a table at a time."""

import json
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.strings import matches, rewrite
from slopewise.support.arrays import Array
from slopewise.support.plain import to_plain

_FORMULA = r"^[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|^[\t\r]"
_NUMBER = r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*$"


def to_table(kept: dict[str, Any], results: dict[str, Array], blank: Iterable[int]) -> Any:
    """A kept column yields its name to a result. Rows in ``blank`` get no results."""
    mask = np.zeros(len(next(iter(results.values()))), dtype=bool)
    mask[list(blank)] = True
    columns = {f"input_{name}" if name in results else name: cells for name, cells in kept.items()}
    return pa.table(
        columns | {name: pa.array(values, mask=mask) for name, values in results.items()}
    )


def write_parquet(tables: Iterable[Any], stream: IO[bytes], _for_terminal: bool) -> None:
    import pyarrow.parquet

    writer = None
    try:
        for table in tables:
            writer = writer or pyarrow.parquet.ParquetWriter(stream, table.schema)
            writer.write_table(table.cast(writer.schema))
    finally:
        if writer is not None:
            writer.close()


def write_json(tables: Iterable[Any], stream: IO[bytes], _for_terminal: bool) -> None:
    """A list with one object for each row."""
    rows = (
        row for table in tables for batch in table.to_batches(1 << 14) for row in batch.to_pylist()
    )
    stream.write(b"[")
    for number, row in enumerate(rows):
        stream.write(
            (b",\n" if number else b"\n") + json.dumps(to_plain(row), default=str).encode()
        )
    stream.write(b"\n]\n")


def write_csv(tables: Iterable[Any], stream: IO[bytes], for_terminal: bool) -> None:
    for number, table in enumerate(tables):
        if number == 0:
            header = _as_cells(pa.array(table.column_names, pa.string()), for_terminal)
            stream.write(",".join(header.to_pylist()).encode() + b"\n")
        for batch in table.to_batches(1 << 16):
            cells = [_as_cells(column, for_terminal) for column in batch.columns]
            lines = pc.binary_join_element_wise(*cells, ",")
            lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # an empty line would be no row
            stream.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def _as_cells(column: Any, for_terminal: bool) -> Any:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False").fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.string()).fill_null("")
    if pa.types.is_nested(column.type):
        column = pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
        )
    text = column.cast(pa.string()).fill_null("")
    if for_terminal:
        text = rewrite(text, r"[\x00-\x1f\x7f-\x9f]", "\ufffd")
    # A leading apostrophe makes a spreadsheet show the text instead of running it.
    risky = pc.and_(matches(text, _FORMULA), pc.invert(matches(text, _NUMBER)))
    text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(matches(text, r'[",;\t\r\n]'), quoted, text)
