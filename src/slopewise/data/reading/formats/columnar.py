"""Parquet and Feather files, whole or in parts."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from slopewise.data.reading.formats import frames
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.unpacking import Origin
from slopewise.errors import InputError
from slopewise.support.notes import quote

_ROWS_SAMPLED = 32
_LEAST_ROWS = 64
_EXTENSIONS = threading.Lock()  # Arrow has one register of types for the process


@contextlib.contextmanager
def _checked(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The {name} file is damaged: {quote(error, 100)}.") from None


def _table(name: str, rows: Any, needed: Collection[str], first: int = 0) -> Table:
    is_batch = isinstance(rows, pa.RecordBatch)
    table = frames.from_arrow(pa.Table.from_batches([rows]) if is_batch else rows, needed)
    return replace(
        table, assumed=(name, *table.assumed), place=lambda row: f"row {first + row + 1}"
    )


def _source(origin: Origin) -> Any:
    return pa.BufferReader(origin) if isinstance(origin, bytes) else pa.OSFile(str(origin))


def _parquet(origin: Origin, **options: Any) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(
        _source(origin),
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # in nanoseconds, years after 2262 would wrap around
        **options,
    )


def _streamed_parquet(path: Path) -> Any:
    return _parquet(path, buffer_size=1 << 16, pre_buffer=False)


def read_parquet(origin: Origin, needed: Collection[str]) -> Table:
    with _checked("Parquet"):
        return _table("Parquet", _parquet(origin).read(), needed)


def parquet_bytes(path: Path) -> int:
    """The size of the values, once they are read."""
    with _checked("Parquet"):
        file = _streamed_parquet(path)
        return int(file.metadata.num_rows * _row_bytes(file))


def _row_bytes(file: Any) -> int:
    """Text and lists are sampled: a long value that is repeated takes no room in the file."""
    schema = file.schema_arrow
    varying = [field.name for field in schema if not pa.types.is_primitive(field.type)]
    size = 8 * (len(schema) - len(varying))
    if varying and file.metadata.num_rows:
        sample = next(file.iter_batches(_ROWS_SAMPLED, columns=varying, use_threads=False))
        size += sum(
            8
            if pa.types.is_dictionary(cells.type)
            else max(8, cells.get_total_buffer_size() // len(cells))
            for cells in sample.columns
        )
    return max(size, 1)


def parquet_readers(
    path: Path, size: int, needed: Collection[str], by_name: bool
) -> Iterator[Callable[[], Table]]:
    with _checked("Parquet"):
        file, first = _streamed_parquet(path), 0
        if not file.metadata.num_rows:
            yield partial(read_parquet, path, needed)
        elif by_name:
            for group in range(file.num_row_groups):
                yield partial(_read_row_group, path, group, needed, first)
                first += file.metadata.row_group(group).num_rows
        else:
            for batch in file.iter_batches(max(size // _row_bytes(file), _LEAST_ROWS)):
                yield partial(_table, "Parquet", batch, needed, first)
                first += len(batch)


def _read_row_group(path: Path, group: int, needed: Collection[str], first: int) -> Table:
    with _checked("Parquet"):
        return _table("Parquet", _parquet(path).read_row_group(group), needed, first)


def _feather(origin: Origin) -> Any:
    """Arrow's file format, or its stream format."""
    source = _source(origin)
    is_file = source.read(6) == b"ARROW1"
    source.seek(0)
    open_reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
    with _EXTENSIONS:
        try:
            return open_reader(source)
        except TypeError:  # pandas cannot load its own type for categories of intervals
            source.seek(0)
            with _without_pandas_types():
                return open_reader(source)


@contextlib.contextmanager
def _without_pandas_types() -> Iterator[None]:
    import pandas as pd

    samples = pd.interval_range(0, 1), pd.period_range("2000", periods=1, freq="D")
    with contextlib.ExitStack() as stack:
        for kind in [pa.array(sample.array).type for sample in samples]:
            pa.unregister_extension_type(kind.extension_name)
            stack.callback(pa.register_extension_type, kind)
        yield


def _batches(reader: Any) -> Iterator[Any]:
    is_stream = isinstance(reader, pa.RecordBatchReader)
    for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
        batch.validate(full=True)  # the file's offsets are used as they are
        yield batch


def read_feather(origin: Origin, needed: Collection[str]) -> Table:
    with _checked("Feather"):
        reader = _feather(origin)
        return _table("Feather", pa.Table.from_batches(_batches(reader), reader.schema), needed)


def feather_sizes(path: Path) -> Iterator[int]:
    """The size of each batch's values, once they are read."""
    with _checked("Feather"):
        yield from map(_batch_bytes, _batches(_feather(path)))


def _batch_bytes(batch: Any) -> int:
    """Not by ``nbytes``, which PyArrow 21 cannot find for views of strings."""
    return int(max(batch.get_total_buffer_size(), 8 * batch.num_rows * batch.num_columns, 1))


def feather_readers(
    path: Path, size: int, needed: Collection[str], by_name: bool
) -> Iterator[Callable[[], Table]]:
    with _checked("Feather"):
        reader, first = _feather(path), 0
        if by_name and isinstance(reader, pa.RecordBatchReader):  # it cannot be entered midway
            yield partial(read_feather, path, needed)
            return
        for number, batch in enumerate(_batches(reader)):
            if by_name:
                yield partial(_read_batch, path, number, needed, first)
            else:
                step = max(size * len(batch) // _batch_bytes(batch), _LEAST_ROWS)
                for start in range(0, len(batch), step):
                    rows = batch.slice(start, step)
                    yield partial(_table, "Feather", rows, needed, first + start)
            first += len(batch)
        if not first:
            yield partial(read_feather, path, needed)


def _read_batch(path: Path, number: int, needed: Collection[str], first: int) -> Table:
    with _checked("Feather"):
        return _table("Feather", _feather(path).get_batch(number), needed, first)
