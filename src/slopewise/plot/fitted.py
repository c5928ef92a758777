"""The report's figures.

Those of quality use ``X`` and ``y`` if they are given, and else the fit's own held-out rows, or
failing that its training rows.
"""

from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes

from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.estimators import Estimator
from slopewise.estimators.training import training_data
from slopewise.fitting.estimation.paths import Path
from slopewise.fitting.learning_curve import learning_curve as losses_by_rows
from slopewise.inference.evaluation import Evaluation, evaluate
from slopewise.inference.metrics import ClassSums, ErrorSums
from slopewise.inference.metrics.deviance import DevianceSums
from slopewise.plot.axes import closed, opened
from slopewise.reporting import effects
from slopewise.reporting.averages import Averages
from slopewise.reporting.figures import checks, quality
from slopewise.reporting.figures import effects as of_effects
from slopewise.reporting.figures import model as of_model
from slopewise.reporting.figures import shapes as of_shapes
from slopewise.reporting.figures.style import PALETTE
from slopewise.reporting.parts import is_flexible
from slopewise.reporting.shapes import shapes
from slopewise.support.notes import unknown, warn

Sums = TypeVar("Sums", bound=ClassSums | ErrorSums)
_NO_ROWS = "A saved model keeps no rows, nor does a fit of a large array: see diagnostics."


def _evaluated(model: Estimator, X: Any, y: Any) -> Evaluation:
    evaluation = evaluate(model.training_.model, X, Arguments(y=y), ReadOptions())
    warn(evaluation.notes)
    return evaluation


def _sums(kind: type[Sums], model: Estimator, X: Any, y: Any) -> Sums:
    trained = model.training_
    sums = (trained.held_out or trained.train) if X is None else _evaluated(model, X, y).sums
    if sums is None:
        raise InputError("This model keeps no predictions to draw. Pass X and y, or a table.")
    if not isinstance(sums, kind):
        raise InputError(f"This figure is not for a {trained.model.target.family.name} model.")
    return sums


def importance(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """How much each column moves the linear predictor."""
    fitted, sample = model.training_.model, model.training_.sample
    return closed(of_model.importance(opened(ax), fitted, Averages(fitted, sample)))


def effect(
    model: Estimator,
    column: str,
    by: str | None = None,
    *,
    X: Any = None,
    y: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction as one column varies, for a few values of ``by``: its partial dependence.

    It is averaged over the training rows, or over ``X`` and ``y`` as ``evaluate`` takes them. A
    loaded model has no rows, so without ``X`` the other columns are at their average. For a
    flexible fit without ``by`` or ``X``, it is one part of the fit, named as in the summary.
    """
    fitted = model.training_.model
    if is_flexible(fitted) and by is None and X is None:
        found = {shape.name: shape for shape in shapes(fitted)}
        found |= {" & ".join(x.name for x in one.sides[::-1]): one for one in found.values()}
        if column in found:
            return closed(of_shapes.draw(opened(ax), fitted, found[column]))
        if column not in fitted.design.inputs:
            raise unknown("column or pair", column, found)
    averages = Averages(
        fitted, model.training_.sample if X is None else _evaluated(model, X, y).sample
    )
    return closed(of_effects.effect(opened(ax), averages, effects.effect(averages, column, by)))


def cost_history(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The cost after each epoch of a descent, or each step of the exact solver."""
    return closed(of_model.cost_history(opened(ax), model.training_.model))


def confusion_matrix(
    model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """The rows of each actual class, by their predicted class."""
    target = model.training_.model.target
    return closed(
        quality.confusion_matrix(opened(ax), target, _sums(ClassSums, model, X, y).figures(target))
    )


def calibration(model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often a class came about, against its stated probability."""
    target = model.training_.model.target
    return closed(
        quality.calibration(opened(ax), target, _sums(ClassSums, model, X, y).figures(target))
    )


def roc(model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The true against the false positive rate, over all thresholds."""
    target = model.training_.model.target
    return closed(quality.roc(opened(ax), target, _sums(ClassSums, model, X, y).rankings(target)))


def precision_recall(
    model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Precision against recall, over all thresholds."""
    target = model.training_.model.target
    return closed(
        quality.precision_recall(opened(ax), target, _sums(ClassSums, model, X, y).rankings(target))
    )


def residuals(model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's residual against its prediction."""
    return closed(
        quality.residuals(
            opened(ax), model.training_.model.target, _sums(ErrorSums, model, X, y).points
        )
    )


def predicted_against_actual(
    model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Each row's prediction against its target."""
    points = _sums(ErrorSums, model, X, y).points
    return closed(
        quality.predicted_against_actual(opened(ax), model.training_.model.target, points)
    )


def qq(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The training residuals against normal quantiles."""
    if (found := checks.normal_residuals(model.training_)) is None:
        raise InputError(f"A Q-Q plot needs a linear or Huber model's residuals. {_NO_ROWS}")
    return closed(checks.quantiles(opened(ax), *found))


def leverage(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The training rows' standardised residuals against their leverage."""
    if (points := model.training_.leverages) is None or not len(points.rows):
        raise InputError(f"Leverage needs standard errors, and one linear predictor. {_NO_ROWS}")
    return closed(checks.leverage(opened(ax), model.training_.model, points))


def rates(model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Predicted and actual counts, rates or skewed amounts, by tenths of the predicted rate."""
    sums = _sums(DevianceSums, model, X, y)
    return closed(checks.rates(opened(ax), model.training_.model, sums))


def lift(model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The share of the target that lies in the rows with the highest predicted rates."""
    sums = _sums(DevianceSums, model, X, y)
    return closed(checks.lift(opened(ax), model.training_.model, sums))


def validation_curve(model: Estimator, *, ax: Axes | None = None) -> Axes:
    """The held-out loss at each strength that ``alpha="cv"`` tried."""
    if model.tuning_ is None:
        raise InputError('Only a model fitted with alpha="cv" has a validation curve.')
    return closed(of_model.validation_curve(opened(ax), model.training_.model))


def path(fitted: Estimator | Path, *, ax: Axes | None = None) -> Axes:
    """Coefficients by strength, from ``estimator.path`` or a model fitted with ``alpha="cv"``."""
    if isinstance(fitted, Path):
        # Of a term's lines for several classes, the one that ends largest.
        outputs = np.abs(fitted.coefs[-1]).argmax(axis=0)
        lines = fitted.coefs[:, outputs, np.arange(len(outputs))]
        order = np.argsort(-np.abs(lines[-1]), kind="stable")[:200]
        names = [fitted.terms[at] for at in order[: len(PALETTE)]]
        return closed(of_model.path(opened(ax), fitted.alphas, lines[:, order], names))
    if (tuning := fitted.tuning_) is None or tuning.path is None:
        raise InputError('Pass the result of estimator.path, or a model fitted with alpha="cv".')
    return closed(
        of_model.path(opened(ax), tuning.alphas, tuning.path, tuning.terms, fitted.alpha_)
    )


def learning_curve(
    model: Estimator, X: Any = None, y: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Refits on growing shares of ``X`` and ``y``, unless ``fit`` was given
    ``learning_curve=True``.
    """
    points = model.training_.learning_curve
    if X is not None:
        with training_data(model, X, Arguments(y=y)) as (data, spec):
            points = losses_by_rows(data.dataset, spec)
    if points is None:
        raise InputError("Pass X and y, or call slopewise.fit with learning_curve=True.")
    return closed(of_model.learning_curve(opened(ax), model.training_.model, points))
