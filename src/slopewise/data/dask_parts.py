"""The partitions of Dask collections, each with its own rows of the other arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np

from slopewise.data.arguments import Arguments
from slopewise.data.summaries import Given
from slopewise.errors import InputError
from slopewise.support.inputs import is_dask

_SHUFFLES = ("shuffle", "p2p", "hash-join", "hashjoin")


def is_array(data: Any) -> bool:
    return isinstance(data, dask.array.Array)


def partitions(data: Any) -> list[Any]:
    """A frame's ``npartitions`` may differ from their number."""
    if is_array(data):
        return list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().flat)
    return list(data.to_delayed())


def paired_parts(X: Any, arguments: Arguments | None) -> list[Any]:
    """For each partition, a delayed function that returns it as ``Given``."""
    return [
        dask.delayed(_maker)(pair) for pair in paired(X, arguments.given() if arguments else {})
    ]


def _maker(pair: tuple[Any, dict[str, Any]]) -> Callable[[], Given]:
    return partial(_given, *pair)


def _given(X: Any, others: dict[str, Any]) -> Given:
    from slopewise.data.reading.frames import from_frame

    return Given(
        from_frame(X) if hasattr(X, "iloc") else X, Arguments(**others) if others else None
    )


def paired(X: Any, others: dict[str, Any]) -> list[Any]:
    """Each partition of ``X``, delayed, with a dict of the same rows of the others.

    Two graphs over one shuffle need not order the rows alike, so whatever was cut from the same
    frame as ``X`` is joined to it again, and computed with it.
    """
    joined, inside = X, dict[str, Any]()
    for role, values in others.items():
        if _is_cut_from_one_frame(X, values):
            lines = [values] if values.ndim == 1 else [values[name] for name in values.columns]
            names = [f"\0{role}{at}" for at in range(len(lines))]
            joined = joined.assign(**dict(zip(names, lines, strict=True)))
            inside[role] = names[0] if values.ndim == 1 else names
    own = partitions(joined)
    apart = {
        role: _alongside(X, own, values) for role, values in others.items() if role not in inside
    }
    split = dask.delayed(partial(_split, inside, list(getattr(X, "columns", []))))
    return [
        split(part, {role: parts[at] for role, parts in apart.items()})
        for at, part in enumerate(own)
    ]


def _is_cut_from_one_frame(X: Any, values: Any) -> bool:
    if is_array(X) or not is_dask(values) or is_array(values):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(X.expr, values.expr))


def _split(
    inside: dict[str, Any], columns: list[Any], part: Any, apart: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    for role, values in apart.items():
        if (
            hasattr(part, "iloc")
            and hasattr(values, "iloc")
            and not part.index.equals(values.index)
        ):
            raise _unpaired(role)
    others = apart | {role: part[names] for role, names in inside.items()}
    return part[columns] if inside else part, others


def _alongside(X: Any, own: list[Any], values: Any) -> list[Any]:
    """Cut by position."""
    if (
        is_dask(values)
        and (_is_shuffled(X) or _is_shuffled(values))
        and not _is_frame_pair(X, values)
    ):
        raise _unpaired("another argument")
    has_sizes = not is_dask(values) or (is_array(values) and not np.isnan(values.shape[0]))
    if not has_sizes and len(parts := partitions(values)) == len(own):
        return parts
    if is_dask(values) and (_is_shuffled(X) or _is_shuffled(values)):
        raise _unpaired("another argument")
    sizes = X.chunks[0] if is_array(X) else (np.nan,)
    if np.isnan(sizes).any():
        sizes = dask.compute(*map(dask.delayed(len), own))
    if hasattr(values, "to_dask_array"):
        values = values.to_dask_array(lengths=True)
    elif is_dask(values):
        values = values if has_sizes else values.copy().compute_chunk_sizes()
    else:
        values = dask.array.from_array(np.asanyarray(values), asarray=False)
    if values.shape[0] != sum(sizes):
        raise InputError(
            f"X has {sum(sizes):,} rows, but another argument has {values.shape[0]:,}."
        )
    return partitions(values.rechunk({0: tuple(sizes)}))


def _is_frame_pair(X: Any, values: Any) -> bool:
    """Their partitions have indexes, which are compared."""
    return not is_array(X) and not is_array(values)


def _is_shuffled(data: Any) -> bool:
    names = {dask.utils.key_split(key) for key in dict(data.__dask_graph__())}
    return any(
        word in name.lower() for name in names for word in _SHUFFLES if "rechunk" not in name
    )


def _unpaired(role: str) -> InputError:
    return InputError(
        f"The rows of X and of {role} cannot be paired with certainty: they were shuffled or "
        "indexed separately. Pass columns of one Dask dataframe, or persist() it first."
    )
