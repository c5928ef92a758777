"""The rows that were read, and those that were left out."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from slopewise.data.reading.tables.table import Damage
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.notes import Note, count, listing

_MOST_LINES = 200
_DAMAGED = "damaged"
UNCHOSEN, UNKNOWN = "unchosen", "unknown"  # by ``where``; the latter are among the former


@dataclass(frozen=True)
class Account:
    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # by the reason
    damage: list[Damage] = field(default_factory=list)

    @classmethod
    def of(
        cls, rows: int, damaged: dict[int, Damage], unwanted: list[tuple[str, Array]]
    ) -> tuple["Account", Array]:
        """Also which rows are kept. A row counts for the first reason that it meets."""
        keep = np.ones(rows, dtype=bool)
        keep[list(damaged)] = False
        dropped = Counter({_DAMAGED: len(damaged)})
        for reason, marked in unwanted:
            dropped[reason] += int(np.count_nonzero(keep & marked))
            keep &= ~marked
        return cls(rows, +dropped, [damaged[row] for row in sorted(damaged)[:_MOST_LINES]]), keep

    def __add__(self, other: "Account") -> "Account":
        damage = (self.damage + other.damage)[:_MOST_LINES]
        return Account(self.rows + other.rows, self.dropped + other.dropped, damage)

    def where_note(self, condition: str) -> Note:
        kept = self.rows - self.dropped[UNCHOSEN] - self.dropped[_DAMAGED]
        message = f"Kept {kept:,} of {count(self.rows, 'row')}, where {condition}."
        if unknown := self.dropped[UNKNOWN]:
            message += f" For {unknown:,} of the others, a missing value leaves that unknown."
        return Note("where", message, rows=kept)

    def notes(self) -> list[Note]:
        notes = []
        for reason, rows in sorted(self.dropped.items()):
            if reason in (UNCHOSEN, UNKNOWN):
                continue
            message = f"{count(rows, 'row')} {'was' if rows == 1 else 'were'} dropped {reason}."
            notes.append(
                damage_note(self.damage, rows, "Skipped")
                if reason == _DAMAGED
                else Note("dropped_rows", message, rows=rows)
            )
        return notes

    def nothing_left(self) -> InputError:
        reasons = " ".join(map(str, self.notes())) or "The table is empty."
        return InputError(f"There are no rows to fit. {reasons}")


@dataclass(frozen=True, kw_only=True)
class ReadingRemarks:
    """What reading took for granted."""

    columns: int = 0
    assumed: tuple[str, ...] = ()
    skipped: Counter[str] = field(default_factory=Counter)  # lines, by their kind
    notes: tuple[Note, ...] = ()  # on single columns

    def __add__(self, other: "ReadingRemarks") -> "ReadingRemarks":
        return ReadingRemarks(
            columns=self.columns or other.columns,
            assumed=tuple(dict.fromkeys(self.assumed + other.assumed)),
            skipped=self.skipped + other.skipped,
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
        )

    def note(self, rows: int, route: str = "") -> Note:
        size = f"Read {count(rows, 'row')} of {count(self.columns, 'column')}"
        skips = [f"skipped {count(lines, kind)}" for kind, lines in self.skipped.items() if lines]
        details = "; ".join([*self.assumed, *skips])
        return Note(
            "reading", (f"{size}: {details}." if details else f"{size}.") + route, rows=rows
        )


def damage_note(damage: list[Damage], rows: int, action: str) -> Note:
    """The first few in full, and the places of the others."""
    places = [one.place for one in damage[3:_MOST_LINES]]
    if rows > 3 + len(places):
        places.append(f"{rows - 3 - len(places):,} more")
    also = f" Also: {listing(places, _MOST_LINES)}." if places else ""
    reasons = " ".join(one.reason for one in damage[:3])
    return Note("bad_rows", f"{action} {count(rows, 'damaged row')}. {reasons}{also}", rows=rows)
