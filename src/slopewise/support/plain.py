"""Dataclasses to JSON values and back. Loading builds only the types that annotations name."""

import contextlib
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np

from slopewise.support.notes import UNSAVED

Special = Mapping[Any, Callable[[Any], Any]]


def to_plain(value: Any) -> Any:
    """NaN and infinity, which JSON lacks, become null."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if is_dataclass(value):
        saved = (field.name for field in fields(value) if field.metadata != UNSAVED)
        return {name: to_plain(getattr(value, name)) for name in saved}
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        cells = value.astype(object)
        cells[~np.isfinite(value)] = None
        return cells.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))  # a list may have a name or a share for millions of levels
        if kinds == {str} or (kinds == {float} and all(map(math.isfinite, value))):
            return list(value)
        return list(value) if is_uniform(value) else [to_plain(item) for item in value]
    return value


def is_uniform(items: Iterable[Any]) -> bool:
    """Whether all are text or whole numbers, and so are plain already."""
    return set(map(type, items)) <= {str, int}


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def from_plain(
    kind: Any, value: Any, where: str = "the file", special: Special | None = None
) -> Any:
    """Raises ``ValueError`` where a value is not of its annotated type.

    ``special`` builds the types that are not written field by field.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    inner = partial(from_plain, special=special)
    if kind is Any:
        return value
    if special and isinstance(kind, type) and kind in special:
        return special[kind](value)
    if origin in (Union, UnionType):
        return _either(arguments, value, partial(inner, where=where))
    if origin is np.ndarray and isinstance(value, list | np.ndarray):
        with contextlib.suppress(TypeError, OverflowError):
            return np.array(value, dtype=np.float64)
    elif origin in (list, tuple) and isinstance(value, list):
        uniform = origin is list or arguments[-1] is Ellipsis
        if uniform and set(map(type, value)) <= {arguments[0]}:
            return origin(value)
        kinds = [arguments[0]] * len(value) if uniform else arguments
        return origin(inner(k, item, where) for k, item in zip(kinds, value, strict=True))
    elif origin is dict and isinstance(value, dict):
        return {key: inner(arguments[1], item, key) for key, item in value.items()}
    elif (is_dataclass(kind) or is_typeddict(kind)) and isinstance(value, dict):
        return _build(kind, value, where, inner)
    elif kind is float and (value is None or type(value) in (int, float)):
        float(value or 0)  # a whole number may be too large for one
        return math.nan if value is None else value
    elif type(value) is kind:
        return value
    raise ValueError(f"{where} has the wrong type")


def _either(kinds: tuple[Any, ...], value: Any, build: Callable[[Any, Any], Any]) -> Any:
    if type(value) in kinds:
        return value
    *earlier, last = (kind for kind in kinds if kind is not NoneType)
    for kind in earlier:
        with contextlib.suppress(ValueError):
            return build(kind, value)
    return build(last, value)


def _build(kind: Any, value: dict[str, Any], where: str, inner: Callable[..., Any]) -> Any:
    hints = _hints(kind)
    if is_typeddict(kind):
        known, required = set(hints), kind.__required_keys__
    else:
        known = {field.name for field in fields(kind) if field.metadata != UNSAVED}
        required = {f.name for f in fields(kind) if f.default is f.default_factory is MISSING}
    if absent := sorted(required - set(value)):
        raise ValueError(f"{where} has no {absent[0]}")
    if strange := sorted(set(value) - known):
        raise ValueError(f"{where} has an unknown field {strange[0]!r}")
    return kind(**{name: inner(hints[name], item, name) for name, item in value.items()})


def to_json(value: Any, indent: str = "") -> str:
    """Indented JSON in which a list of numbers or names stays on one line."""
    items = list(value.values()) if isinstance(value, dict) else value
    nested = isinstance(items, list) and not {list, dict}.isdisjoint(map(type, items))
    if not nested and not (isinstance(value, dict) and len(indent) < 4 and value):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{to_json(key)}: {to_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + to_json(item, inner) for item in value) + f"\n{indent}]"
