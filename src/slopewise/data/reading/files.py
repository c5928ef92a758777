"""The files that a path stands for: itself, a folder's files, or a pattern's matches."""

import glob
import os
import re
from pathlib import Path

_TABLE_NAME = re.compile(r"[^._].*\.(csv|tsv|txt|data?|parquet|pq|xlsx)(\.gz)?", re.IGNORECASE)


def input_files(data: str | os.PathLike[str]) -> list[Path]:
    """In natural order, so that part-10 follows part-9. With no match, the path itself."""
    path = Path(data).expanduser().absolute()
    if data == "-":
        return []
    if path.is_dir():
        found = [file for file in path.iterdir() if _TABLE_NAME.fullmatch(file.name)]
    else:
        found = [] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return sorted(filter(Path.is_file, found), key=_natural) or [Path(data).expanduser()]


def _natural(path: Path) -> list[str]:
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
