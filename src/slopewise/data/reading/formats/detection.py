"""Which format a file has, judged by its first bytes, and the options that apply to it."""

import codecs
import re
from dataclasses import dataclass
from enum import Enum

from slopewise.data.reading.delimited.lines import decoded_head, find_encoding
from slopewise.data.reading.formats import json_records, libsvm, other_formats
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.unpacking import BLOCK, Origin, unpacked
from slopewise.errors import InputError


class FileFormat(Enum):
    TEXT = "delimited text"
    LIBSVM = "a LIBSVM file"
    JSON_LINES = "JSON Lines"
    JSON = "JSON"
    WORKBOOK = "a workbook"
    PARQUET = "a Parquet file"
    FEATHER = "a Feather file"
    STATA = "a Stata file"
    SPSS = "an SPSS file"
    SAS = "a SAS file"
    SAS_TRANSPORT = "a SAS transport file"


_SIGNATURES = {
    FileFormat.WORKBOOK: rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    FileFormat.PARQUET: rb"PAR1[\x00-\x08\x0e-\x1f]|PAR1.{0,4096}\x00[^\x00]",
    FileFormat.FEATHER: rb"ARROW1\x00|\xff\xff\xff\xff",
    FileFormat.STATA: rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    FileFormat.SPSS: rb"\$FL[23]",
    FileFormat.SAS: rb"\x00{12}\xc2\xea\x81\x60",
    FileFormat.SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB",
}
_APPLIES_TO = {
    "separator": {FileFormat.TEXT},
    "header": {FileFormat.TEXT, FileFormat.WORKBOOK},
    "sheet": {FileFormat.WORKBOOK},
    "encoding": set(FileFormat) - {FileFormat.WORKBOOK, FileFormat.PARQUET, FileFormat.FEATHER},
}


@dataclass(frozen=True)
class Identity:
    """What the start of a file shows."""

    format: FileFormat
    is_packed: bool
    encoding: str = "utf-8"
    head: bytes = b""  # of text: its first lines, in UTF-8


def binary_format(start: bytes) -> FileFormat | None:
    matching = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
    return next(matching, None)


def identify(origin: Origin, options: ReadOptions, expected: Expectation | None = None) -> Identity:
    with unpacked(origin) as content:
        start, is_packed = content.read(BLOCK), content.packing is not None
    if kind := binary_format(start):
        identity = Identity(kind, is_packed)
    else:
        other_formats.check_bytes(start)
        encoding = options.encoding or find_encoding(start, expected.encoding if expected else None)
        encoding = codecs.lookup(encoding).name
        head = decoded_head(start, encoding, is_whole=len(start) < BLOCK)
        identity = Identity(_text_format(head, options), is_packed, encoding, head)
    check_options(options, identity.format)
    return identity


def _text_format(head: bytes, options: ReadOptions) -> FileFormat:
    if head[:1024].count(b"\0") > 2 and not _is_padded_text(head):
        raise InputError(
            "This is not a text file, a workbook, or a Parquet, Feather, Stata, SPSS or SAS file. "
            "If it is an archive, unpack it; if it is UTF-16, pass --encoding utf-16-le."
        )
    if options.separator is None:
        other_formats.check_text(head)
    if json_records.is_json(head):
        return FileFormat.JSON_LINES if json_records.is_json_lines(head) else FileFormat.JSON
    if options.separator is None and libsvm.is_libsvm(head):
        return FileFormat.LIBSVM
    return FileFormat.TEXT


def _is_padded_text(head: bytes) -> bool:
    """Fixed-width exports fill their cells up with NULs, but not the header."""
    header = re.match(rb"[^\x00-\x08]*\n", head[:1024])
    return header is not None and not re.search(rb"[\x01-\x08]", head[:1024])


def check_options(options: ReadOptions, kind: FileFormat | None) -> None:
    """``kind`` is None for data that is in memory."""
    for name, formats in _APPLIES_TO.items():
        if getattr(options, name) is not None and kind not in formats:
            what = "a table in memory" if kind is None else kind.value
            raise InputError(f"The option {name} does not apply to {what}. Leave it out.")
