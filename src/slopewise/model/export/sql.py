"""One SELECT that returns the columns of ``slopewise predict``."""

from dataclasses import dataclass, field
from typing import Any

from slopewise.data.options import to_names
from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.export import sql_text as sql
from slopewise.model.export.scores import feature_of, predicted
from slopewise.model.export.sql_inputs import ColumnReader
from slopewise.model.export.sql_query import Code, Query
from slopewise.support.checks import check_choice
from slopewise.support.expressions import Input
from slopewise.support.notes import quote

_MOST_COLUMNS = 1600  # PostgreSQL's limit for one SELECT
_LONGEST_NAME = 63  # bytes; PostgreSQL cuts the rest off
# Keeps the planner from pasting a subquery's expressions into each place that uses them.
_FENCES = {"duckdb": "", "postgresql": "\nOFFSET 0", "sqlite": "\nLIMIT -1 OFFSET 0"}


def to_sql(model: Model, table: str = "data", dialect: str = "duckdb", keep: Any = None) -> str:
    dialect = "postgresql" if dialect == "postgres" else dialect
    check_choice("dialect", dialect, _FENCES)
    if model.schema.has_offset and not model.schema.offsets:
        raise InputError("The model's offset has no column name, so SQL could not read it.")
    columns = _Columns(model, dialect)
    query = Query(dialect, columns.read)
    results = _results(model, query)
    kept = [name.strip() for text in to_names(keep) for name in text.split(",")]
    results = {
        f"input_{name}" if name in results else name: query.column(Code(columns.source(name)))
        for name in kept
    } | results
    long = [name for name in results if len(name.encode()) > _LONGEST_NAME]
    if dialect == "postgresql" and long:
        raise InputError(f"The column name {quote(long[0])} is too long for PostgreSQL.")
    selects = query.selects(results.values())
    selects.append({sql.name(name): code.text for name, code in results.items()})
    if max(map(len, selects)) >= _MOST_COLUMNS:
        raise InputError(f"SQL export takes fewer than {_MOST_COLUMNS:,} columns. Export to ONNX.")
    source = ".".join(map(sql.name, table.split(".")))
    for select in selects:
        listed = ",\n".join(f"  {value} AS {name}" for name, value in select.items())
        text = f"SELECT\n{listed}\nFROM {source} AS t"
        source = f"(\n{text}{_FENCES[dialect]}\n)"
    return text + ";\n"


def _results(model: Model, query: Query) -> dict[str, Code]:
    target = model.target
    outputs = predicted(model, model.design.expressions(model.coef, model.centre))
    prediction, *parts = query.render([outputs.prediction, *outputs.probabilities])
    if not target.classifies:
        return dict(zip(target.prediction_names, map(_double, prediction), strict=True))
    chosen = sql.case(prediction[0].text, enumerate(map(sql.label, target.coded)))
    shares = [_double(code) for part in parts for code in part][target.order]
    return {"prediction": Code(chosen, prediction[0].uses)} | dict(
        zip(target.probability_names, shares, strict=True)
    )


def _double(code: Code) -> Code:
    return Code(sql.double(code.text), code.uses)


@dataclass
class _Columns:
    """The table's columns, each read once."""

    model: Model
    dialect: str
    _read: dict[str, Code] = field(default_factory=dict)

    def source(self, name: str) -> str:
        return f"t.{sql.name(name)}"  # unqualified, SQLite would take an unknown name for a string

    def read(self, query: Query, wanted: Input) -> Code:
        name, feature = wanted.column, feature_of(self.model, wanted.column)
        if name not in self._read:
            reader = ColumnReader(self.source(name), feature, self.model.schema, self.dialect)
            self._read[name] = query.column(Code(reader.read()))
        value = self._read[name]
        if wanted.aspect == "missing":
            return Code(sql.case("", [(f"{value.text} IS NULL", 1)], "0"), value.uses)
        if feature.fill is None:
            return value
        return Code(f"COALESCE({value.text}, {sql.number(feature.fill)})", value.uses)
