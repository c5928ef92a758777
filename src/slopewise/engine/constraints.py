"""Linear inequalities on the coefficients of one output."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from slopewise.support.arrays import Array

_AT_BOUND = 1e-9  # of the size of a condition's parts


class Cases(NamedTuple):
    """Some conditions must hold with each of several lines added, such as one for each level."""

    conditions: Array
    lines: Any  # sparse: the cases of the first condition, then those of the second, and so on

    @property
    def each(self) -> int:
        return int(self.lines.shape[0]) // len(self.conditions)


@dataclass(frozen=True, eq=False)
class Constraints:
    """``lines @ coef[slots] >= lower``, for every combination of the ``cases``.

    The combinations are too many to list, but the one that is nearest to failing is easily found.
    """

    slots: Array  # sorted
    lines: Any  # sparse: conditions by those slots
    lower: Array
    is_strict: Array  # whether a condition is to hold with a margin, which rounding cannot undo
    cases: tuple[Cases, ...] = ()

    def worst(self, values: Array) -> tuple[Array, Array]:
        """Each condition's slack at ``coef[slots]``, and its worst case of each kind."""
        slack = self.lines @ values - self.lower
        chosen = np.zeros((len(slack), len(self.cases)), int)
        for at, cases in enumerate(self.cases):
            each = (cases.lines @ values).reshape(-1, cases.each)
            slack[cases.conditions] += each.min(axis=1)
            chosen[cases.conditions, at] = each.argmin(axis=1)
        return slack, chosen

    def lines_of(self, conditions: Array, chosen: Array, mapping: Array) -> Array:
        """In those cases, over parameters that ``mapping`` turns into ``coef[slots]``."""
        lines = self.lines[conditions] @ mapping
        for cases, own in zip(self.cases, chosen.T, strict=True):
            has = np.isin(conditions, cases.conditions)
            places = np.searchsorted(cases.conditions, conditions[has]) * cases.each
            lines[has] += cases.lines[places + own[has]] @ mapping
        return lines

    def hold(self, coef: Array) -> bool:
        return bool((self.worst(coef[0, self.slots])[0] >= 0).all())

    def relative_slack(self, coef: Array, spread: Array) -> Array:
        """As a share of what the slack would be, were each term as strong as the strongest."""
        strongest = np.abs(coef[0] * spread)[1:].max(initial=0)
        sizes = abs(self.lines) @ (strongest / spread[self.slots]) + np.abs(self.lower)
        for cases in self.cases:
            each = abs(cases.lines) @ (strongest / spread[self.slots])
            sizes[cases.conditions] += each.reshape(-1, cases.each).max(axis=1)
        return self.worst(coef[0, self.slots])[0] / np.where(sizes > 0, sizes, 1)

    def binding(self, coef: Array, spread: Array) -> tuple[Array, Array]:
        """The lines that hold with nothing to spare, and their lower bounds."""
        tight = np.flatnonzero(self.relative_slack(coef, spread) <= _AT_BOUND)
        chosen = self.worst(coef[0, self.slots])[1][tight]
        return self.lines_of(tight, chosen, np.eye(len(self.slots))), self.lower[tight]

    def with_margin(self, margin: float) -> Self:
        return replace(self, lower=self.lower + margin * self.is_strict)

    def mapped(self, slots: Array, mapping: Any) -> Self:
        """On other ``slots``, whose coefficients a sparse ``mapping`` turns into these."""
        cases = tuple(one._replace(lines=one.lines @ mapping) for one in self.cases)
        return replace(self, slots=slots, lines=self.lines @ mapping, cases=cases)

    def take(self, slots: Array) -> Self:
        """Where all but these sorted slots are zero."""
        own = self.take_only(np.flatnonzero(np.isin(self.slots, slots)))
        return replace(own, slots=np.searchsorted(slots, own.slots))

    def take_only(self, places: Array) -> Self:
        """The same, by places among its own slots, which keep their numbers."""
        cases = tuple(one._replace(lines=one.lines[:, places]) for one in self.cases)
        return replace(self, slots=self.slots[places], lines=self.lines[:, places], cases=cases)
