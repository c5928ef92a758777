"""When two labels are the same one, and how they are ordered."""

import re
import unicodedata

MISSING_KEY, MISSING_LEVEL = "", "(missing)"
_INVISIBLE = dict.fromkeys([0, 0x200B, 0xFEFF])
_NUMBER = re.compile(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)")
_WHOLE = re.compile(r"(-?\d+)\.0+")


def tidy(label: object) -> str:
    """A label as it is shown: without padding, and 2.0 as 2."""
    text = " ".join(unicodedata.normalize("NFC", str(label)).translate(_INVISIBLE).split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def key_of(label: object) -> str:
    """Labels that differ only in padding, case, width or the spelling of a number share a key."""
    text = tidy(label)
    if _NUMBER.fullmatch(text):
        return repr(float(text) + 0.0).removesuffix(".0")
    return MISSING_KEY if text == MISSING_LEVEL else unicodedata.normalize("NFKC", text).casefold()


def sort_key(key: str) -> tuple[int, float, str]:
    """Numbers by value, then words alphabetically, then the missing level."""
    if _NUMBER.fullmatch(key):
        return 0, float(key), key
    return 1 + (key == MISSING_KEY), 0, key
