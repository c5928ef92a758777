"""``where`` takes rows out of each part before anything else sees it.

So the rows that are left out have no say in any column's kind or levels, and raise no error.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slopewise.data.account import UNCHOSEN, UNKNOWN, Account
from slopewise.data.formulas.row_values import RowValue
from slopewise.data.loading.summaries import Choice, Given
from slopewise.data.options import Request
from slopewise.data.reading.layout.joining import join
from slopewise.data.reading.options import ReadOptions
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import take
from slopewise.data.reading.tables.table import Damage, Table
from slopewise.data.reading.values.column_types import Typist
from slopewise.data.typed import TypedTable
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import quote
from slopewise.support.syntax import parse


@dataclass(frozen=True, eq=False)
class RowFilter:
    """It travels to wherever the parts are."""

    condition: RowValue
    reading: ReadOptions
    decimal: str | None
    notations: dict[str, Notation]

    @classmethod
    def of(cls, request: Request, *parts: Callable[[], Given]) -> "RowFilter":
        text = request.table.where
        if not isinstance(text, str):
            raise InputError(f'where must be text, such as "age >= 18"; not {quote(text)}.')
        root, *others = parse(text)
        if others:
            raise InputError(f"where is one condition: join those in {quote(text)} with & or |.")
        tables = [part().X for part in parts]
        if not any(table.rows for table in tables):
            raise Account().nothing_left()
        typist = Typist(join(tables) if tables[1:] else tables[0], request.reading)
        typed = TypedTable(typist)
        condition = RowValue.of(root, typed)
        condition.values(typed)  # for the notation of its columns
        return cls(condition, request.reading, typist.mark, typist.notations)

    def apply(self, part: Callable[[], Given]) -> Given:
        given = part()
        typist = Typist(given.X, self.reading, self.decimal, self.notations)
        typed = TypedTable(typist)
        holds, damaged = self.condition.values(typed), list(typist.damaged)
        if (strange := (holds != 0) & (holds != 1) & ~np.isnan(holds)).any():
            raise InputError(
                f'where must be true or false, as "age >= 18" is. In '
                f"{given.X.place(int(np.argmax(strange)))}, {quote(self.condition.text)} is "
                f"{holds[strange][0]:g}."
            )
        holds[damaged] = 1  # they stay, to be counted as damaged
        rows = np.flatnonzero(holds == 1)
        dropped = Counter({UNCHOSEN: len(holds) - len(rows), UNKNOWN: int(np.isnan(holds).sum())})
        choice = Choice(
            condition=self.condition,
            rows=rows,
            account=Account(dropped[UNCHOSEN], dropped),
            seen=self.condition.seen(typed),
        )
        table = replace(
            _taken(given.X, rows, typist.damaged),
            assumed=(*given.X.assumed, *typist.assumed),
            notes=tuple(x for x in typist.notes if x.is_warning or x in given.X.notes),
        )
        return Given(table, None, given.typed and TypedTable(Typist(table, self.reading)), choice)


def _taken(table: Table, rows: Array, damaged: dict[int, Damage]) -> Table:
    place = table.place
    return replace(
        table,
        columns={name: take(cells, rows) for name, cells in table.columns.items()},
        rows=len(rows),
        place=lambda row: place(int(rows[row])),
        damaged={int(np.searchsorted(rows, row)): why for row, why in damaged.items()},
        sparse=None if table.sparse is None else table.sparse[rows],
        coded={name: x._replace(codes=take(x.codes, rows)) for name, x in table.coded.items()},
    )
