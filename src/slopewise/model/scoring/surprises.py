"""What new rows hold that training did not."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from slopewise.model.scoring.ranges import Tally, Usual
from slopewise.support.arrays import Array
from slopewise.support.labels import MISSING_LEVEL
from slopewise.support.notes import Note, count, listing, quote
from slopewise.terms import CrossedCategory, Values
from slopewise.terms.columns import Column, Labels, Numbers
from slopewise.terms.features import Feature


@dataclass(frozen=True)
class Surprises:
    """Counted in rows."""

    unseen: Counter[tuple[str, str]] = field(default_factory=Counter)  # by column and level
    missing: Counter[str] = field(default_factory=Counter)
    numbers: dict[Usual, Tally] = field(default_factory=dict)
    not_estimable: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by the tied terms
    wild: int = 0  # predictions far beyond every target of training
    clipped: int = 0  # predictions that the link would take out of the range of a mean
    beyond: int = 0  # rows with entries in sparse columns that the model does not have
    remarks: tuple[Note, ...] = ()  # on how the values are written
    compared: frozenset[str] = frozenset()  # the columns that a formula only compares with text

    def __add__(self, other: "Surprises") -> "Surprises":
        return Surprises(
            unseen=self.unseen + other.unseen,
            missing=self.missing + other.missing,
            numbers={
                usual: self.numbers.get(usual, Tally()) + other.numbers.get(usual, Tally())
                for usual in self.numbers | other.numbers
            },
            not_estimable=self.not_estimable + other.not_estimable,
            wild=self.wild + other.wild,
            clipped=self.clipped + other.clipped,
            beyond=self.beyond + other.beyond,
            remarks=tuple(dict.fromkeys(self.remarks + other.remarks)),
            compared=self.compared | other.compared,
        )

    def count(self, feature: Feature, column: Column, usual: Usual | None) -> None:
        if isinstance(column, Labels):
            codes = [*map(feature.code_of, column.labels), feature.missing_code]
            labels = [*column.labels, MISSING_LEVEL]
            for label, code, rows in zip(labels, codes, column.counts().tolist(), strict=True):
                if rows and code == len(feature.levels):
                    self.unseen[feature.name, str(label)] += rows
            return
        missing = column.missing
        if (rows := int(np.count_nonzero(missing))) and not (feature.has_gaps or feature.is_text):
            self.missing[feature.name] += rows
        if usual and isinstance(column, Numbers):
            self.numbers[usual] = usual.tally(column.values[~missing] if rows else column.values)

    def count_combinations(self, term: CrossedCategory, values: Values, rows: Array) -> None:
        """Among ``rows``: those of known levels that never came together in training."""
        is_new = rows & (term.codes(values) == len(term.cells))
        for part in term.parts:
            is_new &= values.codes(part.name) < len(part.levels)
        labels = (np.array(x.levels, object)[values.codes(x.name)[is_new]] for x in term.parts)
        self.unseen.update((term.name, ":".join(one)) for one in zip(*labels, strict=True))

    def notes(self) -> list[Note]:
        notes = list(self.remarks)
        for name in dict.fromkeys(column for column, _ in self.unseen):
            levels = {level: n for (column, level), n in self.unseen.items() if column == name}
            rows, is_compared = sum(levels.values()), name in self.compared
            fate = (
                "equals no text in the formula"
                if is_compared
                else "got the column's average effect"
            )
            message = (
                f"{count(rows, 'row')} had a level of {name} that was not in training "
                f"({listing(map(quote, levels), 5)}), and {fate}."
            )
            notes.append(Note("unseen", message, (name,), rows))
        if self.missing:
            places = listing(f"{name} ({count(n, 'row')})" for name, n in self.missing.items())
            message = (
                f"Values are missing in {places}, where training had none. They got the "
                "training mean."
            )
            notes.append(Note("unseen", message, tuple(self.missing)))
        notes += self._range_notes()
        for terms, rows in self.not_estimable.items():
            message = (
                f"The training rows cannot tell the prediction for {count(rows, 'row')}. Some "
                f"terms never varied there, or only together with others: {listing(terms)}."
            )
            notes.append(Note("unseen", message, rows=rows))
        if self.beyond:
            message = (
                f"{count(self.beyond, 'row')} had entries in columns that training did not "
                "have. Those count for nothing."
            )
            notes.append(Note("unseen", message, rows=self.beyond))
        return notes

    def _range_notes(self) -> list[Note]:
        far, rescaled, notes = {}, {}, []
        for usual, new in self.numbers.items():
            if rows := usual.far_rows(new):
                far[usual.name] = f"{usual.name} ({count(rows, 'row')}; {_span(usual)})"
            elif factor := usual.factor(new):
                rescaled[usual.name] = f"{usual.name} ({factor:.2g} times as large; {_span(usual)})"
        for start, places in (
            ("Values lie far outside the training range", far),
            ("Values are on another scale than in training", rescaled),
        ):
            if places:
                message = f"{start} in {listing(places.values())}. Are the units the same?"
                notes.append(Note("out_of_range", message, tuple(places)))
        if self.clipped:
            message = (
                f"The terms of {count(self.clipped, 'row')} add up to no possible mean under this "
                "link. Those predictions stop at the edge of its range."
            )
            notes.append(Note("out_of_range", message, rows=self.clipped))
        if self.wild and not far:
            message = (
                f"{count(self.wild, 'row')} got a prediction far beyond every target of training. "
                "The model was not fitted on such rows, and cannot be trusted there."
            )
            notes.append(Note("out_of_range", message, rows=self.wild))
        return notes


def _span(usual: Usual) -> str:
    low, high = usual.low, usual.high
    if usual.kind == "date":
        return f"trained on {np.datetime64(int(low), 'D')} to {np.datetime64(int(high), 'D')}"
    return f"trained on {low:.4g} to {high:.4g}"
