"""What a model says of each row, in the kind of array that it was asked in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slopewise.engine.blocks.device import DeviceRows
from slopewise.families.responses import TwoClasses
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.support.devices import Device, is_foreign

Answer = Callable[[Batch], Array]


def _by_row(batch: Batch, lines: Array) -> Array:
    return lines[0, :] if lines.shape[0] == 1 and not batch.model.target.as_column else lines.T


def _class_scores(batch: Batch) -> tuple[Any, Any]:
    """In the sorted order of the classes."""
    (xp, scores), target = batch.scores_in_place(), batch.model.target
    family = target.family
    response = TwoClasses().under(family.link) if family.response.has_trials else family.classes
    lines = response.class_scores(scores, xp)
    return xp, lines if target.positive else xp.flip(lines, axis=0)


def decision_function(batch: Batch) -> Array:
    """scikit-learn takes one score to be for ``classes_[1]``, whichever class is positive."""
    if len(batch.model.target.classes) > 2:
        return _class_scores(batch)[1].T
    scores = batch.scores_in_place()[1]
    return _by_row(batch, scores if batch.model.target.positive else -scores)


def predict(batch: Batch) -> Array:
    rows, target = batch.block.dense, batch.model.target
    if not target.classifies:
        xp, scores = batch.scores_in_place()
        return _by_row(batch, target.link.mean(scores, xp))
    labels = np.array(target.coded)
    if not isinstance(rows, DeviceRows) or labels.dtype.kind == "U":  # devices hold no text
        return labels[batch.scorer.decide(batch.scores)]
    xp, scores = batch.scores_in_place()
    return xp.take(rows.device.put(labels), xp.astype(batch.scorer.decide(scores, xp), xp.int64))


def predict_proba(batch: Batch) -> Array:
    xp, scores = _class_scores(batch)
    return batch.model.target.family.class_link.mean(scores, xp).T


def predict_log_proba(batch: Batch) -> Array:
    xp, scores = _class_scores(batch)
    return batch.model.target.family.class_link.log_mean(scores, xp).T


def ask(answer: Answer, batch: Batch, X: Any) -> Array:
    """On the device of ``X``, even where that was read as a table."""
    with batch.on_device():
        found = answer(batch)
    must_move = is_foreign(X) and isinstance(found, np.ndarray) and found.dtype.kind != "U"
    return Device.of(X).put(found) if must_move else found


def by_partition(answer: Answer, open_batch: Callable[[Any], Batch], X: Any) -> Any:
    """A lazy Dask array."""
    import dask
    import dask.array

    from slopewise.data.loading.dask_parts import is_array, partitions, without_rows

    like = answer(open_batch(without_rows(X)))
    parts = partitions(X)
    sizes = X.chunks[0] if is_array(X) else [np.nan] * len(parts)
    task = dask.delayed(lambda part: answer(open_batch(part)))
    pieces = [
        dask.array.from_delayed(task(part), (size, *like.shape[1:]), like.dtype)
        for part, size in zip(parts, sizes, strict=True)
    ]
    return dask.array.concatenate(pieces)
