"""How much memory it takes to fit files without streaming them."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from slopewise.data.reading import columnar
from slopewise.data.reading.formats import FileFormat, binary_format
from slopewise.data.reading.joining import from_file
from slopewise.data.reading.unpacking import unpacked
from slopewise.support import limits, memory

_TEXT_GROWTH = 6  # bytes of memory for each byte of text, at the peak
_VALUE_GROWTH = 4  # and for each byte of values that are already typed


def memory_needed(files: list[Path], enough: int | None = None) -> int:
    """A pipe, which cannot be measured, counts nothing.

    Compressed files are unpacked to be measured, but only until the total passes ``enough``,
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
