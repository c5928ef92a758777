"""Training data: chunks in memory, on disk or on a cluster, before a design is learned."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.data.rows.copies import Copies, find_copies
from slopewise.data.rows.frequency_tables import is_frequency_table
from slopewise.data.schema import Schema
from slopewise.engine.blocks import Block
from slopewise.engine.sources import MemorySource, Shape, Source
from slopewise.engine.sources.stores import Change, Store, StoredSource
from slopewise.errors import InputError
from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.support.system.threads import ordered_map
from slopewise.terms import Term, Values
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.matrix_design import MatrixDesign
from slopewise.terms.designs.table_design import TableDesign, texts_of
from slopewise.terms.features import Feature
from slopewise.terms.surveys import Survey

Result = TypeVar("Result")
_SHARED_ROWS = 20_000  # from which a term's survey is worth a thread
Selection = Callable[[Chunk], Array]  # the share of each row's weight that is kept


@dataclass(frozen=True, eq=False)
class MemoryStore(Store):
    """Its handles are the items themselves."""

    def filled(self, makers: Iterable[Callable[[], tuple[Any, Any]]]) -> tuple[Self, list[Any]]:
        pairs = [make() for make in makers]
        return replace(self, handles=[item for item, _ in pairs]), [other for _, other in pairs]

    def map(self, change: Change, *, keep: bool = False) -> Self:
        return replace(self, handles=[change(item) for item in self.handles])

    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]:
        return map(function, self.handles)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    store: Store  # of chunks
    plan: Plan | MatrixDesign
    target: Target
    schema: Schema
    rows: int  # for a selection of rows that are not in memory, an upper bound
    weights: str  # "none", "whole" or "fractional"
    extras: frozenset[str] = frozenset()
    known_surveys: tuple[Survey, ...] | None = None
    depth: int = 0  # how many selections the rows have been through; each must hash them anew
    compiled_from: int | None = None
    origin: "Dataset | None" = None  # all the rows, of which these are a selection
    are_counts: bool = False  # whether each weight is so many repeats of its row
    weight_unit: float = 1.0  # what the given weights were divided by
    _found: dict[str, Any] = field(default_factory=dict)  # of all the rows; selections share it

    @property
    def whole(self) -> "Dataset":
        return self.origin or self

    @property
    def chunk(self) -> Chunk | None:
        """All rows, if they are in memory."""
        return self.store.handles[0] if isinstance(self.store, MemoryStore) else None

    @property
    def text_columns(self) -> list[str]:
        features = self.plan.features if isinstance(self.plan, Plan) else ()
        return [feature.name for feature in features if feature.is_text]

    def has(self, field: str) -> bool:
        """Whether the rows have "groups", "clusters" or a "time"."""
        return field in self.extras

    @cached_property
    def surveys(self) -> tuple[Survey, ...]:
        """Of each feature."""
        known = self.known_surveys
        return self.store.total(Chunk.survey) if known is None else known

    @property
    def is_frequency_table(self) -> bool:
        """Whatever the weights are."""
        if "table" not in self._found:
            self._found["table"] = is_frequency_table(self.whole.store, self.whole.rows)
        return bool(self._found["table"])

    @property
    def copies(self) -> Copies | None:
        """Among all the rows, where chance cannot explain them."""
        if (key := f"copies {self.are_counts}") not in self._found:
            whole, response = self.whole, self.target.family.response
            levels = sum(len(survey.labels) for survey in whole.surveys)
            found = find_copies(whole.store, whole.rows, levels, response, self.are_counts)
            self._found[key] = found
        return self._found[key]

    def where(self, selection: Selection) -> "Dataset":
        """Chunks that are not in memory get zero weights instead, so that none ends up empty."""
        store, rows = self.store.map(partial(_select, selection)), self.rows
        if isinstance(store, MemoryStore):
            store = store.map(Chunk.with_weight)
            rows = len(store.handles[0])
        surveys = () if isinstance(self.plan, MatrixDesign) else None
        return replace(
            self,
            store=store,
            rows=rows,
            known_surveys=surveys,
            depth=self.depth + 1,
            origin=self.whole,
        )

    def learn_design(self, fit_intercept: bool, estimated: "Dataset | None" = None) -> Design:
        """``estimated`` has the rows behind the estimates, where those are not all."""
        if isinstance(self.plan, MatrixDesign):
            return self.plan
        own = (estimated or self).surveys
        if not (own[0].rows if own else self.rows):
            raise InputError("There are no rows to fit.")
        features = self.plan.learn_features(self.surveys, own)
        terms = self.plan.terms_for(fit_intercept)
        surveys: tuple[Any, ...] = (0,) * len(terms)
        if any(term.needs_survey for term in terms):
            surveys = (estimated or self).store.total(partial(survey_terms, terms, features))
        learned = (
            term.learn(features, survey) for term, survey in zip(terms, surveys, strict=True)
        )
        design = TableDesign(
            tuple(features.values()), tuple(filter(None, learned)), self.plan.offsets
        )
        design.check_size(-(-self.rows // len(self.store.handles)))
        return design

    def source(self, design: Design) -> Source:
        if self.chunk is not None:
            return MemorySource.of(self.chunk.encode(design), compiled_from=self.compiled_from)
        scattered = sum(not term.is_dense for term in design.terms)
        shape = Shape(self.rows, design.slots, self.rows * (1 + design.dense + scattered))
        if texts_of(design):
            shape = replace(shape, entries=shape.entries + self.store.total(Chunk.count_tokens))
        if self.compiled_from is not None:
            shape = replace(shape, compiled_from=self.compiled_from)
        encode = partial(_encode, design, shape.is_compiled)
        if texts_of(design):
            return StoredSource(self.store.saved(encode), shape)
        encoded = self.store.map(encode, keep=True)
        return StoredSource(encoded, shape)


@dataclass(frozen=True)
class Opened:
    """A dataset, with what opening it found out."""

    dataset: Dataset
    notes: list[Note] = field(default_factory=list)


def _select(selection: Selection, chunk: Chunk) -> Chunk:
    return replace(chunk, weights=chunk.weights * selection(chunk))


def survey_terms(
    terms: Sequence[Term], features: Mapping[str, Feature], chunk: Chunk
) -> tuple[Any, ...]:
    rows = chunk.with_weight()
    values = Values(rows.columns, features)
    each = ordered_map if len(rows) > _SHARED_ROWS else map
    return tuple(each(lambda term: term.survey(values, rows.weights), terms))


def _encode(design: Design, compiled: bool, chunk: Chunk) -> Block:
    return chunk.encode(design).compiled() if compiled else chunk.encode(design)
