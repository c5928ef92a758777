"""Names and values in SQL. Whatever a user wrote stays text."""

import re
from collections.abc import Iterable, Mapping

from slopewise.families.target import Label


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literal_pattern(text: str) -> str:
    """A regular expression, in RE2's syntax, for just this text."""
    return re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", text)


def number(value: float) -> str:
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"  # without an exponent, DuckDB reads a decimal
    return f"({text})" if text[0] == "-" else text


def label(value: Label) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return string(value)
    return number(value) if isinstance(value, float) else str(value)


def double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def replaced(text: str, changes: Mapping[str, str]) -> str:
    for old, new in changes.items():
        text = f"REPLACE({text}, {string(old)}, {string(new)})"
    return text


def case(subject: str, branches: Iterable[tuple[object, object]], otherwise: str = "NULL") -> str:
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches)
    start = f"CASE {subject}" if subject else "CASE"
    return f"{start} {whens} ELSE {otherwise} END" if whens else otherwise


def fold(template: str, items: Iterable[str]) -> str:
    """Join in a balanced tree: engines limit how deep an expression may be."""
    parts = list(items)
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return template.format(fold(template, parts[:half]), fold(template, parts[half:]))


def first_known(values: Iterable[str]) -> str:
    known = [value for value in values if value != "NULL"]
    return known[0] if len(known) == 1 else f"COALESCE({', '.join(known)})"


def matches(text: str, pattern: str, dialect: str) -> str:
    """SQLite has no regular expressions."""
    return (
        f"{text} ~ {pattern}" if dialect == "postgresql" else f"REGEXP_MATCHES({text}, {pattern})"
    )


def with_escapes(query: str) -> str:
    """For PostgreSQL, where a setting says what a backslash means in a plain string."""

    def escaped(token: re.Match[str]) -> str:
        is_affected = token[0][0] == "'" and "\\" in token[0]
        return "E" + token[0].replace("\\", "\\\\") if is_affected else token[0]

    return re.sub(r"""(?:"[^"]*")+|(?:'[^']*')+""", escaped, query)
