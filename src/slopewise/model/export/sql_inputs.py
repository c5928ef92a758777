"""Read a column in SQL as ``predict`` would, whatever type the database gave it."""

import string
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from slopewise.data.reading.cells import MISSING_NUMBER
from slopewise.data.reading.notation import Notation
from slopewise.data.schema import Schema
from slopewise.model.export import sql_text as sql
from slopewise.model.export.spellings import as_number, codes_by_spelling, missing_numbers
from slopewise.model.export.sql_dates import in_iso_order
from slopewise.model.export.typed_spellings import zoned_seconds
from slopewise.support.labels import TRUTH
from slopewise.terms.features import Feature

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMBER = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,2})?$'"
_ZONED = "':[0-9.]+ ?(z|utc|[-+][0-9]{2}(:?[0-9]{2})?)$'"
_EXACT_DIGITS = 1e15
_PLAIN_FIGURES = dict.fromkeys(" \xa0\u202f'\u2019)", "") | dict.fromkeys("\u2212(", "-")


@dataclass(frozen=True)
class ColumnReader:
    column: str  # in SQL
    feature: Feature
    schema: Schema
    dialect: str

    @property
    def _exact(self) -> str:
        text = f"CAST({self.column} AS TEXT)"
        if self.dialect == "sqlite" and self.feature.is_category:  # its cast keeps only 15 digits
            in_full = (f"TYPEOF({self.column}) = 'real'", f"PRINTF('%!.17g', {self.column})")
            return sql.case("", [in_full], text)
        return text

    @property
    def _notation(self) -> Notation:
        return self.schema.notations.get(self.feature.name, Notation())

    @property
    def _text(self) -> str:
        return f"LOWER(TRIM({self._exact}))"

    def read(self) -> str:
        """A level's code, or a number that is NULL where it is missing."""
        if self.feature.is_category:
            return self._code()
        words = {*MISSING_NUMBER, *map(str.lower, self.schema.missing_values)}
        branches = [(self._is_among(word.strip() for word in words), "NULL")]
        if self.feature.kind != "number":
            unit = 86400 if self.feature.kind == "date" else 3600
            return sql.case("", branches, f"{sql.double(self._seconds())} / {unit}")
        for truth in (False, True):
            said = self._is_among(word for word in TRUTH if TRUTH[word] is truth and word.isalpha())
            branches.append((said, sql.double(str(int(truth)))))
        branches = [*self._plain_numbers(), *branches, *self._typed_numbers()]
        value = sql.case("", branches, self._from_text())
        for number in missing_numbers(self.schema):
            value = f"NULLIF({value}, {sql.number(number)})"
        return value

    def _is_among(self, words: Iterable[str]) -> str:
        listed = sorted(set(words))
        if self.dialect == "duckdb":  # which plans each IN as a join: minutes, for many columns
            pattern = "|".join(map(sql.literal_pattern, listed))
            return self._matches(sql.string(f"^({pattern})$"))
        return f"{self._text} IN ({', '.join(map(sql.string, listed))})"

    def _matches(self, pattern: str) -> str:
        if self.dialect == "postgresql":
            return f"{self._text} ~ {pattern}"
        return f"REGEXP_MATCHES({self._text}, {pattern})"

    def _code(self) -> str:
        """Engines differ in what LOWER does beyond ASCII, so odd spellings are matched whole."""
        codes, unseen = codes_by_spelling(self.feature, self.schema), len(self.feature.levels)
        by_form, by_number = defaultdict(set), defaultdict(set)
        for text, code in codes.items():
            for form in (text.lower(), text.translate(_ASCII_LOWER)):
                by_form[form.strip(" ")].add(code)
            number = as_number(text)
            if np.isfinite(number) and (abs(number) < _EXACT_DIGITS or "e" in text):
                by_number[number].add(code)
        plain = {form: min(own) for form, own in by_form.items() if len(own) == 1}
        odd = {
            x: code
            for x, code in codes.items()
            if not x.isascii() or x.lower().strip(" ") not in plain
        }
        numbers = [(sql.number(x), min(own)) for x, own in by_number.items() if len(own) == 1]
        tries = [
            sql.case(self._exact, [(sql.string(text), code) for text, code in odd.items()]),
            sql.case(f"COALESCE({self._text}, '')", [(sql.string(x), c) for x, c in plain.items()]),
            sql.case(sql.case("", [(self._is_number(), sql.double(self._text))]), numbers),
            self._code_of_moment(codes),
        ]
        return f"COALESCE({', '.join(one for one in tries if one != 'NULL')}, {unseen})"

    def _code_of_moment(self, codes: dict[str, int]) -> str:
        if self.dialect == "sqlite":  # which holds them as they were written
            return "NULL"
        moments = {zoned_seconds(text): code for text, code in codes.items()}
        seconds = sql.double(_epoch(self._exact, "TIMESTAMPTZ"))
        return sql.case(
            sql.case("", [(self._matches(_ZONED), seconds)]),
            [(sql.number(at), code) for at, code in moments.items() if at is not None],
        )

    def _is_number(self) -> str:
        if self.dialect == "sqlite":
            return f"{self._text} GLOB '*[0-9]' AND {self._text} NOT GLOB '*[^0-9.e+-]*'"
        return self._matches(_NUMBER)

    def _plain_numbers(self) -> list[tuple[str, str]]:
        """The usual types, which need not be searched for words."""
        value = sql.double(self.column)
        if self.dialect == "sqlite":
            return [(f"TYPEOF({self.column}) <> 'text'", value)]
        if self.dialect == "duckdb":
            is_plain = f"TYPEOF({self.column}) IN ('DOUBLE', 'BIGINT', 'INTEGER')"
            return [(is_plain, f"NULLIF({value}, {sql.double(sql.string('NaN'))})")]
        return []

    def _typed_numbers(self) -> list[tuple[str, str]]:
        """PostgreSQL checks every cast, taken or not, so there all go by way of text."""
        days = f"{sql.double(f'EXTRACT(EPOCH FROM CAST({self._exact} AS INTERVAL))')} / 86400"
        if self.dialect == "sqlite":
            return []
        if self.dialect == "duckdb":
            kind = f"TYPEOF({self.column})"
            return [
                (f"{kind} = 'INTERVAL'", days),
                (f"{kind} <> 'VARCHAR'", sql.double(self.column)),
            ]
        kind = f"CAST(PG_TYPEOF({self.column}) AS TEXT)"
        return [
            (f"{kind} = 'interval'", days),
            (f"{kind} = 'real'", sql.double(f"CAST({self._exact} AS REAL)")),
            (f"{kind} NOT IN ('text', 'character varying', 'character')", sql.double(self._exact)),
        ]

    def _from_text(self) -> str:
        """Without the training file's unit and grouping."""
        has_comma = (self._notation.decimal or self.schema.decimal) == ","
        changes = {(self._notation.unit or " ").lower(): ""} | _PLAIN_FIGURES
        changes |= {".": "", ",": "."} if has_comma else {",": ""}
        text = self._text
        for old, new in changes.items():
            text = f"REPLACE({text}, {sql.string(old)}, {sql.string(new)})"
        if self.dialect == "sqlite":  # which would read a word as 0
            is_number = f"CAST({text} AS NUMERIC) = {text}"
            return sql.case("", [(is_number, sql.double(text))], self._refusal("a number"))
        return sql.double(text)

    def _refusal(self, wanted: str) -> str:
        """Outside a trigger SQLite has no RAISE, but it quotes a bad JSON path in its error."""
        message = f"{sql.string(f'{self.feature.name} is not {wanted}: ')} || {self._exact}"
        return sql.case(
            "", [(f"{self.column} IS NOT NULL", f"JSON_EXTRACT('0', ' ' || {message})")]
        )

    def _seconds(self) -> str:
        kind = self.feature.kind
        value = in_iso_order(self._exact, self._notation) if kind == "date" else self._exact
        if self.dialect == "sqlite":
            origin = "2440587.5" if kind == "date" else "JULIANDAY('00:00')"
            tries = [f"JULIANDAY({text})" for text in (value, f"'0' || {value}")]  # 9:30 lacks a 0
            days = f"COALESCE({', '.join(tries)}, {self._refusal(f'a {kind}')})"
            return f"ROUND(({days} - {origin}) * 86400, 3)"
        if kind == "time":
            return _epoch(value, "TIME")
        # A moment with a zone must not pass through the connection's own.
        zoned = (self._matches(_ZONED), _epoch(value, "TIMESTAMPTZ"))
        return sql.case("", [zoned], _epoch(value, "TIMESTAMP"))


def _epoch(value: str, kind: str) -> str:
    return f"EXTRACT(EPOCH FROM CAST({value} AS {kind}))"
