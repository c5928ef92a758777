"""The partitions of Dask collections, each with its own rows of the other arguments."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
from dask.task_spec import Task

from slopewise.data.arguments import Arguments
from slopewise.data.loading.summaries import Given
from slopewise.errors import InputError
from slopewise.support.inputs import is_dask

_SHUFFLE = re.compile("shuffle|p2p|hash-?join", re.IGNORECASE)
# Rechunking keeps the order, and a shuffle on disk names its first steps anew in every graph.
_NO_SHUFFLE = re.compile("rechunk|shuffle-partition")


def is_array(data: Any) -> bool:
    return isinstance(data, dask.array.Array)


def without_rows(data: Any) -> Any:
    """Its columns, in memory."""
    if is_array(data):
        return np.zeros((0, data.shape[1]))
    from dask.dataframe.utils import make_meta

    return make_meta(data)


def partitions(data: Any, optimised: bool = True) -> list[Any]:
    """Once optimised, a frame may have fewer than its ``npartitions``."""
    if is_array(data):
        whole_rows = data.rechunk(dict.fromkeys(range(1, data.ndim), -1))
        return list(whole_rows.to_delayed(optimize_graph=optimised).flat)
    return list(data.to_delayed(optimize_graph=optimised))


def paired_parts(X: Any, arguments: Arguments | None) -> list[Any]:
    """For each partition, a delayed function that returns it as ``Given``."""
    return [
        dask.delayed(_maker)(pair) for pair in paired(X, arguments.given() if arguments else {})
    ]


def _maker(pair: tuple[Any, dict[str, Any]]) -> Callable[[], Given]:
    return partial(_given, *pair)


def _given(X: Any, others: dict[str, Any]) -> Given:
    from slopewise.data.reading.formats.frames import from_frame

    return Given(
        from_frame(X) if hasattr(X, "iloc") else X, Arguments(**others) if others else None
    )


def paired(X: Any, others: dict[str, Any]) -> list[Any]:
    """Each partition of ``X``, delayed, with a dict of the same rows of the others."""
    if not others:
        return [dask.delayed(_pair)([], part) for part in partitions(X)]
    shuffles = _shuffles(X)
    for role, values in others.items():
        if _shuffles(values) != shuffles:
            raise _unpaired(role)
    pair = partial(_pair, list(others))
    if shuffles:
        # Two runs of a shuffle need not order the rows alike, and optimising gives each its own.
        lines = [partitions(one, optimised=False) for one in (X, *others.values())]
        if len(set(map(len, lines))) > 1:
            raise _unpaired("another argument")
    elif all(_is_cut_from_one_frame(X, values) for values in others.values()):
        unchanged = {"align_dataframes": False, "enforce_metadata": False, "meta": (None, object)}
        return partitions(X.map_partitions(pair, *others.values(), **unchanged))
    else:
        own, sizes = _measured(X)
        lines = [own, *(_cut(values, sizes) for values in others.values())]
    return [dask.delayed(pair)(*parts) for parts in zip(*lines, strict=True)]


def _pair(roles: list[str], X: Any, *others: Any) -> tuple[Any, dict[str, Any]]:
    given = dict(zip(roles, others, strict=True))
    for role, values in given.items():
        are_indexed = hasattr(X, "iloc") and hasattr(values, "iloc")
        if len(values) != len(X) or (are_indexed and not X.index.equals(values.index)):
            raise _unpaired(role)
    return X, given


def _is_cut_from_one_frame(X: Any, values: Any) -> bool:
    if is_array(X) or not is_dask(values) or is_array(values):
        return False
    if X.divisions != values.divisions:
        return False
    return not set(X.__dask_graph__()).isdisjoint(values.__dask_graph__())


def _measured(data: Any) -> tuple[list[Any], tuple[int, ...]]:
    """The partitions and their lengths, which may cost a pass."""
    parts = partitions(data)
    if is_array(data) and not np.isnan(data.shape[0]):
        return parts, data.chunks[0]
    return parts, dask.compute(*map(dask.delayed(len), parts))


def _cut(values: Any, sizes: tuple[int, ...]) -> list[Any]:
    """Partitions of these lengths, by position."""
    if is_dask(values):
        parts, lengths = _measured(values)
    else:
        parts, lengths = [np.asanyarray(values)], (len(values),)
    if sum(lengths) != sum(sizes):
        raise InputError(f"X has {sum(sizes):,} rows, but another argument has {sum(lengths):,}.")
    if lengths == sizes:
        return parts
    edges, ends = np.cumsum([0, *lengths]), np.cumsum(sizes)
    if not is_dask(values):
        return np.split(parts[0], ends[:-1])
    cuts = []
    for start, end in zip(ends - sizes, ends, strict=True):
        first = min(int(np.searchsorted(edges, start, "right")), len(parts)) - 1
        last = max(int(np.searchsorted(edges, end)), first + 1)
        rows = slice(start - edges[first], end - edges[first])
        cuts.append(dask.delayed(_rows)(rows, *parts[first:last]))
    return cuts


def _rows(rows: slice, *parts: Any) -> Any:
    return np.concatenate(parts)[rows]


def _shuffles(data: Any) -> set[str]:
    """The steps still to be run that move rows between partitions in no set order."""
    if not is_dask(data):
        return set()
    names = {
        str(key[0])
        for key, task in dict(data.__dask_graph__()).items()
        if isinstance(key, tuple) and isinstance(task, Task | tuple)
    }
    return {name for name in names if _SHUFFLE.search(name) and not _NO_SHUFFLE.search(name)}


def _unpaired(role: str) -> InputError:
    return InputError(
        f"The rows of X and of {role} cannot be paired with certainty: they were shuffled, "
        "filtered or indexed separately. Pass columns of one Dask dataframe, or persist() it first."
    )
