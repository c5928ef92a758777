"""The learning curve: how training and held-out loss change with the number of rows."""

from functools import partial

import numpy as np

from slopewise.data.dataset import Dataset
from slopewise.data.rows.chunks import Chunk
from slopewise.fitting.refusals import check_early
from slopewise.fitting.rows.batches import score
from slopewise.fitting.spec.folds import Folds
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.training import fit_fold, prepared
from slopewise.fitting.validation.cross_validation import CrossValidation
from slopewise.fitting.validation.folds import Split
from slopewise.inference.metrics import Sums
from slopewise.model import Model
from slopewise.support.arrays import Array
from slopewise.support.numerics.hashing import scatter
from slopewise.support.system import progress
from slopewise.support.system.threads import serial_blas

_PERCENTAGES = (10, 20, 35, 50, 75, 100)


@serial_blas
def learning_curve(dataset: Dataset, spec: Spec) -> Array:
    """Lines of: training rows, their loss, and the held-out loss; each a mean over folds."""
    check_early(spec, {"learning_curve": True})
    dataset = prepared(dataset, spec)[0]
    folds, points = spec.held_out or Folds(), []
    validation = CrossValidation.for_figures(dataset, folds)
    for done, percentage in enumerate(_PERCENTAGES):
        progress.report("Learning curve", done, len(_PERCENTAGES))
        fits = validation.fits(partial(_fit_share, spec, percentage, folds.seed + 1))
        found = [(own.rows, own.loss, score(model, test).loss) for (model, own), test in fits]
        if found:
            points.append(np.mean(found, axis=0))
    return np.reshape(points, (-1, 3))


def _fit_share(spec: Spec, percentage: int, seed: int, split: Split) -> tuple[Model, Sums]:
    """With how it does on its own rows."""
    some = split.training.where(partial(_share, percentage, seed))
    model = fit_fold(some, spec)
    return model, score(model, some)


def _share(percentage: int, seed: int, chunk: Chunk) -> Array:
    return scatter(chunk.row_numbers, 100, seed) < percentage
