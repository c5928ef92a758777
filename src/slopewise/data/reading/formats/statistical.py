"""The files of Stata, SPSS and SAS."""

import io
import math
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from slopewise.data.reading.formats import frames
from slopewise.data.reading.formats.detection import FileFormat
from slopewise.data.reading.formats.statistical_dates import as_temporal
from slopewise.data.reading.options import Expectation
from slopewise.data.reading.tables.arrow_types import categories_of
from slopewise.data.reading.tables.mixed import whole_if_possible
from slopewise.data.reading.tables.strings import floats
from slopewise.data.reading.tables.table import Coded, Table, clean_name
from slopewise.data.reading.values.findings import is_numeric
from slopewise.data.reading.values.kinds import is_free_text
from slopewise.data.reading.values.value_labels import labelled, used_codes
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import listing, quote

READERS = {
    FileFormat.STATA: ("Stata", "read_dta"),
    FileFormat.SPSS: ("SPSS", "read_sav"),
    FileFormat.SAS: ("SAS", "read_sas7bdat"),
    FileFormat.SAS_TRANSPORT: ("SAS", "read_xport"),
}


def _read(source: Any, kind: FileFormat, **options: Any) -> Any:
    """The values, and what the file says about them."""
    program, reader = READERS[kind]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"This is {kind.value}. To read it: pip install pyreadstat") from None
    try:
        return getattr(pyreadstat, reader)(source, output_format="dict", **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        OverflowError,
        UnicodeError,
    ) as error:
        raise InputError(f"The {program} file cannot be read: {quote(error, 100)}.") from None


def count_cells(source: Path | io.BytesIO, kind: FileFormat, encoding: str | None) -> int:
    """Without reading them. 0 where the file does not say."""
    _, about = _read(source, kind, encoding=encoding, metadataonly=True)
    return int((about.number_rows or 0) * about.number_columns)


def read_statistical(
    data: bytes, kind: FileFormat, encoding: str | None, expected: Expectation | None
) -> Table:
    """Extended and user-defined missing values are missing."""
    if expected and expected.encoding and not (encoding or _is_unicode(data, kind)):
        encoding = expected.encoding
    limits.check_unpacked(8 * count_cells(io.BytesIO(data), kind, encoding), len(data))
    values, about = _read(
        io.BytesIO(data), kind, encoding=encoding, disable_datetime_conversion=True
    )
    program, columns, coded, nominal = READERS[kind][0], {}, {}, []
    for name, given in values.items():
        columns[name] = cells = whole_if_possible(frames.to_column(given))
        used, labels = used_codes(cells), about.variable_value_labels.get(name, {})
        is_number, display = is_numeric(cells.type), about.original_variable_types.get(name)
        if is_number and (dates := as_temporal(floats(cells), program, display or "")) is not None:
            columns[name], labels = dates, {}
        elif used and all(code in labels for code in used):
            columns[name] = labelled(Coded(cells, labels))
        elif about.variable_measure.get(name) == "nominal" and _are_codes(cells, len(used)):
            columns[name] = categories_of(cells, pa.array(used, cells.type))
            nominal.append(quote(name))
        if labels or columns[name] is not cells:
            coded[clean_name(name)] = Coded(cells, labels)
    assumed = [program, *([f"{listing(nominal)} declared nominal"] if nominal else [])]
    if weight := _weight(data, about) if kind is FileFormat.SPSS else None:
        assumed.append(f"its weight is {quote(weight)}")
    named = {clean_name(x): label for x, label in about.column_names_to_labels.items() if label}
    table = frames.from_frame(columns)
    return replace(table, assumed=tuple(assumed), coded=coded, labels=named, weight=weight)


def _is_unicode(data: bytes, kind: FileFormat) -> bool:
    if kind is FileFormat.STATA:  # which names no encoding
        return re.match(rb"<stata_dta><header><release>(?!117)", data) is not None
    _, about = _read(io.BytesIO(data), kind, metadataonly=True)
    return bool(about.file_encoding == "UTF-8")


def _are_codes(cells: Any, distinct: int) -> bool:
    """Whole numbers that repeat. SPSS also calls a variable nominal that nobody has declared."""
    return pa.types.is_integer(cells.type) and not is_free_text(
        distinct, len(cells) - cells.null_count
    )


def _weight(data: bytes, about: Any) -> str | None:
    """pyreadstat leaves it out. The header gives its place among a row's slots of eight bytes."""
    order = "<" if data[64] else ">"  # the layout code is a small number
    (wanted,), slot = struct.unpack_from(f"{order}i", data, 76), 1
    for name in about.column_names:
        if slot == wanted:
            return clean_name(name)
        slot += _slots(about.variable_storage_width[name])
    return None


def _slots(width: int) -> int:
    """A string of more than 255 bytes is kept in segments, of 32 slots for each 252 bytes."""
    segments = (width - 1) // 252 if width > 255 else 0
    return 32 * segments + math.ceil((width - 252 * segments) / 8)
