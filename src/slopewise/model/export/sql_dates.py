"""Dates that a table holds as text, rewritten with only the functions that all engines share."""

from slopewise.data.reading.notation import Notation
from slopewise.model.export import sql_text as sql

_FIRST_SHORT_YEAR = "'69'"


def in_iso_order(text: str, notation: Notation) -> str:
    """Left to itself, PostgreSQL would read 01/03/2024 as January."""
    rest, parts = f"TRIM({text})", []
    for _ in range(3):
        after = f"LTRIM({rest}, '0123456789')"
        parts.append(f"SUBSTR({rest}, 1, LENGTH({rest}) - LENGTH({after}))")
        rest = f"SUBSTR({after}, 2)"

    def rewritten(order: str) -> str:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        return " || '-' || ".join([_long_year(year), _padded(month), _padded(day)]) + f" || {after}"

    branches = [
        (f"{parts[0]} = '' OR {parts[1]} = '' OR {parts[2]} = ''", text),
        (f"LENGTH({parts[0]}) = 4", rewritten("ymd")),
    ]
    return sql.case("", branches, rewritten(notation.date_order or "ymd"))


def _padded(part: str) -> str:
    return f"SUBSTR('0' || {part}, LENGTH({part}))"


def _long_year(year: str) -> str:
    centuries = [(f"LENGTH({year}) > 2", "''"), (f"{year} < {_FIRST_SHORT_YEAR}", "'20'")]
    return sql.case("", centuries, "'19'") + f" || {year}"
