"""From bytes to lines of UTF-8, whole or in pieces."""

import codecs
import io
import re
from collections.abc import Iterator

from slopewise.data.reading.unpacking import Content
from slopewise.errors import InputError
from slopewise.support import limits

BOM = codecs.BOM_UTF8
_UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
# Other scripts look most like cp1251, and are then refused as invalid UTF-8. A Western table that
# is nearly all figures would look like it too, if Latin-3 did not score higher on figures.
_CODE_PAGES = ["cp1252", "cp949", "cp1251", "iso8859-3"]
_READ_AS = {"utf-8-sig": "utf-8", "cp1251": "utf-8", "iso8859-3": "cp1252"}
_LINES_BACK = 1000


def find_encoding(start: bytes, usual: str | None) -> str:
    """``usual`` is the code page that a model was given. It takes the place of the others."""
    if start.isascii():  # chardet takes a tenth of a second to load
        return "utf-8"
    import chardet

    found = chardet.detect(
        start,
        max_bytes=len(start) + 1,
        include_encodings=_UNICODE if usual else _UNICODE + _CODE_PAGES,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    return _READ_AS.get(found, found) if found else usual or "utf-8"


def decoded_head(start: bytes, encoding: str, is_whole: bool) -> bytes:
    """The whole lines at the start of a file."""
    try:
        head = codecs.getincrementaldecoder(encoding)("replace").decode(start).encode()
    except UnicodeError:
        raise undecodable(encoding) from None
    return head if is_whole else head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head


def undecodable(encoding: str) -> InputError:
    return InputError(
        f"The file is not valid {encoding} throughout. Name its encoding with --encoding, such as "
        "cp1252 (Western European), cp949 (Korean), cp932 (Japanese) or cp1251 (Cyrillic)."
    )


def to_utf8(data: bytes, encoding: str) -> bytes:
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeError:
        raise undecodable(encoding) from None


def lines_of(data: bytes, start: int = 0) -> Iterator[str]:
    buffer = io.BytesIO(data)
    buffer.seek(start)
    try:
        yield from io.TextIOWrapper(buffer, "utf-8", newline="")
    except UnicodeError:
        raise undecodable("utf-8") from None


def count_lines(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def check_line_lengths(data: bytes, first_line: int = 1) -> None:
    start = 0
    while (stop := start + limits.LINE_BYTES + 1) <= len(data):
        end = data.rfind(b"\n", start, stop)
        end = data.rfind(b"\r", start, stop) if end < 0 else end
        if end < 0:
            line = first_line + count_lines(data[:start])
            raise InputError(
                f"Line {line} is longer than the limit of {limits.LINE_BYTES:,} bytes. A table "
                "has one row on each line.",
                place=f"line {line}",
            )
        start = end + 1


def pieces(
    content: Content, encoding: str, size: int, quoted: bool
) -> Iterator[tuple[bytes, int, bool]]:
    """Whole rows in UTF-8, their first line, and whether they are the last, which are never few.

    ``quoted`` is whether quotation marks may hold a line end.
    """
    decoder = codecs.getincrementaldecoder(encoding)()
    rest, line = b"", 1
    ahead = content.read(size)
    while True:
        # While no line ends, read ever more, or a long one would be copied again and again.
        data, ahead = ahead, content.read(wanted := max(size, len(rest)))
        if len(ahead) < wanted:
            data, ahead = data + ahead, b""
        try:
            data = rest + (
                data if encoding == "utf-8" else decoder.decode(data, not ahead).encode()
            )
        except UnicodeError:
            raise undecodable(encoding) from None
        check_line_lengths(data, line)
        if not ahead:
            yield data, line, True
            return
        cut = _end_of_last_row(data, quoted)
        data, rest = data[:cut], data[cut:]
        if data:
            yield data, line, False
            line += count_lines(data)


def _end_of_last_row(data: bytes, quoted: bool) -> int:
    """The last line end outside quotes; or, where a stray quote hides that, simply the last."""
    mark = b"\n" if b"\n" in data else b"\r"
    last = cut = data.rfind(mark, 0, len(data) - 1) + 1
    quotes = data.count(b'"', 0, cut) if quoted and b'"' in data else 0
    for _ in range(_LINES_BACK):
        if quotes % 2 == 0 and cut:
            return cut
        before = data.rfind(mark, 0, max(cut - 1, 0)) + 1
        quotes, cut = quotes - data.count(b'"', before, cut), before
    return last


def is_fence(line: str) -> bool:
    """The line above or below a table that was copied from Markdown."""
    return re.fullmatch(r"```\w*\s*", line) is not None
