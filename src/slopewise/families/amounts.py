"""Kinds of amount beyond plain measurements."""

import numpy as np

from slopewise.families.responses import Amount, Ends
from slopewise.support.arrays import Array


class PositiveMean(Amount):
    """Measurements of either sign, whose mean is above zero."""

    allows_several = False
    end_names = ("values of zero or less", "")

    def extremes(self, target: Array) -> Ends:
        return Ends(target[:, 0] <= 0, np.zeros(len(target), dtype=bool))


class PositiveAmount(Amount):
    metrics = "deviance"
    allows_several = False


class SkewedAmount(PositiveAmount):
    """It may also be zero."""

    is_skewed = True
    end_names = ("zeros", "")

    def extremes(self, target: Array) -> Ends:
        return Ends(target[:, 0] == 0, np.zeros(len(target), dtype=bool))


class Count(SkewedAmount):
    weight_kind = "counts"
    end_names = ("zero counts", "")


class Proportion(Amount):
    """Successes among trials. It is stored as two columns: their ratio, and the trials."""

    metrics = "deviance"
    weight_kind = "counts"
    allows_several = False
    has_trials = True
    end_names = ("failures", "successes")

    def expand(self, target: Array, outputs: int) -> Array:
        return target.T[:1]

    def totals(self, target: Array, weights: Array, outputs: int) -> Array:
        return weights @ target[:, :1]

    def trials(self, target: Array) -> Array | float:
        return target[:, 1]

    def extremes(self, target: Array) -> Ends:
        return Ends(target[:, 0] == 0, target[:, 0] == 1)


class NoisyAmount(Amount):
    """Measurements, of which some may be wild."""

    weight_kind = "counts"
    allows_several = False


class RankedAmount(NoisyAmount):
    """Measurements, of which a quantile is predicted."""

    metrics = "pinball"
