"""When two labels may be the same one, and how they are ordered."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

MISSING_KEY, MISSING_LEVEL = "", "(missing)"
TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0"], False
)
_INVISIBLE = dict.fromkeys([0, 0x200B, 0xFEFF])
_NUMBER = re.compile(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)|[-+]?\d(\.\d+)?e[-+]\d\d")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ t]00:00(:00(\.0+)?)?")
_SHORT_DIGITS = re.compile(r"[0-9]{1,15}")
_WHOLE = re.compile(r"(-?\d+)\.0+")
_KEPT_AS_TEXT = re.compile(r'="(\d+)"')  # how a CSV keeps a spreadsheet from dropping zeros


def _is_plain_word(text: str) -> bool:
    """Most labels are, and a column may have millions."""
    is_spaced_well = " " not in text or ("  " not in text and text[-1] != " ")
    return text.isascii() and text[:1].isalpha() and text.isprintable() and is_spaced_well


def tidy(label: object) -> str:
    """A label as it is shown: without padding, and 2.0 as 2."""
    text = str(label)
    if (text.isascii() and text.isalnum()) or _is_plain_word(text):
        return text
    text = " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())
    text = kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(text)) else text
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def key_of(label: object) -> str:
    """Labels that differ only in padding, case, width or the spelling of a number share a key."""
    text = str(label)
    if (text.isascii() and text.isalnum() and text[0] != "0") or _is_plain_word(text):
        return text.lower()
    text = unicodedata.normalize("NFKC", tidy(text)).casefold()
    if _NUMBER.fullmatch(text):
        return repr(_narrowed(float(text)) + 0.0).removesuffix(".0")
    if midnight := _MIDNIGHT.fullmatch(text):
        return midnight[1]
    return MISSING_KEY if text == MISSING_LEVEL else text


def _narrowed(number: float) -> float:
    """0.10000000149011612 is how a program prints the 0.1 that it held in single precision."""
    is_long = number % 1 and len(repr(number)) > 15
    single = np.float32(number if is_long else 0)
    return float(str(single)) if float(single) == number else number


def slip_key(label: object) -> str:
    """The same for labels that may be one, mistyped: a closing full stop is forgiven too."""
    return without_stop(key_of(label))


def without_stop(text: str) -> str:
    return text[:-1] if len(text) > 1 and text[-1] == "." and text[-2] != "." else text


def sort_key(label: object) -> tuple[int, float, str, str]:
    """Numbers by value, then words alphabetically, then the missing level."""
    key = key_of(label)
    if not key[:1].isalpha() and _NUMBER.fullmatch(key):
        return 0, float(key), key, str(label)
    return 1 + (key == MISSING_KEY), 0, key, str(label)


def are_whole_numbers(labels: Iterable[object]) -> bool:
    """By their type. Each then has one spelling, and none is a word for missing."""
    return set(map(type, labels)) == {int}


def in_order(labels: Collection[str]) -> list[str]:
    """Sorted by ``sort_key``; sooner where they are all whole numbers, or all plain words."""
    if all(map(_SHORT_DIGITS.fullmatch, labels)):
        return sorted(sorted(labels), key=int)
    if all(map(_is_plain_word, labels)):
        return sorted(sorted(labels), key=str.lower)
    return sorted(labels, key=sort_key)


class LabelIndex:
    """Finds a label among known ones: as written, or else as the only one that it could be."""

    def __init__(self, names: Sequence[object], spellings: Mapping[str, str] | None = None) -> None:
        """``spellings`` maps other ways of writing to the names."""
        self._exact = dict(zip(map(str, names), range(len(names)), strict=True))
        self._by_key: dict[Callable[[object], str], dict[str, int | None]] = {}
        for spelling, name in (spellings or {}).items():
            if name in self._exact:
                self._exact.setdefault(spelling, self._exact[name])

    def find(self, label: object) -> int | None:
        found = self._exact.get(str(label))
        if found is not None:
            return found
        if slip_key(label) not in self._positions(slip_key):  # the most forgiving
            return self.truth_words.get(key_of(label))
        key = next(key for key in (tidy, key_of, slip_key) if key(label) in self._positions(key))
        return self._positions(key)[key(label)]

    def find_all(self, labels: Sequence[object], absent: int) -> list[int]:
        exact: list[Any] = list(map(self._exact.get, map(str, labels)))
        if None not in exact:
            return exact
        found = (self.find(x) if at is None else at for x, at in zip(labels, exact, strict=True))
        return [absent if at is None else at for at in found]

    def _positions(self, key: Callable[[object], str]) -> dict[str, int | None]:
        """None stands where a key fits several labels."""
        if key not in self._by_key:
            positions: dict[str, int | None] = {}
            for own, at in zip(map(key, self._exact), self._exact.values(), strict=True):
                positions[own] = at if positions.get(own, at) == at else None
            self._by_key[key] = positions
        return self._by_key[key]

    @cached_property
    def truth_words(self) -> dict[str, int]:
        """Where the labels say yes and no, every other way to say it."""
        if len(set(self._exact.values())) > 3:
            return {}
        meanings = {
            (TRUTH.get(key), at) for name, at in self._exact.items() if (key := key_of(name))
        }
        positions = dict(meanings)
        if len(meanings) != 2 or set(positions) != {True, False}:
            return {}
        return {word: positions[truth] for word, truth in TRUTH.items()}
