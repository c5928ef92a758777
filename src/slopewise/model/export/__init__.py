"""The whole model, encoding included, in forms that run without slopewise."""

from collections.abc import Sequence
from typing import Any

from slopewise.errors import InputError
from slopewise.model import Model
from slopewise.model.scoring.expressions import Bounds
from slopewise.support.checks import check_choice
from slopewise.support.notes import unknown

_SQL_OPTIONS = ("table", "dialect", "keep")


def export(
    models: Sequence[Model],
    to: str,
    input_type: str | None = None,
    bounds: Bounds | None = None,
    **sql_options: Any,
) -> bytes:
    check_choice("The format", to, ("onnx", "sql"))
    check_choice("input_type", input_type, (None, "float64", "float32"))
    for name in sql_options.keys() - _SQL_OPTIONS:
        raise unknown(
            "option of export called", name, ("input_type", "interval", "level", *_SQL_OPTIONS)
        )
    if to == "sql" and input_type is not None:
        raise InputError("input_type only applies to ONNX.")
    if to == "sql":
        from slopewise.model.export.sql import to_sql

        return to_sql(models, bounds=bounds, **sql_options).encode()
    if sql_options or bounds:
        raise InputError(f"{next(iter(sql_options), 'interval')} only applies to SQL.")
    try:
        from slopewise.model.export.onnx import to_onnx
    except ModuleNotFoundError:
        raise InputError("ONNX export needs the onnx package: pip install onnx") from None
    return to_onnx(models, input_type or "float64")
