"""The quality of a classifier."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.families.target import Target
from slopewise.inference.metrics.losses import Losses
from slopewise.inference.metrics.mistakes import Mistakes
from slopewise.inference.metrics.ranking import Ranking, Scores
from slopewise.model.model import Scorer
from slopewise.support.arrays import Array

_BINS = 10


def _by_offset(scorer: Scorer, block: Block) -> Losses:
    family, codes, classes = scorer.target.family, block.target, len(scorer.target.classes)
    if block.offset is None or not scorer.baseline:
        return Losses.of(np.zeros(0), np.zeros(0), codes[:0], classes)
    losses = family.loss(scorer.baseline + block.offset.T, family.expand(codes))
    return Losses.of(losses, block.weights, codes, classes)


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassSums:
    """Classes are in the order of their codes."""

    loss_name: ClassVar[str] = "log loss"

    rows: int
    losses: Losses
    by_offset: Losses  # of the model that has only an offset; empty without one
    brier: float
    confusion: Array  # actual by predicted
    calibration: Array  # for each bin: weight, predicted and observed
    scores: Scores
    mistakes: Mistakes

    @classmethod
    def of(cls, scorer: Scorer, block: Block, scores: Array, all_rows: int) -> "ClassSums":
        family, weights, codes = scorer.target.family, block.weights, block.target
        classes, predicted = len(scorer.target.classes), scorer.decide(scores)
        if scorer.target.has_positive_class:
            actual, means = family.expand(codes), family.link.mean(scores)
            stated, happened, log_odds = means[0], actual[0], scores
        else:  # how often the likeliest class is right
            actual, means = np.arange(classes)[:, None] == codes, scorer.probabilities(scores)
            stated, happened = means.max(axis=0), predicted == codes
            log_odds = np.log(means + 1e-300) - np.log(1 - means + 1e-300)
        bins = np.minimum((stated * _BINS).astype(np.intp), _BINS - 1)
        losses = family.loss(scores, family.expand(codes))
        return cls(
            rows=len(block),
            losses=Losses.of(losses, weights, codes, classes),
            by_offset=_by_offset(scorer, block),
            brier=float(((means - actual) ** 2).sum(axis=0) @ weights),
            confusion=np.bincount(codes * classes + predicted, weights, classes**2).reshape(
                classes, classes
            ),
            calibration=np.array(
                [np.bincount(bins, weights * x, _BINS) for x in (1, stated, happened)]
            ),
            scores=Scores.of(log_odds, actual > 0, weights, all_rows),
            mistakes=Mistakes.of(block.numbers, losses, predicted),
        )

    def __add__(self, other: "ClassSums") -> "ClassSums":
        names = (field.name for field in fields(self))
        return ClassSums(**{name: getattr(self, name) + getattr(other, name) for name in names})

    @cached_property
    def weight(self) -> float:
        return float(self.confusion.sum())

    @property
    def loss(self) -> float:
        return self.losses.mean

    @property
    def baseline_loss(self) -> float:
        return self.by_offset.mean if self.by_offset.sums.any() else self.losses.entropy

    @property
    def skill(self) -> float | None:
        return 1 - self.loss / self.baseline_loss if self.baseline_loss else None

    def rankings(self, target: Target) -> list[Ranking]:
        """Of the positive class, or of each class against the rest."""
        lines = 1 if target.has_positive_class else len(target.classes)
        return [self.scores.ranking(line) for line in range(lines)]

    def figures(self, target: Target) -> dict[str, Any]:
        confusion = self.confusion[target.order, target.order]
        right, actual, predicted = (
            confusion.diagonal(),
            confusion.sum(axis=1),
            confusion.sum(axis=0),
        )
        areas = [area for ranking in self.rankings(target) if (area := ranking.auc) is not None]
        whole = self.weight < 2**53 and (confusion == confusion.round()).all()
        ranks = np.arange(len(confusion))
        steps = float(np.sum(np.abs(ranks[:, None] - ranks) * confusion) / self.weight)
        return {
            "rows": self.rows,
            **({"classes_off": steps} if target.family.response.is_ordered else {}),
            "accuracy": float(right.sum() / self.weight),
            "log_loss": self.loss,
            "auc": sum(areas) / len(areas) if areas else None,
            "brier": self.brier / self.weight,
            "calibration_error": float(
                np.abs(self.calibration[1] - self.calibration[2]).sum() / self.weight
            ),
            "baseline": {
                "accuracy": float(actual.max() / self.weight),
                "log_loss": self.baseline_loss,
            },
            "per_class": [
                {
                    "class": label,
                    "precision": hit / said if said else None,
                    "recall": hit / were if were else None,
                    "f1": 2 * hit / (said + were) if said + were else None,
                    "support": int(were) if whole else were,
                }
                for label, hit, were, said in zip(
                    target.classes, right.tolist(), actual.tolist(), predicted.tolist(), strict=True
                )
            ],
            "confusion": (confusion.astype(np.int64) if whole else confusion).tolist(),
            "calibration": [
                {"weight": weight, "predicted": stated / weight, "observed": happened / weight}
                for weight, stated, happened in self.calibration.T.tolist()
                if weight
            ],
        }
