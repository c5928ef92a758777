"""Read a column in SQL as ``predict`` would, whatever type the database gave it."""

import string
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from slopewise.data.reading.cells import MISSING_NUMBER
from slopewise.data.reading.notation import Notation
from slopewise.data.schema import Schema
from slopewise.model.export import sql_text as sql
from slopewise.model.export.spellings import as_number, codes_by_spelling, missing_numbers
from slopewise.support.labels import TRUTH
from slopewise.terms.features import Feature

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMBER = "'^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,2})?$'"
_ZONED = "':[0-9.]+ ?(z|utc|[-+][0-9]{2}(:?[0-9]{2})?)$'"
_EXACT_DIGITS = 1e15


@dataclass(frozen=True)
class ColumnReader:
    column: str  # in SQL
    feature: Feature
    schema: Schema
    dialect: str

    @property
    def _exact(self) -> str:
        return f"CAST({self.column} AS TEXT)"

    @property
    def _text(self) -> str:
        return f"LOWER(TRIM({self._exact}))"

    def read(self) -> str:
        """A level's code, or a number that is NULL where it is missing."""
        if self.feature.is_category:
            return self._code()
        words = {*MISSING_NUMBER, *map(str.lower, self.schema.missing_values)}
        branches = [(f"{self._text} IN {sql.strings(word.strip() for word in words)}", "NULL")]
        if self.feature.kind != "number":
            unit = 86400 if self.feature.kind == "date" else 3600
            return sql.case("", branches, f"{sql.double(self._seconds())} / {unit}")
        for truth in (False, True):
            said = sql.strings(word for word in TRUTH if TRUTH[word] is truth and word.isalpha())
            branches.append((f"{self._text} IN {said}", sql.double(str(int(truth)))))
        value = sql.case("", [*branches, *self._typed_numbers()], sql.double(self._bare()))
        for number in missing_numbers(self.schema):
            value = f"NULLIF({value}, {sql.number(number)})"
        return value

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
            if abs(number := as_number(text)) < _EXACT_DIGITS and np.isfinite(number):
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
        ]
        return f"COALESCE({', '.join(one for one in tries if one != 'NULL')}, {unseen})"

    def _is_number(self) -> str:
        if self.dialect == "sqlite":
            return f"{self._text} GLOB '*[0-9]' AND {self._text} NOT GLOB '*[^0-9.e+-]*'"
        return self._matches(_NUMBER)

    def _typed_numbers(self) -> list[tuple[str, str]]:
        """PostgreSQL checks every cast, taken or not, so there all go by way of text."""
        days = f"{sql.double(f'EXTRACT(EPOCH FROM CAST({self._exact} AS INTERVAL))')} / 86400"
        if self.dialect == "sqlite":
            return [(f"TYPEOF({self.column}) <> 'text'", sql.double(self.column))]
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

    def _bare(self) -> str:
        """Text without the training file's unit and grouping."""
        notation = self.schema.notations.get(self.feature.name, Notation())
        has_comma = (notation.decimal or self.schema.decimal) == ","
        changes = [((notation.unit or " ").lower(), ""), (" ", "")]
        changes += [(".", ""), (",", ".")] if has_comma else [(",", "")]
        text = self._text
        for old, new in dict.fromkeys(changes):
            text = f"REPLACE({text}, {sql.string(old)}, {sql.string(new)})"
        return text

    def _seconds(self) -> str:
        is_date = self.feature.kind == "date"
        if self.dialect == "sqlite":
            origin = "2440587.5" if is_date else "JULIANDAY('00:00')"
            return f"ROUND((JULIANDAY({self.column}) - {origin}) * 86400, 3)"

        def epoch(kind: str) -> str:
            return f"EXTRACT(EPOCH FROM CAST({self.column} AS {kind}))"

        if not is_date:
            return epoch("TIME")
        # A moment with a zone must not pass through the connection's own.
        return sql.case("", [(self._matches(_ZONED), epoch("TIMESTAMPTZ"))], epoch("TIMESTAMP"))
