"""A number in intervals, as by R's ``cut``."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array
from slopewise.support.expressions import Bin, Expression, Lookup, call
from slopewise.support.notes import count
from slopewise.terms.features import Feature
from slopewise.terms.functions.written import Condition, FunctionCall, Written
from slopewise.terms.quantiles import Quantiles
from slopewise.terms.term import Entries
from slopewise.terms.values import Values

_MOST_INTERVALS = 1000


@dataclass(frozen=True, kw_only=True)
class Cut(Written):
    """Where the breaks are learned, the outer intervals have no end."""

    kind = "cut"
    functions = ("cut",)
    needs_survey = True
    is_dense = False
    has_levels = True

    edges: tuple[float, ...] = ()  # between the intervals
    low: float | None = None
    high: float | None = None
    wanted: int = 0  # how many intervals, if they are learned
    by_quantiles: bool = False  # or else of equal width
    closed_right: bool = True
    includes_ends: bool = False
    keeps_reference: bool = False

    @classmethod
    def of(cls, call: FunctionCall) -> Self:
        options = call.options("breaks", "quantiles", "right", "include.lowest")
        term = cls(
            call.node.label,
            call.arithmetic(),
            by_quantiles="quantiles" in options,
            closed_right=call.switch(options.pop("right", None), True),
            includes_ends=call.switch(options.pop("include.lowest", None), False),
        )
        if len(options) != 1:
            raise call.fault("give breaks, as in cut(x, 4) or cut(x, c(0, 18, 65)), or quantiles")
        (node,) = options.values()
        if term.by_quantiles or len(breaks := call.rising(node)) == 1:
            return replace(term, wanted=call.whole(node, 2, _MOST_INTERVALS))
        if not 2 < len(breaks) <= _MOST_INTERVALS:
            raise call.fault(f"there must be from 3 to {_MOST_INTERVALS:,} breaks")
        low, high = (end if math.isfinite(end) else None for end in (breaks[0], breaks[-1]))
        return replace(term, edges=breaks[1:-1], low=low, high=high)

    def with_all_levels(self) -> Self:
        return replace(self, keeps_reference=True)

    @property
    def slots(self) -> int:
        return len(self.edges) + 1

    @property
    def size(self) -> int:
        return self.slots - (not self.keeps_reference)

    @property
    def coef_slots(self) -> Array:
        return np.arange(self.slots - self.size, self.slots)

    def slot_name(self, slot: int) -> str:
        ends = [
            -math.inf if self.low is None else self.low,
            *self.edges,
            math.inf if self.high is None else self.high,
        ]
        digits = next(n for n in range(6, 18) if len({f"{x:.{n}g}" for x in ends}) == len(ends))
        start, end = (f"{x:.{digits}g}".replace("inf", "Inf") for x in list(pairwise(ends))[slot])
        opening = "[" if not self.closed_right or (self.includes_ends and slot == 0) else "("
        is_closed = self.closed_right or (self.includes_ends and slot == len(self.edges))
        return f"{self.label}={opening}{start},{end}{']' if is_closed else ')'}"

    def survey(self, values: Values, weights: Array) -> Quantiles:
        return Quantiles.of(self.argument.values(values), np.linspace(0, 1, self.wanted + 1))

    def learn(self, features: Mapping[str, Feature], survey: Any) -> Self:
        if not self.wanted:
            return self
        if not survey.varies:
            raise InputError(f"{self.label} needs values that vary.", column=self.columns[0])
        breaks = survey.values
        low, high = breaks[[0, -1]]
        inner = (breaks if self.by_quantiles else np.linspace(low, high, self.wanted + 1))[1:-1]
        inner = inner[inner != (high if self.closed_right else low)]  # it would hold no row
        return replace(self, edges=tuple(np.unique(inner).tolist()))

    @cached_property
    def _edges(self) -> Array:
        """A value at or above one of these is in the later interval."""
        edges = np.array(self.edges)
        if not self.closed_right:
            return edges
        # Databases refuse the float next to zero.
        return np.where(edges == 0, 1e-300, np.nextafter(edges, np.inf))

    def encode(self, values: Values) -> Entries:
        return Entries([np.searchsorted(self._edges, self.argument.values(values), "right")])

    @cached_property
    def _inside(self) -> Expression:
        """Zero, or no number if the value is beyond the breaks."""
        number = self.argument.guarded
        zero = number - number
        ends = ((self.low, number, not self.closed_right), (number, self.high, self.closed_right))
        for below, above, is_closed in ends:
            if below is not None and above is not None:
                if is_closed or self.includes_ends:
                    zero = zero + call("sqrt", call("-", 0.0, call(">", below, above)))
                else:
                    zero = zero + call("sqrt", call(">", above, below) - 1.0)
        return call("floor", zero)  # which has no slope

    def conditions(self) -> Iterator[Condition]:
        yield from super().conditions()
        yield Condition(self._inside, self.columns, f"{self.label} has no interval")

    def expression(self, coef: Array, centre: Array) -> Expression:
        return Lookup(Bin(self.argument.guarded, self._edges), self.spread(coef)) + self._inside

    def describe(self) -> str:
        return f"in {count(self.slots, 'interval')}"
