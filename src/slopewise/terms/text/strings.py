"""Arrow's large strings to NumPy and back, by buffers: Arrow's own ways would import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import mixed


def content_of(strings: Any) -> tuple[Array, Array]:
    """The offset of each string and of the end, from 0; and the bytes."""
    if not len(strings):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    _, offsets, content = strings.buffers()
    own = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return own - own[0], np.frombuffer(content or b"", np.uint8)[own[0] : own[-1]]


def from_content(offsets: Array, content: Array | bytes) -> Any:
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def from_strings(texts: Sequence[str]) -> Any:
    content = "".join(texts).encode()
    firsts = np.flatnonzero(np.frombuffer(content, np.uint8) & 0xC0 != 0x80)
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
    return from_content(np.append(firsts, len(content))[np.append(0, ends)], content)


def take(strings: Any, places: Array) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(places, np.int64))
    return strings.take(pa.Array.from_buffers(pa.int64(), len(places), [None, buffer]))


def joined(*parts: Any) -> Any:
    """String by string. A part that is a ``str`` is the same for all."""
    own = [from_strings([part])[0] if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*own)


def numbers_of(cells: Any) -> Array:
    """A view of Arrow numbers, none of which is null."""
    return np.from_dlpack(cells)


def ordered(strings: Any) -> Array:
    """The places that would sort them."""
    return numbers_of(pc.sort_indices(strings))


def numbered(strings: Any) -> tuple[Any, Array]:
    """The distinct strings, sorted; and the place of each string among them."""
    coded = strings.dictionary_encode()
    order = ordered(coded.dictionary)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return take(coded.dictionary, order), ranks.take(numbers_of(coded.indices))


def hashes_of(strings: Any) -> Array:
    """None may be empty."""
    offsets, content = content_of(strings)
    places = np.arange(len(content)) - np.repeat(offsets[:-1], np.diff(offsets))
    return mixed(np.add.reduceat(mixed(256 * places + content), offsets[:-1]))


def places_among(strings: Any, known: Any) -> Array:
    """Of each string, or -1."""
    found = pc.index_in(strings, known)
    is_known = numbers_of(found.is_valid().cast(pa.uint8())) > 0
    places = np.full(len(strings), -1, np.int32)
    places[is_known] = numbers_of(found.drop_null())
    return places
