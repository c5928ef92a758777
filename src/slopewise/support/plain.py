"""Dataclasses to JSON values and back. Loading builds only the types that annotations name."""

import json
import math
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np


def to_plain(value: Any) -> Any:
    """NaN and infinity, which JSON lacks, become null."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        cells = value.astype(object)
        cells[~np.isfinite(value)] = None
        return cells.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def from_plain(kind: Any, value: Any, where: str = "the file") -> Any:
    """Raises ``ValueError`` where a value is not of its annotated type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any or (is_dataclass(value) and isinstance(value, kind)):
        return value
    if origin in (Union, UnionType):
        if value is None and NoneType in arguments:
            return None
        for choice in arguments[:-1]:
            try:
                return from_plain(choice, value, where)
            except ValueError:
                if arguments[-1] is NoneType and len(arguments) == 2:
                    raise
        return from_plain(arguments[-1], value, where)
    if origin is Annotated and isinstance(value, list):
        try:
            return np.array(value, dtype=np.float64)
        except (TypeError, OverflowError):
            pass
    elif origin in (list, tuple) and isinstance(value, list):
        uniform = origin is list or arguments[-1] is Ellipsis
        kinds = [arguments[0]] * len(value) if uniform else arguments
        return origin(from_plain(k, item, where) for k, item in zip(kinds, value, strict=True))
    elif origin is dict and isinstance(value, dict):
        return {key: from_plain(arguments[1], item, key) for key, item in value.items()}
    elif isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        return _build(kind, value, where)
    elif kind is float and (value is None or type(value) in (int, float)):
        return math.nan if value is None else value
    elif type(value) is kind:
        return value
    raise ValueError(f"{where} has the wrong type")


def _build(kind: Any, value: dict[str, Any], where: str) -> Any:
    for field in fields(kind):
        if field.name not in value and field.default is field.default_factory is MISSING:
            raise ValueError(f"{where} has no {field.name}")
    hints = _hints(kind)
    known = [field.name for field in fields(kind) if field.name in value]
    return kind(**{name: from_plain(hints[name], value[name], name) for name in known})


def to_json(value: Any, indent: str = "") -> str:
    """Indented JSON in which a list of numbers or names stays on one line."""
    items = list(value.values()) if isinstance(value, dict) else value
    nested = isinstance(items, list) and any(isinstance(item, list | dict) for item in items)
    if not nested and not (isinstance(value, dict) and len(indent) < 4 and value):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{to_json(key)}: {to_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + to_json(item, inner) for item in value) + f"\n{indent}]"
