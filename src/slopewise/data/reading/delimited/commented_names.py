"""Column names in a comment, as NumPy's ``savetxt`` writes them: ``# Open,High,Low``."""

import re

from slopewise.data.reading.delimited.dialect import Dialect
from slopewise.data.reading.layout.header import TextRow
from slopewise.data.reading.layout.subheadings import are_units
from slopewise.data.reading.tables.cells import is_word

_MOST_WORDS = 4
_MARK = re.compile(r'^( *"?)#+\s*')
_NAME = re.compile(r"[^\W\d][\w .%/()\[\]^°$€£-]*(?<!\.)")
_SYMBOL = re.compile(r"[a-z]|.*[\d_(\[].*")  # as no word of a sentence is
_PROSE = re.compile(
    r"\b(an|the|this|these|is|are|was|were|by|from|with|and|not|for|see|please|my|our|created"
    r"|generated|exported|written|updated|copyright|version)\b",
    re.IGNORECASE,
)


def commented_names(above: list[str], dialect: Dialect, rows: list[TextRow]) -> list[str] | None:
    """From the lines above the first row. The last must be a comment with a name for each column.

    It must be the only line of that shape, since several are settings or a table of their own.
    """
    lines = [line for line in above if line.strip()]
    width = dialect.width or 1
    if not (lines and _MARK.match(lines[-1])) or width == 1:
        return None
    *earlier, names = (_cells(line, dialect) for line in lines)
    filled = min(max(row.reach for row in rows), width)  # rows may end with a separator
    if len(set(names)) != len(names) or len(names) not in (width, max(filled, 2)):
        return None
    if not dialect.is_aligned and any(len(cells) == len(names) for cells in earlier):
        return None
    if not all(map(_is_name, names)) or _reads_as_remark(lines[-1], names, dialect):
        return None
    return names + [""] * (width - len(names))


def names_over_units(lines: list[str], dialect: Dialect, head: list[TextRow]) -> TextRow | None:
    """The comment as a row, if the first row below it has nothing but units."""
    if len(head) < 2 or not are_units(head[0].cells):
        return None
    above = lines[: head[0].line - 1]
    names = commented_names(above, dialect, head[1:])
    if names is None or are_units(names):
        return None
    return TextRow(max(at for at, line in enumerate(above, 1) if line.strip()), names)


def _cells(line: str, dialect: Dialect) -> list[str]:
    cells = dialect.split(_MARK.sub(r"\1", line.rstrip("\r\n")))
    return list(filter(None, map(str.strip, cells)))


def _is_name(cell: str) -> bool:
    return is_word(cell) and bool(_NAME.fullmatch(cell)) and len(cell.split()) <= _MOST_WORDS


def _reads_as_remark(line: str, names: list[str], dialect: Dialect) -> bool:
    """Spaces, with or without commas, also part the words of "sensor data" and "Seoul, Korea"."""
    if not (dialect.is_aligned or f"{dialect.separator} " in line):
        return False
    is_list = not dialect.is_aligned and len(names) > 2 and all(" " not in x for x in names)
    has_symbol = any(_SYMBOL.fullmatch(name) for name in names if name != "a")
    return bool(_PROSE.search(line)) or not (is_list or has_symbol)
