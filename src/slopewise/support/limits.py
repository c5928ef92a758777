"""Sizes past which input is refused, before memory is spent on it."""

from slopewise.errors import InputError

COLUMNS = 100_000
LEVELS = 100_000
CLASSES = 1_000
PARAMETERS = 100_000_000
DERIVED_TERMS = 20_000
DENSE_CELLS = 2_000_000_000
POWER = 20
EPOCHS = 10_000_000
LARGEST_VALUE = 1e140  # sums of squares must neither overflow
SMALLEST_SPREAD = 1e-140  # nor vanish


def check(what: str, size: int, limit: int, cure: str) -> None:
    """Refuse ``size`` things of a kind if that is more than ``limit``."""
    if size > limit:
        raise InputError(f"There are {size:,} {what}; the limit is {limit:,}. {cure}")
