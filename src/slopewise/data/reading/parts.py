"""Files of any size, as parts that can each be read alone: in any thread, or on any worker."""

import codecs
import contextlib
import gzip
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path

from slopewise.data.reading import frames, libsvm, text
from slopewise.data.reading.grid import Position
from slopewise.data.reading.joining import from_file
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.read import GZIP, PARQUET, WORKBOOK, read_file
from slopewise.data.reading.table import Table
from slopewise.errors import InputError
from slopewise.support import progress
from slopewise.support.notes import quote, unusable

_HEAD_BYTES = 1 << 20
_LINES_BACK = 1000
_GROWTH = {"text": 6, "gzip": 25, "cell": 32}  # bytes of memory for each byte or cell, at the peak


@dataclass(frozen=True, eq=False)
class Part:
    read: Callable[[], Table]
    file: str | None = None  # for messages, where there are several

    def __call__(self) -> Table:
        return from_file(self.read, self.file)


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(4)
    except OSError as error:
        raise unusable("read", path, error) from None


def memory_needed(files: list[Path]) -> int:
    """To fit these files without streaming. A pipe, which cannot be measured, counts nothing."""
    total = 0
    for path in filter(Path.is_file, files):
        start = _start_of(path)
        if start == PARQUET:
            total += sum(rows * columns for rows, columns in _row_groups(path)) * _GROWTH["cell"]
        else:
            total += path.stat().st_size * _GROWTH["gzip" if start.startswith(GZIP) else "text"]
    return total


def is_libsvm_file(path: Path) -> bool:
    """These are sparse, and are held in memory."""
    with (
        contextlib.suppress(OSError, EOFError, zlib.error),
        gzip.open(path) if _start_of(path).startswith(GZIP) else path.open("rb") as stream,
    ):
        head = stream.read(_HEAD_BYTES)
        return head.isascii() and libsvm.is_libsvm(head[: head.rfind(b"\n") + 1])
    return False


def parts_of(
    files: list[Path],
    options: ReadOptions,
    size: int,
    expected: Expectation | None = None,
    by_name: bool = False,
) -> Iterator[Part]:
    """``by_name`` makes parts that name their rows' place in a file instead of holding them."""
    for done, path in enumerate(files):
        start, name = _start_of(path), str(path) if len(files) > 1 else None
        if start == PARQUET:
            readers = _parquet_readers(path, size, by_name)
        elif start.startswith(WORKBOOK) or path.stat().st_size <= (
            0 if start.startswith(GZIP) else size
        ):
            readers = iter([partial(read_file, path, options, expected)])
        else:
            readers = _text_readers(path, options, size, expected, by_name)
        while (reader := from_file(partial(next, readers, None), name)) is not None:
            if len(files) > 1:
                progress.report("Reading", done, len(files))
            yield Part(reader, name)


def _row_groups(path: Path) -> list[tuple[int, int]]:
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file {path} is damaged: {quote(error, 100)}.") from None
    return [
        (metadata.row_group(at).num_rows, metadata.num_columns)
        for at in range(metadata.num_row_groups)
    ]


def _parquet_readers(path: Path, size: int, by_name: bool) -> Iterator[Callable[[], Table]]:
    import pyarrow.parquet

    groups, first = _row_groups(path), 0
    if by_name or not sum(rows for rows, _ in groups):
        for at, (rows, _) in enumerate(groups or [(0, 0)]):
            yield partial(_read_row_groups, path, [at][: len(groups)], first)
            first += rows
        return
    try:
        file = pyarrow.parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
        for batch in file.iter_batches(max(size // (8 * groups[0][1]), 64)):
            yield partial(_from_arrow, pyarrow.table(batch), first)
            first += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {quote(error, 100)}.") from None


def _read_row_groups(path: Path, groups: list[int], first: int) -> Table:
    import pyarrow.parquet

    return _from_arrow(pyarrow.parquet.ParquetFile(path).read_row_groups(groups), first)


def _from_arrow(table: object, first: int) -> Table:
    return replace(
        frames.from_arrow(table), assumed=("Parquet",), place=lambda row: f"row {first + row + 1}"
    )


def _text_readers(
    path: Path, options: ReadOptions, size: int, expected: Expectation | None, by_name: bool
) -> Iterator[Callable[[], Table]]:
    zipped = _start_of(path).startswith(GZIP)
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if zipped else raw
            head = stream.read(max(size, _HEAD_BYTES))
            encoding = text.find_encoding(head, options)
            stream.seek(0)
            form = None
            line = offset = 0
            for data, is_last in _pieces(stream, encoding, size):
                if form is None:
                    start = codecs.getincrementaldecoder(encoding)("replace").decode(head).encode()
                    start = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1] or start
                    whole = (
                        is_last
                        or libsvm.is_libsvm(start)
                        or (by_name and (zipped or encoding != "utf-8"))
                    )
                    form = None if whole else text.find_format(start, options, expected)
                    if form is None or form.start >= len(data):
                        yield partial(read_file, path, options, expected)
                        return
                own = (
                    form
                    if not offset
                    else replace(form, start=0, layout=replace(form.layout, first_line=line + 1))
                )
                parse = partial(
                    text.parse,
                    form=own,
                    options=options,
                    keep_gaps=expected is not None,
                    position=Position(not offset, is_last),
                )
                yield (
                    partial(_parse_range, parse, path, offset, len(data))
                    if by_name
                    else partial(parse, data)
                )
                returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
                line, offset = line + data.count(b"\n") + returns, offset + len(data)
                progress.report("Reading", raw.tell(), path.stat().st_size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from None


def _parse_range(parse: Callable[[bytes], Table], path: Path, offset: int, length: int) -> Table:
    with path.open("rb") as stream:
        stream.seek(offset)
        return parse(stream.read(length))


def _pieces(stream: BufferedIOBase, encoding: str, size: int) -> Iterator[tuple[bytes, bool]]:
    """Whole rows in UTF-8, and whether they are the last. The last piece is never tiny."""
    decoder = codecs.getincrementaldecoder(encoding)()
    rest, ahead = b"", stream.read(size)
    while True:
        data, ahead = ahead, stream.read(size)
        if len(ahead) < size:
            data, ahead = data + ahead, b""
        try:
            data = rest + (
                data if encoding == "utf-8" else decoder.decode(data, not ahead).encode()
            )
        except UnicodeError:
            raise text.undecodable(encoding) from None
        if not ahead:
            yield data, True
            return
        cut = _end_of_last_row(data)
        rest = data[cut:]
        if cut:
            yield data[:cut], False


def _end_of_last_row(data: bytes) -> int:
    """The last line end outside quotes; or, where a stray quote hides that, simply the last."""
    mark = b"\n" if b"\n" in data else b"\r"
    last = cut = data.rfind(mark, 0, len(data) - 1) + 1
    quotes = data.count(b'"', 0, cut) if b'"' in data else 0
    for _ in range(_LINES_BACK):
        if quotes % 2 == 0 and cut:
            return cut
        before = data.rfind(mark, 0, max(cut - 1, 0)) + 1
        quotes, cut = quotes - data.count(b'"', before, cut), before
    return last
