"""A column of lists in SQL: an array or, in SQLite, JSON."""

from slopewise.model.export import sql_text as sql


def read_list(column: str, dialect: str) -> str:
    """NULL where it is missing, as a list of nothing but gaps is."""
    if dialect == "sqlite":
        known = f"EXISTS (SELECT 1 FROM JSON_EACH({column}) WHERE value IS NOT NULL)"
        return sql.case("", [(f"{known} OR JSON_ARRAY_LENGTH({column}) = 0", column)])
    numbers = f"CAST({column} AS DOUBLE PRECISION[])"
    known = f"{sql.double(sql.string('NaN'))} <> ANY({numbers})"
    return sql.case("", [(f"{known} OR {_length(numbers, dialect)} = 0", numbers)])


def element(values: str, fills: tuple[float, ...], at: int, dialect: str) -> str:
    """NULL for a list of another length, which then has no prediction."""
    own = f"JSON_EXTRACT({values}, '$[{at}]')" if dialect == "sqlite" else f"{values}[{at + 1}]"
    fits = f"{_length(values, dialect)} = {len(fills)}"
    return sql.case("", [(f"{values} IS NULL", sql.number(fills[at])), (fits, own)])


def _length(values: str, dialect: str) -> str:
    name = {"sqlite": "JSON_ARRAY_LENGTH", "duckdb": "LEN", "postgresql": "CARDINALITY"}[dialect]
    return f"{name}({values})"
