"""Standard streams that lose nothing in silence, however the process was started."""

import errno
import io
import os
import stat
import sys
from pathlib import Path
from typing import Any, TextIO

from slopewise.errors import InputError


class _Results(io.FileIO):
    """After its first failure it takes no more, or the flush at the exit would fail again."""

    has_failed = False

    def write(self, data: Any) -> int:
        if self.has_failed:
            return len(data)
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            self.has_failed = True
            return self._failed(error, len(data))

    def _failed(self, error: OSError, size: int) -> int:
        if isinstance(error, BrokenPipeError):  # the reader has what it wanted
            raise error
        cause = "it is closed" if error.errno == errno.EBADF else error.strerror
        raise InputError(f"Cannot write to standard output: {cause}.")


class _Messages(_Results):
    def _failed(self, error: OSError, size: int) -> int:
        return size  # there is nowhere to say so, and the work is still wanted


def secure() -> None:
    # A closed stream keeps its number, or the next file to be opened would receive its text.
    for number, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None and (unwritable := os.open(os.devnull, os.O_RDONLY)) != number:
            os.close(unwritable)
    sys.stdout = _reopened(sys.stdout, _Results, 1)
    sys.stderr = _reopened(sys.stderr, _Messages, 2)


def _reopened(stream: TextIO | None, kind: type[_Results], number: int) -> TextIO:
    """Always with a buffer: under PYTHONUNBUFFERED, the rest of a short write would be dropped."""
    if stream is not None and stream.isatty():  # a Windows console is no plain file
        return stream
    buffer = io.BufferedWriter(kind(number, "w", closefd=False))
    encoding = None if stream is None else stream.encoding
    return io.TextIOWrapper(buffer, encoding, line_buffering=kind is _Messages)


def check_apart_from(inputs: list[str | None]) -> None:
    """Results that are appended to an input would spoil it."""
    for path in filter(None, inputs):
        if _is_standard_output(path):
            raise InputError(f"Standard output goes to {path}, which is read. Send it elsewhere.")


def _is_standard_output(path: str) -> bool:
    try:
        own, output = os.fstat(0) if path == "-" else Path(path).stat(), sys.stdout.fileno()
    except (OSError, ValueError):  # one of the two is no file
        return False
    return stat.S_ISREG(own.st_mode) and os.path.samestat(own, os.fstat(output))
