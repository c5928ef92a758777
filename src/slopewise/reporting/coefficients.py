"""The coefficient table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.model import against
from slopewise.reporting.parts import is_flexible
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.plain import to_plain
from slopewise.terms.designs.design import Group
from slopewise.terms.designs.table_design import texts_of

_LEVELS_SHOWN = 5
_PLAIN_DEVIATIONS = 0.1, 50


@dataclass(frozen=True)
class Coefficients:
    """Matrices here are lines (classes or targets) by the intercept and the terms."""

    model: Model
    chosen_level: float | None = None
    shrunk: Model | None = None  # that predicts in this classical model's place

    @classmethod
    def of(cls, model: Model, level: float | None = None) -> "Coefficients":
        """The classical fit's, wherever there is one."""
        return cls(
            model.tested, level, model if model.classical and model.record.penalised else None
        )

    def __post_init__(self) -> None:
        if self.chosen_level is not None:
            check_number("level", self.chosen_level, above=0, below=1)
        statistics = self.model.record.statistics
        if statistics and statistics.profile is not None and self.level != statistics.level:
            raise InputError(f"Profile intervals need the data: fit again with level={self.level}.")

    @property
    def level(self) -> float:
        statistics = self.model.record.statistics
        return self.chosen_level or (statistics.level if statistics else 0.95)

    @property
    def lines(self) -> list[dict[str, Any]]:
        return self.model.lines

    @cached_property
    def ratio_name(self) -> str | None:
        """What the exponential of an estimate is, if that means anything."""
        family = self.model.target.family
        is_relative = family.has_free_shift and self.model.reference is None
        return None if is_relative else family.link.ratio_name

    @property
    def ratio_key(self) -> str:
        return str(self.ratio_name).replace(" ", "_")

    @cached_property
    def numbers(self) -> dict[str, Array]:
        estimate, statistics = self.model.shown, self.model.record.statistics
        error = statistic = p_value = low = high = inflation = np.full_like(estimate, np.nan)
        if statistics is not None:
            from slopewise.inference.distributions import critical, two_sided

            error = statistics.std_errors
            tested = np.where(self._is_untested, np.nan, error)
            with np.errstate(divide="ignore", invalid="ignore"):
                statistic = estimate / tested
            df = statistics.df if statistics.dfs is None else statistics.dfs
            p_value, reach = two_sided(statistic, df), critical(self.level, df)
            low, high = estimate - reach * tested, estimate + reach * tested
            if statistics.profile is not None:
                low, high, p_value = np.where(
                    self._is_untested, np.nan, statistics.profile[:, None]
                )
            if statistics.inflation is not None:
                inflation = np.broadcast_to(np.append(np.nan, statistics.inflation), estimate.shape)
        numbers = {
            "estimate": estimate,
            "std_error": error,
            "statistic": statistic,
        }
        if statistics is not None and statistics.dfs is not None:
            numbers["df"] = np.broadcast_to(statistics.dfs, estimate.shape)
        numbers |= {"p_value": p_value, "ci_low": low, "ci_high": high}
        if self.ratio_name:
            with np.errstate(over="ignore"):
                numbers |= {
                    self.ratio_key: np.exp(estimate),
                    f"{self.ratio_key}_low": np.exp(low),
                    f"{self.ratio_key}_high": np.exp(high),
                    "ratio_unit": np.broadcast_to(self._units, estimate.shape),
                }
        return (
            numbers
            | {"vif": inflation}
            | ({"shrunk": self._beside(self.shrunk)} if self.shrunk else {})
        )

    def _beside(self, other: Model) -> Array:
        """Its coefficients of the same names, against the same class."""
        lines = against(np.column_stack([other.intercept, other.coef]), self.model.reference)
        if other.design.coef_names == (names := self.model.design.coef_names):
            return lines
        if {x.reference for x in self.model.design.terms} - {
            x.reference for x in other.design.terms
        }:
            return np.full_like(self.model.shown, np.nan)  # a reference level has no complete row
        places = {name: at for at, name in enumerate(other.design.coef_names, 1)}
        padded = np.column_stack([lines, np.full(len(lines), np.nan)])
        return padded[:, [0, *(places.get(name, -1) for name in names)]]

    @property
    def _is_untested(self) -> Array:
        """The columns of smooths and the tied slopes, which mean nothing one by one."""
        terms, status = np.arange(-1, self.model.design.size), self.model.record.status
        return np.isin(terms, status.get("smooth", []) + status.get("tied", []))

    @property
    def _units(self) -> Array:
        """A power of ten near each term's deviation, where a rise of 1 is too slight or vast."""
        model = self.model
        mean, deviation = model.mean, model.deviation
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            is_flag = np.isclose(deviation**2, mean * (1 - mean), atol=0)
            powers = 10.0 ** np.round(np.log10(deviation))
        is_plain = model.design.indicators[model.design.coef_slots] | is_flag | (deviation == 0)
        is_plain |= (deviation > _PLAIN_DEVIATIONS[0]) & (deviation < _PLAIN_DEVIATIONS[1])
        return np.append(1.0, np.where(is_plain, 1, powers))

    @property
    def all_columns(self) -> Array:
        model = self.model
        is_listed = np.ones(model.shown.shape[1], bool)
        is_listed[0] = model.shows_intercept
        for group in self.absorbed:
            is_listed[1 + group.coefs.start : 1 + group.coefs.stop] = False
        for placed in texts_of(model.design):  # words are shown in their own way
            is_listed[1:][placed.coefs] = False
        if is_flexible(model):  # its parts are listed instead
            is_listed[1:] = False
        return np.flatnonzero(is_listed)

    @cached_property
    def absorbed(self) -> list[Group]:
        """Their levels are not listed."""
        names = self.model.record.settings.get("absorb")
        return [group for group in self.model.design.groups if group.name in names] if names else []

    def folded(self, most: int) -> list[Group]:
        """The largest categories show only a few levels, as far as it takes to fit the others."""
        design, folded = self.model.design, []
        excess = 1 + np.count_nonzero(self.all_columns) - most // len(self.lines)
        categories = [g for g in design.groups if g.categorical] if design.indicators.any() else []
        for group in sorted(categories, key=lambda group: -len(group.coefs)):
            if excess > 0 and len(group.coefs) > _LEVELS_SHOWN and group not in self.absorbed:
                folded.append(group)
                excess -= len(group.coefs) - _LEVELS_SHOWN
        return folded

    def largest(self, most: int, intercepts: bool = True) -> list[tuple[int, int]]:
        """The lines and columns of the greatest effects per standard deviation, in table order."""
        columns = self.all_columns if intercepts else self.all_columns[self.all_columns > 0]
        sizes = np.abs(self.model.shown[:, 1:]) * self.model.deviation
        first = np.inf if len(self.lines) * 4 <= most else -1
        for group in self.folded(most):
            own = sizes[:, group.coefs.start : group.coefs.stop]
            own[:, np.argsort(-own.max(axis=0), kind="stable")[_LEVELS_SHOWN:]] = -2
        sizes = np.column_stack([np.full(len(sizes), first), sizes])[:, columns]
        order = np.argsort(-sizes, axis=None, kind="stable")[:most]
        order = order[sizes.flat[order] != -2]
        if np.count_nonzero(sizes != -2) > most:
            order = order[sizes.flat[order] != 0]
        return [
            (at // len(columns), int(columns[at % len(columns)])) for at in np.sort(order).tolist()
        ]

    def columns(self) -> dict[str, list[Any]]:
        """``entries`` by key, also where no coefficient is listed."""
        entries = self.entries()
        keys = [*self.lines[0], "term", *self.numbers, "status"]
        return {key: [entry[key] for entry in entries] for key in keys}

    def entries(self, cells: list[tuple[int, int]] | None = None) -> list[dict[str, Any]]:
        if cells is None:
            cells = [
                (line, column)
                for line in range(len(self.lines))
                for column in self.all_columns.tolist()
            ]
        picked = tuple(np.array(cells, dtype=int).reshape(-1, 2).T)
        values = {name: to_plain(matrix[picked]) for name, matrix in self.numbers.items()}
        status = {
            term + 1: kind for kind, terms in self.model.record.status.items() for term in terms
        }
        design = self.model.design
        return [
            {
                **self.lines[line],
                "term": design.slot_name(int(design.coef_slots[column - 1]))
                if column
                else "intercept",
                **{name: numbers[at] for name, numbers in values.items()},
                "status": status.get(column),
            }
            for at, (line, column) in enumerate(cells)
        ]
