"""Read a table's columns as numbers, with the meaning that they had in training."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from slopewise.data.reading.tables.cells import NO, YES, is_figure
from slopewise.data.reading.tables.notation import Notation, rounded
from slopewise.data.reading.tables.strings import floats, is_among
from slopewise.data.reading.values import dates, units
from slopewise.data.reading.values.evidence import MarkEvidence
from slopewise.data.reading.values.findings import Findings, is_numeric, is_temporal
from slopewise.data.reading.values.marks import choose_mark, mark_evidence, with_mark
from slopewise.data.reading.values.numbers import ParsedNumbers, read_numbers, tidy_words
from slopewise.data.reading.values.value_labels import label_numbers
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.arrays import Array
from slopewise.support.notes import listing, quote
from slopewise.support.system.threads import ordered_map
from slopewise.terms.columns import Numbers


class NumberReader:
    def __init__(self, findings: Findings, usual_mark: str | None) -> None:
        self._findings, self._usual_mark = findings, usual_mark
        self._parsed: dict[str, ParsedNumbers] = {}
        self.mark: str | None = None  # the decimal mark, once a column has shown it

    def prepare(self, names: Iterable[str]) -> None:
        wanted = [
            name for name in names if _starts_with_figures(self._findings.table.columns[name])
        ]
        self._parsed.update(zip(wanted, ordered_map(self._look, wanted), strict=True))

    def parse(self, name: str) -> ParsedNumbers:
        """A column of text. The result is kept until the column is read or forgotten."""
        self._parsed[name] = self._look(name)
        return self._parsed[name]

    def forget(self, name: str) -> None:
        self._parsed.pop(name, None)

    def _look(self, name: str) -> ParsedNumbers:
        findings = self._findings
        return self._parsed.get(name) or read_numbers(findings.cells(name), findings.missing_words)

    @cached_property
    def evidence(self) -> MarkEvidence:
        return mark_evidence(self._findings.table, self._look)

    def is_open(self, name: str, usual: Notation) -> bool:
        parsed = self.parse(name)
        rescaled = usual.unit is not None and units.in_percent(usual.unit) != (
            units.PERCENT in parsed.units
        )
        return rescaled or (len(parsed.values) > 1 and self._findings.options.decimal is None)

    def read(self, name: str, usual: Notation | None, answers: bool = True) -> Numbers:
        """``answers`` lets yes and no stand for 1 and 0, where the training data allows it."""
        findings, cells = self._findings, self._findings.cells(name)
        reader = self._from_text if pa.types.is_string(cells.type) else self._from_typed
        known = usual or Notation(zero_one=None if answers else False)
        if name in findings.table.coded and self._wants_codes(name, known):
            reader = self._from_codes
        values, notation = reader(name, known)
        values, largest = self._finite(name, values)
        unit = notation.unit if largest else notation.unit or None  # zeros show no unit
        findings.notations[name] = notation = Notation(
            kind=notation.kind,
            decimal=notation.decimal,
            ticks=notation.ticks,
            separator=findings.table.separator or "",
            unit=None if largest is None else unit,
            largest=None if largest is None else rounded(largest),
            zero_one=None if largest is None else largest <= 1 and _is_zero_one(values),
        )
        if usual is not None:
            findings.check_kind(name, values, notation.kind or "number", usual.kind or "number")
        return Numbers(self._converted(name, values, notation, usual))

    def _wants_codes(self, name: str, usual: Notation) -> bool:
        """Not where the labels are the values, as numbers or as yes and no, nor the dates."""
        cells, (codes, labels) = self._findings.cells(name), self._findings.table.coded[name]
        if not is_numeric(codes.type) or usual.kind in ("date", "time"):
            return False
        if not pa.types.is_string(cells.type):
            return True
        words = tidy_words(cells)[0]
        answers, absent = is_among(words, YES | NO), is_among(words, self._findings.missing_words)
        if usual.zero_one is not False and answers.any() and (answers | absent).all():
            return False
        spelled = label_numbers(labels)
        if not np.isfinite(spelled).any():
            return True
        are_numbers = not len(min(self._look(name).strays.values(), key=len))
        return not (are_numbers or _renumber(labels, spelled).any())

    def _from_codes(self, name: str, usual: Notation) -> tuple[Array, Notation]:
        """The numbers that the file stores under labels or dates."""
        findings, (codes, labels) = self._findings, self._findings.table.coded[name]
        labels = {code: x for code, x in labels.items() if not isinstance(code, str)}
        given = [code for code, x in labels.items() if x.strip().lower() in findings.given_missing]
        values = self.without_given(floats(codes))
        values = np.where(np.isin(values, given), np.nan, values)
        spelled = label_numbers(labels)
        if np.isfinite(spelled).all() and np.count_nonzero(_renumber(labels, spelled)) > 1:
            bare = np.flatnonzero(~np.isnan(values) & ~np.isin(values, list(labels)))
            hint = " The labels of the other codes are numbers."
            findings.report(name, bare, "a labelled code", "--categorical", hint)
            meant = dict(zip(labels, spelled, strict=True))
            values = np.array([meant.get(code, np.nan) for code in values.tolist()])
            return values, Notation(kind="number", unit="")
        used = [f"{code:.15g} {quote(x)}" for code, x in labels.items() if (values == code).any()]
        if used and usual.kind is None:
            message = (
                f"In {name}, labelled codes are used as amounts: {listing(used)}. Name any that "
                "means no answer in --missing-values."
            )
            findings.note("reading_choice", name, message)
        return values, Notation(kind="number", unit="")

    def _from_typed(self, name: str, usual: Notation) -> tuple[Array, Notation]:
        findings, cells = self._findings, self._findings.cells(name)
        if is_temporal(cells.type):
            values, kind = dates.from_arrow(cells)
            if kind == "number":
                ticks = 86400 * dates.TICKS_IN_SECOND[cells.type.unit]
                return self.without_given(values), Notation(kind=kind, unit=units.DAYS, ticks=ticks)
            return values, Notation(kind=kind)
        if pa.types.is_boolean(cells.type):
            values = floats(cells)
            if usual.zero_one is False:
                findings.check_kind(name, values, "truth value", "number")
            given = [
                at for at, word in enumerate(("false", "true")) if word in findings.given_missing
            ]
            return np.where(np.isin(values, given), np.nan, values), Notation(
                kind="number", unit=""
            )
        precision = np.float32 if pa.types.is_float32(cells.type) else np.float64
        unit = units.FRACTION if name in findings.table.percent else ""
        values = self.without_given(floats(cells), precision=precision)
        return values, Notation(kind="number", unit=unit)

    def _from_text(self, name: str, usual: Notation) -> tuple[Array, Notation]:
        findings, parsed = self._findings, self._look(name)
        self.forget(name)
        mark = None
        if parsed.shows_mark:
            mark = choose_mark(findings, name, parsed, lambda: self._guess(parsed, usual))
            self.mark = self.mark or mark
        strays = parsed.strays[mark or "."]
        values = self.without_given(parsed.values[mark or "."], mark)
        if len(strays) and usual.zero_one is not False:
            answers = self._yes_or_no(name, values, strays)
            if answers is not None:
                findings.assumed[f"yes or true as 1 in {name}"] = None
                return answers, Notation(kind="number", unit="")
        is_first = strays.tolist() == [0] and findings.table.has_header
        hint = " Is that a row of units?" if is_first else ""
        findings.report(name, strays, "a number", "--missing-values, --categorical", hint)
        values, unit = self._in_one_unit(name, parsed, values, usual)
        return values, Notation(kind="number", decimal=mark, unit=unit)

    def _guess(self, parsed: ParsedNumbers, usual: Notation) -> str | None:
        separator, known = self._findings.table.separator or "", with_mark(usual, self._usual_mark)
        mark = self.evidence.choose(separator, known, parsed.sizes())
        return None if mark and usual.decimal is None and parsed.speaks_against(mark) else mark

    def _yes_or_no(self, name: str, values: Array, strays: Array) -> Array | None:
        if not _is_zero_one(values):
            return None
        words, positions = tidy_words(self._findings.cells(name))
        yes, no = (is_among(words, answer)[positions[strays]] for answer in (YES, NO))
        if not (yes | no).all():
            return None
        values = values.copy()
        values[strays] = yes
        return values

    def _in_one_unit(
        self, name: str, parsed: ParsedNumbers, values: Array, usual: Notation
    ) -> tuple[Array, str]:
        """Rows in another unit than the rest are damaged. Only zero and money may go without."""
        if parsed.unit_of is None:
            return values, ""
        present, names = ~np.isnan(values), ["", *parsed.units]
        places = parsed.unit_of + 1
        present &= (places > 0) | (values != 0)
        rows = np.bincount(places[present], minlength=len(names))
        found = [unit for unit, uses in zip(names, rows, strict=True) if uses]
        if all(map(units.is_currency, filter(None, found))):
            present, rows[0] = present & (places > 0), 0
        known = self._findings.settled.get(name, usual).unit or ""
        alike = [unit for unit in found if unit and units.unit_key(unit) == units.unit_key(known)]
        unit = alike[0] if alike else names[int(np.argmax(rows))]
        others = present & (places != names.index(unit))
        self._findings.report(
            name,
            np.flatnonzero(others),
            f"in {quote(unit)}" if unit else "a number",
            "--ignore, --categorical",
            f" The column mixes {listing(map(units.describe, found))}.",
        )
        return np.where(others, np.nan, values), unit

    def _converted(
        self, name: str, values: Array, written: Notation, usual: Notation | None
    ) -> Array:
        findings = self._findings
        if (settled := findings.settled.get(name)) is not None:
            both = [unit for unit in (written.unit, settled.unit) if unit is not None]
            if len(set(map(units.unit_key, both))) > 1 and not (
                "" in both and units.is_currency(max(both))
            ):
                raise _other_unit(name, written, settled, "the rest of the file has")
            written = written.merged(settled)
        factor = 1 if usual is None else units.conversion(written, usual)
        if factor is None:
            raise _other_unit(name, written, usual or written, "the training data had")
        if factor != 1:
            example = "0.12" if factor < 1 else "12"
            message = f"In {name}, 12% is read as {example}, as in the training data."
            findings.note("reading_choice", name, message)
            return values * factor if factor > 1 else values / round(1 / factor)
        if written.unit == units.PERCENT:
            findings.assumed["12% read as 12"] = None
        elif written.unit and written.unit != units.FRACTION and not units.is_symbol(written.unit):
            findings.assumed[f"{name} in {quote(written.unit)}"] = None
        return values

    def without_given(
        self, values: Array, mark: str | None = None, precision: Any = np.float64
    ) -> Array:
        """A number named by --missing-values is missing however the column spells it."""
        if not self._findings.given_missing:
            return values
        codes = self._given_numbers[mark or "."]
        with np.errstate(over="ignore"):
            return np.where(np.isin(values, codes.astype(precision)), np.nan, values)

    @cached_property
    def _given_numbers(self) -> dict[str, Array]:
        """By decimal mark. Each word stands alone, since they need not share a notation."""
        cells = self._findings.given_missing_cells
        each = [read_numbers(cells[at : at + 1], ()) for at in range(len(cells))]
        bare = [one for one in each if not one.units]
        return {mark: np.array([one.under(mark)[0] for one in bare]) for mark in ".,"}

    def _finite(self, name: str, values: Array) -> tuple[Array, float | None]:
        """Also returns the largest magnitude, if there is a number."""
        largest = max(
            np.fmax.reduce(values, initial=np.nan), -np.fmin.reduce(values, initial=np.nan)
        )
        if largest > limits.LARGEST_VALUE:
            huge = np.abs(values) > limits.LARGEST_VALUE
            expected = "finite (infinite or too large)"
            self._findings.report(name, np.flatnonzero(huge), expected, "--missing-values")
            return self._finite(name, np.where(huge, np.nan, values))
        return values, None if np.isnan(largest) else abs(float(largest))


def _renumber(labels: dict[Any, str], spelled: Array) -> Array:
    """Which labels spell a number that is not their code, as Stata's encode leaves them."""
    return np.array([x == x and x != code for code, x in zip(labels, spelled, strict=True)], bool)


def _starts_with_figures(cells: Any) -> bool:
    return pa.types.is_string(cells.type) and any(
        is_figure(cell or "") for cell in cells[:8].to_pylist()
    )


def _is_zero_one(values: Array) -> bool:
    return not any(
        ((part != 0) & (part != 1) & ~np.isnan(part)).any() for part in (values[:50], values)
    )


def _other_unit(name: str, written: Notation, other: Notation, elsewhere: str) -> InputError:
    percent = units.in_percent(written.unit) or units.in_percent(other.unit)
    doubt = " A bare number for 12% could be 12 or 0.12." if percent else ""
    return InputError(
        f"Column {quote(name)} has {units.describe(written.unit)}, where {elsewhere} "
        f"{units.describe(other.unit)}.{doubt} Write them alike.",
        column=name,
    )
