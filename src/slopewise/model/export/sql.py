"""One SELECT that returns the columns of ``slopewise predict``."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slopewise.data.options import to_names
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.export import sql_text as sql
from slopewise.model.export.sql_inputs import ColumnReader
from slopewise.model.export.sql_lists import element, read_list
from slopewise.model.export.sql_query import Code, Query
from slopewise.model.export.sql_tables import MOST_ARMS
from slopewise.model.export.sql_words import read_text, token_scores
from slopewise.model.scoring.by_target import by_target
from slopewise.model.scoring.columns import distinct, with_kept
from slopewise.model.scoring.expressions import Bounds, feature_of, scores_of
from slopewise.support.checks import check_choice
from slopewise.support.expressions import Element, Input, TokenScores
from slopewise.support.notes import quote
from slopewise.terms.features import Feature
from slopewise.terms.text.column import TEXT

_MOST_COLUMNS = 1600  # PostgreSQL's limit for one SELECT
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts the rest off
# Keeps the planner from pasting a subquery's expressions into each place that uses them.
_FENCES = {"duckdb": "", "postgresql": "\nOFFSET 0", "sqlite": "\nLIMIT -1 OFFSET 0"}
# One row, which SQLite's planner takes for billions. It indexes a joined table only if it expects
# many rows, and some versions expect fewer with every SELECT.
_ONE = "slopewise_one"
_ONE_ROW = f"{_ONE}(one) AS (SELECT 1 UNION ALL SELECT one FROM {_ONE} WHERE 0)"


def to_sql(
    models: Sequence[Model],
    table: str = "data",
    dialect: str = "duckdb",
    keep: Any = None,
    bounds: Bounds | None = None,
) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    check_choice("dialect", dialect, _FENCES)
    if models[0].schema.has_offset and not models[0].schema.offset_columns:
        raise InputError(
            "The model's offset or exposure has no column name, so SQL could not read it."
        )
    columns = _Columns(models[0], dialect)
    query = Query(dialect, columns.read)
    results = _results(models[0], query, bounds) if len(models) == 1 else _of_each(models, query)
    kept = [name.strip() for text in to_names(keep) for name in text.split(",")]
    results = with_kept({name: query.column(columns.source(query, name)) for name in kept}, results)
    schema = models[0].schema
    read = [x for model in models for x in (*model.design.inputs, *schema.offset_columns, *kept)]
    read, known = (
        [schema.source_names.get(x, x) for x in names] for names in (read, schema.columns)
    )
    _check_names(read, known, dialect)
    _check_names(list(results), [], dialect)
    selects, order = query.selects(results.values()), ""
    if dialect == "duckdb" and _has_joins(selects, models):  # which may reorder its rows
        row = query.column(Code("ROW_NUMBER() OVER ()"))
        selects, order = query.selects([*results.values(), row]), f"\nORDER BY t.{row.text}"
    selects.append({sql.name(name): code for name, code in results.items()})
    if max(map(len, selects)) >= _MOST_COLUMNS:
        raise InputError(f"SQL export takes fewer than {_MOST_COLUMNS:,} columns. Export to ONNX.")
    text = _chained(selects, ".".join(map(sql.name, table.split("."))), dialect)
    return f"{sql.with_escapes(text) if dialect == 'postgresql' else text}{order};\n"


def _has_joins(selects: list[dict[str, Code]], models: Sequence[Model]) -> bool:
    has_words = any(one.is_text for model in models for one in model.design.features)
    return has_words or any(code.join for select in selects for code in select.values())


def _check_names(used: list[str], others: list[str], dialect: str) -> None:
    """The engine must tell each name that is used from the rest."""
    if dialect == "postgresql":
        if long := [name for name in used if len(name.encode()) > _LONGEST_NAME]:
            raise InputError(f"The column name {quote(long[0])} is too long for PostgreSQL.")
        return
    first: dict[bytes, str] = {}
    for name in used:
        first.setdefault(name.encode().lower(), name)  # the engines fold only ASCII
    for name in [*used, *others]:
        if (twin := first.get(name.encode().lower(), name)) != name:
            raise InputError(
                f"The columns {quote(twin)} and {quote(name)} differ only in case, so {dialect} "
                "takes them for one. Rename one, or export for postgresql."
            )


def _chained(selects: list[dict[str, Code]], table: str, dialect: str) -> str:
    """Each SELECT reads the one before. Nested, they would overflow SQLite's parser."""
    names = [f"slopewise_{at}" for at in range(1, len(selects))]
    joins = ["".join(code.join for code in select.values()) for select in selects]
    steps, texts = [], []
    if dialect == "sqlite" and any(joins):
        steps, joins = [_ONE_ROW], [f" CROSS JOIN {_ONE}{join}" for join in joins]
    for select, source, join in zip(selects, [table, *names], joins, strict=True):
        listed = ",\n".join(f"  {code.text} AS {name}" for name, code in select.items())
        texts.append(f"SELECT\n{listed}\nFROM {source} AS t{join}")
    steps += [
        f"{x} AS (\n{text}{_FENCES[dialect]}\n)" for x, text in zip(names, texts, strict=False)
    ]
    return "WITH " + ",\n".join(steps) + f"\n{texts[-1]}" if steps else texts[-1]


def _results(model: Model, query: Query, bounds: Bounds | None = None) -> dict[str, Code]:
    target = model.target
    scores = scores_of(model, model.design.expressions(model.coef, model.centre))
    outputs = target.family.response.expressions(target.link, scores, model.threshold)
    further = bounds(scores) if bounds else outputs.probabilities
    prediction, *parts = query.render([outputs.prediction, *further])
    if not target.classifies:
        names = target.prediction_names
        ends = [f"{name}_{end}" for name in names for end in ("low", "high")] if bounds else []
        codes = [*prediction, *(code for part in parts for code in part)]
        return distinct(list(zip([*names, *ends], map(_double, codes), strict=True)))
    chosen = sql.case(prediction[0].text, enumerate(map(sql.label, target.coded)))
    shares = [_double(code) for part in parts for code in part][target.order]
    return {"prediction": Code(chosen, prediction[0].uses)} | dict(
        zip(target.probability_names, shares, strict=True)
    )


def _of_each(models: Sequence[Model], query: Query) -> dict[str, Code]:
    each = [_results(model, query.reading(_Columns(model, query.dialect).read)) for model in models]
    return by_target(models, each)


def _double(code: Code) -> Code:
    return Code(sql.double(code.text), code.uses)


@dataclass
class _Columns:
    """The table's columns, each read once."""

    model: Model
    dialect: str
    _read: dict[str, Code] = field(default_factory=dict)

    def source(self, query: Query, name: str) -> Code:
        own = self.model.schema.source_names.get(name, name)
        if own != name and self.dialect == "duckdb":  # it trims the names of a CSV file only
            spellings = "|".join(map(sql.literal_pattern, dict.fromkeys([own.strip(), name])))
            pattern = rf"^[\s\pZ]*({spellings})[\s\pZ]*$"
            return query.column(Code(f"COLUMNS({sql.string(pattern)})"))
        return Code(f"t.{sql.name(own)}")  # unqualified, SQLite takes an unknown name for a string

    def _reading(self, query: Query, source: Code, feature: Feature) -> Code:
        schema, kept = self.model.schema, set(source.uses)

        def coded(text: str) -> Code:
            return Code(text, frozenset(kept.intersection(re.findall(r"\bv\d+\b", text))))

        def keep(text: str) -> str:
            kept.add(name := query.column(coded(text)).text)
            return name

        def find(key: str, codes: Mapping[Any, int]) -> str:
            if len(codes) <= MOST_ARMS:
                return sql.case(key, [(sql.label(x), code) for x, code in codes.items()])
            kept.add(name := query.look_up(coded(key), codes).text)
            return name

        if feature.is_text:
            return coded(read_text(source.text, schema, self.dialect, feature.name))
        if feature.fills:
            return coded(read_list(source.text, self.dialect))
        column = source.text if feature.kind == "number" else keep(source.text)
        reader = ColumnReader(
            column=column,
            feature=feature,
            schema=schema,
            dialect=self.dialect,
            keep=keep,
            find=find,
        )
        return coded(reader.read())

    def read(self, query: Query, wanted: Input | Element | TokenScores) -> list[Code]:
        name, feature = wanted.column, feature_of(self.model, wanted.column)
        if name not in self._read:
            source = self.source(query, name)
            self._read[name] = query.column(self._reading(query, source, feature))
        value = self._read[name]
        if isinstance(wanted, TokenScores):
            return token_scores(query, value, wanted, with_runs=feature.kind == TEXT)
        if isinstance(wanted, Element):
            return [Code(element(value.text, feature.fills, wanted.at, self.dialect), value.uses)]
        if wanted.aspect == "missing":
            return [Code(sql.case("", [(f"{value.text} IS NULL", 1)], "0"), value.uses)]
        if feature.fill is None:
            return [value]
        return [Code(f"COALESCE({value.text}, {sql.number(feature.fill)})", value.uses)]
