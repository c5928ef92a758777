"""How to read a file, where its content does not say."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from slopewise.errors import InputError
from slopewise.options import DEFAULT, check_fields
from slopewise.support.notes import quote, unknown

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = DEFAULT
    separator: str | None = DEFAULT
    decimal: str | None = DEFAULT
    date_order: str | None = DEFAULT
    header: bool | None = DEFAULT
    sheet: str | int | None = DEFAULT
    missing_values: tuple[str, ...] = ()
    skip_bad_rows: bool = DEFAULT
    first_index: int | None = None  # of a LIBSVM file that is to be predicted

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """For predicting in Python, where an array has no way to leave a damaged row blank."""
        known = [name for name in cls.__dataclass_fields__ if name != "skip_bad_rows"]
        if strange := [name for name in given if name not in known]:
            raise unknown("reading option", strange[0], known)
        return cls(**given)

    def __post_init__(self) -> None:
        words: Any = self.missing_values
        if isinstance(words, str):
            words = words.split(",")
        elif not isinstance(words, Iterable):
            words = [words]
        object.__setattr__(
            self, "missing_values", tuple(str(word) for word in words if word is not None)
        )
        check_fields(self)
        if self.first_index not in (None, 0, 1):
            raise InputError(f"first_index must be 0 or 1, not {quote(self.first_index)}.")
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise InputError(
                    f"separator must be one character, 'tab' or 'space'; not {quote(separator)}."
                )
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                b"    ".decode(self.encoding, "ignore")
            except LookupError:
                raise InputError(
                    f"There is no encoding {quote(self.encoding)}. Usual ones are utf-8, cp1252 "
                    "and cp949."
                ) from None

    @property
    def code_page(self) -> str | None:
        """The encoding that was given, unless a later file would show it by itself."""
        return None if codecs.lookup(self.encoding or "utf-8").name[:3] == "utf" else self.encoding


@dataclass(frozen=True)
class Expectation:
    """What a saved model knows of a file that it is to predict."""

    names: tuple[str, ...] = ()
    had_header: bool = True
    encoding: str | None = None  # for a file that is not Unicode
