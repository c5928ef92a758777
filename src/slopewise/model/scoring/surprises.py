"""What new rows hold that training did not."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from slopewise.support.labels import MISSING_LEVEL
from slopewise.support.notes import Note, count, listing, quote
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.features import Feature

_FAR = 3  # widths of the training range, beyond one of its ends


@dataclass(frozen=True)
class Surprises:
    """Counted in rows."""

    unseen: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and level
    missing: Counter[str] = field(default_factory=Counter)
    far: Counter[Feature] = field(default_factory=Counter)
    beyond: int = 0  # rows with entries in sparse columns that the model does not have
    remarks: tuple[Note, ...] = ()  # on how the values are written

    def __add__(self, other: "Surprises") -> "Surprises":
        return Surprises(
            unseen=self.unseen + other.unseen,
            missing=self.missing + other.missing,
            far=self.far + other.far,
            beyond=self.beyond + other.beyond,
            remarks=tuple(dict.fromkeys(self.remarks + other.remarks)),
        )

    def count(self, feature: Feature, column: Column) -> None:
        if isinstance(column, Labels):
            codes = [*map(feature.code_of, column.labels), feature.missing_code]
            labels = [*column.labels, MISSING_LEVEL]
            for label, code, rows in zip(labels, codes, column.counts().tolist(), strict=True):
                if rows and code == len(feature.levels):
                    self.unseen[feature.name, str(label)] += rows
            return
        if not (feature.has_gaps or feature.is_text) and (rows := int(column.missing.sum())):
            self.missing[feature.name] += rows
        middle, reach = usual_reach(feature)
        if reach < np.inf and isinstance(column, Numbers):
            distance = np.abs(column.values - middle)
            if rows := int(np.count_nonzero(distance > reach)):
                self.far[Feature(name=feature.name, kind=feature.kind, range=feature.range)] += rows

    def notes(self) -> list[Note]:
        notes = list(self.remarks)
        for name in dict.fromkeys(column for column, _ in self.unseen):
            levels = {level: n for (column, level), n in self.unseen.items() if column == name}
            rows = sum(levels.values())
            message = (
                f"{count(rows, 'row')} had a level of {name} that was not in training "
                f"({listing(map(quote, levels), 5)}), and got the column's average effect."
            )
            notes.append(Note("unseen", message, (name,), rows))
        if self.missing:
            places = listing(f"{name} ({count(n, 'row')})" for name, n in self.missing.items())
            message = (
                f"Values are missing in {places}, where training had none. They got the "
                "training mean."
            )
            notes.append(Note("unseen", message, tuple(self.missing)))
        if self.far:
            places = listing(
                f"{f.name} ({count(n, 'row')}; {_span(f)})" for f, n in self.far.items()
            )
            message = (
                f"Values lie far outside the training range in {places}. Are the units the same?"
            )
            notes.append(Note("out_of_range", message, tuple(one.name for one in self.far)))
        if self.beyond:
            message = (
                f"{count(self.beyond, 'row')} had entries in columns that training did not "
                "have. Those count for nothing."
            )
            notes.append(Note("unseen", message, rows=self.beyond))
        return notes


def usual_reach(feature: Feature) -> tuple[float, float]:
    """The middle of the training range, and how far from it a value is no surprise."""
    low, high = feature.range or (0, 0)
    return (low + high) / 2, (_FAR + 0.5) * (high - low) if high > low else np.inf


def _span(feature: Feature) -> str:
    low, high = feature.range or (0, 0)
    if feature.kind == "date":
        return f"trained on {np.datetime64(int(low), 'D')} to {np.datetime64(int(high), 'D')}"
    return f"trained on {low:.4g} to {high:.4g}"
