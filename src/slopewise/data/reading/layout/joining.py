"""Several tables with the same columns, as one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

import pyarrow as pa

from slopewise.data.reading.layout.grid import all_blank
from slopewise.data.reading.tables.mixed import as_text, spelled
from slopewise.data.reading.tables.table import Coded, Damage, Table
from slopewise.errors import InputError
from slopewise.support.notes import listing, quote

Result = TypeVar("Result")


def from_file(read: Callable[[], Result], file: str | None) -> Result:
    """Have errors, and a table's places, name the file."""
    if file is None:
        return read()
    try:
        found: Any = read()
    except InputError as error:
        at = error.place and f"{error.place} of {file}"
        raise type(error)(f"{file}: {error}", column=error.column, place=at) from None
    if isinstance(found, Table):
        place = found.place
        damaged = {
            row: Damage(f"{at} of {file}", f"{file}: {why}")
            for row, (at, why) in found.damaged.items()
        }
        found = replace(
            found, place=lambda row: f"{place(row)} of {file}", damaged=damaged, file=file
        )
    result: Result = found
    return result


def spare_columns(table: Table) -> list[str]:
    """Those with neither a name nor a value, which a part of a file cannot drop by itself."""
    spare = []
    for name, cells in reversed(table.columns.items()):
        unnamed = name in table.unnamed or not table.has_header
        is_text = table.separator is not None and pa.types.is_string(cells.type)
        if unnamed and is_text and table.rows and all_blank(cells):
            spare.append(name)
        elif not table.has_header:
            break
    return spare


def trimmed(table: Table) -> Table:
    spare = spare_columns(table)
    return replace(
        table, columns={name: cells for name, cells in table.columns.items() if name not in spare}
    )


def aligned(table: Table, names: Iterable[str], first_file: str | None) -> Table:
    """The table with just these columns, which must be all that it has, in any order."""
    found = {name: table.find(name) for name in names}
    lacks = [quote(name) for name, own in found.items() if own is None]
    spare = {*found.values(), *spare_columns(table)}
    extra = [quote(name) for name in table.columns if name not in spare]
    if lacks or extra:
        faults = [
            f"{verb} {listing(own)}" for verb, own in (("lacks", lacks), ("also has", extra)) if own
        ]
        raise InputError(
            f"The columns of {table.file or 'a later part of the data'} differ from those of "
            f"{first_file or 'its start'}: it {' and '.join(faults)}."
        )
    return replace(
        table,
        columns={name: table.columns[str(own)] for name, own in found.items()},
        percent=frozenset(name for name, own in found.items() if own in table.percent),
        coded={name: table.coded[own] for name, own in found.items() if own in table.coded},
    )


def join(tables: list[Table]) -> Table:
    if len(tables) > 1 and any(table.sparse is not None for table in tables):
        raise InputError("LIBSVM data must be in one file.")
    first = tables[0]
    names = trimmed(next((table for table in tables if table.rows), first)).columns
    tables = [aligned(table, names, first.file) for table in tables]
    starts = list(accumulate((table.rows for table in tables), initial=0))
    columns = {name: _stack(name, tables) for name in names}

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return tables[at].place(row - starts[at])

    return replace(
        first,
        columns=columns,
        percent=frozenset(
            name
            for table in tables
            for name in table.percent
            if not pa.types.is_string(columns[name].type)
        ),
        skipped=dict(sum((Counter(table.skipped) for table in tables), Counter[str]())),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        coded={
            name: _stack_codes(name, tables)
            for name in names
            if any(name in t.coded for t in tables)
        },
        rows=starts[-1],
        place=place,
        assumed=tuple(dict.fromkeys(words for table in tables for words in table.assumed)),
        damaged={
            start + row: why
            for start, table in zip(starts, tables, strict=False)
            for row, why in table.damaged.items()
        },
    )


def _stack(name: str, tables: list[Table]) -> Any:
    """One column of all the tables. Where they disagree on its type, it becomes text."""
    columns = [table.columns[name] for table in tables]
    kind = next((c.type for c in columns if c.null_count < len(c)), columns[0].type)
    columns = [
        pa.nulls(len(cells), kind) if cells.null_count == len(cells) else cells for cells in columns
    ]
    try:
        return _concatenated(columns)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        pass
    try:
        return _concatenated(
            spelled(cells.to_pylist(), percent=True) if name in table.percent else as_text(cells)
            for table, cells in zip(tables, columns, strict=True)
        )
    except pa.ArrowException:
        kinds = listing(dict.fromkeys(cells.type for cells in columns))
        raise InputError(f"Column {quote(name)} has the types {kinds}.", column=name) from None


def _stack_codes(name: str, tables: list[Table]) -> Coded:
    each = [table.coded.get(name, Coded(table.columns[name], {})) for table in tables]
    bare = [
        replace(table, columns={name: one.codes}) for table, one in zip(tables, each, strict=True)
    ]
    return Coded(_stack(name, bare), {code: x for one in each for code, x in one.labels.items()})


def _concatenated(columns: Iterable[Any]) -> Any:
    tables = [pa.table({"cells": cells}) for cells in columns]
    return pa.concat_tables(tables, promote_options="permissive")["cells"]
