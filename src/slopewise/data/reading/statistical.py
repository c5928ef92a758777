"""The files of Stata, SPSS and SAS."""

import io
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from slopewise.data.reading import frames
from slopewise.data.reading.arrow_types import categories_of
from slopewise.data.reading.formats import FileFormat
from slopewise.data.reading.mixed import whole_if_possible
from slopewise.data.reading.table import Table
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


def read_statistical(data: bytes, kind: FileFormat, encoding: str | None) -> Table:
    """Extended and user-defined missing values are missing, and labelled values are categories."""
    limits.check_unpacked(8 * count_cells(io.BytesIO(data), kind, encoding), len(data))
    values, about = _read(io.BytesIO(data), kind, encoding=encoding)
    columns, partly = {}, []
    for name, cells in values.items():
        columns[name] = whole_if_possible(frames.to_column(cells))
        labels = about.variable_value_labels.get(name, {})
        used = sorted(set(columns[name].unique().to_pylist()) - {None, ""})
        if used and all(value in labels for value in used):
            columns[name] = _labelled(columns[name], used, labels)
        elif any(value in labels for value in used):
            partly.append(name)
    assumed = [READERS[kind][0]]
    if partly:
        assumed.append(
            f"kept the values of {listing(map(quote, partly))}, as only some have labels"
        )
    return replace(frames.from_frame(columns), assumed=tuple(assumed))


def _labelled(cells: Any, used: list[Any], labels: dict[Any, str]) -> Any:
    """Codes that share a label stay apart."""
    uses = Counter(labels.values())
    names = [
        labels[code] if uses[labels[code]] == 1 else f"{labels[code]} ({code})" for code in used
    ]
    return categories_of(cells, pa.array(used, cells.type), pa.array(names, pa.string()))
