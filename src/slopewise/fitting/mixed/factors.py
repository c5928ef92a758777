"""A design's random effects, in coordinates where each factor's columns are uncorrelated.

So neither the units of a slope nor, where it is tied to the intercept, its origin matter.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.engine.components import Component
from slopewise.engine.hessian.levels import Levels
from slopewise.engine.mixed.roots import Layout
from slopewise.engine.sources import Source
from slopewise.errors import InputError
from slopewise.fitting.estimation.problem import Problem
from slopewise.support.arrays import Array
from slopewise.support.notes import count, quote
from slopewise.support.numerics.linalg import Factor
from slopewise.terms import RandomEffects

_COLLINEAR = 1e-13  # the share of a slope's square that the other effects leave


class Factors:
    """Lists have an entry for each factor, the smallest first."""

    def __init__(self, problem: Problem) -> None:
        terms = {
            range(slots.start, slots.stop): term
            for term, _, slots in problem.design.placed
            if isinstance(term, RandomEffects)
        }
        widths = tuple(term.width for term in terms.values())
        self.levels = Levels(tuple(terms), problem.design.slots, widths)
        self.terms = [terms[slots] for slots in self.levels.by_size]
        self._weight, used = (
            problem.moments.weight,
            problem.moments.deviation + problem.moments.mean**2,
        )
        self.counts = [
            int(np.count_nonzero(used[slots].reshape(term.width, -1).any(axis=0)))
            for slots, term in zip(self.levels.by_size, self.terms, strict=True)
        ]
        self._check(problem)
        sums = problem.source.reduce(partial(_second_moments, self.levels))
        self.moments: list[Array] = [one / self._weight for one in sums]
        self.unmixing = list(map(_unmixing, self.terms, self.moments))

    def _check(self, problem: Problem) -> None:
        rows, has_noise = problem.independent_rows, not problem.family.checks_dispersion
        for term, levels in zip(self.terms, self.counts, strict=True):
            name, column = quote(term.factor.name), term.factor.columns[0]
            if levels < 2:
                message = f"{name} has only one level, so its effects have no variance to estimate."
                raise InputError(f"{message} Leave {term.name} out.", column=column)
            if has_noise and levels >= rows:
                message = f"{name} has a level for each row, so its effects are the noise itself."
                raise InputError(f"{message} Leave {term.name} out.", column=column)
            if problem.family.is_quadratic and levels * term.width >= rows:
                raise InputError(
                    f"{term.name} has {count(levels * term.width, 'effect')} and there are only "
                    f"{count(rows, 'row')}, so they cannot be told from the noise. Use fewer.",
                    column=column,
                )

    def source(self, source: Source) -> Source:
        if not any(term.slopes for term in self.terms):
            return source
        return source.map(partial(_unmixed, self.levels, self.unmixing), keep=True)

    def layout(self, curvature: float) -> Layout:
        """``curvature`` is a typical row's."""
        masks = [np.tril(term.correlated) for term in self.terms]
        return Layout(self.levels, masks, [curvature * self._weight / one for one in self.counts])

    def components(self) -> list[Component]:
        """One for each effect, as if none were correlated."""
        return [
            Component(
                name=f"{term.name} {at}",
                kind=f"{term.name} {at}",
                slots=own,
                shapes=np.ones(len(own)),
                layout="disjoint",
                category=slots,
                effects=term.width,
            )
            for term, slots in zip(self.terms, self.levels.by_size, strict=True)
            for at, own in enumerate(np.arange(slots.start, slots.stop).reshape(term.width, -1))
        ]


def _second_moments(levels: Levels, block: Block) -> tuple[Array, ...]:
    if (values := levels.values(block)) is None:
        values = np.ones((len(levels.lines), len(block)))
    return tuple(values[own] * block.weights @ values[own].T for own in levels.lines)


def _unmixing(term: RandomEffects, moments: Array) -> Array:
    """It takes effects in these coordinates to those of the columns as they are."""
    tied = moments * term.correlated
    if not tied.diagonal().all() or (factor := Factor(tied)).smallest_pivot < _COLLINEAR:
        raise InputError(
            f"In {term.name}, one effect follows from the others. Leave it out or, if its column "
            "is millions of times larger than its spread, subtract a constant from that."
        )
    return factor.inverse_root().T


def _unmixed(levels: Levels, unmixing: list[Array], block: Block) -> Block:
    rows, values = block.scattered, levels.values(block)
    assert rows is not None and rows.values is not None and values is not None
    lines = np.vstack(
        [one.T @ values[own] for one, own in zip(unmixing, levels.lines, strict=True)]
    )
    changed = rows.values.copy()
    for places, line in zip(levels.places(block), lines, strict=True):
        changed[places] = line
    return replace(block, scattered=replace(rows, values=changed))
