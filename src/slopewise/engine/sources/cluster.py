"""Items that Dask workers make and keep. Each is made by a task, so a lost one is made again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import itemgetter
from typing import Any, Self, TypeVar

import dask
from distributed import futures_of

from slopewise.engine.sources.source import add
from slopewise.engine.sources.stores import Change, Store, apply_all
from slopewise.support.threads import on_one_thread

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

    def each(self, function: Callable[[Any], Result]) -> Iterator[Result]:
        task = _task(*self.changes, function)
        return (task(handle).compute() for handle in self.handles)

    def total(self, function: Callable[[Any], Result]) -> Result:
        """Merged on the workers, in a tree that depends only on the number of partitions."""
        work = partial(_call, partial(apply_all, (*self.changes, function)))
        futures = [future for handle in self.handles for future in futures_of(handle)]
        if futures:  # going straight to the client skips building a graph
            client = futures[0].client
            level, merge = (
                client.map(work, futures, pure=False),
                partial(client.submit, _merge, pure=False),
            )
        else:
            level, merge = (
                list(map(dask.delayed(work, pure=False), self.handles)),
                dask.delayed(_merge, pure=False),
            )
        while len(level) > 1:
            level = [merge(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
        merged: Result = level[0].result() if futures else level[0].compute()
        return merged
