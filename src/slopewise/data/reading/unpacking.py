"""The content of a file that may be compressed, or the one table in a zip archive."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from slopewise.data.reading.files import table_files
from slopewise.errors import InputError
from slopewise.support import limits
from slopewise.support.notes import count, listing, quote, unusable

Origin = Path | bytes  # a file, or its content
BLOCK = 1 << 22
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", lambda raw: pa.CompressedInputStream(raw, "zstd")),
}
_SPREADSHEET_MEMBERS = {"[Content_Types].xml", "mimetype"}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class Content:
    """An open file, which is read forwards."""

    stream: IO[bytes]
    raw: IO[bytes]  # as it is stored
    stored_size: int
    packing: str | None = None
    assumed: tuple[str, ...] = ()

    def read(self, size: int = -1) -> bytes:
        try:
            return self.stream.read(size)
        except _DAMAGE as error:
            if self.packing is None:
                raise InputError(f"The file cannot be read: {error}.") from None
            raise InputError(f"The {self.packing} file is damaged: {error}.") from None

    def blocks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(BLOCK), b"")

    def whole(self) -> bytes:
        if self.packing is None:
            return self.read()
        held = io.BytesIO()
        for block in self.blocks():
            held.write(block)
            limits.check_unpacked(held.tell(), self.stored_size)
        return held.getvalue()


@contextlib.contextmanager
def unpacked(origin: Origin) -> Iterator[Content]:
    with contextlib.ExitStack() as stack:
        raw = stack.enter_context(_open(origin))
        start, size = raw.read(16), raw.seek(0, io.SEEK_END)
        raw.seek(0)
        content = _in_archive(raw, size) if start.startswith(b"PK\x03\x04") else None
        for name, (signature, decompress) in _COMPRESSIONS.items():
            if re.match(signature, start):
                content = Content(decompress(raw), raw, size, packing=name)
        if content is None:
            raw.seek(0)
            content = Content(raw, raw, size)
        stack.callback(content.stream.close)
        yield content


def _open(origin: Origin) -> IO[bytes]:
    if isinstance(origin, bytes):
        return io.BytesIO(origin)
    try:
        return origin.open("rb")
    except OSError as error:
        raise unusable("read", origin, error) from None


def _in_archive(raw: IO[bytes], size: int) -> Content | None:
    """None for a workbook, which is a zip archive too."""
    try:
        archive = zipfile.ZipFile(raw)
        if _SPREADSHEET_MEMBERS & set(archive.namelist()):
            return None
        name = _only_table(
            {one.filename: one.file_size for one in archive.filelist if one.file_size}
        )
        assumed = (f"{quote(name)} from a zip archive",)
        return Content(archive.open(name), raw, size, packing="zip", assumed=assumed)
    except (*_DAMAGE, RuntimeError) as error:  # the last for a password or an unknown method
        raise InputError(f"The workbook or zip archive cannot be opened: {error}.") from None


def _only_table(sizes: dict[str, int]) -> str:
    """A text file beside a larger table describes it."""
    files = {PurePosixPath(name): name for name in sizes if not name.startswith("__MACOSX/")}
    tables = [files[path] for path in table_files(list(files))] or list(files.values())
    others = [name for name in tables if not name.lower().endswith(".txt")]
    largest = max((sizes[name] for name in others), default=0)
    tables = [name for name in tables if name in others or sizes[name] >= largest]
    if len(tables) != 1:
        raise InputError(
            f"The zip archive holds {count(len(tables), 'file')} that may be the table"
            f"{': ' if tables else ''}{listing(map(quote, tables), 6)}. Unpack it, and name a "
            "file or the folder."
        )
    return tables[0]
