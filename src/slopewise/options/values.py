"""The kinds of value that an option takes: how each is shown, read from text and checked."""

import math
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from slopewise.errors import InputError
from slopewise.support.checks import check_choice, check_number, check_whole, is_number
from slopewise.support.notes import quote


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@dataclass(frozen=True)
class Text:
    """A value that the code which uses it checks, such as a column's name."""

    shown: str  # by the command's help

    @property
    def words(self) -> tuple[Any, ...]:
        """The values that are allowed by name."""
        return ()

    def read(self, name: str, text: str) -> Any:
        """From the command line's text to Python's value."""
        return text

    def check(self, name: str, value: Any) -> None:
        pass


class Items(Text):
    """A list, joined by commas. Given twice, it has the items of both."""


@dataclass(frozen=True)
class Pairs(Items):
    """A dict, written ``a=1,b=2``."""

    _: KW_ONLY
    of_numbers: bool = True
    named: tuple[str, ...] = ()

    @property
    def words(self) -> tuple[Any, ...]:
        return self.named

    def read(self, name: str, text: str) -> Any:
        if text in self.named:
            return text
        split = str.rpartition if self.of_numbers else str.partition
        pairs = [split(item, "=") for item in text.split(",")]
        if not all(key and sign for key, sign, _ in pairs):
            raise InputError(f"{flag_of(name)} takes pairs such as a=1,b=2; not {quote(text)}.")
        convert = number_or_word if self.of_numbers else str
        return {key.strip(): convert(value.strip()) for key, _, value in pairs}

    def check(self, name: str, value: Any) -> None:
        if self.named and not isinstance(value, Mapping):
            check_choice(name, value, (None, *self.named))


class Ranges(Pairs):
    """A dict of lower and upper ends, written ``a=0:1,b=:0``; or one such pair for all."""

    def read(self, name: str, text: str) -> Any:
        def ends(own: str) -> tuple[Any, ...]:
            return tuple(number_or_word(x) if x.strip() else None for x in own.split(":"))

        if "=" not in text:
            return ends(text)
        return {key: ends(str(own)) for key, own in super().read(name, text).items()}

    def check(self, name: str, value: Any) -> None:
        to_bounds(value)


def to_bounds(given: Any) -> dict[Any, tuple[float, float]]:
    """By name; under None if they are for all."""
    found = {}
    for name, ends in given.items() if isinstance(given, Mapping) else [(None, given)]:
        whose = "bounds" if name is None else f"The bounds of {quote(name)}"
        is_pair = not isinstance(ends, str) and isinstance(ends, Collection) and len(ends) == 2
        each = zip(ends, (-math.inf, math.inf), strict=True) if is_pair else ()
        numbers = [x if is_number(x) else open_ for x, open_ in each if _is_end(x, open_)]
        if len(numbers) != 2:
            raise InputError(
                f"{whose} must be a lower and an upper end, such as (None, 0) or in the command "
                f"price=:0; not {quote(ends)}."
            )
        if numbers[0] > numbers[1]:
            raise InputError(f"{whose} cross: {numbers[0]:g} is above {numbers[1]:g}.")
        found[name] = float(numbers[0]), float(numbers[1])
    return found


def _is_end(value: Any, open_: float) -> bool:
    return value is None or is_number(value) or (isinstance(value, float) and value == open_)


class CountOrItems(Items):
    def read(self, name: str, text: str) -> Any:
        return text if ":" in text else Whole("").read(name, text)

    def check(self, name: str, value: Any) -> None:
        if not isinstance(value, Collection):
            check_whole(f"{name}, unless it names them,", value, least=0)


class Choice(Text):
    def __init__(self, *choices: str | None, shown: str = "") -> None:
        super().__init__(shown or "|".join(filter(None, choices)))
        self._choices = choices

    @property
    def words(self) -> tuple[Any, ...]:
        return self._choices

    def check(self, name: str, value: Any) -> None:
        check_choice(name, value, self._choices)


class Switch(Text):
    """On or off. One whose default is not off has a flag that begins with ``--no-``."""

    def __init__(self) -> None:
        super().__init__("")

    def check(self, name: str, value: Any) -> None:
        is_numpy = getattr(value, "shape", None) == ()
        check_choice(name, value.item() if is_numpy else value, (True, False))


class Number(Text):
    """``bounds`` are those of ``check_number``."""

    def __init__(self, shown: str, *named: str, **bounds: float) -> None:
        super().__init__("|".join([*named, shown]))
        self._named, self._bounds = named, bounds

    @property
    def words(self) -> tuple[Any, ...]:
        return self._named

    def read(self, name: str, text: str) -> Any:
        return number_or_word(text)

    def check(self, name: str, value: Any) -> None:
        if isinstance(value, str) and value in self._named:
            return
        if self._named and not is_number(value):
            words = ", ".join(f'"{word}"' for word in self._named)
            raise InputError(f"{name} must be {words} or a number, not {quote(value)}.")
        check_number(name, value, **self._bounds)


@dataclass(frozen=True)
class Whole(Text):
    least: int = 0

    def read(self, name: str, text: str) -> Any:
        try:
            return int(text)
        except ValueError:
            return text

    def check(self, name: str, value: Any) -> None:
        check_whole(name, value, least=self.least)
