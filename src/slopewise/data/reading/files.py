"""The files that a path stands for: itself, a folder's files, or a pattern's matches."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TypeVar

from slopewise.errors import InputError
from slopewise.support.notes import listing, quote

AnyPath = TypeVar("AnyPath", bound=PurePath)

_PACKED = r"(\.(gz|bz2|xz|zst))?"
_TABLE = re.compile(
    r"(.*\.([ctp]sv|txt|tab|data?|parquet|pq|xls[xmb]?|ods|jsonl|ndjson|feather|arrow|ipc|dta|z?sav"
    rf"|sas7bdat|xpt|orc|avro|arff|libsvm)|part-[\d-]+|\d{{6}}_\d+){_PACKED}",
    re.IGNORECASE,
)
_PERHAPS_TABLE = re.compile(rf".*\.(json|zip){_PACKED}", re.IGNORECASE)
_LOGS = {  # of the formats that keep files whose rows are deleted or replaced
    "Delta Lake": "_delta_log",
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie",
    "Paimon": "snapshot/snapshot-*",
}
_ABOUT = re.compile(r"(read_?me|licen[cs]e)(\.txt)?", re.IGNORECASE)
_MARKER = (".", "_", "~$")  # _SUCCESS, .part-0.crc, and Excel's lock files


def input_files(data: str | os.PathLike[str]) -> list[Path]:
    """In natural order, so that part-10 follows part-9. With no match, the path itself."""
    path = Path(data).expanduser().absolute()
    if data == "-":
        return []
    if path.is_dir():
        found = _tables_in(path)
    else:
        found = [] if path.exists() else _matches(path)
        _check_logs(found)
    return sorted(filter(Path.is_file, found), key=_natural) or [Path(data).expanduser()]


def passed_over(data: str | os.PathLike[str]) -> list[str]:
    """The names of a folder's files that are taken neither for tables nor for their markers."""
    if not (folder := Path(data).expanduser()).is_dir():
        return []
    files = [path for path in _in_folder(folder) if not path.name.startswith(_MARKER)]
    return sorted(str(path.relative_to(folder)) for path in {*files} - {*table_files(files)})


def table_files(paths: list[AnyPath]) -> list[AnyPath]:
    """Those named like tables. A .json file beside other tables describes them."""
    plain = [p for p in paths if not (p.name.startswith(_MARKER) or _ABOUT.fullmatch(p.name))]
    tables = [path for path in plain if _TABLE.fullmatch(path.name)]
    return tables or [path for path in plain if _PERHAPS_TABLE.fullmatch(path.name)]


def _tables_in(folder: Path) -> list[Path]:
    """With those of partition folders, such as ``year=2024``. Other folders must hold none."""
    found = table_files(list(_in_folder(folder)))
    _check_logs(found)
    inner = {path.parent.relative_to(folder) for path in found}
    if others := sorted(str(x) for x in inner if not all("=" in part for part in x.parts)):
        raise InputError(
            f"The folder {folder} has tables further down, in {listing(map(quote, others), 6)}. "
            f"Say which to read with a pattern: '{folder}/**/*{found[0].suffix}' takes those too, "
            "and one without ** only the folder's own."
        )
    return found


def _in_folder(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        linked = {x for x in folders if "=" not in x and Path(parent, x).is_symlink()}  # may loop
        folders[:] = [x for x in folders if not (x[0] == "." or _is_marker(Path(x)) or x in linked)]
        yield from (Path(parent, name) for name in names)


def _check_logs(files: list[Path]) -> None:
    columnar = (path for path in files if path.suffix in (".parquet", ".orc", ".avro"))
    for folder in sorted({folder for path in columnar for folder in path.parents}):
        for name, log in _LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{folder} is a table of {name}, whose log says which rows of its files are "
                    "still there. Read it with that format's own library, and pass the dataframe "
                    "or save it as Parquet."
                )


def _matches(pattern: Path) -> list[Path]:
    """Folders that exist are taken as they are named, brackets and all."""
    root = next(folder for folder in pattern.parents if folder.is_dir())
    rest = pattern.relative_to(root)
    found = glob.glob(str(rest), root_dir=root, recursive=True)  # noqa: PTH207
    asked_for = any(part.startswith(_MARKER) for part in rest.parts)
    return [root / name for name in found if asked_for or not _is_marker(Path(name))]


def _is_marker(path: Path) -> bool:
    return any(part.startswith(_MARKER) and "=" not in part for part in path.parts)


def _natural(path: Path) -> list[str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
