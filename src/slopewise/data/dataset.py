"""Training data: chunks in memory, on disk or on a cluster, before a design is learned."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from slopewise.data.chunks import Chunk
from slopewise.data.plan import Plan
from slopewise.data.row_hashes import Likeness, measure_likeness
from slopewise.data.schema import Schema
from slopewise.engine.blocks import Block
from slopewise.engine.sources import MemorySource, Shape, Source
from slopewise.engine.sources.stores import Change, Store, StoredSource
from slopewise.errors import InputError
from slopewise.families.responses import Response
from slopewise.families.target import Target
from slopewise.support.arrays import Array
from slopewise.support.notes import Note
from slopewise.terms import Term, Values
from slopewise.terms.design import Design
from slopewise.terms.features import Feature
from slopewise.terms.matrix_design import MatrixDesign
from slopewise.terms.surveys import Survey
from slopewise.terms.table_design import TableDesign, texts_of

Result = TypeVar("Result")
Selection = Callable[[Chunk], Array]  # the share of each row's weight that is kept
_MOST_OUTCOMES = 1000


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


class WeightTally(NamedTuple):
    """Of the rows that have weight, apart from their trials."""

    rows: int
    total: float
    twos: int  # rows

    @property
    def mean(self) -> float:
        return self.total / max(self.rows, 1)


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
        """Whether the rows have "groups", or "clusters"."""
        return field in self.extras

    @cached_property
    def surveys(self) -> tuple[Survey, ...]:
        """Of each feature."""
        known = self.known_surveys
        return self.store.total(Chunk.survey) if known is None else known

    @cached_property
    def has_ratios(self) -> bool:
        """Whether a model of counts was given rates or shares."""
        return bool(self.store.total(partial(_has_ratios, self.target.family.response)))

    @cached_property
    def weight_tally(self) -> WeightTally:
        return self.store.total(partial(_tally_weights, self.target.family.response))

    @cached_property
    def outcomes(self) -> float:
        """How many values the target takes; infinity, if they are too many for a table."""
        found = len(np.unique(np.concatenate(self.store.total(_some_outcomes))))
        return found if found <= _MOST_OUTCOMES else np.inf

    @cached_property
    def likeness(self) -> Likeness:
        levels = sum(len(survey.labels) for survey in self.surveys)
        return measure_likeness(self.store, self.rows, levels)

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


def _has_ratios(response: Response, chunk: Chunk) -> bool:
    return response.has_ratios(chunk.target[chunk.weights > 0])


def _tally_weights(response: Response, chunk: Chunk) -> WeightTally:
    own = chunk.weights > 0
    weights = chunk.weights[own] / response.trials(chunk.target[own])
    return WeightTally(len(weights), float(weights.sum()), int(np.count_nonzero(weights == 2)))


def _some_outcomes(chunk: Chunk) -> list[Array]:
    return [np.unique(chunk.target[chunk.weights > 0])[: _MOST_OUTCOMES + 1]]


def _select(selection: Selection, chunk: Chunk) -> Chunk:
    return replace(chunk, weights=chunk.weights * selection(chunk))


def survey_terms(
    terms: Sequence[Term], features: Mapping[str, Feature], chunk: Chunk
) -> tuple[Any, ...]:
    rows = chunk.with_weight()
    values = Values(rows.columns, features)
    return tuple(term.survey(values, rows.weights) for term in terms)


def _encode(design: Design, compiled: bool, chunk: Chunk) -> Block:
    return chunk.encode(design).compiled() if compiled else chunk.encode(design)
