"""Items that Dask workers make and keep. Each is made by a task, so a lost one is made again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import itemgetter
from typing import Any, Self, TypeVar, cast

import dask
from distributed import futures_of

from slopewise.engine.sources.source import add
from slopewise.engine.sources.stores import Change, Store, apply_all
from slopewise.support.system.threads import on_one_thread

Result = TypeVar("Result")
_FAN_IN = 8


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    with on_one_thread():  # Dask runs a task on each core already
        return function(*arguments)


def _identity(value: Any) -> Any:
    return value


def _merge(*results: Any) -> Any:
    return reduce(add, results)


def _task(*changes: Change) -> Any:
    # Inside a partial, Dask takes the functions as they are instead of searching them for tasks.
    return dask.delayed(partial(_call, partial(apply_all, changes)), pure=False)


@dataclass(frozen=True, eq=False)
class ClusterStore(Store):
    """Uses the current Dask client, or without one Dask's own threads."""

    is_remote = True

    def bind(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """An argument may be a delayed partition."""
        wrapped = [
            one
            if dask.is_dask_collection(one)
            else dask.delayed(partial(_identity, one), pure=False)()
            for one in arguments
        ]
        return dask.delayed(partial(_call, function), pure=False)(*wrapped)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        result: Result = self.bind(function, *arguments).compute()
        return result

    def filled(self, makers: Iterable[Any]) -> tuple[Self, list[Any]]:
        pairs = dask.persist(*makers)
        summaries = dask.compute(*map(_task(itemgetter(1)), pairs))
        return replace(self, handles=pairs, changes=(itemgetter(0),)), list(summaries)

    def map(self, change: Change, *, keep: bool = False) -> Self:
        if not keep:
            return super().map(change)
        return replace(
            self, handles=dask.persist(*map(_task(*self.changes, change), self.handles)), changes=()
        )

    def joined(self, change: Change, join: Callable[[list[Any]], Any], most: int) -> Self:
        """A task takes longer to schedule than to run on so little."""
        items = list(map(_task(*self.changes, change), self.handles))
        groups = (items[at : at + most] for at in range(0, len(items), most))
        return replace(self, handles=dask.persist(*map(_task(join), groups)), changes=())

    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]:
        task = _task(*self.changes, function)
        return (task(handle).compute() for handle in self.handles)

    def total(self, function: Callable[[Any], Result]) -> Result:
        """Merged in a tree that depends only on the number of partitions."""
        work = partial(_call, partial(apply_all, (*self.changes, function)))
        futures = [future for handle in self.handles for future in futures_of(handle)]
        if not futures:
            level = list(map(dask.delayed(work, pure=False), self.handles))
            return cast("Result", _tree(dask.delayed(_merge, pure=False), level).compute())
        # Going straight to the client skips building a graph.
        client = futures[0].client
        submit = partial(client.submit, pure=False)
        groups = []
        for batches in _batches(futures):
            tasks = [
                submit(partial(_each, work, batch), *(futures[at] for at in batch))
                for batch in batches
            ]
            groups.append(tasks)
        if len(groups) == 1:
            return cast("Result", _merge_in_order(*client.gather(groups[0])))
        level = [submit(_merge_in_order, *tasks) for tasks in groups]
        return cast("Result", _tree(partial(submit, _merge), level).result())


def _tree(merge: Callable[..., Any], level: list[Any]) -> Any:
    while len(level) > 1:
        level = [merge(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    return level[0]


def _each(work: Change, numbers: list[int], *items: Any) -> list[tuple[int, Any]]:
    return list(zip(numbers, map(work, items), strict=True))


def _merge_in_order(*batches: list[tuple[int, Any]]) -> Any:
    return _merge(*(result for _, result in sorted(chain(*batches), key=itemgetter(0))))


def _batches(futures: list[Any]) -> Iterator[list[list[int]]]:
    """For each ``_FAN_IN`` partitions in turn, their numbers by the thread that is to take them.

    A task takes milliseconds to schedule, so those that would queue anyway share one.
    """
    if len(futures) == 1:
        yield [[0]]
        return
    client = futures[0].client
    holders, threads = client.who_has(futures), client.nthreads()
    for first in range(0, len(futures), _FAN_IN):
        held: dict[Any, list[int]] = {}
        for at, future in enumerate(futures[first : first + _FAN_IN], first):
            held.setdefault(min(holders.get(future.key) or [at]), []).append(at)
        yield [
            numbers[turn :: threads.get(worker, 1)]
            for worker, numbers in held.items()
            for turn in range(min(threads.get(worker, 1), len(numbers)))
        ]
