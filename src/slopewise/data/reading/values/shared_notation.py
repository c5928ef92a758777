"""Settle date order and decimal mark once, for a file that is read in parts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.notation import Notation, rounded
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.values.column_types import Typist
from slopewise.data.reading.values.evidence import MarkEvidence, OrderEvidence
from slopewise.data.reading.values.marks import with_mark

Kinds = Mapping[str, str | None]  # by column; None where the cells are to decide


def settle(
    tables: Iterable[Table],
    kinds: Kinds,
    usual: Mapping[str, Notation],
    options: ReadOptions,
    usual_mark: str | None = None,
) -> dict[str, Notation]:
    """What to give the typist of each part as ``settled``.

    The file's own evidence beats ``usual``. What stays open is left unknown, and is refused by the
    first part that needs it.
    """
    columns: dict[str, _ColumnEvidence] = {}
    of_file, separator = MarkEvidence(), ""
    for table in tables:
        typist, separator = Typist(table, options), table.separator or ""
        found = _present(table, kinds)
        typist.prepare(name for name, (_, kind) in found.items() if kind != "date")
        for name, (given, kind) in found.items():
            column = columns.setdefault(name, _ColumnEvidence(usual.get(given, Notation())))
            column.add(typist, name, kind)
        if any(column.sizes for column in columns.values()):
            of_file += typist.number_reader.evidence
    settled = {}
    for name, column in columns.items():
        if column.order is not None:
            settled[name] = Notation(column.order.choose(column.usual))
        elif column.sizes:
            guess = of_file.choose(separator, with_mark(column.usual, usual_mark), column.sizes)
            mark = options.decimal or max(column.marks, key=column.marks.__getitem__, default=guess)
            settled[name] = Notation(decimal=mark, largest=rounded(column.sizes[mark or "."]))
    return settled


@dataclass
class _ColumnEvidence:
    usual: Notation
    order: OrderEvidence | None = None
    marks: Counter[str] = field(default_factory=Counter)  # the rows of the parts that show each
    sizes: dict[str, float] = field(default_factory=dict)  # the largest magnitude, by mark

    def add(self, typist: Typist, name: str, kind: str | None) -> None:
        kind = typist.text_kind(name, kind)
        if kind == "date":
            self.order = (self.order or OrderEvidence()) + typist.date_reader.parse(name).evidence
        elif kind == "number":
            parsed = typist.number_reader.parse(name)
            if parsed.shows_mark and len(parsed.values) == 1:
                self.marks[parsed.first_mark] += typist.table.rows
            for mark, size in parsed.sizes().items():
                self.sizes[mark] = max(size, self.sizes.get(mark, 0))


def _present(table: Table, kinds: Kinds) -> dict[str, tuple[str, str | None]]:
    """By the table's own spelling of each name: the name as given, and its kind."""
    found = ((table.find(name), name, kind) for name, kind in kinds.items() if kind != "category")
    return {own: (name, kind) for own, name, kind in found if own is not None}


def in_agreement(
    open_parts: Callable[[], Iterator[Typist]], kinds: Kinds, usual: Mapping[str, Notation]
) -> Iterator[Typist]:
    """The parts of a file, each to be read before the next is taken, and all in one way.

    The file is scanned ahead only when a part leaves something open, and at most once.
    """
    parts, settled, scanned = open_parts(), dict[str, Notation](), False
    while (typist := next(parts, None)) is not None:
        if not scanned and _leaves_open(typist, kinds, usual, settled):
            scanned, following = True, next(parts, None)
            if following is not None:
                parts = chain([following], parts)
            if following is not None or settled:
                tables = (part.table for part in open_parts())
                whole = settle(tables, kinds, usual, typist.options, typist.usual_mark)
                settled = merged(settled, whole)
        typist.settled.update(settled)
        yield typist
        settled = merged(settled, typist.notations)


def merged(earlier: Mapping[str, Notation], later: Mapping[str, Notation]) -> dict[str, Notation]:
    """The notations of two parts of one file."""
    both = {name: earlier[name].merged(later[name]) for name in earlier if name in later}
    return {**earlier, **later, **both}


def _leaves_open(
    typist: Typist, kinds: Kinds, usual: Mapping[str, Notation], settled: Mapping[str, Notation]
) -> bool:
    found = _present(typist.table, kinds)
    typist.prepare(name for name, (_, kind) in found.items() if kind == "number")
    return any(
        typist.is_open(name, kind, usual.get(given))
        for name, (given, kind) in found.items()
        if settled.get(name, Notation()).date_order is None
    )
