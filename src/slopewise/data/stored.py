"""Training data in chunks that stay on disk or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from slopewise.data.chunks import Account, Chunk
from slopewise.data.dataset import AnyEncoder, Dataset, Selection
from slopewise.data.plan import Plan
from slopewise.data.schema import Reading
from slopewise.data.table import check_rows, learn
from slopewise.data.table_targets import TargetSurvey, with_target
from slopewise.engine.blocks import Block
from slopewise.engine.sources import Shape, Source
from slopewise.engine.sources.source import add
from slopewise.engine.sources.stores import Store, StoredSource
from slopewise.families.target import Label, Target
from slopewise.terms.features import Survey
from slopewise.terms.matrix import MatrixEncoder

Summary = tuple[Account, TargetSurvey, tuple[Survey, ...]]


@dataclass(frozen=True, eq=False)
class StoredDataset(Dataset):
    store: Store  # of chunks
    plan: Plan | MatrixEncoder
    target: Target
    reading: Reading
    size: int
    surveys: tuple[Survey, ...] | None  # of all rows, until some are selected

    @property
    def rows(self) -> int:
        return self.size

    @property
    def depth(self) -> int:
        return len(self.store.changes)

    def keys(self) -> None:
        return None

    def where(self, selection: Selection) -> "StoredDataset":
        return replace(self, store=self.store.map(partial(_select, selection)), surveys=None)

    def learn_encoder(self, fit_intercept: bool) -> AnyEncoder:
        if isinstance(self.plan, MatrixEncoder):
            return self.plan
        surveys = self.surveys or self.store.total(lambda chunk: chunk.with_weight().survey)
        return learn(self.plan, surveys, fit_intercept, -(-self.size // len(self.store.handles)))

    def source(self, encoder: AnyEncoder) -> Source:
        coded = sum(not piece.is_dense for piece in getattr(encoder, "pieces", []))
        shape = Shape(self.size, encoder.slots, self.size * (1 + encoder.dense + coded))
        return StoredSource(
            self.store.map(partial(_encode, encoder, shape.is_compiled), keep=True), shape
        )


def _select(selection: Selection, chunk: Chunk) -> Chunk:
    """By zero weights, so that no chunk ends up empty."""
    return replace(chunk, weights=chunk.weights * selection(chunk.keys()))


def _encode(encoder: AnyEncoder, compiled: bool, chunk: Chunk) -> Block:
    return chunk.encode(encoder).compiled() if compiled else chunk.encode(encoder)


def summarised(chunk: Chunk, account: Account, number: int) -> tuple[tuple[int, Chunk], Summary]:
    """What a store keeps of a chunk, and what it reports."""
    return (number, replace(chunk)), (account, TargetSurvey.of(chunk), chunk.survey)


def _placed(starts: list[int], target: Target, numbered: tuple[int, Chunk]) -> Chunk:
    number, chunk = numbered
    return with_target(replace(chunk, numbers=chunk.numbers + starts[number]), target)


def fill(
    store: Store,
    makers: Iterable[Callable[[], Any]] | Iterator[Any],
    plan: Plan | MatrixEncoder,
    reading: Reading,
    names: tuple[str, ...],
    model: str | None,
    positive: Label | None,
) -> tuple[StoredDataset, Account]:
    store, summaries = store.filled(makers)
    account, targets, surveys = reduce(add, summaries)
    check_rows(account, targets.rows)
    target = targets.decide(names, model, positive)
    starts = np.cumsum([0] + [summary[0].rows for summary in summaries]).tolist()
    store = store.only(at for at, summary in enumerate(summaries) if summary[1].rows)
    return StoredDataset(
        store.map(partial(_placed, starts, target)), plan, target, reading, targets.rows, surveys
    ), account
