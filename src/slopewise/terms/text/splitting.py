"""Cells to words, by whole arrays of bytes and on all threads.

A word is a run of letters and digits, or one symbol; in lower case, with its accents composed.
"""

import unicodedata
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_map
from slopewise.terms.text.alphabet import LETTER, SPACE, SPACE_CHARACTERS, classes_of
from slopewise.terms.text.strings import (
    content_of,
    from_content,
    from_strings,
    numbered,
    numbers_of,
    take,
)

_PIECE_BYTES = 1 << 21
_BYTE_CLASSES = classes_of(np.arange(128)).tobytes() + bytes([LETTER]) * 128


@dataclass(frozen=True, eq=False)
class Sequences:
    """Row ``i`` is the words ``ids[starts[i]:starts[i + 1]]``."""

    starts: Array
    ids: Array
    words: Any  # Arrow strings, sorted

    @property
    def rows(self) -> int:
        return len(self.starts) - 1


def split(cells: Any) -> Sequences:
    """``cells`` is an Arrow array of large strings. A null has no words."""
    offsets = content_of(cells)[0]
    cuts = np.searchsorted(offsets, np.arange(_PIECE_BYTES, offsets[-1], _PIECE_BYTES))
    bounds = [0, *np.unique(cuts[cuts < len(cells)]).tolist(), len(cells)]
    pieces = list(ordered_map(_split_piece, (cells[at:stop] for at, stop in pairwise(bounds))))
    words, places = numbered(pa.concat_arrays([piece.words for piece in pieces]))
    own = np.split(places, np.cumsum([len(piece.words) for piece in pieces])[:-1])
    ids = [table.take(piece.ids) for table, piece in zip(own, pieces, strict=True)]
    lengths = np.concatenate([[0], *(np.diff(piece.starts) for piece in pieces)])
    return Sequences(np.cumsum(lengths), np.concatenate(ids), words)


def _split_piece(cells: Any) -> Sequences:
    """Its words are in no order, and may repeat."""
    offsets, content = content_of(_folded(cells))
    classes, inner = _classify(content)
    is_letter = classes == LETTER
    follows_letter = np.zeros(len(content) + 1, bool)
    follows_letter[1:] = is_letter
    follows_letter[offsets] = False
    begins = (classes != SPACE) & ~(is_letter & follows_letter[:-1])
    begins[inner] = False
    places = np.flatnonzero(begins)
    # Each word keeps the spaces after it, and only the distinct ones are trimmed.
    coded = from_content(np.append(places, len(content)), content).dictionary_encode()
    words = pc.utf8_rtrim(coded.dictionary, SPACE_CHARACTERS)
    return Sequences(np.searchsorted(places, offsets), numbers_of(coded.indices), words)


def _folded(cells: Any) -> Any:
    is_wide = numbers_of(pc.string_is_ascii(cells).cast(pa.uint8())) == 0
    if not is_wide.any():
        return pc.ascii_lower(cells)
    # Arrow's own normalisation does not compose.
    rows = np.flatnonzero(is_wide)
    composed = [unicodedata.normalize("NFC", text) for text in take(cells, rows).to_pylist()]
    places = np.arange(len(cells))
    places[rows] = len(cells) + np.arange(len(rows))
    both = [pc.ascii_lower(cells), pc.utf8_lower(from_strings(composed))]
    return take(pa.concat_arrays(both), places)


def _classify(content: Array) -> tuple[Array, Array]:
    """The class of each byte's character, and the places of the bytes that start none."""
    classes = np.frombuffer(bytearray(content).translate(_BYTE_CLASSES), np.uint8)
    places = np.flatnonzero(content > 127)
    wide = content[places]
    is_first = wide >= 0xC0
    characters = np.frombuffer(wide.tobytes().decode().encode("utf-32-le"), np.uint32)
    classes[places] = classes_of(characters)[np.cumsum(is_first) - 1]
    return classes, places[~is_first]
