"""How well scores order the rows of a class above the rest: ROC, AUC and thresholds."""

from dataclasses import dataclass, field

import numpy as np

from slopewise.support.arrays import Array

_EXACT_UP_TO = 4_000_000  # rows times classes
_HISTOGRAM_CELLS = 1 << 18
_REACH = 32.0  # log-odds


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of positive and of negative rows at each distinct score, highest first."""

    scores: Array
    positives: Array
    negatives: Array

    @property
    def auc(self) -> float | None:
        pairs = self.positives.sum() * self.negatives.sum()
        above = np.cumsum(self.positives) - 0.5 * self.positives
        return float(above @ self.negatives / pairs) if pairs else None

    def roc(self) -> tuple[Array, Array]:
        """False and true positive rates."""
        false, true = np.cumsum(np.r_[0, self.negatives]), np.cumsum(np.r_[0, self.positives])
        return false / (false[-1] or 1), true / (true[-1] or 1)

    def precision_recall(self) -> tuple[Array, Array]:
        true = np.cumsum(self.positives)
        return true / (true + np.cumsum(self.negatives)), true / (true[-1] or 1)

    def best_cut(self, aim: str) -> float:
        """The score that best serves "f1", "youden" or "accuracy": halfway between two rows."""
        true, false = np.cumsum(self.positives), np.cumsum(self.negatives)
        merit = {
            "f1": lambda: true / (true + false + true[-1]),
            "youden": lambda: true * false[-1] - false * true[-1],
            "accuracy": lambda: true - false,
        }[aim]()
        cuts = (self.scores + np.append(self.scores[1:], self.scores[-1] - 1)) / 2
        return float(cuts[np.argmax(merit)])


@dataclass(frozen=True, eq=False)
class Scores:
    """Log-odds of each ranked class: all of them, or for large data a fine histogram."""

    parts: list[tuple[Array, Array, Array]]
    histogram: Array = field(
        default_factory=lambda: np.zeros(())
    )  # classes by (negative, positive) by bins

    @classmethod
    def of(cls, log_odds: Array, positive: Array, weights: Array, all_rows: int) -> "Scores":
        exact = cls([(log_odds, positive, weights)])
        return exact if all_rows * len(log_odds) <= _EXACT_UP_TO else cls([], exact._binned())

    def _binned(self) -> Array:
        histogram = self.histogram
        for log_odds, positive, weights in self.parts:
            bins = max(_HISTOGRAM_CELLS // len(log_odds), 1024)
            places = np.clip((log_odds + _REACH) * (bins / (2 * _REACH)), 0, bins - 1).astype(
                np.intp
            )
            counts = [np.bincount(line, weights, 2 * bins) for line in places + bins * positive]
            histogram = histogram + np.reshape(counts, (len(log_odds), 2, bins))
        return histogram

    def __add__(self, other: "Scores") -> "Scores":
        both = Scores(self.parts + other.parts, self.histogram + other.histogram)
        exact = (
            np.ndim(both.histogram) == 0
            and sum(part[0].size for part in both.parts) <= _EXACT_UP_TO
        )
        return both if exact else Scores([], both._binned())

    def ranking(self, line: int) -> Ranking:
        if not self.parts:
            negatives, positives = self.histogram[line]
            used = np.flatnonzero(negatives + positives)[::-1]
            scores = (used + 0.5) * (2 * _REACH / len(positives)) - _REACH
            return Ranking(scores, positives[used], negatives[used])
        scores = np.concatenate([part[0][line] for part in self.parts])
        positive = np.concatenate([part[1][line] for part in self.parts])
        weights = np.concatenate([part[2] for part in self.parts])
        order = np.argsort(-scores)
        scores, positive, weights = scores[order], positive[order], weights[order]
        starts = np.flatnonzero(np.concatenate([[True], scores[1:] != scores[:-1]]))
        sums = [np.add.reduceat(weights * member, starts) for member in (positive, ~positive)]
        return Ranking(scores[starts], *sums)
