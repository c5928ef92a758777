"""A large table of constants in SQL, searched in a time that does not grow with it."""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from slopewise.model.export import sql_text as sql

MOST_ARMS = 200  # of a CASE, which tries them in turn; a table is quicker beyond


@dataclass(frozen=True)
class Constants:
    """Its keys are all text or all numbers; its entries all codes, numbers or lists of numbers."""

    entries: Mapping[Any, Any]
    dialect: str

    @property
    def _by_text(self) -> bool:
        return isinstance(next(iter(self.entries)), str)

    @property
    def _type(self) -> str:
        types = {int: "INTEGER", float: "DOUBLE PRECISION", list: "DOUBLE PRECISION[]"}
        return types[type(next(iter(self.entries.values())))]

    def entry(self, key: str, alias: str) -> tuple[str, str]:
        """The entry of a column's value, or NULL; and the join that it needs."""
        if self.dialect == "postgresql":
            return self._searched(key), ""
        own, theirs = key if self._by_text else sql.double(key), f"{alias}.label"
        if self.dialect == "duckdb" and self._by_text:  # a collation might match a row twice
            own, theirs = f"ENCODE({own})", f"ENCODE({theirs})"
        return f"{alias}.entry", f"\nLEFT JOIN ({self.select}) AS {alias} ON {theirs} = {own}"

    def element(self, entry: str, at: int) -> str:
        """Of an entry that is a list."""
        if self.dialect == "postgresql":
            return sql.double(f"{entry} -> {at}")
        is_json = self.dialect == "sqlite"
        return f"JSON_EXTRACT({entry}, '$[{at}]')" if is_json else f"{entry}[{at + 1}]"

    @property
    def select(self) -> str:
        """The columns ``label`` and ``entry``, from literals: a row of VALUES is slow to plan."""
        if self.dialect == "sqlite":
            kind = "TEXT" if self._by_text else "DOUBLE PRECISION"
            return (
                f"SELECT CAST(JSON_EXTRACT(value, '$[0]') AS {kind}) AS label, "
                "JSON_EXTRACT(value, '$[1]') AS entry\n"
                f"  FROM JSON_EACH({_literal(list(self.entries.items()))}) GROUP BY 1"
            )
        labels = f"CAST({_literal(list(self.entries))} AS DOUBLE PRECISION[])"
        if self._by_text:
            used = set("".join(self.entries))
            gap = next(at for at in count(9) if chr(at) not in used)
            labels = f"STRING_SPLIT({sql.string(chr(gap).join(self.entries))}, CHR({gap}))"
        entries = f"CAST({_literal(list(self.entries.values()))} AS {self._type}[])"
        return f"SELECT UNNEST({labels}) AS label,\n  UNNEST({entries}) AS entry"

    def _searched(self, key: str) -> str:
        """JSONB is searched by halves. A join would be planned by guesses, and reorder the rows."""
        entries = self.entries
        if not self._by_text:  # by their bits, since a setting says how numbers are printed
            entries = {struct.pack(">d", x + 0.0).hex(): entry for x, entry in entries.items()}
            key = f"ENCODE(FLOAT8SEND({sql.double(key)} + 0), 'hex')"
        found = f"CAST({_literal(entries)} AS JSONB) -> {key}"
        return found if self._type.endswith("[]") else f"CAST({found} AS {self._type})"


def _literal(value: Any) -> str:
    return sql.string(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
