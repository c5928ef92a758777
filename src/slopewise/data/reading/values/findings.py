"""What reading a table's columns has found, shared by the readers of numbers and of dates."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.cells import MISSING_NUMBER
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import texts
from slopewise.data.reading.tables.table import Damage, Table
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, quote


class Findings:
    def __init__(self, table: Table, options: ReadOptions, settled: Mapping[str, Notation]) -> None:
        self.table, self.options = table, options
        self.settled = dict(settled)  # by the whole file, of which this table is a part
        self.damaged = dict(table.damaged)
        self.assumed: dict[str, None] = {}
        self.notes = list(table.notes)
        self.notations: dict[str, Notation] = {}
        self.given_missing = {word.strip().lower() for word in options.missing_values}
        self.missing_words = MISSING_NUMBER | self.given_missing

    @cached_property
    def given_missing_cells(self) -> Any:
        return pa.chunked_array([texts(word.strip() for word in self.options.missing_values)])

    def cells(self, name: str) -> Any:
        """A column as text, or else in the type that its source gave it."""
        cells = self.table.columns[name]
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if is_numeric(cells.type) or is_temporal(cells.type) or pa.types.is_boolean(cells.type):
            return cells
        try:
            return cells if pa.types.is_string(cells.type) else cells.cast(pa.string())
        except pa.ArrowException:
            raise self.unusable(name) from None

    def unusable(self, name: str) -> InputError:
        kind = self.table.columns[name].type
        return InputError(
            f"Column {quote(name)} is of type {kind}, which cannot be used.", column=name
        )

    def cell(self, name: str, row: int) -> str:
        value = self.table.columns[name][row].as_py()
        return f"{self.table.where(row)}, column {quote(name)}: {quote(value)}"

    def error(
        self, name: str, row: int, fault: str, kind: type[InputError] = InputError
    ) -> InputError:
        return kind(f"{self.cell(name, row)} {fault}", column=name, place=self.table.place(row))

    def note(self, kind: str, name: str, message: str) -> None:
        if (note := Note(kind, message, (name,))) not in self.notes:
            self.notes.append(note)

    def report(self, name: str, rows: Array, expected: str, options: str, hint: str = "") -> None:
        """Refuse these rows, if there are any, or set them aside."""
        if len(rows) and not self.options.skip_bad_rows:
            more = f" ({len(rows) - 1:,} more like it)" if len(rows) > 1 else ""
            cure = f"Mend it, or pass {options} or --skip-bad-rows."
            raise self.error(name, int(rows[0]), f"is not {expected}{more}.{hint} {cure}")
        for row in rows.tolist():
            reason = f"{self.cell(name, row)} is not {expected}."
            self.damaged.setdefault(row, Damage(self.table.place(row), reason))

    def check_kind(self, name: str, values: Array, found: str, wanted: str) -> None:
        """An empty column has whatever type its source fell back on."""
        if found != wanted and not np.isnan(values).all():
            raise InputError(
                f"Column {quote(name)} holds {found}s, where the model has {wanted}s. Write it as "
                "in the training data.",
                column=name,
            )


def is_numeric(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_temporal(kind: Any) -> bool:
    return bool(pa.types.is_temporal(kind) and not pa.types.is_interval(kind))
