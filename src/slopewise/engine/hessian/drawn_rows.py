"""A weighted sample of many rows, whose Hessian is near that of all.

A row's chance grows with its curvature and with the rarity of its slots. Its lot is drawn from the
last digits of that rarity, which no order of rows or columns, unit, name or route changes.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Coordinates
from slopewise.engine.objective import Objective
from slopewise.engine.sources import MemorySource, Source
from slopewise.engine.sources.source import gather
from slopewise.families import Family
from slopewise.support.arrays import Array
from slopewise.support.numerics import hashing

_FEWEST, _FOR_A_WEIGHT = 10_000, 15  # rows
_WORTHWHILE = 2  # the least multiple of those, from which to draw
_STEPS = 1e6 * np.pi  # in the mean rarity; no round one is at the edge of a step
_BUCKETS = 1 << 18


def drawn_rows(objective: Objective, coordinates: Coordinates, coef: Array) -> Source:
    """All rows, unless far fewer will do. They stand in for a Hessian, and for nothing else."""
    source, moments = objective.source, objective.moments
    wanted = max(_FEWEST, _FOR_A_WEIGHT * coordinates.factored)
    if moments.effective_rows < _WORTHWHILE * wanted:
        return _together(source, Block.with_weight, moments.rows)
    is_used = np.zeros(coordinates.slots, bool)
    for one in coordinates.components:
        is_used[one.slots] |= one.is_graded or (one.is_pooled and one.layout == "factored")
    is_used &= moments.mean > 0
    rarity = np.divide(1 / is_used.sum(), moments.mean, np.zeros(len(is_used)), where=is_used)
    judged = source.map(partial(_judged, objective.family, coef, rarity), keep=not source.is_remote)
    total, weights = judged.reduce(_totals)
    # Like rows share one lot. Where they are many, too much would hang on it.
    floors = np.minimum((weights - np.median(weights)) * (wanted / moments.weight), 1)
    if np.maximum(floors, 0) @ weights * moments.effective_rows > 4 * wanted * moments.weight:
        return source
    rate = wanted / moments.effective_rows * moments.weight / max(total, 1e-300)
    return _together(judged, partial(_drawn, rate, floors), wanted)


def _together(source: Source, pick: Callable[[Block], Block], rows: int) -> Source:
    """In one block, since each block's Hessian has a large cost that is not by the row."""
    if source.is_remote:
        return source.sample(pick, rows)
    if 12 * rows * source.shape.entries / source.shape.rows > source.spare_bytes:
        return source.map(pick)
    return MemorySource([gather(source.apart(), pick)], source.shape)


def _judged(family: Family, coef: Array, rarity: Array, block: Block) -> Block:
    """Each row's importance stands in the place of its time, and its lot in that of its cluster."""
    rarities = block.times(rarity[None])[0]
    importance = 1 + rarities
    if not family.is_quadratic:
        scores, target = block.safe_scores(family, coef), family.expand(block.target)
        importance *= family.curvature(scores, target).sum(axis=0)
    lots = hashing.mixed((rarities * _STEPS).astype(np.int64))
    return replace(block, time=importance, clusters=lots)


def _buckets(lots: Array) -> Array:
    return (lots & np.uint64(_BUCKETS - 1)).astype(np.intp)


def _totals(block: Block) -> tuple[float, Array]:
    assert block.time is not None and block.clusters is not None
    weights = np.bincount(_buckets(block.clusters), block.weights, _BUCKETS)
    return float(block.time @ block.weights), weights


def _drawn(rate: float, floors: Array, block: Block) -> Block:
    assert block.time is not None and block.clusters is not None
    chances = np.maximum(rate * block.time, floors[_buckets(block.clusters)]) * (block.weights > 0)
    kept = np.flatnonzero(block.clusters / 2.0**64 < chances)
    return block.take(kept).weighted(block.weights[kept] / np.minimum(chances[kept], 1))
