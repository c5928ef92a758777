"""How an export matches labels.

Python decides the code of every spelling that the export lists, by ``predict``'s rule. Any other
text is an unseen level only where that rule could not match it either, and otherwise an error.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeVar

import numpy as np

from slopewise.data.reading.tables.cells import MISSING
from slopewise.data.schema import Schema
from slopewise.support.labels import MISSING_LEVEL, key_of, tidy
from slopewise.terms.features import Feature

Key = TypeVar("Key", bound=Hashable)

DOUBT = -1  # in place of a code
_ALWAYS_FOLDED = "\t\n\r\xa0\u3000\u200b\ufeff\u0130"  # engines lower the last in different ways


@dataclass(frozen=True)
class Spellings:
    feature: Feature
    schema: Schema

    @property
    def unseen(self) -> int:
        return len(self.feature.levels)

    @cached_property
    def seen(self) -> list[str]:
        return [x for x in (*self.feature.levels, *self.feature.spellings) if x != MISSING_LEVEL]

    @cached_property
    def _missing_keys(self) -> set[str]:
        return {"", *map(key_of, self.schema.missing_values)}

    def code_of(self, text: str) -> int:
        """As ``predict`` codes a cell of text."""
        key, feature = key_of(text), self.feature
        if key in self._missing_keys or (key in MISSING and text.strip() not in feature.levels):
            return feature.missing_code
        return feature.code_of(text)

    @cached_property
    def codes(self) -> dict[str, int]:
        """Of every spelling that training saw, and of the usual others."""
        missing = [*MISSING, "NaN", MISSING_LEVEL, *self.schema.missing_values]
        texts = [*self.seen, *self.feature.index.truth_words, *missing]
        forms = {form for text in texts for form in _forms(text)}
        own = {text: self.feature.code_of(text) for text in self.seen}
        return {form: self.code_of(form) for form in sorted(forms)} | own

    @cached_property
    def numbers(self) -> dict[float, int]:
        """The code of each label that is a number, however else it is written."""
        values = {text: as_number(text) for text in self.codes}
        # A label such as 1e5 or 1_0 is a number to Python, and a word to ``key_of``.
        numeric = [x for x, at in values.items() if np.isfinite(at) and key_of(x) == key_of(at)]
        return agreed({text: self.codes[text] for text in numeric}, values.__getitem__)

    @cached_property
    def folds(self) -> dict[str, str]:
        """What ``key_of`` makes of the characters that these labels may well be written with."""
        used = set("".join(self.codes)).union(_ALWAYS_FOLDED) - {"\0"}
        return {char: _variants()[char] for char in sorted(used & _variants().keys())}

    @cached_property
    def doubtful_characters(self) -> str:
        """As the inside of a pattern's brackets: the others that may stand for a label's own."""
        letters = set("".join(map(key_of, self.codes))).union(" .+-0123456789")
        parts = letters.union(*(unicodedata.normalize("NFD", x) for x in letters))
        found = {char for char, own in _variants().items() if parts.issuperset(own)}
        found.update(char for x in letters for char in unicodedata.normalize("NFD", x)[1:])
        found.update(_digits() if self.numbers else "")
        return _ranges(found - self.folds.keys())


def agreed(codes: Mapping[str, int], key: Callable[[str], Key]) -> dict[Key, int]:
    """The code of all the texts that have a key, or DOUBT if they have several."""
    owners = defaultdict(set)
    for text, code in codes.items():
        owners[key(text)].add(code)
    return {name: min(own) if len(own) == 1 else DOUBT for name, own in owners.items()}


def _forms(text: str) -> list[str]:
    key = key_of(text)
    forms = [text, text.lower(), text.upper(), text.title(), text.capitalize(), tidy(text), key]
    if np.isfinite(number := as_number(key)):
        padded = (f"{number:.{decimals}f}" for decimals in range(1, 7))
        forms += [form for form in padded if float(form) == number]
        with np.errstate(over="ignore"):
            widened = repr(float(np.float32(number)))
        forms += [widened] if key_of(widened) == key else []
    if key_of(f"{key} 00:00") == key:  # a day
        clocks = ["00:00", "00:00:00", *(f"00:00:00.{'0' * size}" for size in range(1, 10))]
        forms += [f"{key}{gap}{clock}" for gap in " T" for clock in clocks]
    return forms


def _characters() -> Iterable[str]:
    return map(chr, range(1, 0x30000))  # no later one has a variant


@cache
def _variants() -> dict[str, str]:
    """Each character that matching takes for others, besides ASCII's capitals."""
    known = (x for x in _characters() if unicodedata.category(x) not in ("Cn", "Co", "Cs"))
    folded = (
        (x, " " if x.isspace() else unicodedata.normalize("NFKC", tidy(x)).casefold())
        for x in known
    )
    return {x: own for x, own in folded if own != x and not (x.isascii() and x.isalpha())}


@cache
def _digits() -> str:
    return "".join(x for x in _characters() if x.isdecimal() and not x.isascii())


def _ranges(characters: Iterable[str]) -> str:
    points = set(map(ord, characters))
    firsts = sorted(point for point in points if point - 1 not in points)
    lasts = sorted(point for point in points if point + 1 not in points)
    return "".join(
        f"{chr(a)}-{chr(b)}" if a < b else chr(a) for a, b in zip(firsts, lasts, strict=True)
    )


def missing_numbers(schema: Schema) -> list[float]:
    return [number for number in map(as_number, schema.missing_values) if np.isfinite(number)]


def as_number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return np.nan
