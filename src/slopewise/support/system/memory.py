"""How much memory a job may use."""

import os
import re
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from slopewise.errors import InputError
from slopewise.support.notes import quote

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_TOKEN_GROWTH = 10  # text as tokens, over text as cells
_UNKNOWN_MACHINE = 8 * 10**9
_LEAST_WHOLE = 300 * 10**6  # as much as Python and the libraries take, so not worth refusing
# Parsing a piece takes several times its size, and a few are in hand at once.
_PIECES_IN_BUDGET = 64


@dataclass(frozen=True)
class Budget:
    """For the data. Python and the libraries take about 300 MB more."""

    size: int
    whole: int = sys.maxsize  # for a file that cannot be streamed

    @classmethod
    def of(cls, given: str | int | None) -> "Budget":
        """Unless given, half of what the machine or its container has."""
        if given is None:
            return cls(installed() // 2, whole=installed())
        match = re.fullmatch(r"(\d+\.?\d*)\s*([kmgt]?)i?b?", str(given).strip().lower())
        size = 0 if match is None else int(float(match[1]) * _UNITS[match[2]])
        if size < 10**5:
            raise InputError(
                "memory must be a size of at least 100kB, such as 500MB or 4GB; not "
                f"{quote(given)}."
            )
        return cls(size, whole=max(size, _LEAST_WHOLE))

    def for_words(self) -> "Budget":
        return replace(self, size=self.size // _TOKEN_GROWTH)

    @property
    def piece_bytes(self) -> int:
        return min(max(self.size // _PIECES_IN_BUDGET, 1 << 13), 1 << 24)

    @property
    def pieces_at_once(self) -> int:
        return max(self.size // (12 * self.piece_bytes), 2)


@cache
def installed() -> int:
    if not hasattr(os, "sysconf"):
        return _UNKNOWN_MACHINE
    files = map(Path, ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"))
    limits = [
        int(text)
        for file in files
        if file.exists() and (text := file.read_text().strip()).isdigit()
    ]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])
