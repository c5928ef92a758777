"""What can be said of each row: prediction, probabilities, interval and each column's part."""

from dataclasses import replace

import numpy as np

from slopewise.arrays import Array
from slopewise.blocks import Block
from slopewise.checks import check_choice, check_number
from slopewise.errors import InputError
from slopewise.inference.distributions import critical
from slopewise.predicting.batch import Batch

_TILE_CELLS = 1 << 19
_MOST_CONTRIBUTIONS = 20_000


def predictions(batch: Batch) -> Array:
    target = batch.model.target
    if target.classifies:
        return np.array(target.coded)[batch.scorer.decide(batch.scores)]
    return batch.scores.T if len(target.names) > 1 or target.as_column else batch.scores[0]


def probabilities(batch: Batch) -> Array:
    """Rows by classes, in sorted order."""
    return batch.scorer.probabilities(batch.scores)[batch.model.target.order].T


def intervals(batch: Batch, kind: str, level: float | None) -> Array:
    """Lower and upper bounds, by rows, and for a classifier by classes."""
    model, target, statistics = batch.model, batch.model.target, batch.model.record.statistics
    check_choice("The kind of interval", kind, ("confidence", "prediction"))
    if statistics is None or statistics.covariance_root is None or model.record.status.get("held"):
        raise InputError(
            "This model has no intervals. They need an exact fit of one target with standard "
            "errors, at "
            "most 600 parameters, and neither a penalty nor separated classes."
        )
    if kind == "prediction" and target.classifies:
        raise InputError(
            "Prediction intervals are for linear models; ask for a confidence interval."
        )
    level = statistics.level if level is None else level
    check_number("level", level, above=0, below=1)
    root = statistics.covariance_root
    if target.kind == "softmax":
        root = np.pad(root, [(0, 0), (1, 0), (0, 0)])
    slots = model.slot_coefficients(batch.encoder, root[..., 0], root[..., 1:])
    flat, reach = slots.reshape(-1, slots.shape[-1]), critical(level, statistics.df)
    noise = (statistics.figures["sigma"] or 0) ** 2 if kind == "prediction" else 0

    def bounds(block: Block) -> Array:
        scores = batch.scorer.scores(block)
        spread = (
            block.centred(batch.scorer.centre).times(flat).reshape(*slots.shape[:2], len(block))
        )
        if target.kind == "softmax":
            scores, spread = _against_rest(scores, spread)
        half = reach * np.sqrt((spread**2).sum(axis=0) + noise)
        ends = np.stack([scores - half, scores + half])
        if target.kind == "logistic":
            ends = np.concatenate([-ends[::-1], ends], axis=1)[:, target.order]
        return 0.5 + 0.5 * np.tanh(ends / 2) if target.classifies else ends

    batch.check()
    ends = batch.each(bounds, max(16, _TILE_CELLS // len(flat))).transpose(0, 2, 1)
    return ends if target.classifies else ends[..., 0]


def _against_rest(scores: Array, spread: Array) -> tuple[Array, Array]:
    """Each class's log-odds against all others, and by the delta method its root of variance."""
    odds, spreads = np.empty_like(scores), np.empty_like(spread)
    for k in range(len(scores)):
        others = np.arange(len(scores)) != k
        rest = np.logaddexp.reduce(scores[others], axis=0)
        odds[k] = scores[k] - rest
        spreads[:, k] = spread[:, k] - (spread[:, others] * np.exp(scores[others] - rest)).sum(
            axis=1
        )
    return odds, spreads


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
        if model.target.kind == "softmax"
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


def columns(
    batch: Batch, interval: bool = False, level: float | None = None, explain: bool = False
) -> dict[str, Array]:
    """The columns that ``slopewise predict`` writes."""
    target = batch.model.target
    if target.classifies:
        names = [f"probability_{label}" for label in target.classes]
        table = {
            "prediction": predictions(batch),
            **dict(zip(names, probabilities(batch).T, strict=True)),
        }
    else:
        names = (
            [f"prediction_{name}" for name in target.names]
            if len(target.names) > 1
            else ["prediction"]
        )
        table = dict(zip(names, batch.scores, strict=True))
    if interval:
        for kind in ["confidence"] if target.classifies else ["confidence", "prediction"]:
            ends = intervals(batch, kind, level).reshape(2, len(batch.block), -1)
            for name, low, high in zip(
                names if target.classifies else [kind], ends[0].T, ends[1].T, strict=True
            ):
                table |= {f"{name}_low": low, f"{name}_high": high}
    return table | (contributions(batch) if explain else {})
