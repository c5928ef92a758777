"""A run of typed rows that are ready to train on, and the account of those that were not."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.data.dataset import AnyEncoder, RowKeys
from slopewise.data.plan import Plan
from slopewise.data.reading.table import Damage
from slopewise.data.reading.typist import Typist
from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.labels import key_of
from slopewise.support.notes import Note, count, listing, quote
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.features import Survey
from slopewise.terms.table import TableEncoder

_MOST_LINES = 200


@dataclass(frozen=True, eq=False)
class Chunk:
    columns: dict[str, Column]
    numbers: Array
    weights: Array
    target: Any  # a list of columns until the classes are known; then codes, or rows by targets
    offset: Array | None = None
    clusters: Array | None = None
    groups: Array | None = None
    matrix: Array | None = None  # instead of columns, for a partition of an array

    def __len__(self) -> int:
        return len(self.numbers)

    def keys(self) -> RowKeys:
        return RowKeys(self.numbers, self.target, self.groups)

    def take(self, rows: Array) -> "Chunk":
        def part(values: Any) -> Any:
            if isinstance(values, list):
                return [column.take(rows) for column in values]
            return None if values is None else values[rows]

        rest = (
            self.numbers,
            self.weights,
            self.target,
            self.offset,
            self.clusters,
            self.groups,
            self.matrix,
        )
        return Chunk({name: c.take(rows) for name, c in self.columns.items()}, *map(part, rest))

    def with_weight(self) -> "Chunk":
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    @cached_property
    def survey(self) -> tuple[Survey, ...]:
        weights = None if (self.weights == 1).all() else self.weights
        return tuple(Survey.of(column, weights) for column in self.columns.values())

    def encode(self, encoder: AnyEncoder) -> Block:
        block = (
            encoder.encode(self.columns, self.numbers)
            if isinstance(encoder, TableEncoder)
            else encoder.encode(self.matrix)
        )
        return replace(
            block,
            numbers=self.numbers,
            weights=self.weights,
            target=self.target,
            offset=self.offset,
            clusters=self.clusters,
        )


@dataclass(frozen=True)
class Account:
    """The rows that were read, and those left out."""

    rows: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    damage: list[Damage] = field(default_factory=list)

    def __add__(self, other: "Account") -> "Account":
        damage = (self.damage + other.damage)[:_MOST_LINES]
        return Account(self.rows + other.rows, self.dropped + other.dropped, damage)

    def notes(self) -> list[Note]:
        notes = []
        for reason, rows in self.dropped.items():
            if reason == "damaged":
                notes.append(damage_note(self.damage, rows, "Skipped"))
            elif rows:
                notes.append(
                    Note(
                        "dropped_rows",
                        f"{count(rows, 'row')} {'was' if rows == 1 else 'were'} dropped {reason}.",
                    )
                )
        return notes


def damage_note(damage: list[Damage], rows: int, action: str) -> Note:
    """The first few in full, and the places of the others."""
    places = [one.place for one in damage[3:_MOST_LINES]]
    if rows > 3 + len(places):
        places.append(f"{rows - 3 - len(places):,} more")
    also = f" Also: {listing(places, _MOST_LINES)}." if places else ""
    reasons = " ".join(one.reason for one in damage[:3])
    return Note("bad_rows", f"{action} {count(rows, 'damaged row')}. {reasons}{also}", rows=rows)


def read_weights(typist: Typist, name: str | None) -> Array:
    if name is None:
        return np.ones(typist.table.rows)
    weights = typist.numbers(name).values
    if (weights < 0).any():
        raise InputError(
            f"{typist.cell(name, int(np.argmax(weights < 0)))} is negative, which a weight cannot "
            "be."
        )
    return weights


def read_offset(typist: Typist, names: tuple[str, ...]) -> Array | None:
    return np.column_stack([typist.numbers(name).values for name in names]) if names else None


def _read_ids(typist: Typist, name: str | None, absent: dict[str, Array]) -> Array | None:
    if name is None:
        return None
    labels = typist.labels(name, limited=False)
    absent[name] = labels.missing
    return hashed(labels.labels, labels.codes)


def hashed(labels: list[Any], codes: Array) -> Array:
    """A hash of each row's label, so that separate chunks agree without a shared list."""
    digests = b"".join(hashlib.blake2b(key_of(x).encode(), digest_size=8).digest() for x in labels)
    return np.append(np.frombuffer(digests, np.int64), 0)[codes]


def make_chunk(
    typist: Typist, plan: Plan, columns: dict[str, Column], targets: list[Column]
) -> tuple[Chunk, Account]:
    roles, rows = plan.roles, typist.table.rows
    absent: dict[str, Array] = {}  # in the columns that cannot be filled in
    weights, offset = read_weights(typist, roles.weights), read_offset(typist, roles.offsets)
    clusters, groups = (
        _read_ids(typist, roles.cluster, absent),
        _read_ids(typist, roles.groups, absent),
    )
    if roles.weights:
        absent[roles.weights] = np.isnan(weights)
    for at, name in enumerate(roles.offsets):
        absent[name] = np.isnan(offset[:, at])  # type: ignore[index]
    if plan.missing != "impute":
        absent |= {name: column.missing for name, column in columns.items()}

    keep, dropped = np.ones(rows, dtype=bool), Counter[str]()

    def drop(reason: str, unwanted: Array) -> None:
        if number := int(np.count_nonzero(keep & unwanted)):
            dropped[reason] += number
            keep[unwanted] = False

    drop("damaged", np.isin(np.arange(rows), list(typist.damaged)) if typist.damaged else ~keep)
    for column in targets:
        drop("for having no target", column.missing)
    for name, missing in absent.items():
        if plan.missing != "drop" and (missing & keep).any():
            place = typist.table.where(int(np.argmax(missing & keep)))
            raise InputError(
                f"{place} has no value in column {quote(name)}. Fill it in, or pass --missing drop."
            )
        drop("for missing values", missing)
    drop("for having a weight of zero", weights == 0)
    chunk = Chunk(columns, np.arange(rows), weights, targets, offset, clusters, groups)
    damage = [typist.damaged[row] for row in sorted(typist.damaged)[:_MOST_LINES]]
    return chunk if keep.all() else chunk.take(np.flatnonzero(keep)), Account(rows, dropped, damage)


def as_numbers(columns: list[Column]) -> Array:
    return np.column_stack([column.values for column in columns if isinstance(column, Numbers)])
