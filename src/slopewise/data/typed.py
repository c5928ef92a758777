"""A table whose columns are read as they are asked for, each once."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from slopewise.data.account import ReadingRemarks
from slopewise.data.formulas.row_values import RowValue
from slopewise.data.plan import Roles
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import from_floats
from slopewise.data.reading.values.column_types import Typist, Unusable
from slopewise.data.reading.values.findings import is_numeric, is_temporal
from slopewise.data.reading.values.labelling import codes_among, with_labels
from slopewise.data.targets.trials import Answers, with_trials
from slopewise.errors import InputError
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.labels import key_of, tidy
from slopewise.support.notes import quote
from slopewise.support.numerics import hashing
from slopewise.terms.columns import Column, Labels, Numbers


class TypedTable:
    def __init__(self, typist: Typist, usual: Mapping[str, Notation] | None = None) -> None:
        """``usual`` is how the training data wrote each column."""
        self.table, self.typist, self._usual = typist.table, typist, usual or {}
        self._columns = len(self.table.columns)  # without any that are computed
        self._read: dict[tuple[str, str], Column] = {}

    def infer(self, name: str) -> Column | Unusable:
        column = self.typist.infer(name)
        if not isinstance(column, Unusable):
            self._read[name, column.kind] = column
        return column

    def prepare(self, kinds: Mapping[str, str]) -> None:
        """Parse numbers on all threads."""
        wanted = {name: kind for name, kind in kinds.items() if (name, kind) not in self._read}
        self.typist.prepare(self.table.resolve(n) for n, kind in wanted.items() if kind == "number")

    def column(self, name: str, kind: str, labels: Collection[str] = ()) -> Column:
        """``labels`` are words that would otherwise mean a missing value."""
        own = self.table.resolve(name)
        if (name, kind) not in self._read:
            self._read[name, kind] = self.typist.read_as(own, kind, self._usual.get(name))
        column = self._read[name, kind]
        if isinstance(column, Labels):
            return with_labels(column, self.table.columns[own], self.not_ruled_out(labels))
        return column

    def labels(self, name: str, words: Collection[str] = ()) -> Labels:
        """However many there are. ``words`` are labels, even if they could mean a missing value."""
        own = self.table.resolve(name)
        if (name, "labels") not in self._read:
            self._read[name, "labels"] = self.typist.labels(own, limited=False)
        column = self._read[name, "labels"]
        assert isinstance(column, Labels)
        return with_labels(column, self.table.columns[own], self.not_ruled_out(words))

    def apparent_kind(self, name: str) -> str:
        """Whether its cells look like a number, a date, a time or else a category."""
        cells, kind = self.table.columns[name], self.typist.text_kind(name)
        if kind == "date" or is_temporal(cells.type):
            return self.infer(name).kind
        return kind or ("number" if is_numeric(cells.type) else "category")

    def add(self, computed: Mapping[str, RowValue]) -> None:
        """Make each a column of the table, so that it is read like any other."""
        for name, value in computed.items():
            cells = from_floats(value.finite_values(self))
            self.table.columns[name] = cells.cast("bool") if value.root.is_logical else cells

    def not_ruled_out(self, labels: Collection[str]) -> tuple[str, ...]:
        missing = set(map(key_of, self.typist.options.missing_values))
        return tuple(label for label in labels if key_of(label) not in missing)

    def codes_in(self, column: Column) -> tuple[str, ...]:
        """The words for missing that are labels in this column."""
        if not isinstance(column, Labels) or column.declared:
            return ()
        return self.not_ruled_out(codes_among(column.labels))

    def numbers(self, name: str) -> Array:
        column = self.column(name, "number")
        assert isinstance(column, Numbers)
        return column.values

    def weights(self, name: str | None) -> Array:
        if name is None:
            return np.ones(self.table.rows)
        weights = self.numbers(name)
        if (weights < 0).any():
            raise self.fault(
                name, int(np.argmax(weights < 0)), "is negative, which a weight cannot be"
            )
        return weights

    def offset(self, names: tuple[str, ...], exposure: str | None = None) -> Array | None:
        offset = np.column_stack([self.numbers(name) for name in names]) if names else None
        if exposure is None:
            return offset
        values = self.numbers(exposure)
        if (values <= 0).any():
            rule = "is not above zero, as an exposure must be"
            raise self.fault(exposure, int(np.argmax(values <= 0)), rule)
        return np.log(values)[:, None] + (0 if offset is None else offset)

    def with_trials(
        self, family: Family | None, answers: Answers, weights: Array, names: tuple[str, str | None]
    ) -> tuple[Answers, Array]:
        """``names`` are the target's and the trials'."""
        trials = None if names[1] is None else self.numbers(names[1])
        return with_trials(family, answers, weights, trials, names, self.fault)

    def ids(self, name: str) -> tuple[Array, Array]:
        """A hash of each row's label, on which separate parts agree; and whether it is missing."""
        column = self.labels(name, self.codes_in(self.labels(name)))
        hashes = hashing.of_texts(map(tidy, column.labels))
        return column.looked_up(hashes, 0, np.int64), column.missing

    def per_row(self, roles: Roles) -> tuple[dict[str, Any], dict[str, Array]]:
        """The fields of a chunk, and where each of their columns has no value."""
        weights, offset = self.weights(roles.weights), self.offset(roles.offsets, roles.exposure)
        fields = {"weights": weights, "offset": offset}
        absent = {
            name: np.isnan(self.numbers(name))
            for name in (roles.weights, *roles.offsets, roles.exposure, roles.trials)
            if name
        }
        ids = {}
        for name in dict.fromkeys(filter(None, (*roles.clusters, roles.groups))):
            ids[name], absent[name] = self.ids(name)
        if roles.clusters:
            fields["clusters"] = np.column_stack([ids[name] for name in roles.clusters])
        if roles.groups:
            fields["groups"] = ids[roles.groups]
        if roles.time:
            fields["time"] = times = self._times(roles.time)
            absent[roles.time] = np.isnan(times)
        return fields, absent

    def _times(self, name: str) -> Array:
        known = [column for (own, _), column in self._read.items() if own == name]
        column = next((one for one in known if isinstance(one, Numbers)), None) or self.infer(name)
        if isinstance(column, Numbers):
            return column.values
        try:
            return self.numbers(name)
        except InputError as error:
            error.args = (f"time needs a column of dates or numbers. {error}",)
            raise

    def remarks(self) -> ReadingRemarks:
        table = self.table
        return ReadingRemarks(
            columns=self._columns
            if table.sparse is None or self._columns > 1
            else table.sparse.shape[1],
            assumed=(*table.assumed, *self.typist.assumed),
            skipped=Counter(table.skipped),
            notes=tuple(self.typist.notes),
        )

    def fault(self, name: str, row: int, what: str) -> InputError:
        cell = self.typist.cell(self.table.resolve(name), row)
        return InputError(f"{cell} {what}.", column=name, place=self.table.place(row))

    def gap(self, name: str, row: int, cure: str) -> InputError:
        message = f"{self.table.where(row)} has no value in column {quote(name)}{cure}"
        return InputError(message, column=name, place=self.table.place(row))
