"""What the rows' weights stand for. It is decided on all the rows, and holds in every fold.

Weights say how much a row counts, not how much evidence there is. So they are sampling weights,
whose scale changes nothing, unless the user says otherwise or the rows are a frequency table.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.families.responses import Response
from slopewise.fitting.spec.spec import Spec
from slopewise.support.arrays import Array
from slopewise.support.notes import Note

_WHOLE_SAMPLING = Note(
    "weights",
    "The weights are taken as sampling weights. If each counts repeats of its row, pass "
    'weight_kind="counts".',
)


def weight_kind(dataset: Dataset, spec: Spec) -> str | None:
    """None where there are no weights, and nothing was said of them."""
    dataset = dataset.whole
    if spec.weight_kind or dataset.weights == "none":
        return spec.weight_kind
    return "counts" if dataset.weights == "whole" and dataset.is_frequency_table else "sampling"


def kind_for_errors(dataset: Dataset, spec: Spec) -> str:
    """Asked for R's errors, the weights are read as ``lm`` and ``glm`` read them."""
    kind, usual = weight_kind(dataset, spec), dataset.target.family.response.weight_kind
    if kind is None or (spec.errors == "classic" and not spec.weight_kind):
        return usual
    is_quasi = spec.errors == "quasi" and kind == "sampling" and not spec.weight_kind
    return "precision" if is_quasi else kind


def weighed(dataset: Dataset, spec: Spec) -> tuple[Dataset, list[Note]]:
    """Counts are marked. Sampling weights get a mean of 1; if all are alike, there are none."""
    if dataset.weights == "none" or kind_for_errors(dataset, spec) != "sampling":
        are_counts = dataset.weights != "none" and weight_kind(dataset, spec) == "counts"
        return replace(dataset, are_counts=are_counts), []
    response = dataset.target.family.response
    rows, total, lows, highs = np.array(dataset.store.total(partial(_tally, response))).T
    if not rows.any():
        return dataset, []
    is_even = bool(highs.max() <= lows.min() * (1 + 1e-12))
    mean = float(total.sum() / rows.sum())
    is_doubtful = dataset.weights == "whole" and not spec.weight_kind
    scaled = replace(
        dataset,
        store=dataset.store.map(partial(_evened, response) if is_even else partial(_over, mean)),
        weights="none" if is_even else "fractional",
        weight_unit=mean,
        known_surveys=dataset.known_surveys and None,
    )
    return scaled, [_WHOLE_SAMPLING] if is_doubtful else []


def _tally(response: Response, chunk: Chunk) -> list[Array]:
    weights = (chunk.weights / response.trials(chunk.target))[chunk.weights > 0]
    ends = weights.min(initial=np.inf), weights.max(initial=0)
    return [np.array([len(weights), weights.sum(), *ends])]


def _over(mean: float, chunk: Chunk) -> Chunk:
    return replace(chunk, weights=chunk.weights / mean)


def _evened(response: Response, chunk: Chunk) -> Chunk:
    return replace(chunk, weights=(chunk.weights > 0) * response.trials(chunk.target))
