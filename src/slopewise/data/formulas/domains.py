"""Refuse a row for which a formula has no value, such as the log of zero."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from slopewise.errors import InputError
from slopewise.families.transforms import Transform
from slopewise.support.arrays import Array
from slopewise.support.computing import compute
from slopewise.support.notes import listing
from slopewise.terms import Interaction, Term, Values
from slopewise.terms.columns import Column, Numbers
from slopewise.terms.features import Feature
from slopewise.terms.functions.arithmetic import Arithmetic
from slopewise.terms.functions.written import Condition, Written, defined

if TYPE_CHECKING:
    from slopewise.data.typed import TypedTable


def written_terms(terms: Iterable[Term]) -> list[Written]:
    parts = (x for term in terms for x in (term.parts if isinstance(term, Interaction) else [term]))
    return list(dict.fromkeys(part for part in parts if isinstance(part, Written)))


def conditions_of(terms: Iterable[Term], offsets: Iterable[Arithmetic]) -> list[Condition]:
    own = (one for part in written_terms(terms) for one in part.conditions())
    return [*own, *map(defined, offsets)]


def check_domains(
    typed: "TypedTable",
    terms: Iterable[Term],
    offsets: Iterable[Arithmetic],
    columns: Mapping[str, Column],
    features: Iterable[Feature],
    rows: Array,
) -> None:
    """``rows`` marks those that count. A gap is judged by its fill, once that is known."""
    values = Values(columns, {feature.name: feature for feature in features})
    for condition in conditions_of(terms, offsets):
        wrong = rows & ~np.isfinite(compute(condition.expression, values.read).value[0])
        for name in condition.columns if wrong.any() else ():
            wrong &= ~np.isnan(values.numbers(name))
        if wrong.any():
            raise _fault(typed, condition, values, int(np.argmax(wrong)))


def _fault(typed: "TypedTable", condition: Condition, values: Values, row: int) -> InputError:
    names = condition.columns
    cells = listing(
        f"{name} is "
        + ("missing" if values.missing(name)[row] else f"{values.numbers(name)[row]:.10g}")
        for name in names
    )
    message = f"{typed.table.where(row)}: {condition.fault} where {cells}."
    return InputError(message, column=names[0], place=typed.table.place(row))


def first_undefined(
    transform: Transform | None, answer: Column, rows: Array | bool = True
) -> int | None:
    """The first row whose target has no transformed value."""
    if transform is None or not isinstance(answer, Numbers):
        return None
    wrong = rows & ~answer.missing & ~np.isfinite(transform.scores(answer.values))
    return int(np.argmax(wrong)) if wrong.any() else None


def check_target(
    typed: "TypedTable", name: str, transform: Transform | None, answer: Column, rows: Array
) -> None:
    if transform and (row := first_undefined(transform, answer, rows)) is not None:
        raise typed.fault(name, row, f"gives {transform.label} no finite value")
