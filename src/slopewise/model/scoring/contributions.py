"""Each column's part of a row's score."""

from functools import partial

import numpy as np

from slopewise.engine.blocks import Block
from slopewise.errors import InputError
from slopewise.model.model import Scorer
from slopewise.model.scoring.batch import RUN_ROWS, Batch
from slopewise.support.arrays import Array
from slopewise.terms.designs.design import Design
from slopewise.terms.designs.table_design import texts_of

_MOST_CONTRIBUTIONS = 20_000
_RUN_CELLS = 1 << 18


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
    names = [f"contribution_{name}" for name in dict.fromkeys(group.name for group in groups)]
    owners = _owners(batch.design)
    usual = [np.bincount(owners[batch.design.coef_slots], x, len(names)) for x in averages]
    of_run = partial(_of_run, batch.scorer, owners, np.transpose(usual), line)
    size = max(min(_RUN_CELLS // (1 + batch.design.dense), RUN_ROWS), 16)
    parts |= zip(names, batch.each(of_run, size), strict=True)
    if batch.block.offset is not None:
        parts["offset"] = batch.block.offset[np.arange(rows), line]
    if words and texts_of(batch.design):
        from slopewise.model.scoring.row_words import row_words

        parts |= row_words(batch, line)
    return parts


def _owners(design: Design) -> Array:
    """The number of each slot's column. A slot that no column owns has no coefficient."""
    owners, numbers = np.zeros(design.slots, np.intp), dict[str, int]()
    for group in design.groups:
        own = design.coef_slots[group.coefs.start : group.coefs.stop]
        owners[own] = numbers.setdefault(group.name, len(numbers))
    for term, _, slots in design.placed:  # with its reference and its unseen level
        owners[slots] = numbers[term.group]
    return owners


def _of_run(scorer: Scorer, owners: Array, usual: Array, line: Array, run: Block) -> Array:
    """Columns by rows. Every entry is added once, to its column's part."""
    lines, split = line[run.numbers], run.dense.width
    effects = -usual[:, lines]
    dense = run.centred(scorer.centre).dense.explicit()[1:]
    entries = [(np.arange(1, split)[:, None], np.arange(len(run)), dense)]
    if (scattered := run.scattered) is not None:
        rows = np.repeat(np.arange(len(run)), np.diff(scattered.starts))
        values = np.ones(len(rows)) if scattered.values is None else scattered.values[: len(rows)]
        entries.append((split + scattered.slots[: len(rows)], rows, values))
    for slots, rows, values in entries:
        places, terms = owners[slots] * len(run) + rows, scorer.coef[lines[rows], slots] * values
        effects += np.bincount(places.ravel(), terms.ravel(), effects.size).reshape(effects.shape)
    return effects
