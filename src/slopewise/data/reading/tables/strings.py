"""Whole columns of Arrow text, and the way between Arrow and NumPy.

PyArrow's own conversions (``array``, ``scalar``, ``to_numpy``) import pandas where it is installed,
which takes longer than a small fit. These go through the buffers.
"""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.support.arrays import Array


def texts(words: Iterable[str]) -> Any:
    encoded = [word.encode(errors="replace") for word in words]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def take(cells: Any, rows: Array) -> Any:
    rows = np.ascontiguousarray(rows, np.int64)
    return cells.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)]))


def floats(cells: Any) -> Array:
    """NaN for null."""
    return to_numpy(_as(pa.float64(), cells), np.float64, np.nan)


def _as(kind: Any, cells: Any) -> Any:
    return cells if cells.type == kind else cells.cast(kind, safe=False)


def from_floats(values: Array) -> Any:
    """A column with null for NaN."""
    values = np.ascontiguousarray(values, np.float64)
    present = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    buffers = [present, pa.py_buffer(values)]
    return pa.chunked_array([pa.Array.from_buffers(pa.float64(), len(values), buffers)])


def flags(cells: Any) -> Array:
    """False for null."""
    return to_numpy(cells.cast(pa.uint8()), np.bool_, False)


def to_numpy(cells: Any, dtype: Any, missing: Any) -> Array:
    parts = []
    for chunk in filter(len, getattr(cells, "chunks", [cells])):
        values = np.frombuffer(chunk.buffers()[1], dtype, chunk.offset + len(chunk))[chunk.offset :]
        values.flags.writeable = False  # the memory may be the user's
        if chunk.null_count:
            values = np.where(flags(chunk.is_valid()), values, missing)
        parts.append(values)
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0, dtype), *parts])


def blank_unless(cells: Any, wanted: Any) -> Any:
    return pc.if_else(wanted, cells, pa.nulls(1, cells.type)[0])


def contains_byte(cells: Any, byte: bytes) -> bool:
    """Scan the raw bytes, which is many times faster than matching cell by cell."""
    for chunk in cells.chunks:
        _, offsets, content = chunk.buffers()
        if content is not None and len(chunk):
            ends = np.frombuffer(offsets, np.int32)[[chunk.offset, chunk.offset + len(chunk)]]
            if (np.frombuffer(content, np.uint8)[ends[0] : ends[1]] == ord(byte)).any():
                return True
    return False


def distinct(cells: Any) -> tuple[Any, Array]:
    """The distinct values, and each row's position among them: -1 for null."""
    coded = (
        cells.unify_dictionaries()
        if pa.types.is_dictionary(cells.type)
        else cells.dictionary_encode()
    )
    if not coded.num_chunks:
        return texts([]), np.zeros(0, np.int32)
    indices = pa.chunked_array([_as(pa.int32(), chunk.indices) for chunk in coded.chunks])
    return coded.chunk(coded.num_chunks - 1).dictionary, to_numpy(indices, np.int32, -1)


def spread(values: Array, positions: Array, missing: Any) -> Array:
    """From one value for each distinct cell to one for each row."""
    return np.append(values, np.array(missing, values.dtype)).take(positions, mode="wrap")


def is_among(cells: Any, words: Collection[str]) -> Array:
    """Whether each trimmed cell is one of the lower-case ``words``."""
    return flags(pc.is_in(pc.utf8_lower(cells), _kept_texts(frozenset(words))))


_kept_texts = lru_cache(16)(texts)


def equals(cells: Any, text: str) -> Array:
    return flags(pc.equal(cells, texts([text])[0]))


def matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, pattern)


def rewrite(cells: Any, pattern: str, replacement: str) -> Any:
    return pc.replace_substring_regex(cells, pattern, replacement)
