"""What may stand beside a number, and when two units are the same."""

import re

from slopewise.data.reading.tables.cells import CURRENCY
from slopewise.data.reading.tables.notation import Notation

PERCENT = "%"  # 12% is read as 12
FRACTION = "percent-formatted cells"  # which show 12% and hold 0.12
DAYS = "days"  # of a typed duration

_WORD = r"(?:[^\W\d_]|[°%‰℃℉$€£¥₩²³·\u3380-\u33df])+[23]?\.?"
_UNIT = re.compile(
    rf"(?:{CURRENCY} )?(?:/ ?)?{_WORD}(?:(?: ?/ ?\d* ?|[ .-]){_WORD}){{0,2}}|{CURRENCY}"
)
_NO_UNIT = re.compile(
    r"st|nd|rd|th|[ap]\.?m\.?|(or|and|to) .*|plus|.*(이상|이하|미만|초과)"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
    re.IGNORECASE,
)
_MAGNITUDE = re.compile(
    rf"(?:^| )(?:[kMb]|bn|[mM]n|mio|mrd|thousand|[mb]illion|lakh|cr|crore)(?:$| |{CURRENCY})"
    rf"|{CURRENCY} m$|^m ?{CURRENCY}|(?:^| )[천만억조千万億]"
)
_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "円": "¥", "￥": "¥"}
_SYMBOLS |= {"krw": "₩", "원": "₩", "￦": "₩", "inr": "₹", "percent": "%", "pct": "%", "℃": "°c"}
_MEASURES = re.compile(
    r"[kcmµμndh]?(g|m|l|w|wh|j|hz|pa|cal|mol)|k?v|ma|[kmgt]b|ms|s|sec|min|h|hr|yr|lb|oz|t|ton"
    r"|(second|minute|hour|day|week|month|year|mile|meter|metre|gram|liter|litre|acre|point)"
    r"|in|inch|ft|feet|mi|yd|sqft|sq|ha|gal|cc|b?hp|ps|rpm|mph|kph|mpg|kmpl|psi|bar|db|bpm|ppm|iu|k"
    r"|°[cf]?|[개명세살년일분초회평점건도]|개월|시간|[천만억]원?"
)


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None and _NO_UNIT.fullmatch(text) is None


def unit_key(unit: str) -> str:
    """One for kg, Kg and kgs., or for € and EUR; two for mW and MW, or for Gb and GB."""
    words = []
    for word in unit.replace(".", " ").split():
        key = word.lower()
        key = key.removesuffix("s") if len(key) > 2 else key
        if re.fullmatch(r"[kmgt]b(ps|/s)?", word, re.IGNORECASE):
            key = key[0] + word[1] + key[2:]
        elif word[0] == "M" and len(word) <= 2:
            key = "M" + key[1:]
        words.append(_SYMBOLS.get(key, key))
    return " ".join(dict.fromkeys(words))


def is_currency(unit: str) -> bool:
    return any(re.fullmatch(CURRENCY, form) for form in (unit, unit_key(unit)))


def is_symbol(unit: str) -> bool:
    """Whether only a number would have this beside it. A word may be part of a label."""
    return unit == PERCENT or is_currency(unit)


def is_measure(unit: str) -> bool:
    """A well-known unit, unlike the letters of 4WD or 5G. Of mg/dL or m², the start counts."""
    start = re.split(r"[ /²³23]", unit_key(unit).lower())[0]
    return unit != "G" and (is_symbol(start) or _MEASURES.fullmatch(start) is not None)


def is_code_letter(unit: str) -> bool:
    """As in seat 12A, unlike 5k or 3g."""
    return len(unit) == 1 and unit.isascii() and unit.isalpha() and unit not in "kKmMBgtlLhsdwy"


def in_percent(unit: str | None) -> bool:
    return unit in (PERCENT, FRACTION)


def conversion(written: Notation, usual: Notation) -> float | None:
    """What gives ``written`` the meaning of ``usual``, as a factor; None where nothing is sure."""
    unit, size = written.unit, written.largest
    if unit is None or not size:
        return 1
    if usual.unit is None:
        return 1 if unit in ("", FRACTION, DAYS) or is_symbol(unit) else None
    if unit_key(unit) == unit_key(usual.unit):
        return 1
    if in_percent(unit) or in_percent(usual.unit):
        return _percent_conversion(unit, size, usual.unit, usual.largest or 0)
    if not unit:
        return None if _MAGNITUDE.search(unit_key(usual.unit)) else 1
    return 1 if not usual.unit and is_currency(unit) else None


def _percent_conversion(unit: str, size: float, usual: str, usual_size: float) -> float | None:
    """Bare numbers may be fractions or percentages. Only their size can rule one of these out."""
    if not unit:
        if usual == PERCENT:
            return 1 if size > max(1, usual_size / 50) else None
        return 1 if usual_size / 20 <= size <= max(1, usual_size) else None
    if not in_percent(unit):
        return None
    to_percent = 100 if unit == FRACTION else 1
    if usual == PERCENT or (not usual and usual_size > 10):
        return to_percent
    if usual == FRACTION or (not usual and usual_size <= 1 and size * to_percent > 2):
        return to_percent / 100
    return None


def describe(unit: str | None) -> str:
    if not unit:
        return "bare numbers"
    return unit if unit == FRACTION else f"numbers in {unit!r}"
