"""One pool of threads for all work on blocks, with BLAS held to one thread beneath it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from contextvars import copy_context
from functools import cache, reduce
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
_KEPT_BYTES = 1 << 23
_local = threading.local()  # ``alone`` marks a thread that must not hand work to the pool


def thread_count() -> int:
    """All usable cores, unless the environment says less. joblib sets the OpenMP variable."""
    for name in ("SLOPEWISE_THREADS", "OMP_NUM_THREADS"):
        setting = os.environ.get(name, "")
        if setting.isdigit() and int(setting) > 0:
            return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    # Keyed by process: a forked child inherits the pool, but none of its threads.
    return ThreadPoolExecutor(
        threads, "slopewise", initializer=lambda: setattr(_local, "alone", True)
    )


class _Gate:
    """No task may outlive the files that it works on, not even one whose future Ctrl-C lost."""

    def __init__(self) -> None:
        self._changed, self._running, self._closed = threading.Condition(), 0, False

    def run(self, function: Callable[[Item], Result], item: Item) -> Result:
        with self._changed:
            if self._closed:
                raise CancelledError
            self._running += 1
        try:
            return function(item)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._running)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], most: int | None = None
) -> Iterator[Result]:
    """Like ``map``, on all threads, with only a few items, or ``most``, in hand at a time."""
    threads = thread_count()
    if threads == 1 or getattr(_local, "alone", False):
        yield from map(function, items)
        return
    pool = _pool(threads, os.getpid())
    waiting: deque[Future[Result]] = deque()
    gate = _Gate()
    try:
        for item in items:
            waiting.append(pool.submit(gate.run, function, item))
            if len(waiting) >= min(2 * threads + 1, most or 2 * threads + 1):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        gate.close()


class _Relay:
    """Each thread takes the next item, and merges whatever results are then next in order."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        items: Sequence[Any],
        merge: Callable[[Any, Any], Any],
        most: int,
    ) -> None:
        self._function, self._items, self._merge, self._most = function, items, merge, most
        self._changed, self._results = threading.Condition(), dict[int, Any]()
        self._taken = self._merged = 0
        self._is_closed = False
        self.total: Any = None
        self.errors: dict[int, Exception] = {}

    def _take(self) -> int | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_closed or self._taken - self._merged < self._most
            )
            if self._is_closed or self._taken == len(self._items):
                return None
            self._taken += 1
            return self._taken - 1

    def _hand_in(self, at: int, result: Any) -> None:
        with self._changed:
            self._results[at] = result
            while self._merged in self._results:
                result = self._results.pop(self._merged)
                self.total = self._merge(self.total, result) if self._merged else result
                self._merged += 1
            self._changed.notify_all()

    def work(self) -> None:
        while (at := self._take()) is not None:
            try:
                self._hand_in(at, self._function(self._items[at]))
            except Exception as error:
                self.errors[at] = error
                self.close()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()


def ordered_total(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """``reduce`` over ``ordered_map``, without waking this thread for each item: it works too."""
    threads = min(thread_count(), len(items))
    if threads == 1 or getattr(_local, "alone", False):
        return reduce(merge, map(function, items))
    relay, gate = _Relay(function, items, merge, 2 * threads + 1), _Gate()
    pool = _pool(thread_count(), os.getpid())
    try:
        for _ in range(threads - 1):  # in this thread's context, which holds NumPy's error state
            pool.submit(copy_context().run, gate.run, _Relay.work, relay)
        _local.alone = True
        relay.work()
    finally:
        _local.alone = False
        relay.close()
        gate.close()
    if relay.errors:
        raise relay.errors[min(relay.errors)]
    total: Result = relay.total
    return total


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be found too)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def _reuse_freed_memory() -> None:
    """glibc hands freed memory back at once, until it has seen a larger allocation come and go.

    Each pass would then fault its temporary arrays in anew: a quarter of a middling fit's time.
    """
    np.empty(_KEPT_BYTES, np.uint8)


class _SerialBlas(ContextDecorator):
    """Threaded BLAS rounds differently for each thread count, and would fight the pool.

    The setting belongs to the process, so only the last of overlapping fits restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._before: list[int] = []

    def __enter__(self) -> None:
        _reuse_freed_memory()
        with self._lock:
            if self._users == 0:
                self._before = [library.get_num_threads() for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                for library, threads in zip(_blas_libraries(), self._before, strict=True):
                    library.set_num_threads(threads)


serial_blas = _SerialBlas()


@contextmanager
def on_one_thread() -> Iterator[None]:
    """For work that someone else has already spread over the cores."""
    before, _local.alone = getattr(_local, "alone", False), True
    try:
        with serial_blas:
            yield
    finally:
        _local.alone = before
