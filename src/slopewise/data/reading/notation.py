"""How a column was written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    """Saved with a model, and held against later files. Each default means "not known"."""

    date_order: str | None = None
