"""What a single cell of text looks like."""

import re

# Missing in any column. "None" and "unknown" are not here: in a category they are answers.
MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "-nan",
        "null",
        "?",
        "#n/a",
        "#na",
        "<na>",
        "\\n",
        "nat",
    }
    | {"#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "(null)", "<null>"}
)
MISSING_NUMBER = MISSING | frozenset(
    {"none", "nil", "missing", "unknown", "undefined", "not available", "n/d", "n.d.", "k.a."}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "??", "결측", "없음", "(blank)"}
)
CURRENCY = r"(?:US\$|R\$|[$€£¥₩₹￦원]|USD|EUR|GBP|KRW|JPY|CHF)"

_FIGURE = re.compile(
    rf"""(?:=")?'?[-+\u2212(]?\s*{CURRENCY}?\s*[-\u2212(]?[.,]?\d[\d.,:/'\u2019\s+TZ-]*"""
    rf"""(?:[eE][-+]?\d+|[AP]M)?\s*(?:%|{CURRENCY})?\)?"?|[-+]?inf(?:inity)?""",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean|합\s*계|총\s*계|소\s*계|계|평균)"
    r"\s*(:|\(.*\)|row)?",
    re.IGNORECASE,
)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_NUMBER


def is_figure(cell: str) -> bool:
    """Whether the cell looks like a number or a date, in any notation."""
    return len(cell) < 400 and _FIGURE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_figure(cell)


def is_blank(cell: str) -> bool:
    """Stray separators of another kind, as left by saving a file twice, are no content."""
    return not cell.strip().strip(",;\x1a")


def is_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell.strip()) is not None
