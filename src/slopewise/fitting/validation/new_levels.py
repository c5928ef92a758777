"""Held-out rows as they would be predicted if their levels were new. No model is fitted again."""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.plan import Plan
from slopewise.data.rows.chunks import Chunk
from slopewise.model import Model
from slopewise.terms.values import Coded

_MANY_LEVELS = 20


def of_many_levels(dataset: Dataset) -> list[str]:
    """The categories that later rows are likely to add to. Where groups are held out, none."""
    if not isinstance(dataset.plan, Plan) or dataset.has("groups"):
        return []
    return [
        feature.name
        for feature, survey in zip(dataset.plan.features, dataset.surveys, strict=True)
        if np.count_nonzero(list(survey.labels.values())) >= _MANY_LEVELS
    ]


def as_new(dataset: Dataset, model: Model, names: list[str]) -> Dataset:
    """The same rows, with a level that the model has not seen in each of these columns."""
    unseen = {name: len(model.design.named[name].levels) for name in names}
    return replace(dataset, store=dataset.store.map(partial(_filled, unseen)))


def _filled(codes: dict[str, int], chunk: Chunk) -> Chunk:
    own = {name: Coded(np.full(len(chunk), code, np.int32), []) for name, code in codes.items()}
    return replace(chunk, columns=chunk.columns | own)
