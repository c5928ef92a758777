"""The coefficient table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.plain import to_plain


@dataclass(frozen=True)
class Coefficients:
    """Matrices here are lines (classes or targets) by the intercept and the terms."""

    model: Model
    chosen_level: float | None = None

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

    @cached_property
    def lines(self) -> list[dict[str, Any]]:
        """What tells the lines apart."""
        target = self.model.target
        if target.family.has_free_shift:
            return [{"class": label} for label in target.classes[self.model.is_against_first :]]
        return [{"target": name} for name in target.names] if target.family.outputs > 1 else [{}]

    @cached_property
    def has_odds(self) -> bool:
        return self.model.target.has_positive_class or self.model.is_against_first

    @cached_property
    def numbers(self) -> dict[str, Array]:
        estimate, statistics = self.model.shown, self.model.record.statistics
        error = statistic = p_value = low = high = inflation = np.full_like(estimate, np.nan)
        if statistics is not None:
            from slopewise.inference.distributions import critical, two_sided

            error = statistics.std_errors
            with np.errstate(divide="ignore", invalid="ignore"):
                statistic = estimate / error
            p_value, reach = (
                two_sided(statistic, statistics.df),
                critical(self.level, statistics.df),
            )
            low, high = estimate - reach * error, estimate + reach * error
            if statistics.profile is not None:
                low, high, p_value = statistics.profile[:, None]
            if statistics.inflation is not None:
                inflation = np.broadcast_to(np.append(np.nan, statistics.inflation), estimate.shape)
        numbers = {
            "estimate": estimate,
            "std_error": error,
            "statistic": statistic,
            "p_value": p_value,
        }
        numbers |= {"ci_low": low, "ci_high": high}
        if self.has_odds:
            with np.errstate(over="ignore"):
                numbers |= {
                    "odds_ratio": np.exp(estimate),
                    "odds_ratio_low": np.exp(low),
                    "odds_ratio_high": np.exp(high),
                }
        return numbers | {"vif": inflation}

    @property
    def all_columns(self) -> Array:
        return np.arange(
            0 if self.model.record.settings.get("fit_intercept", True) else 1,
            self.model.shown.shape[1],
        )

    def largest(self, most: int, intercepts: bool = True) -> list[tuple[int, int]]:
        """The lines and columns of the greatest effects per standard deviation, in table order."""
        columns = self.all_columns if intercepts else np.arange(1, self.model.shown.shape[1])
        sizes = np.abs(self.model.shown[:, 1:]) * self.model.deviation
        first = np.inf if len(self.lines) * 4 <= most else -1
        sizes = np.column_stack([np.full(len(sizes), first), sizes])[:, columns]
        order = np.argsort(-sizes, axis=None, kind="stable")[:most]
        order = order if sizes.size <= most else order[sizes.flat[order] != 0]
        return [
            (at // len(columns), int(columns[at % len(columns)])) for at in np.sort(order).tolist()
        ]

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
        names = self.model.encoder.term_names
        return [
            {
                **self.lines[line],
                "term": names[column - 1] if column else "intercept",
                **{name: numbers[at] for name, numbers in values.items()},
                "status": status.get(column),
            }
            for at, (line, column) in enumerate(cells)
        ]
