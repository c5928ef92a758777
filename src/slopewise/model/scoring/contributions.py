"""Each column's part of a row's score."""

from dataclasses import replace

import numpy as np

from slopewise.errors import InputError
from slopewise.model.scoring.batch import Batch
from slopewise.support.arrays import Array
from slopewise.terms.designs.table_design import texts_of

_MOST_CONTRIBUTIONS = 20_000


def contributions(batch: Batch, words: bool = False) -> dict[str, Array]:
    """Parts that add up to each row's score: the average row's, and each column's difference.

    For softmax, the score is that of the predicted class.
    """
    model, groups, rows = batch.model, batch.design.groups, len(batch.block)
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
    block = replace(batch.encoded(batch.block), offset=None).centred(batch.scorer.centre)
    for group in groups:
        terms = slice(group.coefs.start, group.coefs.stop)
        own = np.zeros_like(model.coef)
        own[:, terms] = model.coef[:, terms]
        coef = batch.design.spread(own)
        used = np.union1d([0], np.flatnonzero(coef.any(axis=0)))
        effect = block.columns(used).times(coef[:, used]) - averages[:, terms].sum(axis=1)[:, None]
        parts[f"contribution_{group.name}"] = effect[line, np.arange(rows)]
    if batch.block.offset is not None:
        parts["offset"] = batch.block.offset[np.arange(rows), line]
    if words and texts_of(batch.design):
        from slopewise.model.scoring.row_words import row_words

        parts |= row_words(batch, line)
    return parts
