"""What a single cell of text looks like."""

import re
from string import ascii_lowercase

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
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#error!"}
    | {"#getting_data", "#python!", "#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!"}
)
STATA_MISSING = frozenset(f".{letter}" for letter in ascii_lowercase)
MISSING_NUMBER = (
    MISSING
    | STATA_MISSING
    | frozenset(
        {"none", "nil", "missing", "unknown", "undefined", "not available", "n/d", "n.d.", "k.a."}
        | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "??", "결측", "없음", "(blank)"}
    )
)
YES = frozenset({"yes", "y", "true", "t", "on", "ja", "wahr", "oui", "vrai", "예", "네"})
NO = frozenset(
    {"no", "n", "false", "f", "off", "nein", "falsch", "non", "faux", "아니오", "아니요"}
)
CURRENCY = (
    r"(?:(?:US|R|AU?|CA?|NZ|HK|S|MX|NT)?\$|[€£¥₩₹￦￥₽₺₪₫₱₦₴฿¢원円元]|Rs\.?|Rp\.?|kr\.?|zł|Kč"
    r"|USD|EUR|GBP|KRW|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HKD|SGD|ZAR)"
)
# Not Unicode's compatibility form, which would turn 10² into 102.
TO_ASCII: dict[int, str] = {
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full width
    **{zero + digit: str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **dict.fromkeys([0x2010, 0x2011, 0x2212], "-"),
    **dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F, 0x3000], " "),
    **dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFEFF], ""),
}

_FIGURE = re.compile(
    rf"""(?:=")?'?[-+\u2212(]?\s*{CURRENCY}?\s*[-\u2212(]?[.,]?\d[\d.,:/'\u2019\s+TZ-]*"""
    rf"""(?:[eE][-+]?\d+|[AP]M)?\s*(?:%|{CURRENCY})?\)?"?|[-+]?inf(?:inity)?""",
    re.IGNORECASE,
)
SUM_WORDS = (
    r"(?:grand |sub[- ]?)?totals?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|sous-total"
    r"|(?:[합총소]\s*)?계|[合小総]計"
)
_TOTAL = re.compile(rf"(?:{SUM_WORDS}|average|mean|평균)\s*(:|\(.*\)|row)?", re.IGNORECASE)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING_NUMBER


def is_figure(cell: str) -> bool:
    """Whether the cell looks like a number or a date, in any notation."""
    text = cell if cell.isascii() else cell.translate(TO_ASCII)
    return len(text) < 400 and _FIGURE.fullmatch(text.strip()) is not None


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_figure(cell)


def is_blank(cell: str) -> bool:
    """Stray separators of another kind, as left by saving a file twice, are no content."""
    return not cell.strip().strip(",;\x1a")


def is_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell.strip()) is not None
