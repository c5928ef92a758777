"""The coefficients of several models, lined up. Tables and the forest plot both show these."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from slopewise.data.options import Names as ColumnNames
from slopewise.data.planning.roles import resolve_all
from slopewise.data.reading.tables.table import Table
from slopewise.errors import InputError
from slopewise.inference.analyses.analysis_table import chosen_level, wald_figures
from slopewise.model import Model
from slopewise.reporting.coefficients import Coefficients
from slopewise.reporting.family import thresholds
from slopewise.reporting.paper.names import Labels, Names
from slopewise.support.notes import listing
from slopewise.support.plain import to_plain

Entry = dict[str, Any]
REFERENCE, THRESHOLD = "reference", "threshold"


class Row(NamedTuple):
    line: str  # the class or the target, where there are several
    term: str
    group: str  # the term of the formula that it belongs to
    columns: tuple[str, ...] = ()


class Shown(NamedTuple):
    """An entry's figures on the scale of the table."""

    value: float | None
    error: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True, eq=False)
class Lineup:
    models: Mapping[str, Model]
    ratios: bool = False
    keep: ColumnNames = None
    labels: Labels = None
    chosen_level: float | None = None

    def __post_init__(self) -> None:
        if not self.models:
            raise InputError("Give at least one model.")
        for name, model in self.models.items() if self.ratios else ():
            if Coefficients(model).ratio_name is None:
                raise InputError(
                    f"{name} is a {model.target.family.name} model, whose coefficients are not the "
                    "logarithms of ratios. Leave ratios out."
                )

    @cached_property
    def level(self) -> float:
        return chosen_level(next(iter(self.models.values())), self.chosen_level)

    @cached_property
    def entries(self) -> dict[str, dict[tuple[str, str], Entry]]:
        """By the model's name, and then by the row's line and term."""
        return {name: {row[:2]: x for row, x in own} for name, own in self._listed.items()}

    @cached_property
    def _listed(self) -> dict[str, list[tuple[Row, Entry]]]:
        return {name: list(_entries(model, self.level)) for name, model in self.models.items()}

    @cached_property
    def _all_rows(self) -> list[Row]:
        """The levels of a term stay together, whichever model brings them."""
        rows = {row[:2]: row for own in self._listed.values() for row, _ in own}.values()
        lines, groups = _places(x.line for x in rows), _places(x.group for x in rows)
        return sorted(rows, key=lambda x: (x.group == THRESHOLD, lines[x.line], groups[x.group]))

    @cached_property
    def rows(self) -> list[Row]:
        """A column in ``keep`` brings each term that needs no other column than those."""
        rows = self._all_rows
        if self.keep is None:  # the odds where all else is zero are no ratio
            return [row for row in rows if row.columns or not self.ratios]
        known = dict.fromkeys(name for row in rows for name in (*row.columns, row.group))
        known |= dict.fromkeys(row.term for row in rows)
        places = _places(resolve_all(Table(known, 0), self.keep))
        lines, kept = _places(row.line for row in rows), dict[Row, tuple[int, int]]()
        for row in rows:
            for names in filter(None, ([row.term], [row.group], row.columns)):
                if all(name in places for name in names):
                    kept.setdefault(row, (lines[row.line], max(places[name] for name in names)))
        if not kept:
            raise InputError(f"No term has only {listing(places) or 'no column'}, so none is kept.")
        return sorted(kept, key=kept.__getitem__)

    @cached_property
    def names(self) -> Names:
        return Names(self.models.values(), self.labels, (row.term for row in self._all_rows))

    def label(self, row: Row) -> str:
        return ": ".join(filter(None, [row.line, self.names.of(row.term)]))

    def hidden(self, name: str) -> list[str]:
        """The model's terms of which nothing is shown."""
        shown = {row.group for row in self.rows}
        groups = (row.group for row, _ in self._listed[name] if row.columns)
        return [self.names.of(group) for group in dict.fromkeys(groups) if group not in shown]

    def ratio_name(self, model: Model) -> str:
        name = str(Coefficients(model).ratio_name)
        return "rate ratio" if name == "ratio" and model.schema.has_offset else name

    @property
    def meanings(self) -> list[str]:
        """What the figures are."""
        if not self.ratios:
            return ["estimate"]
        return list(dict.fromkeys(map(self.ratio_name, self.models.values())))

    @property
    def meaning(self) -> str:
        return " or ".join(self.meanings)

    @property
    def in_plural(self) -> str:
        return " or ".join(f"{one}s" for one in self.meanings)

    def shown(self, entry: Entry) -> Shown:
        """The error of a ratio is by the delta method, as Stata gives it."""
        keys = ("estimate", "std_error", "ci_low", "ci_high")
        figures = np.array([entry.get(key) for key in keys], float)
        if self.ratios and entry["status"] != THRESHOLD:
            with np.errstate(over="ignore", invalid="ignore"):
                error, figures = figures[1], np.exp(figures)
                figures[1] = figures[0] * error
        return Shown(*to_plain(figures))


def _places(names: Iterable[str]) -> dict[str, int]:
    return {name: at for at, name in enumerate(dict.fromkeys(names))}


def _entries(model: Model, level: float) -> Iterator[tuple[Row, Entry]]:
    """The terms that only predict rows with gaps are no estimates."""
    table, design = Coefficients(model, level), model.design
    terms = {at: one.term for one in design.placed for at in range(one.coefs.start, one.coefs.stop)}
    columns, referenced = table.all_columns.tolist() * len(table.lines), set()
    for column, entry in zip(columns, table.entries(), strict=True):
        if entry["status"] in ("gap", "smooth"):
            continue
        line = {key: entry[key] for key in table.lines[0]}
        name, term = entry["term"], terms.get(column - 1)
        row = Row("".join(map(str, line.values())), name, name, (name,) if column else ())
        row = row if term is None else row._replace(group=term.group, columns=term.columns)
        reference = term.reference if term and not model.record.shrinkage else None
        if reference and (row.line, reference) not in referenced:
            referenced.add((row.line, reference))
            yield row._replace(term=reference), line | {"term": reference, "status": REFERENCE}
        yield row, entry
    # That a threshold differs from zero means nothing, so it has no test.
    for cut in to_plain(thresholds(model)):
        name = f"{THRESHOLD} {cut['term']}"
        estimate, error = np.array([cut["estimate"], cut["std_error"]], float)
        cut |= to_plain(wald_figures(estimate, error, None, level))
        yield Row("", name, THRESHOLD), cut | {"term": name, "p_value": None, "status": THRESHOLD}
