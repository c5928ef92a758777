"""What all estimators share."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from slopewise.data.arguments import Arguments
from slopewise.data.reading.options import ReadOptions
from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError, SlopewiseWarning, UnavailableError
from slopewise.estimators.analyses import Analyses
from slopewise.estimators.costs import Costs
from slopewise.estimators.incremental import Incremental
from slopewise.estimators.outputs import Outputs
from slopewise.estimators.reading import offset_and_options
from slopewise.estimators.selection import selection_fault
from slopewise.estimators.several import columns_for, shared_design, side_by_side
from slopewise.estimators.training import training_data, with_exposure
from slopewise.fitting import refusals
from slopewise.fitting.estimation import paths
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.state import State
from slopewise.fitting.training import Trained, train
from slopewise.fitting.validation.cross_validation import LARGE_ROWS
from slopewise.inference.analyses.intervals import for_intervals, intervals
from slopewise.inference.analyses.prediction_intervals import prediction_intervals
from slopewise.inference.evaluation import Evaluation, evaluate_each
from slopewise.model import Model, Result, Tuning
from slopewise.model.scoring import answers
from slopewise.model.scoring.batch import Batch
from slopewise.model.scoring.contributions import contributions
from slopewise.model.scoring.data import open_batch, open_batches
from slopewise.model.scoring.serving import one_row
from slopewise.options.conflicts import PATH
from slopewise.reporting.several import merged_figures, merged_notes, name_of
from slopewise.support.arrays import Array
from slopewise.support.checks import check_choice, check_number, check_whole
from slopewise.support.inputs import check_finite, is_dask, is_frame, to_numbers
from slopewise.support.notes import listing, warn
from slopewise.support.system.threads import serial_blas
from slopewise.terms.designs.matrix_design import MatrixDesign


@dataclass(eq=False, repr=False)
class Estimator(Incremental, Analyses, Costs, Outputs):
    alpha: float | str = "auto"
    _: KW_ONLY
    link: str | None = None
    l1_ratio: float = 0.0
    scale: str = "auto"
    fit_intercept: bool = True
    flexible: bool = False
    increasing: Any = None
    decreasing: Any = None
    bounds: Any = None
    pairs: Any = None
    group_lasso: bool = False
    solver: str | GradientDescent = "auto"
    penalty_factor: Any = None
    cv: Any = 5
    cv_rule: str = "best"
    scoring: str | None = None
    errors: str | None = "auto"
    level: float = 0.95
    weight_kind: str | None = None
    missing: str = "auto"
    text: Any = None
    absorb: Any = None
    random: Any = None
    device: str | None = None
    warm_start: bool = False

    def __sklearn_is_fitted__(self) -> bool:
        return "_trained" in vars(self)

    @classmethod
    def _holding(cls, trained: tuple[Trained, ...], params: Mapping[str, Any]) -> Self:
        """An estimator around a model that is already fitted."""
        estimator = cls(**{name: params[name] for name in cls._defaults() if name in params})
        estimator._trained = trained
        return estimator

    @property
    def _fits(self) -> tuple[Trained, ...]:
        """One, or one for each of several 0/1 targets."""
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()
        return self._trained

    @property
    def training_(self) -> Trained:
        """The frozen model, and the detail that figures are drawn from."""
        fits = self._fits
        if len(fits) > 1:
            raise UnavailableError(
                f"This is one model for each of {listing(map(name_of, self._models))}. Ask one of "
                "estimators_ for that, or fit its target alone."
            )
        return fits[0]

    @property
    def _model(self) -> Model:
        return self.training_.model

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        clusters: Any = None,
        groups: Any = None,
        time: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> Self:
        """Fit to an array, a sparse matrix or a dataframe.

        ``offset`` is added to each row's linear predictor. Rows of one of the ``clusters`` (one
        column or two) or ``groups`` are related: they share a fold, and the standard errors allow
        for it. ``time`` has each row's date or number, for standard errors and folds in time.
        ``exposure`` multiplies each row's mean. With ``trials``, ``y`` counts successes.

        A flat list or a Series is one column. ``y`` may be labels, one-hot rows or several targets.
        A dataframe may have categories and missing values; in an array, NaN is an error.
        """
        earlier = self._models if self.warm_start and self.__sklearn_is_fitted__() else ()
        for name in ("_trained", "_progress"):  # a failed fit must leave no earlier model in place
            vars(self).pop(name, None)
        offset = with_exposure(self._unfitted_family(), X, offset, exposure)
        given = Arguments(
            y=y,
            weights=sample_weight,
            offset=offset,
            clusters=clusters,
            groups=groups,
            time=time,
            trials=trials,
        )
        fits = []
        several = self._overlapping_columns(y)
        if several and trials is not None:
            raise InputError("trials needs one target. Give each column of y its own estimator.")
        for name, column in (several or {"": y}).items():
            own = replace(given, y=column)
            with training_data(self, X, own, target_name=name) as (opened, spec):
                thorough = opened.dataset.rows <= LARGE_ROWS and not is_dask(X)
                state = State(start=earlier) if earlier else State.of(spec)
                fits.append(train(opened, spec, state, thorough))
        self._trained: tuple[Trained, ...] = tuple(fits)
        # An array that fits exactly is most often an exercise, so that is only noted.
        warn(note for note in merged_notes(self._models) if note.kind != "leak" or is_frame(X))
        return self

    @serial_blas
    def path(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        alphas: Any = 100,
        smallest: float | None = None,
    ) -> paths.Path:
        """Fit at many strengths: the given ones, or so many down to ``smallest`` of the largest.

        The result has ``alphas``, ``coefs``, ``intercepts``, ``terms`` and the optimality ``gaps``.
        """
        with training_data(self, X, Arguments(y=y, weights=sample_weight)) as (opened, spec):
            spec = replace(spec, alpha="cv" if spec.alpha == "cv" else 1.0)
            refusals.check(spec, opened.dataset, PATH)
            problem = Problem.of(opened.dataset, replace(spec, alpha=1.0))
        if np.ndim(alphas) == 0:
            check_whole("alphas", alphas, least=1)
            if smallest is not None:
                check_number("smallest", smallest, above=0, below=1)
            alphas = paths.strengths(problem, alphas, smallest)
        elif smallest is not None:
            raise InputError("smallest needs alphas to be a count, not the strengths themselves.")
        alphas = np.sort(to_numbers(alphas, "alphas").astype(np.float64).ravel())[::-1]
        check_finite(alphas, "alphas")
        if not len(alphas) or alphas[-1] <= 0:
            raise InputError("alphas must be above 0.")
        found = paths.path(problem, alphas)
        warn(found.notes())
        return found

    @property
    def result_(self) -> Result:
        """How the fit went.

        It has ``converged``, the optimality ``gap``, the ``method``, its ``passes`` over the rows,
        the ``notes``, and the ``history`` of costs from the start on (halved, for an exact linear
        fit). A descent adds ``accuracy_history``, ``coef_history`` and ``intercept_history``. Past
        4 million weights in all, these two have only the epochs in ``history_epochs``. Neither a
        model file nor ``partial_fit`` keeps them.
        """
        return self._model.record.result

    @property
    def n_iter_(self) -> int:
        """The solver's steps, or the epochs of a descent."""
        results = [model.record.result for model in self._models]
        return max(max(len(one.history) - 1, int(one.method != "descent")) for one in results)

    @property
    def penalty(self) -> str:
        """The kind that ``l1_ratio`` gives, by which scikit-learn's selectors know a lasso."""
        if self.__sklearn_is_fitted__() and (fault := selection_fault(self._models[0])):
            warnings.warn(fault, SlopewiseWarning, stacklevel=2)
        return "l1" if self.l1_ratio == 1 else "elasticnet" if self.l1_ratio else "l2"

    @property
    def alpha_(self) -> float:
        """The strength that was used; of several learned ones, their mean on a log scale."""
        return self._model.record.alpha

    @property
    def tuning_(self) -> Tuning | None:
        """The validation curve of ``alpha="cv"``: its ``alphas``, ``losses``, ``std_errors`` and
        ``nonzero``. Where a higher ``scoring`` is better, a loss is 1 less that figure."""
        return self._model.record.tuning

    @property
    def terms_(self) -> list[str]:
        """The name of each column of ``coef_``."""
        return list(shared_design(self._models).coef_names)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the model reads."""
        design = self._models[0].design
        return design.width if isinstance(design, MatrixDesign) else len(design.inputs)

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they had any."""
        model = self._models[0]
        design = model.design
        if not (design.names if isinstance(design, MatrixDesign) else model.schema.had_header):
            raise AttributeError("This model was fitted without column names.")
        return np.array(design.inputs, dtype=object)

    def _batch(
        self, X: Any, offset: Any, reading: dict[str, Any], model: Model | None = None
    ) -> Batch:
        model = model or self._model
        offset, options = offset_and_options(model, X, offset, reading)
        return _open_batch(model, type(self).__name__, options, offset, X)

    def _answer(
        self, answer: answers.Answer, X: Any, offset: Any, reading: dict[str, Any]
    ) -> Array:
        each = self._answers(answer, X, offset, reading)
        return each[0] if len(each) == 1 else side_by_side(each)

    def _answers(
        self, answer: answers.Answer, X: Any, offset: Any, reading: dict[str, Any]
    ) -> list[Array]:
        """One from each model."""
        models, owner = self._models, type(self).__name__
        if offset is None and not reading and all(rows := [one_row(one, X) for one in models]):
            scored = [row for row in rows if row]
            warn(scored[0].surprises.notes())
            return list(map(answer, scored))
        offset, options = offset_and_options(models[0], X, offset, reading)
        if not is_dask(X):
            batches = open_batches(models, X, options, offset, owner)
            warn(batches[0].surprises.notes())
            return [answers.ask(answer, batch, X) for batch in batches]
        if offset is not None:
            raise InputError(
                "With Dask data, an offset or exposure must be a column of the dataframe."
            )
        openers = (partial(_open_batch, one, owner, options, None) for one in models)
        return [answers.by_partition(answer, opener, X) for opener in openers]

    def predict(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        """Each row's prediction. ``X`` may also be one row as a dict, or a path with reading
        options. A flat list or a Series is one column or, for a model of several, one row.
        ``offset`` and ``exposure`` take one number for all rows, or one for each."""
        return self._answer(answers.predict, X, offset, reading)

    def predict_interval(
        self,
        X: Any,
        kind: str = "confidence",
        level: float | None = None,
        *,
        offset: Any = None,
        **reading: Any,
    ) -> tuple[Array, Array]:
        """Lower and upper bounds, shaped like ``predict`` or, for classes, ``predict_proba``.

        A "confidence" interval is for a row's mean, and a "prediction" interval for its own target.
        """
        check_choice("The kind of interval", kind, ("confidence", "prediction"))
        if kind == "confidence":
            low, high = intervals(
                self._batch(X, offset, reading, for_intervals(self._model)), level
            )
        else:
            ends = prediction_intervals(self._batch(X, offset, reading), level)
            is_flat = ends.shape[-1] == 1 and not self._model.target.as_column
            low, high = ends[..., 0] if is_flat else ends
        return low, high

    def explain(
        self, X: Any, *, words: bool = False, offset: Any = None, **reading: Any
    ) -> dict[str, Array]:
        """A ``baseline``, and each column's contribution: they add up to the linear predictor.

        ``words`` adds, for each text column, the row's most telling words, as text.
        """
        return contributions(self._batch(X, offset, reading), words)

    def _evaluate(
        self, X: Any, y: Any, weights: Any, offset: Any, reading: dict[str, Any]
    ) -> list[Evaluation]:
        models, trials = self._models, reading.pop("trials", None)
        offset, options = offset_and_options(models[0], X, offset, reading)
        given = Arguments(y=y, weights=weights, offset=offset, trials=trials)
        each = [replace(given, y=column) for column in columns_for(list(map(name_of, models)), y)]
        found = evaluate_each(models, X, each, options)
        warn(merged_notes(models, [one.notes for one in found]))
        return found

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """All quality figures. Without ``y``, ``X`` is a table or file that holds the target."""
        found = self._evaluate(X, y, sample_weight, offset, reading)
        return merged_figures(self._models, [one.figures() for one in found]) or {}


def _open_batch(model: Model, owner: str, options: ReadOptions, offset: Any, X: Any) -> Batch:
    batch = open_batch(model, X, options, offset, owner)
    warn(batch.surprises.notes())
    return batch
