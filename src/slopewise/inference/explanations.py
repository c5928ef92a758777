"""Say in words which columns separate the classes."""

from dataclasses import dataclass

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.objective.separation import Separation
from slopewise.engine.sources import Source
from slopewise.families.responses import Response
from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.support.notes import listing
from slopewise.terms.designs.design import Design

_MOST_CAUSES = 8
_MOST_EXAMINED = 500


@dataclass(frozen=True, eq=False)
class _ByClass:
    low: Array  # classes by dense columns
    high: Array
    levels: Array  # classes by scattered slots: the rows that have an entry

    def __add__(self, other: "_ByClass") -> "_ByClass":
        return _ByClass(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.levels + other.levels,
        )


def _joined(causes: list[str]) -> str:
    further = len(causes) - _MOST_CAUSES
    rest = [f"and {further:,} more like these"] if further > 0 else []
    return "; ".join(causes[:_MOST_CAUSES] + rest)


def _explain_ends(
    separation: Separation, source: Source, design: Design, response: Response
) -> str:
    names, slots = response.end_names or ("", ""), np.flatnonzero(separation.slots)

    def by_level(block: Block) -> Array:
        members = np.array([*response.ends(block.target), np.ones(len(block), bool)])
        return block.transpose_times((members & (block.weights > 0)) * 1.0)

    *at_ends, rows = source.reduce(by_level)
    causes = [
        f"{design.slot_name(slot)} has only {name}"
        for name, own in zip(names, at_ends, strict=True)
        for slot in np.flatnonzero(design.indicators & (rows > 0) & (own == rows)).tolist()
    ]
    verb = "together set" if len(slots) > 1 else "sets"
    which = " or ".join(filter(None, names))
    return (
        _joined(causes) or f"{design.name_slots(slots, 30)} {verb} some {which} apart from the rest"
    )


def explain(separation: Separation, source: Source, design: Design, target: Target) -> str:
    """Name each column or level that does it alone, or else the terms that do it together."""
    if target.family.response.end_names is not None:
        return _explain_ends(separation, source, design, target.family.response)
    classes = target.coded
    dense = np.flatnonzero(separation.slots[1 : 1 + design.dense])[:_MOST_EXAMINED]
    has_levels = bool(design.indicators.any())

    def by_class(block: Block) -> _ByClass:
        members = (np.arange(len(classes))[:, None] == block.target) & (block.weights > 0)
        values = block.dense.take(slice(None))[:, dense].astype(np.float64)
        levels = np.zeros((len(classes), 0))
        if has_levels and block.scattered is not None:
            levels = block.scattered.transpose_times(members.astype(np.float64))
        return _ByClass(
            np.array([values[rows].min(axis=0, initial=np.inf) for rows in members]),
            np.array([values[rows].max(axis=0, initial=-np.inf) for rows in members]),
            levels,
        )

    def named(chosen: Array) -> str:
        labels = [label for label, wanted in zip(classes, chosen, strict=True) if wanted]
        return f"{'classes' if len(labels) > 1 else 'class'} {listing(labels, 8)}"

    found, causes = source.reduce(by_class), []
    others = ~np.eye(len(classes), dtype=bool)
    for column, low, high in zip(dense, found.low.T, found.high.T, strict=True):
        alone = np.array(
            [
                high[k] <= low[rest].min() or low[k] >= high[rest].max()
                for k, rest in enumerate(others)
            ]
        )
        if alone.any():
            which = "the classes" if alone.all() else named(alone)
            causes.append(f"{design.slot_name(1 + column)} separates {which}")
    for level in np.flatnonzero(found.levels.any(axis=0) & ~found.levels.all(axis=0)).tolist():
        absent = found.levels[:, level] == 0
        causes.append(
            f"{design.slot_name(1 + design.dense + level)} has no rows of {named(absent)}"
        )
    if causes:
        return _joined(causes)
    apart = np.asarray((separation.pairs | ~others).all(axis=1))
    which = (
        "the classes"
        if apart.all()
        else named(apart if apart.any() else separation.pairs.sum(axis=1) > 0)
    )
    slots = np.flatnonzero(separation.slots)
    return (
        f"{design.name_slots(slots, 30)} "
        f"{'together separate' if len(slots) > 1 else 'separates'} {which}"
    )
