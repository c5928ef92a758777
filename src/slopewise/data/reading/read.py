"""Open whatever the user has as a table. The content decides the format, not the file's name."""

import gzip
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from slopewise.data.reading import frames, libsvm, text
from slopewise.data.reading.joining import from_file, join
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.table import Table
from slopewise.errors import InputError
from slopewise.support import progress
from slopewise.support.inputs import is_frame
from slopewise.support.notes import quote, unusable

GZIP, PARQUET = b"\x1f\x8b", b"PAR1"
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(data: Any, options: ReadOptions, expected: Expectation | None = None) -> Table:
    """``data`` is a list of paths, a dataframe, or rows without names."""
    if not (isinstance(data, list) and data and isinstance(data[0], Path)):
        return frames.from_frame(data) if is_frame(data) else frames.from_rows(data)
    progress.report("Reading")
    if len(data) == 1:
        return read_file(data[0], options, expected)
    table = join(
        [from_file(partial(read_file, path, options, expected), str(path)) for path in data]
    )
    return replace(table, assumed=(f"{len(data):,} files", *table.assumed))


def read_file(path: Path, options: ReadOptions, expected: Expectation | None = None) -> Table:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise unusable("read", path, error) from None
    return read_bytes(content, options, expected)


def read_bytes(content: bytes, options: ReadOptions, expected: Expectation | None = None) -> Table:
    if content.startswith(GZIP):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"The gzip file is damaged: {error}.") from None
    if content.startswith(WORKBOOK):
        from slopewise.data.reading.workbook import read_workbook

        return read_workbook(content, options, expected)
    if options.sheet is not None:
        raise InputError("A sheet was named, but the file is not a workbook.")
    if content.startswith(PARQUET) and b"\0" in content[:4096] + content[-8:]:
        return _read_parquet(content)
    encoding = text.find_encoding(content, options)
    content = text.to_utf8(content, encoding)
    if content[:1024].count(b"\0") > 2:
        raise InputError("This is not a text file, a Parquet file or a workbook.")
    if options.separator is None and libsvm.is_libsvm(content):
        return libsvm.read_libsvm(content, options.skip_bad_rows)
    table = text.read_text(content, options, expected)
    return table if encoding == "utf-8" else replace(table, assumed=(encoding, *table.assumed))


def _read_parquet(content: bytes) -> Table:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {quote(error, 100)}.") from None
    return replace(frames.from_arrow(table), assumed=("Parquet",))
