"""Whole columns of Arrow text."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.support.arrays import Array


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
        return pa.array([], pa.string()), np.zeros(0, np.int32)
    positions = [np.asarray(chunk.indices.cast(pa.int32()).fill_null(-1)) for chunk in coded.chunks]
    joined = positions[0] if len(positions) == 1 else np.concatenate(positions)
    return coded.chunk(coded.num_chunks - 1).dictionary, joined


def spread(values: Array, positions: Array, missing: Any) -> Array:
    """From one value for each distinct cell to one for each row."""
    return np.append(values, np.array(missing, values.dtype)).take(positions, mode="wrap")


def is_among(cells: Any, words: Collection[str]) -> Array:
    """Whether each trimmed cell is one of the lower-case ``words``."""
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(list(words), pa.string())))


def matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, pattern)


def rewrite(cells: Any, pattern: str, replacement: str) -> Any:
    return pc.replace_substring_regex(cells, pattern, replacement)
