"""Rows of a design that has far more entries than columns, encoded a run at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NoReturn, Self, TypeVar

import numpy as np

from slopewise.data.dataset import Dataset, MemoryStore
from slopewise.data.rows.chunks import Chunk
from slopewise.engine.blocks import Block
from slopewise.engine.sources import Shape, Source
from slopewise.engine.sources.source import add
from slopewise.engine.sources.stores import Change, Store, StoredSource, apply_all
from slopewise.inference import metrics
from slopewise.model import Model
from slopewise.support.system.threads import ordered_map, ordered_total
from slopewise.terms import Text, Values
from slopewise.terms.designs.table_design import TableDesign, texts_of
from slopewise.terms.text.column import Texts

Result = TypeVar("Result")
_RUN_ENTRIES = 1 << 23
_KEPT_ENTRIES = 1 << 27  # 12 bytes each; any more are encoded again in each pass
_MOST_SHAPED = 256  # slots of one term; a large category has no part in the dense Hessian
_COMPILED_FROM = 1e6  # rows times outputs times slots; from here the kernels repay loading Numba


def score(model: Model, dataset: Dataset, all_rows: int | None = None) -> metrics.Sums:
    """``metrics.score``, with no more rows encoded at once than it takes."""
    design = model.design
    if isinstance(design, TableDesign) and design.has_curves and dataset.rows:
        return metrics.score(model.bind(), source_in_runs(dataset, design, keep=False), all_rows)
    return metrics.score(model.bind(), dataset.source(design), all_rows)


def source_in_runs(dataset: Dataset, design: TableDesign, keep: bool = True) -> Source:
    rows, store = dataset.rows, dataset.store
    each = design.row_entries
    each += -(-store.total(Chunk.count_tokens) // rows) if dataset.text_columns else 0
    shape = Shape(rows, design.slots, rows * each)
    shaped = sum(min(term.slots, _MOST_SHAPED) for term in design.terms if not term.is_dense)
    if dataset.compiled_from is not None:
        shape = replace(shape, compiled_from=dataset.compiled_from)
    elif keep and rows * shaped * dataset.target.family.outputs > _COMPILED_FROM:
        shape = replace(shape, compiled_from=0)
    encode = partial(_encoded, design, shape.is_compiled)
    is_on_disk = store.spare_bytes < np.inf
    entries = min(_RUN_ENTRIES, max(store.spare_bytes / 32, _RUN_ENTRIES / 16))
    # On a grid, a number takes three times its own room at most, whatever the number of its pairs.
    kept = 1 if shape.is_compiled and design.fits_a_grid else _KEPT_ENTRIES / shape.entries
    kept = 0 if is_on_disk or not keep else kept
    split = partial(
        _split,
        encode=encode,
        size=max(int(entries / each), 1),
        least=2 if shape.is_large and dataset.chunk is not None else 1,
        kept=kept,
    )
    coded = store.map(partial(_coded, design))
    if keep and is_on_disk and texts_of(design):
        coded = coded.saved(partial(_with_texts_encoded, design))
    parts = coded.map(split, keep=True)
    return StoredSource(_Runs(parts.handles, (encode,), parts.spare_bytes, parts, kept >= 1), shape)


def _coded(design: TableDesign, chunk: Chunk) -> Chunk:
    columns = Values(chunk.columns, design.named).coded()
    return replace(chunk, columns=columns, numbers=chunk.row_numbers)


def _with_texts_encoded(design: TableDesign, chunk: Chunk) -> Chunk:
    """Looking the tokens up would be most of each pass."""
    columns, values = dict(chunk.columns), Values(chunk.columns, design.named)
    for term, _, _ in texts_of(design):
        assert isinstance(term, Text)
        texts = columns[term.column]
        assert isinstance(texts, Texts)
        columns[term.column] = texts.with_rows(term.encode(values))
    return replace(chunk, columns=columns)


def _encoded(design: TableDesign, compiled: bool, run: Chunk | Block) -> Block:
    if isinstance(run, Block):
        return run
    return run.encode(design, design.fits_a_grid).compiled() if compiled else run.encode(design)


def _split(
    chunk: Chunk, encode: Callable[[Chunk], Block], size: int, least: int, kept: float
) -> list[Chunk | Block]:
    """Views of a chunk, of which the share ``kept`` is encoded for good."""
    count = -(-len(chunk) // size)
    count = min(count + -count % least, len(chunk))  # an even number keeps two threads busy
    edges = np.linspace(0, len(chunk), count + 1).astype(int)
    slices: list[Any] = [slice(*edges[at : at + 2]) for at in range(count)]
    runs, first = [chunk.take(rows) for rows in slices], int(min(kept, 1) * count)
    return [*ordered_map(encode, runs[:first]), *runs[first:]]


@dataclass(frozen=True, eq=False)
class _Runs(Store):
    """Its items are those in the lists that another store holds."""

    parts: Store = field(default_factory=MemoryStore)
    is_encoded: bool = False  # whether all runs are held as blocks

    def __post_init__(self) -> None:
        vars(self)["is_remote"] = self.parts.is_remote

    def filled(self, makers: Iterable[Any]) -> NoReturn:
        raise TypeError("Runs are views of a store that is already filled.")

    def map(self, change: Change, *, keep: bool = False) -> Self:
        changes = (*self.changes, change)
        if not (keep and self.is_encoded) or self.is_remote:
            return replace(self, changes=changes)
        parts = self.parts.map(partial(_each, partial(apply_all, changes)), keep=True)
        return replace(self, handles=parts.handles, changes=(), parts=parts)

    def first(self, function: Callable[[Any], Result]) -> Result:
        found: Result = self.parts.first(
            partial(apply_all, (itemgetter(0), *self.changes, function))
        )
        return found

    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]:
        work = partial(apply_all, (*self.changes, function))
        return chain.from_iterable(self.parts.each(partial(_each, work)))

    def total(self, function: Callable[[Any], Result]) -> Result:
        work = partial(apply_all, (*self.changes, function))
        merged: Result = self.parts.total(partial(_total, work))
        return merged

    def only(self, numbers: Iterable[int]) -> Self:
        parts = self.parts.only(numbers)
        return replace(self, handles=parts.handles, parts=parts)


def _each(function: Callable[[Any], Result], runs: list[Any]) -> list[Result]:
    return list(ordered_map(function, runs))


def _total(function: Callable[[Any], Any], runs: list[Any]) -> Any:
    return ordered_total(function, runs, add)
