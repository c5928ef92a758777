"""What a paper calls a coefficient: ``sex=male:age`` may be "Sex: male x Age (years)"."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.support.notes import unknown
from slopewise.terms import Category, Interaction, NamedCategory, Product, Term

Labels = Mapping[str, str] | Literal[False] | None
TIMES = "\N{MULTIPLICATION SIGN}"


class Names:
    """A label may be given for a column, a term, a level or a whole coefficient."""

    def __init__(self, models: Iterable[Model], given: Labels, rows: Iterable[str]) -> None:
        """``rows`` are the coefficients' own names."""
        self._labels: dict[str, str] = {}
        self._parts: dict[str, Term] = {}  # by the name of each of their slots, and of themselves
        known = dict.fromkeys(rows)
        for model in models:
            self._labels = model.schema.labels | self._labels
            known |= dict.fromkeys([*model.schema.columns, *model.target.labels])
            known |= dict.fromkeys(term.group for term in model.design.terms)
            for part in (one for term in model.design.terms for one in _parts(term)):
                names = [part.group, *map(part.slot_name, range(part.slots))]
                self._parts |= dict.fromkeys(names, part)
        if given is False:
            self._labels = {}
        elif not isinstance(given, Mapping | None):
            raise InputError('labels must be a dict, such as {"age": "Age (years)"}, or False.')
        for name, label in (given or {}).items():
            if name not in known and name not in self._parts:
                raise unknown("column or term to label called", name, known)
            self._labels[name] = str(label)

    def of(self, name: str) -> str:
        if name in self._labels or not self._labels:
            return self._labels.get(name, name)
        factors = list(self._factors(name))
        shown = list(map(self._of_factor, factors))
        return name if shown == factors else f" {TIMES} ".join(shown)

    def _factors(self, name: str) -> Iterator[str]:
        """A level may have a colon of its own, so the longest name that exists is taken."""
        pieces = name.split(":")
        while pieces:
            sizes = range(len(pieces), 1, -1)
            size = next((n for n in sizes if ":".join(pieces[:n]) in self._parts), 1)
            yield ":".join(pieces[:size])
            pieces = pieces[size:]

    def _of_factor(self, name: str) -> str:
        if name in self._labels or (part := self._parts.get(name)) is None:
            return self._labels.get(name, name)
        head = part.group
        if not name.startswith(head) or (label := self._of_term(part)) == head:
            return name
        rest = name.removeprefix(head)
        return f"{label}: {rest[1:]}" if rest.startswith("=") else label + rest

    def _of_term(self, term: Term) -> str:
        if term.group in self._labels:
            return self._labels[term.group]
        labelled = sorted((name for name in term.columns if name in self._labels), key=len)
        if not labelled:
            return term.group
        if isinstance(term, NamedCategory):
            return self._labels[labelled[0]]
        names = "|".join(map(re.escape, reversed(labelled)))
        pattern = rf"""'[^']*'|"[^"]*"|(?<![\w.])({names})(?![\w.(])"""  # text stays as it is
        return re.sub(pattern, lambda found: self._labels.get(found[1], found[0]), term.group)


def _parts(term: Term) -> Iterable[Term]:
    if isinstance(term, Interaction):
        return term.parts
    if isinstance(term, Product):
        return [Category(x) if x.is_category else Product(((x, n),)) for x, n in term.factors]
    return [term] if term.has_levels or term.is_dense or term.slots < 3 else []
