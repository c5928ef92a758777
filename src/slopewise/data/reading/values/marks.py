"""Choose the decimal mark of each column of a table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.notation import Notation
from slopewise.data.reading.tables.strings import flags
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.values.evidence import MarkEvidence, differing
from slopewise.data.reading.values.findings import Findings
from slopewise.data.reading.values.numbers import ParsedNumbers
from slopewise.errors import AmbiguityError


def mark_evidence(table: Table, parse: Callable[[str], ParsedNumbers]) -> MarkEvidence:
    shown, written = set(), set()
    for name, cells in table.columns.items():
        if pa.types.is_string(cells.type):
            parsed = parse(name)
            if parsed.shows_mark and 10 * len(parsed.strays[parsed.first_mark]) <= len(cells):
                if len(parsed.values) == 1:
                    shown.add(parsed.first_mark)
                else:
                    written.add(_written_mark(parsed))
    return MarkEvidence(frozenset(shown), frozenset(written))


def _written_mark(parsed: ParsedNumbers) -> str:
    """In a column that fits both marks: the one that makes its numbers smaller."""
    return min(parsed.values, key=lambda mark: np.nansum(np.abs(parsed.values[mark])))


def with_mark(usual: Notation, file_mark: str | None) -> Notation:
    """A column that showed no mark in training has that of its file."""
    return replace(usual, decimal=usual.decimal or file_mark)


def choose_mark(
    findings: Findings, name: str, parsed: ParsedNumbers, guess: Callable[[], str | None]
) -> str:
    """``guess`` gives the mark that the table's other columns, or the model, suggest."""
    settled, is_open = findings.settled.get(name), len(parsed.values) > 1
    mark = findings.options.decimal or (settled.decimal if settled else None)
    if mark is None and is_open and settled is None:
        mark = guess()
    if mark is None and is_open:
        dot, comma = parsed.values["."], parsed.values[","]
        if (unsure := differing(dot, comma)).any():
            row = int(np.argmax(unsure))
            raise findings.error(
                name,
                row,
                f"may mean {dot[row]:g} or {comma[row]:g}, and nothing in the file says which. "
                "Name the decimal mark with --decimal . or --decimal ,",
                AmbiguityError,
            )
    mark = mark or parsed.first_mark
    if mark not in parsed.values:
        row = int(np.argmax(flags(pc.match_substring(findings.cells(name), parsed.first_mark))))
        raise findings.error(name, row, f"does not fit the decimal mark {mark!r}.")
    if mark == ",":
        findings.assumed["decimal commas"] = None
    elif is_open and _written_mark(parsed) == ",":
        findings.assumed["commas group thousands"] = None
    return mark
