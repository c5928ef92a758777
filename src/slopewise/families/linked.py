"""A distribution under any link.

A distribution is written once, as a family under its usual link. Another link is a change of
variable from that, so the loss and its derivatives follow by the chain rule. Pairs that have closed
forms and kernels of their own, such as ``Probit``, take the place of this.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from slopewise.errors import InputError
from slopewise.families.amounts import PositiveMean
from slopewise.families.family import Family, FitTotals
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.families.links import LINKS, Bounded, unbounded
from slopewise.options.conflicts import HAS_LINK, refuse
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number
from slopewise.support.notes import Note, listing

# Of the expected curvature. It keeps Newton's step finite where a level's loss is a straight line.
_LEAST_CURVATURE = 1e-8
_INHERITED = (
    *("valid_targets", "has_dispersion", "nuisance", "checks_dispersion"),
    *("overdispersed_model", "grouped_model"),
)


def with_link(family: Family, name: str | None, unit: float = 1.0) -> Family:
    """The family's distribution under the link of this name."""
    if name is None or name == family.link.name:
        return family
    if name not in family.links:
        names = listing([family.link.name, *family.links])
        detail = f"The {family.name} model has no {name} link. It has {names}."
        refuse({"link": True, HAS_LINK: False}, detail)
    return family.own_form(name) or Linked(usual=family, link_name=name, unit=unit)


@dataclass(frozen=True, kw_only=True)
class Linked(Family):
    """Beyond the link's span, the loss goes on as a parabola with the expected curvature.

    At the edge of the mean's range that is a steep wall. So any start will do, and a minimum on
    the edge is found like any other.
    """

    usual: Family
    link_name: str
    unit: float = field(default=1.0, repr=False)  # these two are the link's
    level: float = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        check_number("The size of a linear predictor", self.unit, above=0)
        usual, link = self.usual, copy(LINKS[self.link_name])
        link.level = self.level
        is_share = usual.link.is_probability
        if not link.is_probability and (is_share or self.link_name != "log"):
            link = Bounded(link, is_share, self.unit)
        response = PositiveMean() if usual.link.has_units else usual.response
        title = usual.distribution_name or usual.name
        own = {"name": f"{title}-{link.name}", "link": link, "response": response.under(link)}
        vars(self).update({name: getattr(usual, name) for name in _INHERITED} | own)

    @property
    def distribution(self) -> Family:
        return self.usual

    @property
    def title(self) -> str:
        return (self.usual.distribution_name or self.usual.name).capitalize()

    def with_parameters(self, **values: Any) -> Self:
        return replace(self, usual=self.usual.with_parameters(**values))

    def usual_scores(self, scores: Array, xp: Any = np) -> Array:
        inside = xp.clip(scores, *self.link.span)
        return self.usual.link.converted(unbounded(self.link), inside, xp)

    def _moved(self, scores: Array, xp: Any = np) -> tuple[Array, Array, Array]:
        """The scores within the span, those of the usual link, and their derivative."""
        inside, usual = xp.clip(scores, *self.link.span), self.usual_scores(scores, xp)
        logs = unbounded(self.link).log_slope(inside, xp) - self.usual.link.log_slope(usual, xp)
        return inside, usual, xp.exp(logs) * (1 if self.link.rises else -1)

    def loss_and_slopes(self, scores: Array, target: Array, xp: Any = np) -> tuple[Array, Array]:
        inside, usual, rate = self._moved(scores, xp)
        losses, slopes = self.usual.loss_and_slopes(usual, target, xp)
        slopes, beyond = slopes * rate, scores - inside
        if not xp.any(beyond != 0):
            return losses, slopes
        low, high = self._walls
        push = low * xp.clip(beyond, None, 0.0) + high * xp.clip(beyond, 0.0, None)
        return losses + ((slopes + 0.5 * push) * beyond)[..., 0, :], slopes + push

    @cached_property
    def _walls(self) -> list[float]:
        edges = (np.array([[edge]]) for edge in self.link.span)
        return [self.information(x, np.ones((1, 1))).item() if np.isfinite(x) else 0 for x in edges]

    def loss(self, scores: Array, target: Array) -> Array:
        """Of what is predicted, which stops at the edge."""
        return self.usual.loss(self.usual_scores(scores), target)

    def curvature(self, scores: Array, target: Array) -> Array:
        """Where the loss is not convex it is the expected one, which makes this Fisher scoring."""
        inside, usual, rate = self._moved(scores)
        expected = self.usual.information(usual, target) * rate**2
        if self.link_name not in self.usual.convex_links:
            return expected
        bend = unbounded(self.link).bend(inside) - rate * self.usual.link.bend(usual)
        slopes = self.usual.loss_and_slopes(usual, target)[1]
        observed = (self.usual.curvature(usual, target) * rate + slopes * bend) * rate
        observed = np.maximum(observed, _LEAST_CURVATURE * expected)
        return np.where((scores == inside) | (expected == 0), observed, expected)

    def information(self, scores: Array, target: Array) -> Array:
        _, usual, rate = self._moved(scores)
        return self.usual.information(usual, target) * rate**2

    def is_valid(self, target: Array) -> Array:
        return self.usual.is_valid(target)

    def hits(self, scores: Array, codes: Array, xp: Any = np) -> Array:
        return self.usual.hits(self.usual_scores(scores, xp), codes, xp)

    def pearson(self, scores: Array, target: Array) -> Array:
        return self.usual.pearson(self.usual_scores(scores), target)

    def started(self, means: Array) -> Self:
        if not (mean := float(means[-1])) > 0:
            raise InputError(
                f"The {self.link_name} link needs a mean above zero, but the target's is {mean:g}."
            )
        if self.link.is_probability:
            return self
        score = float(self.link.scores(means[-1]))
        return replace(self, level=score) if self.link_name == "log" else replace(self, unit=score)

    def excess_variance(self, rows: Rows) -> tuple[Array, Array]:
        return self.usual.excess_variance(self._usual_rows(rows))

    def refined(self, rows: FittedRows) -> Self:
        return replace(self, usual=self.usual.refined(self._usual_fit(rows)))

    def nuisance_error(self, rows: FittedRows) -> float | None:
        return self.usual.nuisance_error(self._usual_fit(rows))

    def notes(self) -> list[Note]:
        return self.usual.notes()

    def log_likelihood(self, fit: FitTotals) -> float | None:
        return self.usual.log_likelihood(fit)

    def _usual_rows(self, rows: Rows) -> Rows:
        return rows._replace(scores=self.usual_scores(rows.scores))

    def _usual_fit(self, rows: FittedRows) -> FittedRows:
        return replace(rows, total=lambda term: rows.total(partial(self._of_usual_rows, term)))

    def _of_usual_rows(self, term: Callable[[Rows], Any], rows: Rows) -> Any:
        return term(self._usual_rows(rows))
