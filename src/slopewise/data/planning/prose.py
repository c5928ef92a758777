"""Which columns are read as words without being named."""

import contextlib
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from slopewise.data.options import Request
from slopewise.data.planning.identifiers import Profile
from slopewise.data.reading.parts import parts_of
from slopewise.data.reading.values import prose
from slopewise.data.reading.values.column_types import Typist
from slopewise.data.reading.values.kinds import is_free_text
from slopewise.data.typed import TypedTable
from slopewise.errors import InputError
from slopewise.terms.text.column import Texts

_MANY_LABELS = 1000  # prose with more distinct cells is no category, however often they repeat
_SOME_LABELS, _FEW_REPEATS = 100, 10  # nor with this many, if each has too few rows to stand alone
_GLANCED_CELLS, _GLANCED_BYTES = 100, 1 << 18


def looks_like_prose(typed: TypedTable, name: str) -> bool:
    """A glance spares columns of numbers the closer look."""
    cells = typed.table.columns[name]
    if not pa.types.is_string(cells.type):
        return False
    first = "".join(filter(None, cells[:_GLANCED_CELLS].to_pylist()))
    is_unspaced = first.isascii() and " " not in first and any(map(str.isdigit, first))
    return not is_unspaced and typed.typist.holds_prose(name)


def is_worth_reading(typed: TypedTable, name: str, profile: Profile | None) -> bool:
    """Whether most rows fill it, in many ways. ``profile`` is of all rows, if these are not."""
    profile = profile or Profile.of_text(typed.table.columns[name])
    most_labels = np.clip(profile.present / _FEW_REPEATS, _SOME_LABELS, _MANY_LABELS)
    is_varied = is_free_text(profile.distinct, profile.present) or profile.distinct > most_labels
    return bool(is_varied) and 2 * profile.present > profile.rows


def placeholder(typed: TypedTable, name: str) -> Texts:
    """One row of the right kind, which spares planning the tokenising. It is a gap if all are."""
    cells = typed.typist.first_texts(name)
    return replace(Texts.blank(1, prose.kind_of_text(cells)), missing=np.array([not cells]))


def may_hold_text(files: list[Path], request: Request) -> bool:
    """By the first rows. A fault in those is left for the reading proper to name."""
    if request.table.text is not None:
        return True
    with contextlib.suppress(InputError):
        for part in islice(parts_of(files, request.reading, _GLANCED_BYTES), 1):
            typed = TypedTable(Typist(part(), request.reading))
            return any(looks_like_prose(typed, name) for name in typed.table.columns)
    return False
