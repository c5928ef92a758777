"""Read a column in SQL as ``predict`` would, whatever type the database gave it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from slopewise.data.reading.tables.cells import MISSING_NUMBER
from slopewise.data.reading.tables.notation import Notation
from slopewise.data.schema import Schema
from slopewise.model.export import sql_text as sql
from slopewise.model.export.spellings import DOUBT, Spellings, agreed, missing_numbers
from slopewise.model.export.sql_dates import MomentReader
from slopewise.model.export.sql_labels import Finder, LabelReader
from slopewise.model.export.typed_spellings import lasting_seconds, typed_forms, zoned_seconds
from slopewise.support.labels import TRUTH
from slopewise.terms.features import Feature

# Each connection prints these in its own way.
_IN_SECONDS = [
    ("timestamp with time zone", "TIMESTAMPTZ", zoned_seconds),
    ("interval", "INTERVAL", lasting_seconds),
]
_PLAIN_FIGURES = dict.fromkeys(" \xa0\u202f'\u2019)", "") | dict.fromkeys("\u2212(", "-")


@dataclass(frozen=True)
class ColumnReader:
    column: str  # in SQL
    feature: Feature
    schema: Schema
    dialect: str
    keep: Callable[[str], str]  # computes an expression once, and gives its name
    find: Finder

    @property
    def _exact(self) -> str:
        """As text, whatever the connection's settings."""
        text, kind = f"CAST({self.column} AS TEXT)", self._type
        branches = []
        if self.dialect == "postgresql":  # whose JSON has ISO dates under any DateStyle
            is_moment = f"{kind} = 'date' OR {kind} LIKE 'timestamp%'"
            branches.append((is_moment, f"REPLACE(TO_JSON({self.column}) #>> '{{}}', 'T', ' ')"))
        if self.feature.is_category:  # a cast would escape bytes, and in SQLite keep 15 digits
            in_full = {
                "sqlite": ("'real'", f"PRINTF('%!.17g', {self.column})"),
                "duckdb": ("'BLOB'", f"DECODE(CAST({text} AS BLOB))"),
                "postgresql": ("'bytea'", f"CONVERT_FROM(CAST({text} AS BYTEA), 'UTF8')"),
            }[self.dialect]
            branches.append((f"{kind} = {in_full[0]}", in_full[1]))
        return sql.case("", branches, text)

    @property
    def _type(self) -> str:
        is_postgres = self.dialect == "postgresql"
        return (
            f"CAST(PG_TYPEOF({self.column}) AS TEXT)" if is_postgres else f"TYPEOF({self.column})"
        )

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
            kind, text = self.feature.kind, self.keep(self._text)
            reader = MomentReader(
                self._notation, self.dialect, self.keep, self._refusal(f"a {kind}")
            )
            return sql.case(
                "", branches, reader.days(text) if kind == "date" else reader.hours(text)
            )
        for truth in (False, True):
            said = self._is_among(word for word in TRUTH if TRUTH[word] is truth and word.isalpha())
            branches.append((said, sql.double(str(int(truth)))))
        branches = [*self._ticks(), *self._plain_numbers(), *branches, *self._typed_numbers()]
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

    def _matches(self, pattern: str, text: str | None = None) -> str:
        return sql.matches(text or self._text, pattern, self.dialect)

    def _code(self) -> str:
        spellings = Spellings(self.feature, self.schema)
        spelled = LabelReader(spellings, self.dialect, self.keep, self.find).code(self._exact)
        code = self.keep(sql.first_known([*self._codes_of_typed(spellings), spelled]))
        refusal = f"CAST({self._refusal('spelled as in training')} AS INTEGER)"
        return sql.case("", [(f"{code} = {DOUBT}", refusal)], code)

    def _codes_of_typed(self, spellings: Spellings) -> list[str]:
        """Of labels that the database has taken for times or dates, and prints in its own way."""
        if self.dialect == "sqlite":  # which holds them as they were written
            return []
        codes = {text: spellings.codes[text] for text in spellings.seen}
        kind, text = f"LOWER({self._type})", self._exact
        printed: dict[str, int] = {}
        for label, forms in typed_forms(codes).items():
            for form in forms:
                if printed.setdefault(form, codes[label]) != codes[label]:
                    printed[form] = DOUBT
        tries: list[tuple[str, str, Mapping[Any, int]]] = []
        for name, own, seconds in _IN_SECONDS:
            listed = {float(x): c for x, c in agreed(codes, seconds).items() if x is not None}
            value = sql.double(f"EXTRACT(EPOCH FROM CAST({text} AS {own}))")
            tries.append((f"{kind} = '{name}'", value, listed))
        by_print = f"{kind} = 'date' OR {kind} LIKE 'time%'", text, printed
        return [
            self.find(self.keep(sql.case("", [(test, key)])), table)
            for test, key, table in (*tries, by_print)
            if table
        ]

    def _ticks(self) -> list[tuple[str, str]]:
        """Parquet and pandas store a duration as whole ticks. A few of those could also be days."""
        if not self._notation.ticks:
            return []
        value, days = sql.double(self._exact), sql.number(10 * (self._notation.largest or 0))
        doubt = (f"ABS({value}) BETWEEN 1 AND {days}", self._refusal("an interval"))
        read = sql.case("", [doubt], f"{value} / {sql.number(self._notation.ticks)}")
        whole = "'integer'" if self.dialect == "sqlite" else "'bigint'"
        return [(f"LOWER({self._type}) = {whole}", read)]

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
        kind = self._type
        if self.dialect == "duckdb":
            return [
                (f"{kind} = 'INTERVAL'", days),
                (f"{kind} <> 'VARCHAR'", sql.double(self.column)),
            ]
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
        text = f"RTRIM({sql.replaced(self._text, changes)}, '-')"
        refusal = self._refusal("a number")
        faults = [(self._is_badly_grouped("." if has_comma else ","), refusal)]
        if self.dialect == "sqlite":  # which would read a word as 0
            faults.append((f"CAST({text} AS NUMERIC) <> {text}", refusal))
        ending = f"SUBSTR({self._text}, LENGTH({self._text}) - 1)"  # 5- is negative; 5,- is not
        is_negative = f"{ending} LIKE '_-' AND {ending} NOT IN ('.-', ',-', '--')"
        sign = sql.case("", [(is_negative, -1)], "1")
        return sql.case("", faults, f"{sign} * {sql.double(text)}")

    def _is_badly_grouped(self, mark: str) -> str:
        """As 1,5 is, where commas group thousands. The shapes suit both GLOB and patterns."""
        shapes = ["[0-9][^0-9]", f"[0-9][0-9][^0-9{mark}]", "[0-9]" * 4]
        shapes = [f"[{mark}]{shape}" for shape in shapes] + [f"[^0-9]0[{mark}][0-9]"]
        text = f"(' ' || {self._text} || ' ')"
        if self.dialect == "sqlite":
            return " OR ".join(f"{text} GLOB '*{shape}*'" for shape in shapes)
        return self._matches(sql.string("|".join(shapes)), text)

    def _refusal(self, wanted: str) -> str:
        """A failing cast quotes its text. SQLite's never fails, but a bad JSON path does."""
        message = f"{sql.string(f'{self.feature.name} is not {wanted}: ')} || {self._exact}"
        if self.dialect != "sqlite":
            return sql.double(message)
        return sql.case(
            "", [(f"{self.column} IS NOT NULL", f"JSON_EXTRACT('0', ' ' || {message})")]
        )
