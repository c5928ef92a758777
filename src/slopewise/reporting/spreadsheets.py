"""CSV in which a user's text stays text, when a spreadsheet opens it."""

from collections.abc import Iterable
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from slopewise.data.reading.tables.strings import matches, rewrite

_FORMULA = r"^[\s\p{Z}]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|^[\t\r]"
_NUMBER = r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*$"


def write_csv(
    tables: Iterable[Any], stream: IO[bytes], for_terminal: bool, separator: str = ","
) -> None:
    for number, table in enumerate(tables):
        if number == 0:
            header = _as_cells(pa.array(table.column_names, pa.string()), for_terminal)
            stream.write(separator.join(header.to_pylist()).encode() + b"\n")
        for batch in table.to_batches(1 << 16):
            cells = [_as_cells(column, for_terminal) for column in batch.columns]
            lines = pc.binary_join_element_wise(*cells, separator)
            lines = pc.if_else(pc.equal(lines, ""), '""', lines)  # an empty line would be no row
            stream.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def as_text(column: Any) -> Any:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_nested(column.type):
        return pa.array([None if x is None else str(x) for x in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _as_cells(column: Any, for_terminal: bool) -> Any:
    text = as_text(column).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return text
    if for_terminal:
        text = rewrite(text, r"[\x00-\x1f\x7f-\x9f]", "\ufffd")
    # A leading apostrophe makes a spreadsheet show the text instead of running it.
    risky = pc.and_(matches(text, _FORMULA), pc.invert(matches(text, _NUMBER)))
    text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(matches(text, r'[",;\t\r\n]'), quoted, text)
