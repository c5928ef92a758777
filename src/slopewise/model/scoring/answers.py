"""An estimator's answers, in the kind of array that it was asked in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from slopewise.engine.blocks.device import DeviceRows
from slopewise.model.scoring import outputs
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array

Answer = Callable[[Batch], Array]


def _scores(batch: Batch) -> tuple[Any, Any]:
    """The array namespace, and the scores for ``classes_[1]`` or for each class or target."""
    rows, sign = batch.block.dense, 1 if batch.model.target.positive else -1
    if not isinstance(rows, DeviceRows):
        return np, batch.scores if sign == 1 else -batch.scores
    xp, scores = (
        rows.device.xp,
        DeviceRows(rows.values, batch.scorer.centre).device_scores(batch.scorer.coef),
    )
    if batch.block.offset is not None:
        scores = scores + rows.device.put(batch.block.offset.T)
    if not xp.all(xp.isfinite(scores)):
        batch.check()
    return xp, sign * scores


def decision_function(batch: Batch) -> Array:
    scores = _scores(batch)[1]
    return scores[0, :] if scores.shape[0] == 1 and not batch.model.target.as_column else scores.T


def predict(batch: Batch) -> Array:
    rows, target = batch.block.dense, batch.model.target
    if not target.classifies:
        return decision_function(batch)
    if not isinstance(rows, DeviceRows) or isinstance(
        target.classes[0], str
    ):  # devices hold no text
        return outputs.predictions(batch)
    xp, scores = _scores(batch)
    if target.family.has_free_shift:
        codes = xp.argmax(scores, axis=0)
    else:
        codes = xp.astype(
            scores[0, :] * (1 if target.positive else -1) > batch.scorer.cut, xp.int64
        )
    return xp.take(rows.device.put(np.array(target.coded)), codes)


def predict_proba(batch: Batch) -> Array:
    xp, scores = _scores(batch)
    return batch.model.target.family.link.mean(
        xp.concat([-scores, scores]) if scores.shape[0] == 1 else scores, xp
    ).T


def predict_log_proba(batch: Batch) -> Array:
    xp, scores = _scores(batch)
    if scores.shape[0] == 1:
        against = xp.concat([scores, -scores])
        return -xp.logaddexp(xp.zeros_like(against), against).T
    shifted = scores - xp.max(scores, axis=0)
    return (shifted - xp.log(xp.sum(xp.exp(shifted), axis=0))).T


def by_partition(answer: Answer, open_batch: Callable[[Any], Batch], X: Any, like: Array) -> Any:
    """A lazy Dask array. ``like`` is an empty answer."""
    import dask
    import dask.array

    X = X if hasattr(X, "columns") else X.rechunk({1: -1})
    parts = np.ravel(X.to_delayed()) if hasattr(X, "chunks") else X.to_delayed()
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(parts)
    task = dask.delayed(lambda part: answer(open_batch(part)))
    pieces = [
        dask.array.from_delayed(task(part), (size, *like.shape[1:]), like.dtype)
        for part, size in zip(parts, sizes, strict=True)
    ]
    return dask.array.concatenate(pieces)
