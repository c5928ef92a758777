"""What is remembered of the training table, so that later ones are read alike."""

from dataclasses import dataclass, field

from slopewise.data.formulas.row_values import RowValue
from slopewise.data.reading.tables.notation import Notation


@dataclass(frozen=True, kw_only=True)
class Schema:
    columns: tuple[str, ...] = ()  # all of them, in order
    source_names: dict[str, str] = field(default_factory=dict)  # for SQL, where they differ
    labels: dict[str, str] = field(default_factory=dict)  # that a Stata, SPSS or SAS file gave
    had_header: bool = True
    encoding: str | None = None  # the code page that was given
    decimal: str | None = None
    notations: dict[str, Notation] = field(default_factory=dict)
    missing: str = "auto"
    missing_values: tuple[str, ...] = ()
    weights: str | None = None
    offsets: tuple[str, ...] = ()
    has_offset: bool = False
    formula: str | None = None
    exposure: str | None = None
    trials: str | None = None
    where: RowValue | None = None  # what chose the training rows
    computed: dict[str, RowValue] = field(default_factory=dict)  # the target and its trials
    options: tuple[str, ...] = ()  # the names of the table options that were given

    @property
    def offset_columns(self) -> tuple[str, ...]:
        """Those that a score needs, besides its terms'."""
        return self.offsets if self.exposure is None else (*self.offsets, self.exposure)
