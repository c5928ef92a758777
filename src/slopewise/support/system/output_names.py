"""An output is what the ending of its name says."""

import os
from collections.abc import Sequence
from pathlib import Path

from slopewise.errors import InputError
from slopewise.support.notes import listing

_SAME = {"pq": "parquet", "ndjson": "jsonl", "tab": "tsv", "htm": "html"}
# Any other ending, such as .txt or .v2, promises nothing.
_FORMATS = frozenset(
    {"csv", "tsv", "json", "jsonl", "parquet", "html", "sql", "onnx"}
    | {"xlsx", "xlsm", "xlsb", "xls", "ods", "feather", "arrow", "ipc", "orc", "avro"}
    | {"dta", "sav", "zsav", "sas7bdat", "xpt", "rds", "rdata", "mat", "db", "sqlite", "duckdb"}
    | {"pkl", "pickle", "joblib", "npy", "npz", "h5", "hdf5", "pt", "pmml", "xml", "yaml", "yml"}
    | {"pdf", "doc", "docx", "pptx", "md", "tex", "png", "jpg", "jpeg", "svg", "py", "ipynb"}
    | {"gz", "tgz", "bz2", "xz", "zst", "lz4", "zip", "7z", "tar"}
)


def format_of(path: str | os.PathLike[str], formats: Sequence[str]) -> str:
    """Which of these the name asks for; the first, if it asks for none."""
    ending = Path(path).suffix.lower().removeprefix(".")
    named = _SAME.get(ending, ending)
    if named in formats or named not in _FORMATS:
        return named if named in formats else formats[0]
    endings = listing(f".{one}" for one in formats).replace(" and ", " or ")
    raise InputError(f"Cannot write {path} as .{ending}. End its name in {endings}.")
