"""A large file is read in parts even where it fits in memory: its text is never held whole."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from itertools import accumulate
from typing import Any, Self, TypeVar

import numpy as np

from slopewise.data.rows.chunks import Chunk
from slopewise.engine.sources.stores import Store
from slopewise.support.arrays import Array
from slopewise.support.system.threads import ordered_map
from slopewise.terms.columns import Numbers

Result = TypeVar("Result")
PARTS, PARTS_AT_ONCE = 64, 4  # parsing a part takes several times its size


@dataclass(frozen=True, eq=False)
class GatheringStore(Store):
    """It holds numbered chunks in memory, until ``gathered`` makes them one."""

    def filled(self, makers: Iterable[Callable[[], tuple[Any, Any]]]) -> tuple[Self, list[Any]]:
        pairs = list(ordered_map(_made, makers, PARTS_AT_ONCE))
        return replace(self, handles=[item for item, _ in pairs]), [other for _, other in pairs]

    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]:
        return map(function, self.handles)

    def gathered(self, rows_read: list[int]) -> Chunk:
        """Its numbers are the lines of one matrix, which a design can use as it is.

        Each part gives its numbers up as they are copied, so none is held twice.
        """
        chunks: list[Chunk] = [chunk for _, chunk in self.handles]
        columns: dict[str, Any] = dict(chunks[0].columns)
        kinds = {name: one.kind for name, one in columns.items() if isinstance(one, Numbers)}
        ends = list(accumulate(map(len, chunks)))
        lines = np.empty((len(kinds), ends[-1]))
        for chunk, end in zip(chunks, ends, strict=True):
            for name, line in zip(kinds, lines, strict=True):
                own: Any = chunk.columns.pop(name)
                line[end - len(chunk) : end] = own.values
        for name in list(chunks[0].columns):
            columns[name] = _joined([chunk.columns.pop(name) for chunk in chunks])
        columns |= {name: Numbers(x, kinds[name]) for name, x in zip(kinds, lines, strict=True)}
        per_row: dict[str, Any] = {
            one.name: np.concatenate([getattr(chunk, one.name) for chunk in chunks])
            for one in fields(Chunk)
            if isinstance(getattr(chunks[0], one.name), np.ndarray)
        }
        per_row["numbers"] = _row_numbers(chunks, rows_read)
        answers = map(_joined, zip(*(chunk.answers for chunk in chunks), strict=True))
        return Chunk(columns=columns, answers=tuple(answers), **per_row)


def _made(make: Callable[[], tuple[Any, Any]]) -> tuple[Any, Any]:
    """Its numbers get pages of their own: an allocator would keep what the part gives up."""
    (number, chunk), summary = make()
    found = {name: one for name, one in chunk.columns.items() if isinstance(one, Numbers)}
    pages = mmap.mmap(-1, 1 + 8 * len(found) * len(chunk))
    lines: Array = np.ndarray((len(found), len(chunk)), np.float64, pages)
    for (name, one), line in zip(found.items(), lines, strict=True):
        line[:] = one.values
        chunk.columns[name] = replace(one, values=line)
    return (number, chunk), summary


def _joined(parts: Iterable[Any]) -> Any:
    first, *others = parts
    return first.joined(others)


def _row_numbers(chunks: list[Chunk], rows_read: list[int]) -> Array | range:
    if sum(map(len, chunks)) == sum(rows_read):
        return range(sum(rows_read))
    starts = accumulate(rows_read, initial=0)
    return np.concatenate([one.row_numbers + at for one, at in zip(chunks, starts, strict=False)])
