"""Where the data's parts come from, and where they are kept: in memory, on disk or on a cluster."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slopewise.data.arguments import Arguments
from slopewise.data.dataset import MemoryStore
from slopewise.data.loading.gathering import PARTS, GatheringStore
from slopewise.data.loading.summaries import Given
from slopewise.data.options import Request
from slopewise.data.reading.files import input_files
from slopewise.data.reading.options import Expectation, ReadOptions
from slopewise.engine.sources.stores import DiskStore, Store
from slopewise.errors import InputError
from slopewise.support.inputs import is_dask, is_frame, is_path
from slopewise.support.notes import quote
from slopewise.support.system.memory import Budget
from slopewise.terms.designs.matrix_design import MatrixDesign, far_columns
from slopewise.terms.designs.matrix_input import to_matrix

if TYPE_CHECKING:
    from slopewise.data.reading.tables.table import Table

_CLUSTER_PART_BYTES = 1 << 26
_READ_WHOLE_BYTES = 1 << 27  # of text, which takes five times as much memory


@dataclass(frozen=True, eq=False)
class Route:
    parts: Callable[[], Iterator[Any]]  # each is, or on a cluster will be, a maker of ``Given``
    store: Store
    matrix: MatrixDesign | None = None  # where the parts are plain numbers


@contextlib.contextmanager
def route_of(data: Any, arguments: Arguments | None, request: Request) -> Iterator[Route]:
    """Temporary files and the connection to a cluster end with the block, however it is left."""
    with contextlib.ExitStack() as stack:
        if request.scheduler is not None:
            if not (is_dask(data) or (is_path(data) and input_files(data))):
                raise InputError(
                    "A cluster needs files that its workers can read, or a Dask dataframe."
                )
            stack.enter_context(_connect(request.scheduler))
        if is_dask(data):
            yield _on_dask(data, arguments)
        elif is_path(data):
            yield _from_files(stack.enter_context(local_files(data)), request, stack)
        else:
            yield _in_memory(data, arguments, request)


def _in_memory(data: Any, arguments: Arguments | None, request: Request) -> Route:
    named = [name for name in ("text", "random") if getattr(request.table, name) is not None]
    if arguments is not None and not is_frame(data):
        if named:
            raise InputError(f"{named[0]} names columns, so X must be a dataframe.")
        return _of_matrix(data, None, arguments)
    from slopewise.data.reading.formats.frames import is_plain_numbers
    from slopewise.data.reading.read import read_table
    from slopewise.data.reading.values.column_types import Typist
    from slopewise.data.typed import TypedTable

    table = read_table(data, request.reading)
    if arguments is not None:
        _check_shape((table.rows, len(table.columns)))
        if is_plain_numbers(table) and request.table.absorb is None and not named:
            if not hasattr(data, "iloc"):
                data = np.array([column.to_numpy() for column in table.columns.values()]).T
            return _of_matrix(data, tuple(table.columns), arguments)
    given = Given(table, arguments, TypedTable(Typist(table, request.reading)))
    return Route(lambda: iter([lambda: given]), MemoryStore())


def _of_matrix(data: Any, names: tuple[str, ...] | None, arguments: Arguments) -> Route:
    matrix = to_matrix(data)
    _check_shape(matrix.shape)
    design = MatrixDesign(matrix.shape[1], names).for_input(matrix, far_columns(matrix))
    return Route(lambda: iter([partial(Given, matrix, arguments)]), MemoryStore(), design)


def _check_shape(shape: tuple[int, ...]) -> None:
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if not size:
            raise InputError(
                f"X has 0 {what} (shape={tuple(shape)}) while a minimum of 1 is required."
            )


def _on_dask(data: Any, arguments: Arguments | None) -> Route:
    from slopewise.data.loading.dask_parts import is_array, paired_parts
    from slopewise.engine.sources.cluster import ClusterStore

    if is_array(data) and (arguments is None or data.ndim != 2):
        raise InputError("A Dask array must be rows by columns, and go to an estimator with y.")
    parts = paired_parts(data, arguments)
    return Route(
        parts.__iter__, ClusterStore(), MatrixDesign(data.shape[1]) if is_array(data) else None
    )


def _from_files(files: list[Path], request: Request, stack: contextlib.ExitStack) -> Route:
    from slopewise.data.reading.parts import parts_of
    from slopewise.data.reading.sizing import check_whole_files, must_stream

    budget, reading = request.budget or Budget.of(None), request.reading
    if request.scheduler is not None:
        from slopewise.engine.sources.cluster import ClusterStore

        paths = [path.absolute() for path in files]
        named = parts_of(paths, reading, _CLUSTER_PART_BYTES, by_name=True)
        return Route([partial(_given, part) for part in named].__iter__, ClusterStore())
    check_whole_files(files, reading, budget.whole)
    if not must_stream(files, reading, budget.for_words().size):
        return _held_in_memory(files, request)
    from slopewise.data.planning.prose import may_hold_text

    if may_hold_text(files, request):
        budget = budget.for_words()
    elif not must_stream(files, reading, budget.size):
        return _held_in_memory(files, request)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slopewise-")))
    return Route(
        lambda: (partial(_given, part) for part in parts_of(files, reading, budget.piece_bytes)),
        DiskStore(spare_bytes=budget.size / 4, folder=folder, at_once=budget.pieces_at_once),
    )


def _held_in_memory(files: list[Path], request: Request) -> Route:
    from slopewise.data.reading.parts import parts_of
    from slopewise.data.reading.sizing import are_delimited

    size = sum(path.stat().st_size for path in files if path.is_file())
    if size <= _READ_WHOLE_BYTES or not are_delimited(files, request.reading):
        return _in_memory(files, None, request)
    parts = partial(parts_of, files, request.reading, size // PARTS)
    return Route(lambda: (partial(_given, part) for part in parts()), GatheringStore())


def _given(part: Callable[[], "Table"]) -> Given:
    return Given(part())


@contextlib.contextmanager
def local_files(data: Any) -> Iterator[list[Path]]:
    """Standard input and pipes are copied to a file first, so that their size is known."""
    files = input_files(data)
    if files and not files[0].is_fifo():
        yield files
        return
    if not files and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    with tempfile.TemporaryDirectory(prefix="slopewise-") as folder:
        copy = Path(folder) / "input"
        with (
            copy.open("wb") as stream,
            files[0].open("rb") if files else contextlib.nullcontext(sys.stdin.buffer) as piped,
        ):
            shutil.copyfileobj(piped, stream)
        yield [copy]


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
) -> Iterator["Table"]:
    """New data for a model: as one table if that fits, and otherwise part by part."""
    from slopewise.data.reading.parts import parts_of
    from slopewise.data.reading.read import read_table
    from slopewise.data.reading.sizing import check_whole_files, must_stream

    is_files = isinstance(data, list) and bool(data) and isinstance(data[0], Path)
    if is_files:
        check_whole_files(data, reading, budget.whole)
    if is_files and must_stream(data, reading, budget.size):
        yield from (part() for part in parts_of(data, reading, budget.piece_bytes, expected))
    else:
        yield read_table(data, reading, expected)
