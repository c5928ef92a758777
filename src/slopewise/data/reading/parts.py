"""Files of any size, as parts that can each be read alone: in any thread, or on any worker."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from slopewise.data.reading.delimited import text
from slopewise.data.reading.delimited.lines import pieces
from slopewise.data.reading.formats import columnar, json_records
from slopewise.data.reading.formats.detection import FileFormat, Identity, identify
from slopewise.data.reading.formats.partitions import partition_values, with_partition
from slopewise.data.reading.layout.grid import Position
from slopewise.data.reading.layout.joining import from_file
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.read import checked, encoding_in_words, noting, read_file
from slopewise.data.reading.tables.table import Table
from slopewise.data.reading.unpacking import unpacked
from slopewise.support.system import progress

TableMaker = Callable[[], Table]
Parser = Callable[[bytes], Table]
_COLUMNAR = {
    FileFormat.PARQUET: columnar.parquet_readers,
    FileFormat.FEATHER: columnar.feather_readers,
}


@dataclass(frozen=True, eq=False)
class Part:
    read: TableMaker
    file: str | None = None  # for messages, where there are several
    partition: dict[str, Any] = field(default_factory=dict)  # the columns that its folders name

    def __call__(self) -> Table:
        return with_partition(from_file(self.read, self.file), self.partition)


def parts_of(
    files: list[Path],
    options: ReadOptions,
    size: int,
    expected: Expectation | None = None,
    by_name: bool = False,
) -> Iterator[Part]:
    """``by_name`` makes parts that name their rows' place in a file instead of holding them."""
    partitions = partition_values(files, expected)
    for done, path in enumerate(files):
        name = str(path) if len(files) > 1 else None
        readers = _readers(path, options, size, expected, by_name)
        while (reader := from_file(partial(next, readers, None), name)) is not None:
            if len(files) > 1:
                progress.report("Reading", done, len(files))
            yield Part(partial(checked, reader, options, expected), name, partitions[done])


def _readers(
    path: Path, options: ReadOptions, size: int, expected: Expectation | None, by_name: bool
) -> Iterator[TableMaker]:
    identity = identify(path, options, expected)
    kind, is_packed = identity.format, identity.is_packed
    is_text = kind in (FileFormat.TEXT, FileFormat.JSON_LINES)
    is_small = not is_packed and path.stat().st_size <= size
    can_be_named = not is_packed and identity.encoding == "utf-8"
    if kind in _COLUMNAR and not is_packed:
        yield from _COLUMNAR[kind](path, size, expected.names if expected else (), by_name)
    elif is_text and not is_small and (can_be_named or not by_name):
        yield from _text_readers(path, identity, options, size, expected, by_name)
    else:
        yield partial(read_file, path, options, expected)


def _text_readers(
    path: Path,
    identity: Identity,
    options: ReadOptions,
    size: int,
    expected: Expectation | None,
    by_name: bool,
) -> Iterator[TableMaker]:
    is_json = identity.format is FileFormat.JSON_LINES
    form = None
    offset = 0
    with unpacked(path) as content:
        assumed = (*content.assumed, *encoding_in_words(identity))
        for data, line, is_last in pieces(content, identity.encoding, size, quoted=not is_json):
            position = Position(is_first=not offset, is_last=is_last)
            if position.is_first and is_last:
                yield partial(read_file, path, options, expected)
                return
            parse: Parser
            if is_json:
                names = _keys(path, path.stat().st_mtime_ns, identity.encoding, size)
                parse = partial(
                    json_records.read_lines,
                    skip_bad_rows=options.skip_bad_rows,
                    first_line=line,
                    names=names,
                )
            else:
                # The head may end inside the first row, if that is very long.
                form = form or text.find_format(
                    max(identity.head, data, key=len), options, expected
                )
                parse = partial(
                    text.parse,
                    form=_form_from(form, offset, line),
                    options=options,
                    keep_gaps=expected is not None,
                    position=position,
                )
            parse = partial(_parse_noting, parse, assumed)
            if by_name:
                yield partial(_parse_range, parse, path, offset, len(data))
            else:
                yield partial(parse, data)
            offset += len(data)
            if not content.raw.closed:
                progress.report("Reading", content.raw.tell(), content.stored_size)


def _form_from(form: text.TextFormat, offset: int, line: int) -> text.TextFormat:
    """For the piece that starts at this byte and line. The rows may start in a later piece."""
    if not offset:
        return form
    layout = replace(form.layout, first_line=max(line, form.layout.first_line or 1))
    return replace(form, start=max(form.start - offset, 0), layout=layout, comments=0)


@lru_cache(maxsize=64)
def _keys(path: Path, modified: int, encoding: str, size: int) -> tuple[str, ...]:
    """Of all the records, since any of them may be the first to have one."""
    names: dict[str, Any] = {}
    with unpacked(path) as content:
        for data, _, _ in pieces(content, encoding, size, quoted=False):
            names |= dict.fromkeys(json_records.read_lines(data, skip_bad_rows=True).columns)
    return tuple(names)


def _parse_noting(parse: Parser, assumed: tuple[str, ...], data: bytes) -> Table:
    return noting(parse(data), *assumed)


def _parse_range(parse: Parser, path: Path, offset: int, length: int) -> Table:
    with path.open("rb") as stream:
        stream.seek(offset)
        return parse(stream.read(length))
