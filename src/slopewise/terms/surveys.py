"""Sums of one column that merge across rows, and the feature that they teach."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.labels import MISSING_LEVEL, LabelIndex, are_whole_numbers, in_order
from slopewise.support.notes import quote
from slopewise.terms.columns import Column, Labels, Numbers, Vectors
from slopewise.terms.features import Feature


@dataclass(frozen=True, kw_only=True)
class Survey:
    rows: int = 0
    missing: int = 0  # rows
    missing_weight: float = 0
    weight: float = 0  # of the numbers that are present
    mean: Any = 0  # an array, for vectors
    low: float = math.inf
    high: float = -math.inf
    labels: dict[Any, float] = field(default_factory=dict)  # the weight of each spelling
    declared: bool = False
    is_ordered: bool = False

    @classmethod
    def of(cls, column: Column, weights: Array | None) -> "Survey":
        """No weight may be zero. None stands for weights of 1."""
        absent = column.missing
        missing = int(np.count_nonzero(absent))
        with_gaps = partial(
            cls,
            rows=len(absent),
            missing=missing,
            missing_weight=missing if weights is None else float(weights[absent].sum()),
        )
        if isinstance(column, Labels):
            counts = column.counts(weights)[:-1]
            sums = zip(column.labels, counts.tolist(), strict=True)
            labels = dict(sums if column.declared else compress(sums, counts.tolist()))
            return with_gaps(labels=labels, declared=column.declared, is_ordered=column.is_ordered)
        if isinstance(column, Vectors):
            own = (np.ones(len(absent)) if weights is None else weights)[~absent]
            total = np.einsum("i,ij->j", own, column.values[~absent] if missing else column.values)
            return with_gaps(weight=own.sum(), mean=total / (own.sum() or 1))
        if missing == len(absent) or not isinstance(column, Numbers):
            return with_gaps()
        present = ~absent if missing else slice(None)
        values = column.values[present]
        shares = None if weights is None else weights[present]
        weight, moved = len(values) if shares is None else float(shares.sum()), values - values[0]
        return with_gaps(
            weight=weight,
            mean=float(values[0] + (moved if shares is None else moved * shares).sum() / weight),
            low=float(values.min()),
            high=float(values.max()),
        )

    def __add__(self, other: "Survey") -> "Survey":
        weight = self.weight + other.weight
        labels = dict(self.labels)
        for label, own in other.labels.items():
            labels[label] = labels.get(label, 0) + own
        return Survey(
            rows=self.rows + other.rows,
            missing=self.missing + other.missing,
            missing_weight=self.missing_weight + other.missing_weight,
            weight=weight,
            mean=self.mean + (other.mean - self.mean) * (other.weight / (weight or 1)),
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            labels=labels,
            declared=self.declared or other.declared,
            is_ordered=self.is_ordered or other.is_ordered,
        )

    def levels(self, spellings: dict[str, str]) -> dict[str, float]:
        """The weight of each level that has any: in the source's order, or else sorted."""
        names, weights = self.weighed_levels(spellings)
        return dict(zip(names, weights.tolist(), strict=True))

    def weighed_levels(self, spellings: dict[str, str]) -> tuple[list[str], Array]:
        """The same without a dictionary, which is slow to make of very many."""
        weights, gaps = self.labels, self.missing_weight
        are_numbers = not spellings and _are_short_numbers(weights)
        if not are_numbers and (spellings or not _are_names(weights)):
            weights = _merged(weights, spellings)
            gaps += weights.pop(MISSING_LEVEL, 0)
        order = weights if self.declared else sorted(weights) if are_numbers else in_order(weights)
        values = weights.values() if self.declared else map(weights.__getitem__, order)
        sums = np.fromiter(values, np.float64, len(weights))
        names, sums = list(map(str, compress(order, sums.tolist()))), sums[sums != 0]
        return ([*names, MISSING_LEVEL], np.append(sums, gaps)) if gaps else (names, sums)


def _are_short_numbers(labels: Collection[Any]) -> bool:
    """Longer ones are sorted as words."""
    return are_whole_numbers(labels) and max(map(abs, labels)) < 10**15


def _are_names(labels: Collection[Any]) -> bool:
    """Whether each is a level's name as it stands."""
    return set(map(type, labels)) == {str} and MISSING_LEVEL not in labels


def _merged(labels: dict[Any, float], spellings: dict[str, str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for text, weight in zip(map(str, labels), labels.values(), strict=True):
        level = spellings.get(text, text)
        weights[level] = weights.get(level, 0) + weight
    return weights


def learn_feature(
    feature: Feature, survey: Survey, reference: object = None, estimated: Survey | None = None
) -> Feature:
    """``estimated`` is of the rows behind the estimates, where those are not all."""
    feature, estimated = replace(feature, has_gaps=survey.missing > 0), estimated or survey
    if feature.is_text:
        return feature
    if feature.kind == Vectors.kind:
        return replace(feature, fills=tuple(estimated.mean.tolist()))
    if not feature.is_category:
        span = (survey.low, survey.high) if survey.weight else None
        return replace(feature, fill=float(estimated.mean), range=span)
    cure = "Leave it out with --ignore, or merge its rare levels."
    what = f"levels in column {quote(feature.name)}"
    limits.check(what, len(survey.labels), limits.LEVELS, cure)
    levels, weights = estimated.weighed_levels(feature.spellings)
    first = 0
    if estimated is not survey:
        own = dict(zip(levels, weights.tolist(), strict=True))
        levels = survey.weighed_levels(feature.spellings)[0]
        weights = np.array([own.get(level, 0.0) for level in levels])
        first = levels.index(next(iter(own)))
    chosen = None if reference is None else LabelIndex(levels, feature.spellings).find(reference)
    if chosen is None or not weights[chosen]:
        chosen = first
    levels.insert(0, levels.pop(chosen))
    shares = np.r_[weights[chosen], np.delete(weights, chosen)] / weights.sum()
    known = set(levels if feature.spellings else ())
    return replace(
        feature,
        levels=tuple(levels),
        shares=tuple(shares.tolist()),
        spellings={text: level for text, level in feature.spellings.items() if level in known},
    )
