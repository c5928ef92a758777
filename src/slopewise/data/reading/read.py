"""Open whatever the user has as a table. The content decides the format, not the file's name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slopewise.data.reading.delimited import text
from slopewise.data.reading.delimited.lines import check_line_lengths, to_utf8
from slopewise.data.reading.formats import columnar, frames, json_records, libsvm, statistical
from slopewise.data.reading.formats.detection import FileFormat, Identity, check_options, identify
from slopewise.data.reading.formats.partitions import partition_values, with_partition
from slopewise.data.reading.layout.joining import from_file, join
from slopewise.data.reading.layout.subtotals import without_subtotals
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.unpacking import Origin, unpacked
from slopewise.support.inputs import is_frame
from slopewise.support.system import progress

_COLUMNAR = {FileFormat.PARQUET: columnar.read_parquet, FileFormat.FEATHER: columnar.read_feather}


def read_table(data: Any, options: ReadOptions, expected: Expectation | None = None) -> Table:
    """``data`` is a list of paths, a dataframe, or rows without names."""
    if not (isinstance(data, list) and data and isinstance(data[0], Path)):
        check_options(options, None)
        return frames.from_frame(data) if is_frame(data) else frames.from_rows(data)
    progress.report("Reading")
    tables = []
    for path, values in zip(data, partition_values(data, expected), strict=True):
        name = str(path) if len(data) > 1 else None
        read = partial(read_file, path, options, expected)
        table = from_file(partial(checked, read, options, expected), name)
        tables.append(with_partition(table, values))
    if len(tables) == 1:
        return tables[0]
    return noting(join(tables), f"{len(data):,} files")


def checked(read: Callable[[], Table], options: ReadOptions, expected: Expectation | None) -> Table:
    """Rows to predict are all kept, so that none shifts."""
    return read() if expected else without_subtotals(read(), options.skip_bad_rows)


def noting(table: Table, *assumed: str) -> Table:
    return replace(table, assumed=(*assumed, *table.assumed))


def encoding_in_words(identity: Identity) -> tuple[str, ...]:
    """Nothing for plain ASCII, where there was no choice to make."""
    return () if identity.encoding == "utf-8" and identity.head.isascii() else (identity.encoding,)


def read_file(origin: Origin, options: ReadOptions, expected: Expectation | None = None) -> Table:
    identity = identify(origin, options, expected)
    kind, needed = identity.format, expected.names if expected else ()
    if kind in _COLUMNAR and not identity.is_packed:
        return _COLUMNAR[kind](origin, needed)
    with unpacked(origin) as content:
        data = content.whole()
    if kind in _COLUMNAR:
        table = _COLUMNAR[kind](data, needed)
    elif kind in statistical.READERS:
        table = statistical.read_statistical(data, kind, options.encoding, expected)
    elif kind is FileFormat.WORKBOOK:
        from slopewise.data.reading.formats.workbook import read_workbook

        table = read_workbook(data, options, expected)
    else:
        table = _read_text(to_utf8(data, identity.encoding), kind, options, expected)
    return noting(table, *content.assumed, *encoding_in_words(identity))


def _read_text(
    data: bytes, kind: FileFormat, options: ReadOptions, expected: Expectation | None
) -> Table:
    if kind is FileFormat.JSON:
        return json_records.read_document(data)
    check_line_lengths(data)
    if kind is FileFormat.JSON_LINES:
        return json_records.read_lines(data, options.skip_bad_rows)
    if kind is FileFormat.LIBSVM:
        return libsvm.read_libsvm(data, options.skip_bad_rows, needs_labels=expected is None)
    return text.read_text(data, options, expected)
