"""What is remembered of the training table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """How the training data was read, so that new data is read alike."""

    columns: tuple[str, ...] = ()  # all of them, in order
    had_header: bool = True
    decimal: str | None = None
    missing: str = "impute"
    missing_values: tuple[str, ...] = ()
    weights: str | None = None
    offsets: tuple[str, ...] = ()
    has_offset: bool = False
