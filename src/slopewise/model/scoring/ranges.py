"""Whether new numbers, and the predictions from them, are like those of training."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopewise.families.links import Bounded
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.features import Feature

_FAR = 3  # widths of a column's training range, beyond one of its ends
_WILD = 10  # the same for a prediction, and the target's range
_ALARM = 1e-3  # the chance that rows like training's would have a mean so far off
_TINY_BY_CHANCE = 0.05  # the share of the values near zero that chance may explain
# Factors of the mean. Rows of one town or one year may differ by much, and still be in range.
_RESCALED_WITHIN, _RESCALED_BEYOND = 8, 1.5


@dataclass(frozen=True)
class Tally:
    """Of the new values in one column."""

    rows: int = 0
    total: float = 0.0
    places: float = 0.0  # their sum, from 0 at the training range's one end to 1 at the other
    low: float = math.inf
    high: float = -math.inf
    outside: int = 0
    far: int = 0
    tiny: int = 0  # too near zero

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            rows=self.rows + other.rows,
            total=self.total + other.total,
            places=self.places + other.places,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            outside=self.outside + other.outside,
            far=self.far + other.far,
            tiny=self.tiny + other.tiny,
        )


@dataclass(frozen=True)
class Usual:
    """A column of numbers, as training saw it."""

    name: str
    kind: str
    low: float
    high: float
    mean: float
    rows: int

    @cached_property
    def reach(self) -> tuple[float, float, float]:
        """The least and the greatest value that is no surprise, and the least size but zero.

        A long tail reaches up to twice as far. Values that keep away from zero are also judged
        by ratio.
        """
        low, high, width = self.low, self.high, _FAR * (self.high - self.low)
        skew = (high - self.mean) / (self.mean - low) if low < self.mean < high else 1.0
        skew = min(max(skew, 1 / 4), 4)
        near, other = sorted((abs(low), abs(high)))
        has_ratios = self.kind == "number" and (low > 0 or high < 0)
        return (
            low - width / min(skew, 1) ** 0.5,
            high + width * max(skew, 1) ** 0.5,
            near * min((near / other) ** 2, 1 / (1 + _FAR)) if has_ratios else 0.0,
        )

    @np.errstate(over="ignore", invalid="ignore")
    def tally(self, values: Array) -> Tally:
        if not (rows := len(values)):
            return Tally()
        low, high, total = float(values.min()), float(values.max()), float(values.sum())
        clipped, outside, far, tiny = total, 0, 0, 0
        if low < self.low or high > self.high:
            least, most, smallest = self.reach
            clipped = float(np.clip(values, self.low, self.high).sum())
            others = values[(values < self.low) | (values > self.high)]
            is_far = (others < least) | (others > most)
            outside, far = len(others), int(is_far.sum())
            tiny = int(np.sum(~is_far & (others != 0) & (np.abs(others) < smallest)))
        places = (clipped - rows * self.low) / (self.high - self.low)
        return Tally(rows, total, places, low, high, outside, far, tiny)

    def far_rows(self, new: Tally) -> int:
        """Among very many sound rows, a few may fall near zero."""
        if not new.tiny:
            return new.far
        # The range misses one row in so many, and those thin out away from it.
        expected = new.rows / self.rows * self.reach[2] / min(abs(self.low), abs(self.high))
        return new.far + (new.tiny if expected < _TINY_BY_CHANCE * new.tiny else 0)

    def factor(self, new: Tally) -> float | None:
        """By which the new values' mean has changed, if they seem to be in other units.

        Other units change the spread along with the mean, which the next years of a trend do not.
        """
        if self.kind != "number" or not (self.mean and new.high > new.low):
            return None
        factor = new.total / new.rows / self.mean
        spread = (new.high - new.low) / (self.high - self.low)
        spread *= math.sqrt(math.log(max(self.rows, 2)) / math.log(new.rows))  # as ranges grow
        is_beyond = 2 * new.outside > new.rows
        if not (0 < factor < math.inf and spread > 0 and (is_beyond or self.low >= 0)):
            return None
        change = math.log(factor)
        is_large = abs(change) > math.log(_RESCALED_BEYOND if is_beyond else _RESCALED_WITHIN)
        is_rescaled = is_large and math.log(spread) / change > 1 / 3
        return factor if is_rescaled and self._chance(new) < _ALARM else None

    def _chance(self, new: Tally) -> float:
        """Hoeffding's bound, which holds for any distribution within the range."""
        places = new.places / new.rows, (self.mean - self.low) / (self.high - self.low)
        seen, usual = np.clip(places, 1e-12, 1 - 1e-12).tolist()
        divergence = seen * math.log(seen / usual) + (1 - seen) * math.log((1 - seen) / (1 - usual))
        return math.exp(-divergence / (1 / new.rows + 1 / self.rows))


def usual_numbers(model: Model, features: tuple[Feature, ...]) -> dict[str, Usual]:
    """By name, for those of the model's features that varied in training."""
    is_matrix = isinstance(model.design, MatrixDesign)
    means = model.mean.tolist() if is_matrix else [feature.fill for feature in features]
    return {
        one.name: Usual(one.name, one.kind, *one.range, mean, max(model.record.rows, 1))
        for one, mean in zip(features, means, strict=True)
        if one.range and one.range[0] < one.range[1] and mean is not None
    }


@np.errstate(all="ignore")
def tame_scores(model: Model) -> tuple[float, float] | None:
    """The linear predictors, less the offset, between which a prediction is no surprise."""
    if model.target_range is None:
        return None
    (low, high), link = model.target_range, model.target.link
    means = np.array([low, high]) + np.array([-_WILD, _WILD]) * (high - low)
    ends = link.scores(np.maximum(means, 0) if isinstance(link, Bounded) else means)
    least, most = ends[:: 1 if link.mean(np.array(2.0)) > link.mean(np.array(1.0)) else -1].tolist()
    return -math.inf if math.isnan(least) else least, math.inf if math.isnan(most) else most
