"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from slopewise.errors import InputError
from slopewise.support.notes import unusable

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot be written, before any work is spent."""
    target = Path(path).expanduser()
    for other in map(Path, inputs):
        other = other.expanduser()
        linked = target.exists() and other.exists() and target.samefile(other)
        if linked or target.resolve() == other.resolve():
            raise InputError(f"Writing {path} would overwrite {other}. Choose another name.")
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not target.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.is_file() and not os.access(target, os.W_OK):  # a rename would replace it even so
        raise InputError(f"Cannot write {path}: it is read-only.")


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout stands for."""
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not (path.is_symlink() and path.exists()):
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdigit() else None


@contextmanager
def atomic(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` only once it is complete."""
    check_output(path, inputs)
    target = Path(path).expanduser()
    try:
        # A file that is open already is written where it stands, as after >>.
        descriptor = _descriptor(target)
        if descriptor is not None or (target.exists() and not target.is_file()):
            with (
                target.open("wb")
                if descriptor is None
                else os.fdopen(os.dup(descriptor), "wb") as stream
            ):
                yield stream
            return
        target = target.resolve()
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unusable("write", Path(path), error) from None


def write_text(path: PathLike, text: str, inputs: Iterable[PathLike] = ()) -> None:
    with atomic(path, inputs) as stream:
        stream.write(text.encode())
