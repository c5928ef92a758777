"""Curves that are cubic between knots, and straight beyond the outer ones."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.errors import InputError
from slopewise.support.arrays import Array, numbered
from slopewise.support.expressions import Bin, Expression, Lookup
from slopewise.terms.functions.written import Written
from slopewise.terms.quantiles import Quantiles
from slopewise.terms.values import Values

MOST_KNOTS = 100
_SAMPLED, _MOSTLY = 2000, 0.9  # rows, and the share of distinct values that spares no work


@dataclass(frozen=True)
class Cubics(Written):
    needs_survey = True

    knots: tuple[float, ...] = ()  # rising, with the outer ones

    @abstractmethod
    def at_knots(self) -> Array:
        """Curves by distinct knots by powers: each curve's polynomial from that knot on."""

    def _spanning(self, survey: Quantiles) -> Array:
        if not survey.varies:
            raise InputError(f"{self.label} needs values that vary.", column=self.columns[0])
        return survey.values

    @cached_property
    def _edges(self) -> Array:
        return np.unique(self.knots)

    @cached_property
    def _table(self) -> Array:
        """Powers by curves by stretches, of which the first and last are beyond the knots."""
        table = self.at_knots()
        table = np.concatenate([table[:, :1], table], axis=1)
        table[:, [0, -1], 2:] = 0
        return np.ascontiguousarray(table.transpose(2, 0, 1))

    @cached_property
    def _starts(self) -> Array:
        return np.r_[self._edges[0], self._edges]

    def curves_at(self, numbers: Array) -> Array:
        stretch = np.searchsorted(self._edges, numbers, "right")
        step = numbers - self._starts[stretch]
        lines = np.empty((self._table.shape[1], len(numbers)))
        for line, powers in zip(lines, self._table.transpose(1, 0, 2), strict=True):
            powers[3].take(stretch, out=line, mode="clip")
            for power in powers[2::-1]:
                line *= step
                line += power.take(stretch, mode="clip")
        return lines

    def slopes_over(self, edges: Array) -> Array:
        """Curves by controls. Any sum of curves has its slope between its least and greatest.

        They are the Bernstein coefficients of the slope between the ``edges``, which must include
        the knots: its values at the edges, and where the tangents from two neighbours meet.
        """
        stretch = np.searchsorted(self._edges, edges, "right")
        step, (_, first, second, third) = edges - self._starts[stretch], self._table[..., stretch]
        slopes, bends = first + step * (2 * second + 3 * third * step), second + 3 * third * step
        return np.hstack([slopes, slopes[:, :-1] + bends[:, :-1] * np.diff(edges)])

    def encode(self, values: Values) -> Array:
        numbers = np.ascontiguousarray(self.argument.values(values), np.float64)
        some = numbers[:: max(len(numbers) // _SAMPLED, 1)]
        if len(numbers) < 4 * _SAMPLED or len(np.unique(some)) > _MOSTLY * len(some):
            return self.curves_at(numbers)
        distinct, places = numbered(numbers.view(np.int64))
        return self.curves_at(distinct.view(np.float64)).take(places, axis=1, mode="clip")

    def expression(self, coef: Array, centre: Array) -> Expression:
        table, number = coef @ self._table, self.argument.guarded
        table[0] -= (coef @ centre)[:, None]
        stretch = Bin(number, self._edges)
        step = number - Lookup(stretch, self._starts)
        total: Expression = Lookup(stretch, table[3])
        for power in table[2::-1]:
            total = total * step + Lookup(stretch, power)
        return total
