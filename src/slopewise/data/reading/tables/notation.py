"""How a column was written."""

from dataclasses import dataclass, fields, replace


@dataclass(frozen=True)
class Notation:
    """Saved with a model, and held against later files. Each default means "not known"."""

    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    kind: str | None = None  # what the cells held: "number", "date" or "time"
    short_years: bool | None = None  # as in 01/02/24
    century_end: int | None = None  # the latest year that two digits stand for
    years: tuple[int, int] | None = None  # the first and the last
    serial: bool | None = None  # dates as a spreadsheet counts them
    wraps: bool | None = None  # the times of Stata, SPSS and SAS start again at 24 hours
    ticks: float | None = None  # in a day, for a typed duration
    zone: str | None = None  # "local" for clock times without one, "offset" for one that is not UTC
    decimal: str | None = None
    separator: str | None = None  # between the file's cells; "" where there is none
    unit: str | None = None  # "" for bare numbers
    largest: float | None = None  # magnitude, to two digits: it tells 12% from 0.12
    zero_one: bool | None = None  # no other value, so that yes and no can stand for them
    length: int | None = None  # of each list

    def merged(self, later: "Notation") -> "Notation":
        """Of two parts of one file."""
        unknown = [field.name for field in fields(self) if getattr(self, field.name) is None]
        both = replace(self, **{name: getattr(later, name) for name in unknown})
        if self.years and later.years:
            years = self.years + later.years
            both = replace(both, years=(min(years), max(years)))
        if self.largest is None or later.largest is None:
            return both
        return replace(
            both,
            unit=self.unit or later.unit or both.unit,
            largest=max(self.largest, later.largest),
            zero_one=self.zero_one and later.zero_one,
        )


def rounded(largest: float) -> float:
    """So that a model holds no value of its training data."""
    return float(f"{largest:.2g}")
