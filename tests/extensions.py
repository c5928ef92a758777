"""A family and two kinds of term, written as a user outside the package would write them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from slopewise.families import Family, register_family
from slopewise.families.links import LogLink
from slopewise.families.responses import Amount
from slopewise.support.expressions import Input, call
from slopewise.terms import Term, register_term
from slopewise.terms.term import weighted_sum


@register_family
class Visits(Family):
    """Poisson regression."""

    name = "visits"
    response = Amount()
    link = LogLink()
    valid_targets = "zero or more"

    def loss_and_slopes(self, scores, target, xp=np):
        means = xp.exp(scores)
        losses = means - target - target * scores + xlogy(target, target)
        return xp.sum(losses, axis=-2), means - target

    def curvature(self, scores, target):
        return np.exp(scores)

    def is_valid(self, target):
        return target >= 0


@register_term
@dataclass(frozen=True)
class Hinge(Term):
    """A change of slope at the column's mean."""

    kind = "hinge"
    needs_survey = True

    column: str
    knot: float = 0.0

    @property
    def columns(self):
        return (self.column,)

    @property
    def name(self):
        return f"{self.column} above its mean"

    def survey(self, values, weights):
        return np.array([weights @ values.numbers(self.column), weights.sum()])

    def learn(self, features, survey):
        return replace(self, knot=float(survey[0] / survey[1]))

    def encode(self, values):
        return np.maximum(values.numbers(self.column) - self.knot, 0)[None]

    def expression(self, coef, centre):
        return weighted_sum([call("greatest", Input(self.column) - self.knot, 0)], coef, centre)


@register_term
@dataclass(frozen=True)
class Steps(Term):
    """A jump at each edge. A penalty keeps neighbouring jumps alike."""

    kind = "steps"

    column: str
    edges: tuple[float, ...]

    @property
    def columns(self):
        return (self.column,)

    @property
    def name(self):
        return f"steps of {self.column}"

    @property
    def slots(self):
        return len(self.edges)

    @property
    def penalties(self):
        differences = np.diff(np.eye(self.slots), axis=0)
        return (differences.T @ differences,)

    def encode(self, values):
        return values.numbers(self.column) > np.array(self.edges)[:, None]

    def expression(self, coef, centre):
        return weighted_sum([call(">", Input(self.column), x) for x in self.edges], coef, centre)
