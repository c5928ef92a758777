"""Write predictions as CSV, TSV, JSON, JSON Lines or Parquet, a table at a time."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.strings import matches, rewrite
from slopewise.model.scoring.columns import with_kept
from slopewise.support.arrays import Array
from slopewise.support.plain import to_plain

_FORMULA = r"^[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|^[\t\r]"
_NUMBER = r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*$"


def to_table(kept: dict[str, Any], results: dict[str, Array], blank: Iterable[int]) -> Any:
    """Rows in ``blank`` get no results."""
    mask = np.zeros(len(next(iter(results.values()))), dtype=bool)
    mask[list(blank)] = True
    return pa.table(with_kept(kept, {name: pa.array(x, mask=mask) for name, x in results.items()}))


def write_parquet(tables: Iterable[Any], stream: IO[bytes], _for_terminal: bool) -> None:
    """A column has one type, which is known only once the last table has come."""
    import pyarrow.parquet

    with tempfile.SpooledTemporaryFile(1 << 25) as spool:
        schemas = []
        for table in tables:
            schemas.append(table.schema)
            with pa.ipc.new_stream(spool, table.schema) as writer:
                writer.write_table(table)

        def again() -> Iterator[Any]:
            spool.seek(0)
            return (pa.ipc.open_stream(spool).read_all() for _ in schemas)

        schema = pa.schema(_common(same, again) for same in zip(*schemas, strict=True))
        with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
            for table in again():
                columns = map(_as_type, table.columns, schema.types)
                writer.write_table(pa.table(list(columns), schema=schema))


def _common(fields: tuple[Any, ...], tables: Callable[[], Iterator[Any]]) -> Any:
    """Of a type that holds all the column's values exactly: text, if no other does."""
    if len({field.type for field in fields}) == 1:
        return fields[0]
    try:
        each = [pa.schema([field]) for field in fields]
        (common,) = pa.unify_schemas(each, promote_options="permissive")
        for table in tables():
            table[common.name].cast(common.type)  # which refuses to round
    except pa.ArrowException:
        return fields[0].with_type(pa.string())
    return common


def _as_type(column: Any, kind: Any) -> Any:
    return _as_text(column) if kind == pa.string() else column.cast(kind)


def _objects(tables: Iterable[Any]) -> Iterator[bytes]:
    for table in tables:
        for batch in table.to_batches(1 << 14):
            for row in batch.to_pylist():
                yield json.dumps(to_plain(row), default=str).encode()


def write_json(tables: Iterable[Any], stream: IO[bytes], _for_terminal: bool) -> None:
    """A list with one object for each row."""
    stream.write(b"[")
    for number, row in enumerate(_objects(tables)):
        stream.write((b",\n" if number else b"\n") + row)
    stream.write(b"\n]\n")


def write_json_lines(tables: Iterable[Any], stream: IO[bytes], _for_terminal: bool) -> None:
    for row in _objects(tables):
        stream.write(row + b"\n")


def write_csv(
    tables: Iterable[Any], stream: IO[bytes], for_terminal: bool, separator: str = ","
) -> None:
    for number, table in enumerate(tables):
        if number == 0:
            header = _as_cells(pa.array(table.column_names, pa.string()), for_terminal)
            stream.write(separator.join(header.to_pylist()).encode() + b"\n")
        for batch in table.to_batches(1 << 16):
            cells = [_as_cells(column, for_terminal) for column in batch.columns]
            lines = pc.binary_join_element_wise(*cells, separator)
            lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # an empty line would be no row
            stream.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


WRITERS: dict[str, Callable[[Iterable[Any], IO[bytes], bool], None]] = {
    "csv": write_csv,
    "tsv": partial(write_csv, separator="\t"),
    "json": write_json,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
}


def _as_text(column: Any) -> Any:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_nested(column.type):
        return pa.array([None if x is None else str(x) for x in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _as_cells(column: Any, for_terminal: bool) -> Any:
    text = _as_text(column).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    if for_terminal:
        text = rewrite(text, r"[\x00-\x1f\x7f-\x9f]", "\ufffd")
    # A leading apostrophe makes a spreadsheet show the text instead of running it.
    risky = pc.and_(matches(text, _FORMULA), pc.invert(matches(text, _NUMBER)))
    text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(matches(text, r'[",;\t\r\n]'), quoted, text)
