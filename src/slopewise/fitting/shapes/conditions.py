"""From ``increasing``, ``decreasing`` and ``bounds`` to inequalities on a design's slots."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from slopewise.data.dataset import Dataset
from slopewise.engine.constraints import Cases, Constraints
from slopewise.errors import InputError
from slopewise.fitting.shapes.names import columns_of, directions, named
from slopewise.fitting.shapes.slopes import Slopes, slopes_of
from slopewise.fitting.spec.spec import Spec
from slopewise.options.values import to_bounds
from slopewise.support.notes import listing, quote
from slopewise.terms import Curve, Pair
from slopewise.terms.designs.design import Design


def constraints_of(dataset: Dataset, design: Design, spec: Spec) -> Constraints | None:
    parts = [*_directed(dataset, design, spec), *_bounded(dataset, design, spec)]
    if not (parts := [(one, lower) for one, lower in parts if one.lines.shape[0]]):
        return None
    sizes = [one.lines.shape[0] for one, _ in parts]
    cases = tuple(
        Cases(first + np.arange(size), lines)
        for (one, _), size, first in zip(parts, sizes, np.cumsum([0, *sizes]), strict=False)
        for lines in one.cases
    )
    lines = sparse.vstack([one.lines for one, _ in parts], "csr")
    slots = np.unique(np.concatenate([lines.indices, *(one.lines.indices for one in cases)]))
    lower = np.concatenate([np.broadcast_to(lower, len(one.is_strict)) for one, lower in parts])
    is_strict = np.concatenate([one.is_strict for one, _ in parts])
    return Constraints(np.arange(design.slots), lines, lower, is_strict, cases).take_only(slots)


def _directed(dataset: Dataset, design: Design, spec: Spec) -> Iterator[tuple[Slopes, float]]:
    transform = dataset.target.transform
    rises = transform.factor > 0 if transform else dataset.target.family.link.rises
    for name, sign in directions(spec, columns_of(dataset)).items():
        _check_is_not_absorbed(name, spec)
        slopes = slopes_of(dataset, design, name, "increasing" if sign > 0 else "decreasing")
        yield slopes.times(sign if rises else -sign), 0.0


def _bounded(dataset: Dataset, design: Design, spec: Spec) -> Iterator[tuple[Slopes, Any]]:
    """Of a coefficient, of each of a column's, or of a curve's slope."""
    if spec.bounds is None:
        return
    places: dict[str, Any] = {group.name: group.coefs for group in design.groups}
    places |= {name: [at] for at, name in enumerate(design.coef_names)}
    curves = {term.name: term for term in design.terms if isinstance(term, Curve)}
    bounds, columns = to_bounds(spec.bounds), columns_of(dataset)
    if None in bounds:
        apart = {*(spec.absorb or ()), *(x.name for x in design.terms if isinstance(x, Pair))}
        names = (one.name for one in design.groups if one.name not in apart)
        bounds = dict.fromkeys(names, bounds[None])
    for given, (low, high) in bounds.items():
        name = named(given, columns, places)
        _check_is_not_absorbed(name, spec)
        if name in curves:
            slopes = slopes_of(dataset, design, name, "bounds")
            unit = float(np.ptp(curves[name].axis.knots))
        elif name in places:
            slopes, unit = Slopes.of_slots(design.coef_slots[places[name]], design.slots), 1.0
        else:
            raise _only_in_terms(design, name)
        for sign, end in ((1, low), (-1, high)):
            if math.isfinite(end):
                is_beyond = ~slopes.is_strict & (name in curves)  # the knots, where it is level
                lower = np.where(is_beyond, min(sign * end, 0), sign * end) * unit
                yield slopes.times(sign, is_strict=not end and low < high), lower


def _only_in_terms(design: Design, name: str) -> InputError:
    terms = listing(term.name for term in design.terms if name in term.columns) or "none"
    return InputError(f"{quote(name)} has no coefficient of its own to bound. Its terms: {terms}.")


def _check_is_not_absorbed(name: str, spec: Spec) -> None:
    if any(name == one or name.startswith(f"{one}=") for one in spec.absorb or ()):
        raise InputError(f"{quote(name)} is absorbed, so it takes no direction or bound.")
