"""Write predictions as CSV, TSV, JSON, JSON Lines or Parquet, a table at a time."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from slopewise.model.scoring.columns import with_kept
from slopewise.reporting.spreadsheets import as_text, write_csv
from slopewise.support.arrays import Array
from slopewise.support.plain import to_plain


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
    return as_text(column) if kind == pa.string() else column.cast(kind)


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


WRITERS: dict[str, Callable[[Iterable[Any], IO[bytes], bool], None]] = {
    "csv": write_csv,
    "tsv": partial(write_csv, separator="\t"),
    "json": write_json,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
}
