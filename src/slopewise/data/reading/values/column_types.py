"""Decide on all rows what each column of a table holds, and read it as that."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.cells import is_figure
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import floats
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.values import date_numbers, kinds, lists, prose
from slopewise.data.reading.values.date_reader import DateReader
from slopewise.data.reading.values.findings import Findings, is_numeric, is_temporal
from slopewise.data.reading.values.kinds import Unusable as Unusable
from slopewise.data.reading.values.labelling import to_labels
from slopewise.data.reading.values.number_reader import NumberReader
from slopewise.data.reading.values.numbers import ParsedNumbers
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.notes import quote
from slopewise.terms.columns import Column, Labels, Numbers, Vectors
from slopewise.terms.text.column import TEXT_KINDS


class Typist:
    """Reads a table's columns as numbers, dates or labels, and keeps account of damage.

    For a part of a file, ``settled`` is how the rest of the file writes its columns. The part must
    then agree with it, and raises AmbiguityError where it would have to guess.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        usual_mark: str | None = None,
        settled: Mapping[str, Notation] | None = None,
    ) -> None:
        self.table, self.options, self.usual_mark = table, options, usual_mark
        self._findings = findings = Findings(table, options, settled or {})
        self.settled = findings.settled
        self.damaged = findings.damaged
        self.assumed = findings.assumed
        self.notes = findings.notes  # on the columns that were read
        self.notations = findings.notations
        self.number_reader = NumberReader(findings, usual_mark)
        self.date_reader = DateReader(findings)
        self.inferred: dict[str, str] = {}  # the kind that each column of text showed
        self.wholes: Mapping[str, Any] = {}  # stand-ins for columns of which the table has a part
        self.plain_numbers: Collection[str] = ()  # columns whose numbers are never dates

    @property
    def mark(self) -> str | None:
        """The decimal mark, once a column has shown it."""
        return self.number_reader.mark

    def cell(self, name: str, row: int) -> str:
        return self._findings.cell(name, row)

    def prepare(self, names: Iterable[str]) -> None:
        """Parse the columns that start with figures, on all threads."""
        self.number_reader.prepare(names)

    def infer(self, name: str) -> Column | Unusable:
        is_text = pa.types.is_string(self.table.columns[name].type)
        column = self._as_whole(name) if is_text and name in self.wholes else self._infer(name)
        if is_text and not isinstance(column, Unusable):
            self.inferred[name] = column.kind
        return column

    def _as_whole(self, name: str) -> Column | Unusable:
        cells = self.wholes[name]
        table = Table({name: cells}, len(cells), separator=self.table.separator)
        whole = Typist(table, replace(self.options, skip_bad_rows=True))
        whole.plain_numbers = self.plain_numbers
        try:
            column = whole.infer(name)
        except InputError:  # other columns may settle it, and only this table can name a line
            return self._infer(name)
        if isinstance(column, Unusable):
            return column
        self.notes += [note for note in whole.notes if note not in self.notes]
        if column.kind == "date":
            self.settled[name] = whole.notations[name]
        return self.read_as(name, column.kind)

    def doubts(self, name: str, kind: str) -> bool:
        """Whether this part of a column speaks against what other parts were taken for."""
        cells = self.table.columns[name]
        if not pa.types.is_string(cells.type) or kind == "time":
            return False
        if kind == "date":
            return self.date_reader.doubts_century(name)
        if kind == "number":
            parsed = self.number_reader.parse(name)
            values = parsed.values[parsed.first_mark]
            mark = self.settled.get(name, Notation()).decimal
            strays = len(parsed.strays[parsed.first_mark])
            if strays and (10 * strays > len(cells) or len(cells.unique()) <= 2 * kinds.FEW):
                return True
            if mark and parsed.speaks_against(mark):
                return True
            return not kinds.are_plain_whole(cells, values) and bool(
                kinds.leading_zeros(cells, values, self._findings.missing_words)
            )
        if not any(is_figure(cell or "") for cell in cells[:50].unique().to_pylist()):
            return False
        alone = Typist(self.table, replace(self.options, skip_bad_rows=True))
        with suppress(InputError):
            return not isinstance(alone.infer(name), Labels | Unusable)
        return True

    def _holds_dates(self, name: str) -> bool:
        if name in self.plain_numbers:
            return False
        cells = self.table.columns[name]
        parsed = self.number_reader.parse(name) if pa.types.is_string(cells.type) else None
        values = floats(cells) if parsed is None else parsed.under(".")
        values = self.number_reader.without_given(values)
        if (parsed and parsed.units) or not date_numbers.are_dates(values):
            return False
        self.assumed[f"the numbers in {name} as dates"] = None
        return True

    def _infer(self, name: str) -> Column | Unusable:
        cells = self.table.columns[name]
        if is_numeric(cells.type) and self._holds_dates(name):
            return self.read_as(name, "date")
        if pa.types.is_dictionary(cells.type) or pa.types.is_boolean(cells.type):
            return self.labels(name)
        if is_numeric(cells.type) or pa.types.is_duration(cells.type):
            return self.numbers(name)
        if is_temporal(cells.type):
            return self.date_reader.read(name, None, Notation())
        if lists.holds_vectors(cells):
            return self.read_as(name, Vectors.kind)
        if not pa.types.is_string(cells.type):
            return Unusable(f"of type {cells.type}", "type")
        parsed = self.number_reader.parse(name)
        kind = kinds.kind_of(cells, parsed)
        if kind == "number" and self._holds_dates(name):
            return self.read_as(name, "date")
        if kind == "number" and not self._holds_codes(name, parsed):
            return self.number_reader.read(name, None, answers=False)
        self.number_reader.forget(name)
        if kind == "temporal":
            return self.date_reader.read(name, None, Notation())
        return kind if isinstance(kind, Unusable) else self.labels(name, coded=parsed.coded)

    def _holds_codes(self, name: str, parsed: ParsedNumbers) -> bool:
        """Where the numbers may be codes or may not, a note asks."""
        findings, cells = self._findings, self.table.columns[name]
        values = parsed.values[parsed.first_mark]
        if kinds.are_plain_whole(cells, values):
            return False
        zeros = kinds.leading_zeros(cells, values, findings.missing_words)
        if zeros == "codes":
            message = f"The values of {name} have leading zeros, so it is read as a category."
            findings.note("reading_choice", name, message)
            return True
        commas = self.table.separator == ";" or self.options.decimal == ","
        if zeros or kinds.is_oddly_spelled(cells, findings.missing_words, commas):
            sign = "have leading zeros" if zeros else "are few, and spelled like labels"
            message = (
                f"The values of {name} {sign}. They are read as numbers; if they are codes, name "
                "the column in --categorical."
            )
            findings.note("notation", name, message)
        return False

    def read_as(self, name: str, kind: str, usual: Notation | None = None) -> Column:
        """``usual`` is how the column was written in the training data."""
        if kind == "category":
            return self.labels(name)
        if kind == "number":
            return self.number_reader.read(name, usual)
        if kind in TEXT_KINDS:
            return prose.read_texts(self._findings, name, kind)
        if kind == Vectors.kind:
            return lists.read_vectors(self._findings, name, usual)
        return self.date_reader.read(name, kind, usual or Notation())

    def holds_prose(self, name: str) -> bool:
        return prose.holds_prose(self._findings, name)

    def first_texts(self, name: str) -> list[list[str]]:
        return prose.first_texts(self._findings, name)

    def numbers(self, name: str) -> Numbers:
        return self.number_reader.read(name, None)

    def labels(
        self, name: str, limited: bool = True, coded: tuple[Any, Array] | None = None
    ) -> Labels:
        cells = self.table.columns[name]
        if pa.types.is_nested(cells.type):
            raise self._findings.unusable(name)
        if limited and len(cells) > 2 * limits.LEVELS and not pa.types.is_dictionary(cells.type):
            levels = len(coded[0]) if coded else pc.count_distinct(cells).as_py()
            cure = "Leave it out with --ignore, or merge its rare levels."
            limits.check(f"levels in column {quote(name)}", levels, limits.LEVELS, cure)
        return to_labels(cells, self._findings.given_missing, coded)

    def text_kind(self, name: str, kind: str | None = None) -> str | None:
        """ "number" or "date" for text that is, or is to be, read so. Only these can be open."""
        cells = self.table.columns[name]
        if kind is None and pa.types.is_string(cells.type):
            found = kinds.kind_of(cells, self.number_reader.parse(name))
            return "date" if found == "temporal" else "number" if found == "number" else None
        is_text = kind in ("number", "date") and pa.types.is_string(self._findings.cells(name).type)
        return kind if is_text else None

    def is_open(self, name: str, kind: str | None = None, usual: Notation | None = None) -> bool:
        """Whether other rows of the file could change how these are read."""
        kind = self.text_kind(name, kind)
        if kind == "date":
            return self.date_reader.is_open(name)
        return kind == "number" and self.number_reader.is_open(name, usual or Notation())
