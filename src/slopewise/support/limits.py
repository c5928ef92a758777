"""Sizes past which input is refused, before memory is spent on it."""

from slopewise.errors import InputError

COLUMNS = 100_000
LEVELS = 5_000_000
CLASSES = 1_000
PARAMETERS = 100_000_000
DERIVED_TERMS = 20_000
DENSE_CELLS = 2_000_000_000
LINE_BYTES = 10_000_000
SHEET_CELLS = 50_000_000  # in the range that a sheet uses
SPARSE_CELLS = 5_000_000  # of a sheet or a list of records, unless there are at most
CELLS_FOR_A_VALUE = 50  # this many for each value
UNPACKED_BYTES = 250_000_000  # of a file that is held whole, unless it is within
UNPACKED_RATIO = 100  # this many times its stored size
POWER = 20
EPOCHS = 10_000_000
LARGEST_VALUE = 1e140  # sums of squares must neither overflow
SMALLEST_SPREAD = 1e-140  # nor vanish


def check(what: str, size: int, limit: int, cure: str) -> None:
    """Refuse ``size`` things of a kind if that is more than ``limit``."""
    if size > limit:
        raise InputError(f"There are {size:,} {what}; the limit is {limit:,}. {cure}")


def is_mostly_empty(cells: int, values: int) -> bool:
    """Whether a table would take memory out of all proportion to what it holds."""
    return cells > max(SPARSE_CELLS, CELLS_FOR_A_VALUE * values)


def most_unpacked(stored: int) -> int:
    """The bytes that a compressed file of this size may hold, if it is read whole."""
    return max(UNPACKED_BYTES, UNPACKED_RATIO * stored)


def check_unpacked(size: int, stored: int) -> None:
    if size > most_unpacked(stored):
        raise InputError(
            f"The file of {stored:,} bytes unpacks to more than the limit of "
            f"{most_unpacked(stored):,}, and cannot be streamed. Unpack it, or save it as CSV."
        )
