"""What is learned about each column of a table, from statistics that merge."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.labels import MISSING_KEY, MISSING_LEVEL, key_of, sort_key, tidy
from slopewise.support.notes import quote, unknown

if TYPE_CHECKING:
    from slopewise.terms.columns import Column


@dataclass(frozen=True)
class Feature:
    name: str
    kind: str = "number"  # or "date", "time", "category"
    fill: float | None = None  # for a missing number; None if one is an error
    flags_missing: bool = False  # whether there is an "is missing" term
    date_order: str | None = None
    levels: tuple[str, ...] = ()  # the reference first
    shares: tuple[float, ...] = ()  # of the training weight, for each level

    @cached_property
    def positions(self) -> dict[str, int]:
        return {key_of(level): at for at, level in enumerate(self.levels)}

    def codes(self, column: "Column") -> Array:
        """Each row's level. One past the last level stands for any that was not in training."""
        keys = [*map(key_of, getattr(column, "labels", [])), MISSING_KEY]
        table = np.array([self.positions.get(key, len(self.levels)) for key in keys], np.int32)
        if not hasattr(column, "codes"):  # a stretch of rows in which the column is empty
            return np.full(len(column.values), table[-1])
        unchanged = (
            np.array_equal(table[:-1], np.arange(len(keys) - 1)) and not column.missing.any()
        )
        return column.codes if unchanged else table.take(column.codes, mode="wrap")


@dataclass(frozen=True)
class Survey:
    """The weighted sums of one column over some rows."""

    weight: float = 0  # of the numbers that are present
    mean: float = 0
    missing: int = 0  # rows
    levels: Counter[str] = field(default_factory=Counter)  # the weight of each key
    spellings: dict[str, Any] = field(default_factory=dict)
    ordered: bool = False

    @classmethod
    def of(cls, column: "Column", weights: Array | None) -> "Survey":
        """No weight may be zero. None stands for weights of 1."""
        absent = column.missing
        missing = int(np.count_nonzero(absent))
        levels = Counter(
            {MISSING_KEY: missing if weights is None else weights[absent].sum()} if missing else {}
        )
        if hasattr(column, "values"):
            present = ~absent if missing else slice(None)
            values, weights = column.values[present], None if weights is None else weights[present]
            if not len(values):
                return cls(0, 0, missing, levels)
            mean = float(values[0] + np.average(values - values[0], weights=weights))
            return cls(
                len(values) if weights is None else float(weights.sum()), mean, missing, levels
            )
        keys, sums = [key_of(label) for label in column.labels], column.counts(weights).tolist()
        levels.update({key: weight for key, weight in zip(keys, sums, strict=False) if weight})
        return cls(
            0, 0, missing, levels, dict(zip(keys, column.labels, strict=True)), column.ordered
        )

    def __add__(self, other: "Survey") -> "Survey":
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * other.weight / weight if weight else 0
        spellings = self.spellings | {
            k: v for k, v in other.spellings.items() if k not in self.spellings
        }
        missing, ordered = self.missing + other.missing, self.ordered or other.ordered
        return Survey(weight, mean, missing, self.levels + other.levels, spellings, ordered)

    def ordered_keys(self) -> list[str]:
        """The levels that have weight, in the dataframe's order or else sorted."""
        if not self.ordered:
            return sorted(self.levels, key=sort_key)
        return [key for key in [*self.spellings, MISSING_KEY] if key in self.levels]

    def learn(self, feature: Feature, reference: object | None) -> Feature:
        if feature.kind != "category":
            return replace(feature, fill=float(self.mean), flags_missing=self.missing > 0)
        cure = "Leave it out with --ignore, or merge its rare levels."
        limits.check(
            f"levels in column {quote(feature.name)}", len(self.levels), limits.LEVELS, cure
        )
        keys, total = self.ordered_keys(), sum(self.levels.values())
        if reference is not None and key_of(reference) in self.levels:
            keys.insert(0, keys.pop(keys.index(key_of(reference))))
        levels = tuple(tidy(self.spellings.get(key, MISSING_LEVEL)) for key in keys)
        return replace(
            feature, levels=levels, shares=tuple(float(self.levels[k] / total) for k in keys)
        )


def check_reference(feature: Feature, level: object) -> None:
    if key_of(level) not in feature.positions:
        raise unknown(f"level of {quote(feature.name)} called", level, feature.levels)
