"""Formats that are not read, known by how they start so that a refusal can name them."""

import re

from slopewise.errors import InputError

_BINARY = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an ORC file": rb"ORC[\x00-\x08\x0e-\x1f]|ORC\n.{0,64}\x00",
    "an Avro file": rb"Obj\x01",
    "an SQLite database": rb"SQLite format 3\x00",
    "a DuckDB database": rb".{8}DUCK.\x00",
    "an HDF5 or netCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an R data file": rb"RD[XAB][23]\n|X\n\x00\x00\x00",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an archive of tar, 7z or RAR": rb".{257}ustar[\x00 ]|7z\xbc\xaf|Rar!\x1a",
}
_TEXT = {
    "HTML": r"(?=<).{0,4096}?<(!doctype html|html|table)[\s>]|<(html|table)[\s>]",
    "HTML in a web archive": r"MIME-Version:",
    "XML": r"<\?xml|<[a-z!][^>]*>\s*<.{0,4096}?(</\w|/>)",  # the root holds elements, not text
    "an RTF document": r"\{\\rtf",
    "ARFF": r"(%[^\n]*\s+)*+@relation\s",
    "a Matrix Market file": r"%%MatrixMarket",
    "an SPSS portable file": r".{0,200}SPSS PORT FILE",
    "a Git LFS pointer, whose file was not fetched": r"version https://git-lfs",
}


def check_bytes(start: bytes) -> None:
    for name, signature in _BINARY.items():
        if re.match(signature, start, re.DOTALL):
            raise _refusal(name)


def check_text(head: bytes) -> None:
    """These would split into lines and cells, and so pass for a table."""
    text = head[: 1 << 16].decode(errors="replace").lstrip("\ufeff \t\r\n")
    for name, signature in _TEXT.items():
        if re.match(signature, text, re.DOTALL | re.IGNORECASE):
            raise _refusal(name, " If it is delimited text after all, pass --separator.")


def _refusal(name: str, doubt: str = "") -> InputError:
    return InputError(
        f"This is {name}, which slopewise does not read. Save its table as CSV, xlsx or "
        f"Parquet.{doubt}"
    )
