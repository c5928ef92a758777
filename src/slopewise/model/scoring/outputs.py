"""What can be said of each row: prediction, probabilities, interval and each column's part."""

from dataclasses import replace

import numpy as np

from slopewise.errors import InputError
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array

_MOST_CONTRIBUTIONS = 20_000


def predictions(batch: Batch) -> Array:
    target = batch.model.target
    if target.classifies:
        return np.array(target.coded)[batch.scorer.decide(batch.scores)]
    return batch.scores.T if len(target.names) > 1 or target.as_column else batch.scores[0]


def probabilities(batch: Batch) -> Array:
    """Rows by classes, in sorted order."""
    return batch.scorer.probabilities(batch.scores)[batch.model.target.order].T


def contributions(batch: Batch) -> dict[str, Array]:
    """Parts that add up to each row's score: the average row's, and each column's difference.

    For softmax, the score is that of the predicted class.
    """
    model, groups, rows = batch.model, batch.encoder.groups, len(batch.block)
    if len(groups) > _MOST_CONTRIBUTIONS or (
        len(model.target.names) > 1 and not model.target.classifies
    ):
        raise InputError(
            f"Explanations need one target and at most {_MOST_CONTRIBUTIONS:,} columns."
        )
    line = (
        batch.scorer.decide(batch.scores)
        if model.target.family.has_free_shift
        else np.zeros_like(batch.scores[0], int)
    )
    averages = (model.mean - model.centre) * model.coef
    parts = {"baseline": (model.level + averages.sum(axis=1))[line]}
    block = replace(batch.block, offset=None).centred(batch.scorer.centre)
    for group in groups:
        terms = slice(group.terms.start, group.terms.stop)
        own = np.zeros_like(model.coef)
        own[:, terms] = model.coef[:, terms]
        coef = batch.encoder.spread(own)
        used = np.union1d([0], np.flatnonzero(coef.any(axis=0)))
        effect = block.columns(used).times(coef[:, used]) - averages[:, terms].sum(axis=1)[:, None]
        parts[f"contribution_{group.name}"] = effect[line, np.arange(rows)]
    if batch.block.offset is not None:
        parts["offset"] = batch.block.offset[np.arange(rows), line]
    return parts
