"""Which of a model's categories are nested in others, as countries are in continents."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np

from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.terms import Category, Interaction, NestedCategory, Product, Term
from slopewise.terms.features import Feature

_ROUNDING = 1e-10  # of a share of the rows

# For each nested column, and each that it is nested in: the outer level of each of its own.
Nests = dict[str, dict[str, Array]]


def nests_of(model: Model) -> Nests:
    return model.prepared("nests", _nests)


def outer_columns(nests: Nests, names: Iterable[str]) -> list[str]:
    return [outer for name in names for outer in nests.get(name, ())]


def nested_weights(model: Model, codes: Mapping[str, Array]) -> Array | float:
    """The levels within the same outer ones share a weight of 1. A row that cannot be has none."""
    weights: Array | float = 1.0
    for name, outers in nests_of(model).items():
        if name in codes:
            own = codes[name].astype(int)
            _, nest, sizes = np.unique(
                list(outers.values()), axis=1, return_inverse=True, return_counts=True
            )
            is_possible = np.all([x[own] == codes[outer] for outer, x in outers.items()], axis=0)
            weights = weights * is_possible / sizes[nest.ravel()[own]]
    return weights


def _nests(model: Model) -> Nests:
    found: Nests = {}
    for term, coefs, _ in model.table_design().placed:
        for first, second, occurs in _pairs(term, model.mean[coefs]):
            for inner, outer, table in ((first, second, occurs), (second, first, occurs.T)):
                if table.sum(axis=1).max() == 1 < table.sum(axis=0).max():
                    levels = np.where(table.any(axis=1), table.argmax(axis=1), -1)
                    found.setdefault(inner.name, {})[outer.name] = levels
    return found


def _pairs(term: Term, means: Array) -> Iterator[tuple[Feature, Feature, Array]]:
    """Two categories that the term knows together, and which pairs of their levels have rows."""
    if isinstance(term, NestedCategory):
        for other, *codes in zip(term.relatives, term.own_codes, term.their_codes, strict=True):
            occurs = np.zeros((len(term.feature.levels), len(other.levels)), bool)
            occurs[tuple(codes)] = True
            yield term.feature, other, occurs
    parts = _categories(term)
    for pair in combinations(range(len(parts)), 2):
        others = tuple(at for at in range(len(parts)) if at not in pair)
        if all(parts[at].keeps_reference for at in others):
            first, second = (parts[at] for at in pair)
            coded = means.reshape([part.size for part in parts]).sum(axis=others)
            yield first.feature, second.feature, _with_references(coded, first, second) > _ROUNDING


def _categories(term: Term) -> list[Category]:
    """Of an interaction that has nothing else."""
    if isinstance(term, Product) and not term.is_dense:
        return [Category(feature) for feature, _ in term.factors]
    parts = term.parts if isinstance(term, Interaction) else ()
    categories = [part for part in parts if isinstance(part, Category)]
    return categories if len(categories) == len(parts) else []


def _with_references(coded: Array, first: Category, second: Category) -> Array:
    """A reference level has the shares that the other levels leave."""
    if not second.keeps_reference:
        coded = np.c_[first.feature.shares[-first.size :] - coded.sum(axis=1), coded]
    if not first.keeps_reference:
        coded = np.vstack([second.feature.shares - coded.sum(axis=0), coded])
    return coded
