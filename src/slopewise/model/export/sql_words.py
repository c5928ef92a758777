"""A text term in SQL: split the text as ``predict`` does, and look its tokens up."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from slopewise.data.reading.values.prose import PADDING, missing_words
from slopewise.data.schema import Schema
from slopewise.errors import InputError
from slopewise.model.export import sql_text as sql
from slopewise.model.export.sql_query import Code, Query
from slopewise.model.export.sql_tables import Constants
from slopewise.support.expressions import TokenScores
from slopewise.support.notes import quote
from slopewise.terms.text.alphabet import RUN_LENGTHS, word_pattern
from slopewise.terms.text.strings import from_strings

_CASED = (*range(0x41, 0xD800), *range(0xE000, 0x1F000))
_LENGTHS = ", ".join(map(str, RUN_LENGTHS))


def read_text(column: str, schema: Schema, dialect: str, name: str) -> str:
    """NULL where it is missing."""
    if dialect == "sqlite":
        cure = "Use duckdb or postgresql."
        fault = f"SQLite cannot split column {quote(name)} into words."
        raise InputError(f"{fault} {cure}", column=name)
    text = f"CAST({column} AS TEXT)"
    padding = " || ".join(f"CHR({ord(one)})" for one in PADDING)
    words = ", ".join(map(sql.string, sorted(missing_words(schema.missing_values))))
    return sql.case("", [(f"LOWER(TRIM({text}, {padding})) NOT IN ({words})", text)])


def token_scores(query: Query, text: Code, node: TokenScores, with_runs: bool) -> list[Code]:
    """One for each output."""
    speller = (_DuckDB if query.dialect == "duckdb" else _PostgreSQL)(node, with_runs)
    words = query.column(Code(speller.words(text.text), text.uses))
    scores = query.column(Code(speller.scores(words.text), words.uses))
    return [
        Code(f"COALESCE({scores.text}[{at + 1}], {sql.number(0)})", scores.uses)
        for at in range(len(node.coef))
    ]


@dataclass(frozen=True)
class _Speller:
    node: TokenScores
    with_runs: bool

    def lowered(self, text: str) -> str:
        """By a table, since what LOWER does depends on the database's locale."""
        capitals, used = list(map(chr, _CASED)), set("".join(self.node.tokens))
        pairs = zip(capitals, pc.utf8_lower(from_strings(capitals)).to_pylist(), strict=True)
        table = {capital: small for capital, small in pairs if small != capital and small in used}
        sides = (sql.string("".join(side)) for side in (table, table.values()))
        return f"TRANSLATE({text}, {', '.join(sides)})"

    def pattern(self, escape: str) -> str:
        return f"'{word_pattern(escape, least=1)}'"  # no text in SQL holds a NUL

    def entries(self) -> dict[str, list[float]]:
        """For each token, its rarity and its coefficients."""
        entries = np.vstack([self.node.rarity, self.node.coef]).T.tolist()
        return dict(zip(self.node.tokens, entries, strict=True))

    def sums(self, element: str, first: int) -> str:
        """``element`` gives a number of a token's entry, which are counted from ``first``."""
        rarity, *coefs = (element % (first + at) for at in range(1 + len(self.node.coef)))
        return ", ".join(f"SUM({rarity} * {x}) / SQRT(SUM({rarity} * {rarity}))" for x in coefs)


class _DuckDB(_Speller):
    def words(self, text: str) -> str:
        pattern = self.pattern(r"\x{%x}")
        return f"REGEXP_EXTRACT_ALL({self.lowered(f'NFC_NORMALIZE({text})')}, {pattern})"

    def scores(self, words: str) -> str:
        lists = [words, f"[{words}[i] || ' ' || {words}[i + 1] FOR i IN RANGE(1, LEN({words}))]"]
        if self.with_runs:
            run = "'[' || SUBSTRING(' ' || w || ' ', i, n) || ']'"
            runs = f"FLATTEN([[{run} FOR i IN RANGE(1, LENGTH(w) + 4 - n)] FOR n IN [{_LENGTHS}]])"
            lists.append(f"[x FOR x IN FLATTEN([{runs} FOR w IN {words}]) IF x <> '[ ]']")
        return (
            f"(SELECT [{self.sums('entry[%d]', 1)}]\n"
            f"   FROM (SELECT UNNEST(LIST_DISTINCT({' || '.join(lists)})) AS label) AS own\n"
            f"   JOIN ({Constants(self.entries(), 'duckdb').select}) AS known USING (label))"
        )


class _PostgreSQL(_Speller):
    def words(self, text: str) -> str:
        folded, pattern = self.lowered(f"NORMALIZE({text}, NFC)"), self.pattern(r"\U%08x")
        return f"ARRAY(SELECT m[1] FROM REGEXP_MATCHES({folded}, {pattern}, 'g') AS m)"

    def scores(self, words: str) -> str:
        selects = [
            f"SELECT UNNEST({words}) AS token",
            f"SELECT a || ' ' || b FROM UNNEST({words}, {words}[2:]) AS pairs(a, b)",
        ]
        if self.with_runs:
            selects.append(
                f"SELECT '[' || SUBSTR(' ' || w || ' ', i, n) || ']' FROM UNNEST({words}) AS w, "
                f"UNNEST(ARRAY[{_LENGTHS}]) AS n, GENERATE_SERIES(1, LENGTH(w) + 3 - n) AS i "
                "WHERE n > 1 OR i BETWEEN 2 AND LENGTH(w) + 1"
            )
        entry, _ = Constants(self.entries(), "postgresql").entry("token", "known")
        return (
            f"(SELECT ARRAY[{self.sums(sql.double('entry -> %d'), 0)}]\n"
            f"   FROM (SELECT {entry} AS entry\n"
            f"     FROM ({' UNION '.join(selects)}) AS own OFFSET 0) AS known)"
        )
