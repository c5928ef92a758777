"""JSON Lines, and JSON documents that hold a table. Numbers and truth values keep their type."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import pyarrow as pa

from slopewise.data.reading.delimited.lines import BOM, is_fence, lines_of, undecodable
from slopewise.data.reading.formats import frames
from slopewise.data.reading.tables.table import Damage, Table
from slopewise.errors import InputError
from slopewise.support.notes import listing, quote

_PREAMBLE = rb"(?:\xef\xbb\xbf)?(?:\s*(?://|#|```)[^\r\n]*[\r\n])*+\s*"
_START = re.compile(_PREAMBLE + rb'(?:\{\s*(?:"(?:[^"\\]|\\.)*+"\s*:|\})|\[\s*[\[{\]])')
_KEY = re.compile(rb'"([^"]*)":')
_BYTES_SAMPLED = 1 << 18
_MANY_KEYS = 2000
_COMMENTS = ("//", "#")


def is_json(head: bytes) -> bool:
    return _START.match(head) is not None


def is_json_lines(head: bytes) -> bool:
    """Whether the first line is a record that others follow, and no start of a longer value."""
    lines = [line for _, line in islice(_record_lines(head, 1), 4)]
    if len(lines) < 2 or not lines[0].startswith("{"):
        return False
    try:
        return json.JSONDecoder().raw_decode(text := "\n".join(lines))[1] <= len(lines[0])
    except json.JSONDecodeError as error:  # damage, unless the text only ran out
        return error.pos < len(text) and all(line.startswith("{") for line in lines[1:])
    except (ValueError, RecursionError):
        return False


def _record_lines(data: bytes, first_line: int) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines_of(data), first_line):
        line = line.removeprefix("\ufeff").strip()
        if line and not (line.startswith(_COMMENTS) or is_fence(line)):
            yield number, line


def read_lines(
    data: bytes, skip_bad_rows: bool, first_line: int = 1, names: Sequence[str] = ()
) -> Table:
    """``names`` are the keys of the whole file, where ``data`` is a part of it."""
    table = _parse_regular(data) or _parse_each(data, skip_bad_rows, first_line)
    absent = pa.chunked_array([pa.nulls(table.rows, pa.string())])
    lines = cache(lambda: [number for number, _ in _record_lines(data, first_line)])
    return replace(
        table,
        columns=dict.fromkeys(names, absent) | table.columns,
        place=lambda row: f"line {lines()[row]}",
        assumed=("JSON Lines",),
    )


def _parse_regular(data: bytes) -> Table | None:
    """The table, if every line is a record and each key keeps to one type."""
    import pyarrow.json

    def parse(schema: Any) -> Any:
        return pyarrow.json.read_json(
            pa.BufferReader(data.removeprefix(BOM)),
            pyarrow.json.ReadOptions(block_size=1 << 22),
            pyarrow.json.ParseOptions(explicit_schema=schema),
        )

    if len(set(_KEY.findall(data[:_BYTES_SAMPLED]))) > _MANY_KEYS:
        return None  # they may be values, each of which Arrow would give a column
    try:
        table = parse(None)
        # Arrow takes some text for dates, which the rules for values must judge as in any file.
        fields = [_dates_as_text(field) for field in table.schema]
        table = table if fields == list(table.schema) else parse(pa.schema(fields))
        table.validate(full=True)
    except pa.ArrowException:
        return None
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return replace(frames.from_arrow(table), rows=table.num_rows)


def _dates_as_text(field: Any) -> Any:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct(map(_dates_as_text, field.type)))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _parse_each(data: bytes, skip_bad_rows: bool, first_line: int) -> Table:
    records: list[dict[str, Any]] = []
    damaged = {}
    for number, line in _record_lines(data, first_line):
        try:
            record = _loads(line.removesuffix(","))
            if not isinstance(record, dict):
                raise ValueError("it has no keys")
        except (ValueError, RecursionError) as error:
            cause = _cause(error) if isinstance(error, json.JSONDecodeError) else error
            damage = Damage(f"line {number}", f"Line {number} is not a JSON record: {cause}.")
            if not skip_bad_rows:
                message = f"{damage.reason} Mend it, or pass --skip-bad-rows."
                raise InputError(message, place=damage.place) from None
            damaged[len(records)], record = damage, {}
        records.append(record)
    comments = sum(line.lstrip("\ufeff \t").startswith(_COMMENTS) for line in lines_of(data))
    return replace(_from_records(records), damaged=damaged, skipped={"comment line": comments})


def _loads(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_object)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quote(key)} is given twice")
    return found


def _cause(error: json.JSONDecodeError) -> str:
    if error.doc[: error.pos].rstrip().endswith(",") and error.doc[error.pos :][:1] in ("}", "]"):
        return f"there is a comma after the last item, before character {error.colno}"
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at character {error.colno}"


def _from_records(records: list[dict[str, Any]]) -> Table:
    rows = [dict(_flattened(record)) for record in records]
    table = frames.from_records(rows)
    # Where an object is null, its keys are missing; it is no column of its own.
    parents = {name.rpartition(".")[0] for name in table.columns}
    columns = {
        name: cells
        for name, cells in table.columns.items()
        if name not in parents or cells.null_count < len(cells)
    }
    return replace(table, columns=columns)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_document(data: bytes) -> Table:
    try:
        text = data.removeprefix(BOM).decode()
    except UnicodeError:
        raise undecodable("utf-8") from None
    text, comments = re.subn(r"(?m)^[ \t]*(//|#|```).*", "", text)
    try:
        table = _table_in(_loads(text))
    except InputError:
        raise
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}"
        raise InputError(f"The JSON is damaged in {place}: {_cause(error)}.", place=place) from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The JSON cannot be read: {error}.") from None
    return replace(table, assumed=("JSON", *table.assumed), skipped={"comment line": comments})


def _table_in(document: Any) -> Table:
    """A list of records or of rows, an object around such a list, columns, or one record."""
    if isinstance(document, list):
        if all(isinstance(row, dict) for row in document):
            return _from_records(document)
        if all(isinstance(row, list) and len(row) == len(document[0]) for row in document):
            return frames.from_rows(document)
        raise InputError("The JSON list must hold objects only, or lists of one length only.")
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:  # pandas' "split"
        return _from_records(
            [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        )
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value)
    ]
    if len(lists) > 1:
        raise InputError(f"The JSON holds several tables: {listing(map(quote, lists))}. Keep one.")
    if lists:
        return replace(_from_records(document[lists[0]]), assumed=(f"the list {quote(lists[0])}",))
    if all(isinstance(value, list) for value in document.values()):
        return frames.from_frame(document)
    if not all(isinstance(value, dict) for value in document.values()):
        return _from_records([document])
    if all(key.isdigit() for key in document):  # pandas' "index"
        return _from_records(list(document.values()))
    index = dict.fromkeys(key for column in document.values() for key in column)
    return frames.from_frame({name: [*map(cells.get, index)] for name, cells in document.items()})
