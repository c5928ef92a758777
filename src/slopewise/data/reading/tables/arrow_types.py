"""Arrow's many types, reduced to the plain ones that the rest of the reading knows."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from slopewise.errors import InputError

_TEXTS = (pa.types.is_large_string, pa.types.is_string_view, pa.types.is_null)
_BINARIES = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_binary_view,
    pa.types.is_fixed_size_binary,
)


def plain(cells: Any, metadata: dict[bytes, bytes] | None = None) -> Any:
    """``cells`` is a chunked array, and ``metadata`` that of its field."""
    kind, metadata = cells.type, metadata or {}
    # An extension type is only metadata until its library has been imported.
    extension = metadata.get(b"ARROW:extension:name", b"").decode()
    settings = metadata.get(b"ARROW:extension:metadata", b"")
    if isinstance(kind, pa.BaseExtensionType):
        extension = kind.extension_name
        settings = kind.__arrow_ext_serialize__() if isinstance(kind, pa.ExtensionType) else b""
        cells = pa.chunked_array([chunk.storage for chunk in cells.chunks], kind.storage_type)
        kind = cells.type
    if extension.startswith("pandas.") and pa.types.is_dictionary(kind):
        return _categories(cells, metadata)
    if extension == "pandas.interval":
        return _intervals(cells, json.loads(settings)["closed"])
    if extension == "pandas.period":
        return _periods(cells, json.loads(settings)["freq"])
    if pa.types.is_dictionary(kind):
        categories = _categories(cells)
        # Unless it is an Enum, a Polars category lists its levels in no chosen order.
        unordered = any(key.startswith(b"_PL_CATEGORICAL") for key in metadata)
        return _sorted_categories(categories.cast(pa.string())) if unordered else categories
    if pa.types.is_run_end_encoded(kind):
        return plain(pc.run_end_decode(cells))
    if any(test(kind) for test in _BINARIES):
        return _from_binary(cells)
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    return cells.cast(pa.string()) if any(test(kind) for test in _TEXTS) else cells


def _categories(cells: Any, metadata: dict[bytes, bytes] | None = None) -> Any:
    if not cells.num_chunks:
        return pa.chunked_array([], pa.dictionary(pa.int32(), pa.string()))
    chunks = []
    for chunk in cells.chunks:
        levels = plain(pa.chunked_array([chunk.dictionary]), metadata).combine_chunks()
        if pa.types.is_dictionary(levels.type):
            levels = levels.dictionary_decode()
        indices = chunk.indices.cast(pa.int32())
        chunks.append(pa.DictionaryArray.from_arrays(indices, levels, ordered=cells.type.ordered))
    return pa.chunked_array(chunks)


def _sorted_categories(text: Any) -> Any:
    return categories_of(text, text.unique().drop_null().sort())


def categories_of(cells: Any, values: Any, labels: Any = None, ordered: bool = False) -> Any:
    """Categories in the order of ``values``, which ``labels`` name."""
    positions = pc.index_in(cells, values).combine_chunks()
    levels = values if labels is None else labels
    return pa.chunked_array([pa.DictionaryArray.from_arrays(positions, levels, ordered=ordered)])


def _from_binary(cells: Any) -> Any:
    """Older writers leave text unmarked. Other bytes, such as a UUID's, are shown in hex."""
    try:
        return cells.cast(pa.large_binary()).cast(pa.string())
    except pa.ArrowInvalid:
        spelled = [None if cell is None else cell.hex() for cell in cells.to_pylist()]
        return pa.chunked_array([spelled], pa.string())


def _intervals(cells: Any, closed: str) -> Any:
    """Labels as pandas prints them, in the order of their bounds."""
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    bounds = [cell and (cell["left"], cell["right"]) for cell in cells.to_pylist()]
    distinct = sorted({pair for pair in bounds if pair and pair[0] is not None})
    labels = {pair: f"{opening}{pair[0]}, {pair[1]}{closing}" for pair in distinct}
    text = pa.chunked_array([[labels.get(pair) for pair in bounds]], pa.string())
    return categories_of(text, pa.array(list(labels.values()), pa.string()))


def _periods(cells: Any, frequency: str) -> Any:
    """A period is the date on which it starts."""
    try:
        import pandas as pd
    except ImportError:
        raise InputError("A column holds pandas periods: pip install pandas") from None
    ordinals = cells.fill_null(pd.NaT.value).to_numpy()
    return pa.chunked_array([pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).start_time])
