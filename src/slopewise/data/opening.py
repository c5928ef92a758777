"""Decide whether data is read into memory, streamed through disk, or left on a cluster."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slopewise.data.dataset import Opened
from slopewise.data.options import TableOptions
from slopewise.data.reading.files import input_files
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.data.reading.parts import is_libsvm_file, memory_needed, parts_of
from slopewise.data.reading.read import read_table
from slopewise.data.reading.table import Table
from slopewise.data.reading.typist import Typist
from slopewise.data.table import open_table
from slopewise.engine.sources.stores import DiskStore
from slopewise.errors import InputError
from slopewise.families.target import Label
from slopewise.support.inputs import is_dask, is_path
from slopewise.support.memory import Budget
from slopewise.support.notes import quote

_CLUSTER_PART_BYTES = 1 << 26


@contextlib.contextmanager
def _files(data: Any) -> Iterator[list[Path]]:
    """Standard input and pipes are copied to a file first, so that their size is known."""
    files = input_files(data)
    if files and not files[0].is_fifo():
        yield files
        return
    with tempfile.TemporaryDirectory(prefix="slopewise-") as folder:
        copy = Path(folder) / "input"
        with (
            copy.open("wb") as stream,
            files[0].open("rb") if files else contextlib.nullcontext(sys.stdin.buffer) as piped,
        ):
            shutil.copyfileobj(piped, stream)
        yield [copy]


@contextlib.contextmanager
def training_data(
    data: Any,
    options: TableOptions,
    reading: ReadOptions,
    positive: Label | None,
    budget: Budget,
    scheduler: str | None,
) -> Iterator[Opened]:
    """Temporary files and the connection to a cluster end with the block, however it is left."""
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            if not (is_dask(data) or (is_path(data) and input_files(data))):
                raise InputError(
                    "A cluster needs files that its workers can read, or a Dask dataframe."
                )
            stack.enter_context(_connect(scheduler))
        if is_dask(data):
            from slopewise.data.collections import open_frame

            yield open_frame(data, options, reading, positive)
            return
        files = stack.enter_context(_files(data)) if is_path(data) else None
        if files is None or (scheduler is None and not _must_stream(files, budget)):
            yield open_table(Typist(read_table(files or data, reading), reading), options, positive)
            return
        from slopewise.data.streaming import open_parts

        if scheduler is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slopewise-")))
            store: Any = DiskStore(
                spare_bytes=budget.size / 4, folder=folder, at_once=budget.pieces_at_once
            )
            parts = lambda: parts_of(files, reading, budget.piece_bytes)  # noqa: E731
        else:
            from slopewise.engine.sources.cluster import ClusterStore

            store = ClusterStore()
            parts = list(
                parts_of(
                    [path.absolute() for path in files], reading, _CLUSTER_PART_BYTES, by_name=True
                )
            ).__iter__
        yield open_parts(parts, store, options, reading, positive)


def _must_stream(files: list[Path], budget: Budget) -> bool:
    return memory_needed(files) > budget.size and not (len(files) == 1 and is_libsvm_file(files[0]))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('A cluster needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {quote(address)}: {error}") from None
    if not client.nthreads():
        client.close()
        raise InputError(
            f"The scheduler at {address} has no workers. Start one with: dask worker {address}"
        )
    return client


def tables_of(
    data: Any, reading: ReadOptions, expected: Expectation, budget: Budget
) -> Iterator[Table]:
    """New data for a model: as one table if that fits, and otherwise part by part."""
    if not is_path(data):
        yield read_table(data, reading, expected)
        return
    with _files(data) as files:
        if _must_stream(files, budget):
            yield from (part() for part in parts_of(files, reading, budget.piece_bytes, expected))
        else:
            yield read_table(files, reading, expected)
