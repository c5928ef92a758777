"""The files that a path stands for: itself, a folder's files, or a pattern's matches."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TypeVar

AnyPath = TypeVar("AnyPath", bound=PurePath)

_PACKED = r"(\.(gz|bz2|xz|zst))?"
_TABLE = re.compile(
    r"(.*\.(csv|tsv|txt|data?|parquet|pq|xlsx|jsonl|ndjson|feather|arrow|ipc|dta|z?sav|sas7bdat"
    rf"|xpt)|part-[\d-]+|\d{{6}}_\d+){_PACKED}",
    re.IGNORECASE,
)
_PERHAPS_TABLE = re.compile(rf".*\.(json|zip|xls){_PACKED}", re.IGNORECASE)
_ABOUT = re.compile(r"(read_?me|licen[cs]e)(\.txt)?", re.IGNORECASE)
_MARKER = (".", "_", "~$")  # _SUCCESS, .part-0.crc, and Excel's lock files


def input_files(data: str | os.PathLike[str]) -> list[Path]:
    """In natural order, so that part-10 follows part-9. With no match, the path itself."""
    path = Path(data).expanduser().absolute()
    if data == "-":
        return []
    if path.is_dir():
        found = table_files(list(_in_folder(path)))
    else:
        found = [] if path.exists() else _matches(path)
    return sorted(filter(Path.is_file, found), key=_natural) or [Path(data).expanduser()]


def table_files(paths: list[AnyPath]) -> list[AnyPath]:
    """Those named like tables. A .json file beside other tables describes them."""
    plain = [p for p in paths if not (p.name.startswith(_MARKER) or _ABOUT.fullmatch(p.name))]
    tables = [path for path in plain if _TABLE.fullmatch(path.name)]
    return tables or [path for path in plain if _PERHAPS_TABLE.fullmatch(path.name)]


def _in_folder(folder: Path) -> Iterator[Path]:
    """With the files of partition folders, such as ``year=2024``."""
    for path in folder.iterdir():
        if not path.is_dir():
            yield path
        elif "=" in path.name and not path.name.startswith("."):
            yield from _in_folder(path)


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
