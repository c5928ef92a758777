"""Copies of a row, as oversampling and repeated joins make them.

A copy in training gives its twin's answer away, so copies must share a fold, and are no evidence
for a weaker penalty. But where rows are alike by chance, as in a table of a few categories, they
are separate observations.
"""

from dataclasses import replace

from slopewise.data.chunks import Chunk
from slopewise.data.dataset import Dataset
from slopewise.data.row_hashes import TELLING, feature_hashes, target_hashes

_MOST_COPIES = 8  # of the average row; more suggest a rule that few values decide


def original_share(dataset: Dataset) -> float | None:
    """The share of the rows that are no copies. None if rows may be alike by chance.

    Chance would give some pattern several outcomes. Texts have those too, if labels are disputed.
    """
    alike = dataset.likeness
    is_told_apart = alike.mixed <= (1 - TELLING if dataset.text_columns else 0)
    if alike.distinctive and is_told_apart and alike.distinct * _MOST_COPIES >= 1:
        return alike.distinct
    return None


def with_copies_grouped(dataset: Dataset) -> Dataset:
    return replace(
        dataset,
        store=dataset.store.map(_grouped),
        extras=dataset.extras | {"groups"},
        known_surveys=dataset.surveys,
    )


def _grouped(chunk: Chunk) -> Chunk:
    return replace(chunk, groups=feature_hashes(chunk) + target_hashes(chunk))
