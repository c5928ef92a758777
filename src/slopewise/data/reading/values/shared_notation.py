"""Settle date order and decimal mark once, for a file that is read in parts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from operator import add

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
    evidence = reduce(add, (FileEvidence.of(x, kinds, options) for x in tables), FileEvidence())
    settled = {}
    for name, column in evidence.columns.items():
        known = usual.get(column.given, Notation())
        if column.order is not None:
            settled[name] = Notation(column.order.choose(known))
        elif column.sizes:
            habit = with_mark(known, usual_mark)
            guess = evidence.marks.choose(evidence.separator, habit, column.sizes)
            mark = options.decimal or max(column.marks, key=column.marks.__getitem__, default=guess)
            settled[name] = Notation(decimal=mark, largest=rounded(column.sizes[mark or "."]))
    return settled


@dataclass(frozen=True)
class _ColumnEvidence:
    given: str  # its name, as it was asked for
    order: OrderEvidence | None = None
    marks: Counter[str] = field(default_factory=Counter)  # the rows of the parts that show each
    sizes: dict[str, float] = field(default_factory=dict)  # the largest magnitude, by mark
    fits_both_marks: bool = False  # in some part

    @classmethod
    def of(cls, typist: Typist, name: str, given: str, kind: str | None) -> "_ColumnEvidence":
        kind = typist.text_kind(name, kind)
        if kind != "number":
            return cls(given, typist.date_reader.parse(name).evidence if kind else None)
        parsed = typist.number_reader.parse(name)
        is_shown = parsed.shows_mark and len(parsed.values) == 1
        marks = Counter({parsed.first_mark: typist.table.rows} if is_shown else {})
        return cls(given, None, marks, parsed.sizes(), len(parsed.values) > 1)

    def __add__(self, other: "_ColumnEvidence") -> "_ColumnEvidence":
        order = (
            self.order + other.order if self.order and other.order else self.order or other.order
        )
        sizes = {
            x: max(self.sizes.get(x, 0), other.sizes.get(x, 0)) for x in self.sizes | other.sizes
        }
        fits_both = self.fits_both_marks or other.fits_both_marks
        return _ColumnEvidence(self.given, order, self.marks + other.marks, sizes, fits_both)


@dataclass(frozen=True)
class FileEvidence:
    """What some parts of a file show of how its columns are written."""

    columns: dict[str, _ColumnEvidence] = field(default_factory=dict)
    marks: MarkEvidence = field(default_factory=MarkEvidence)
    separator: str = ""

    @classmethod
    def of(cls, table: Table, kinds: Kinds, options: ReadOptions) -> "FileEvidence":
        typist, found = Typist(table, options), _present(table, kinds)
        typist.prepare(name for name, (_, kind) in found.items() if kind != "date")
        columns = {name: _ColumnEvidence.of(typist, name, *asked) for name, asked in found.items()}
        has_numbers = any(column.sizes for column in columns.values())
        marks = typist.number_reader.evidence if has_numbers else MarkEvidence()
        return cls(columns, marks, table.separator or "")

    def __add__(self, other: "FileEvidence") -> "FileEvidence":
        both = {
            name: x + other.columns[name]
            for name, x in self.columns.items()
            if name in other.columns
        }
        return FileEvidence(
            self.columns | other.columns | both, self.marks + other.marks, other.separator
        )

    def doubts(self) -> list[tuple[str, str]]:
        """A column and its kind, once for each thing that other parts could yet show of it."""
        found = []
        for name, column in self.columns.items():
            if column.order and column.order.matters:
                found += [(name, "date")] * (len(column.order.candidates(Notation())) - 1)
            elif column.fits_both_marks and not column.marks:  # another column's mark may do
                found += [(name, "number")] * (1 + (len(self.marks.shown) != 1))
        return found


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
