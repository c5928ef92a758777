"""How much memory it takes to fit files without streaming them."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

from slopewise.data.reading.formats import columnar, statistical
from slopewise.data.reading.formats.detection import FileFormat, binary_format, identify
from slopewise.data.reading.layout.joining import from_file
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.unpacking import Content, unpacked
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.system import memory

_TEXT_GROWTH = 6  # bytes of memory for each byte of text, at the peak
_VALUE_GROWTH = 4  # and for each byte of values that are already typed
# A file is refused by these, so they are below the least that was measured.
_LEAST_GROWTH = {FileFormat.JSON: 4, FileFormat.LIBSVM: 5}
_LEAST_SHEET_GROWTH = 2  # for each byte of a sheet's XML
_LEAST_CELL_BYTES = 16  # in a file of Stata, SPSS or SAS
_MOST_GROWTH = 100  # a file that is smaller than this share of the memory needs no look
_STREAMED = {FileFormat.TEXT, FileFormat.JSON_LINES, FileFormat.PARQUET, FileFormat.FEATHER}


def must_stream(files: list[Path], options: ReadOptions, budget: int) -> bool:
    """A LIBSVM file is one sparse matrix, and never streamed."""
    if memory_needed(files, budget) <= budget:
        return False
    return len(files) > 1 or identify(files[0], options).format is not FileFormat.LIBSVM


def are_delimited(files: list[Path], options: ReadOptions) -> bool:
    found = (from_file(partial(identify, x, options), str(x) if files[1:] else None) for x in files)
    return all(one.format is FileFormat.TEXT for one in found)


def check_whole_files(files: list[Path], options: ReadOptions, most: int) -> None:
    """Refuse a file that cannot be streamed, if it would take more than ``most`` bytes."""
    for path in filter(Path.is_file, files):
        from_file(partial(_check_whole, path, options, most), str(path) if len(files) > 1 else None)


def _check_whole(path: Path, options: ReadOptions, most: int) -> None:
    with unpacked(path) as content:
        if content.packing is None and content.stored_size * _MOST_GROWTH <= most:
            return
        kind = identify(path, options).format
        if kind not in _STREAMED and any(x > most for x in _needs(path, content, kind, options)):
            raise InputError(
                f"This is {kind.value}, which cannot be streamed, and reading it whole would take "
                f"more than the {most / 1e6:,.0f} MB allowed. Raise --memory, or save it as CSV, "
                "JSON Lines or Parquet."
            )


def _needs(path: Path, content: Content, kind: FileFormat, options: ReadOptions) -> Iterator[int]:
    """Sizes of memory that reading the file whole is sure to take."""
    sizes = accumulate(map(len, content.blocks())) if content.packing else [content.stored_size]
    yield from (size * _LEAST_GROWTH.get(kind, 1) for size in sizes)
    if content.packing is None and kind in statistical.READERS:
        yield statistical.count_cells(path, kind, options.encoding) * _LEAST_CELL_BYTES
    elif content.packing is None and kind is FileFormat.WORKBOOK:
        from slopewise.data.reading.formats.workbook import sheet_bytes

        yield sheet_bytes(content.read(), options.sheet) * _LEAST_SHEET_GROWTH


def memory_needed(files: list[Path], enough: int | None = None) -> int:
    """Compressed files are unpacked to be measured, but only until the total passes ``enough``,
    which is the machine's memory unless given.
    """
    most, total = enough or memory.installed(), 0
    for path in filter(Path.is_file, files):
        shares, name = _shares(path), str(path) if len(files) > 1 else None
        while (share := from_file(partial(next, shares, None), name)) is not None:
            total += share
            if total > most:
                return total
    return total


def _shares(path: Path) -> Iterator[int]:
    with unpacked(path) as content:
        if content.packing is not None:
            size = 0
            for block in content.blocks():
                size += len(block)
                is_too_much = size > limits.most_unpacked(content.stored_size)
                yield sys.maxsize if is_too_much else len(block) * _TEXT_GROWTH
            return
        kind = binary_format(content.read(1 << 13))
    if kind is FileFormat.PARQUET:
        yield columnar.parquet_bytes(path) * _VALUE_GROWTH
    elif kind is FileFormat.FEATHER:
        yield from (size * _VALUE_GROWTH for size in columnar.feather_sizes(path))
    else:
        yield content.stored_size * _TEXT_GROWTH
