"""Estimators in scikit-learn's conventions. scikit-learn itself is imported only if it asks."""

import inspect
import sys
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from slopewise.data.dataset import Opened
from slopewise.data.given import open_given
from slopewise.data.reading.files import input_files
from slopewise.data.reading.options import ReadOptions
from slopewise.engine.solvers.descent import GradientDescent
from slopewise.errors import InputError, NotFittedError
from slopewise.families.target import Label
from slopewise.fitting import paths
from slopewise.fitting.problem import Problem
from slopewise.fitting.settings import Settings
from slopewise.fitting.training import Trained, train
from slopewise.fitting.validation import LARGE_ROWS
from slopewise.inference.evaluation import Evaluation, codes_of, evaluate
from slopewise.inference.intervals import intervals
from slopewise.model import Model, Result, Tuning, file
from slopewise.model.scoring import answers, data
from slopewise.model.scoring import outputs as results
from slopewise.model.scoring.batch import Batch
from slopewise.reporting.summary import Summary
from slopewise.support import atomic_writes
from slopewise.support.arrays import Array
from slopewise.support.checks import check_number, check_whole
from slopewise.support.inputs import check_finite, is_dask, is_path, to_numbers, to_weights
from slopewise.support.notes import unknown, warn
from slopewise.support.threads import serial_blas
from slopewise.terms.matrix import MatrixEncoder

if TYPE_CHECKING:
    from collections.abc import Mapping


@cache
def _not_fitted_for_sklearn() -> type[NotFittedError]:
    from sklearn.exceptions import NotFittedError as Theirs

    return type(
        "NotFittedError",
        (NotFittedError, Theirs),
        {"__reduce__": lambda e: (NotFittedError, e.args)},
    )


class Estimator:
    """What the two estimators share."""

    _classifies: ClassVar[bool]
    _trained: Trained

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: one.default for name, one in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in self._defaults()}
        if deep and isinstance(params["solver"], GradientDescent):
            params |= {f"solver__{name}": value for name, value in vars(params["solver"]).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """``solver__learning_rate`` and the like reach into a ``GradientDescent``."""
        for name, value in sorted(params.items(), key=lambda item: "__" in item[0]):
            if name not in self.get_params():
                raise unknown("parameter", name, self.get_params())
            name, _, inner = name.partition("__")
            setattr(
                self,
                name,
                GradientDescent(**vars(getattr(self, name)) | {inner: value}) if inner else value,
            )
        return self

    def __repr__(self) -> str:
        changed = [
            f"{k}={v!r}"
            for k, v in self.get_params(False).items()
            if repr(v) != repr(self._defaults()[k])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "_trained" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        return utils.Tags(
            estimator_type="classifier" if self._classifies else "regressor",
            target_tags=utils.TargetTags(required=True, multi_output=not self._classifies),
            classifier_tags=utils.ClassifierTags() if self._classifies else None,
            regressor_tags=None if self._classifies else utils.RegressorTags(),
            input_tags=utils.InputTags(sparse=True),
        )

    @classmethod
    def _holding(cls, trained: Trained, params: "Mapping[str, Any]") -> Self:
        estimator = cls(**{name: params[name] for name in cls._defaults() if name in params})
        estimator._trained = trained
        return estimator

    @property
    def _model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            error = _not_fitted_for_sklearn() if "sklearn" in sys.modules else NotFittedError
            raise error(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._trained.model

    @property
    def _fitted(self) -> Trained:
        """With the training figures."""
        if self._model.record.train is None:
            self._trained = self._trained.scored()
        return self._trained

    def _open(self, X: Any, y: Any, settings: Settings, *per_row: Any) -> Opened:
        return open_given(X, y, self._classifies, settings.positive, *per_row)

    def _problem(self, X: Any, y: Any, settings: Settings, *per_row: Any) -> Problem:
        return Problem.of(self._open(X, y, settings, *per_row).dataset, settings)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        clusters: Any = None,
        groups: Any = None,
    ) -> Self:
        """Fit to an array, a sparse matrix or a dataframe.

        ``offset`` is added to each row's score. ``clusters`` makes the standard errors clustered.
        ``groups`` keeps rows together in cross-validation.
        """
        vars(self).pop("_trained", None)  # a failed fit must not leave an earlier model in place
        settings = Settings(**self.get_params(deep=False))
        opened = self._open(X, y, settings, sample_weight, offset, clusters, groups)
        self._trained = train(
            opened, settings, thorough=opened.dataset.rows <= LARGE_ROWS and not is_dask(X)
        )
        warn(self.result_.notes)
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
        """Fit at many strengths: the given ones, or so many down to ``smallest`` of the largest."""
        settings = replace(Settings(**self.get_params(deep=False)), alpha=1.0, solver="auto")
        problem = self._problem(X, y, settings, sample_weight)
        if np.ndim(alphas) == 0:
            check_whole("alphas", alphas, least=1)
            if smallest is not None:
                check_number("smallest", smallest, above=0, below=1)
            alphas = paths.strengths(problem, alphas, smallest)
        alphas = np.sort(to_numbers(alphas, "alphas").astype(np.float64).ravel())[::-1]
        check_finite(alphas, "alphas")
        if not len(alphas) or alphas[-1] <= 0:
            raise InputError("alphas must be above 0.")
        found = paths.path(problem, alphas)
        warn(found.notes())
        return found

    @property
    def result_(self) -> Result:
        return self._model.record.result

    @property
    def alpha_(self) -> float:
        """The strength that was used."""
        return self._model.record.alpha

    @property
    def tuning_(self) -> Tuning | None:
        """The validation curve behind ``alpha="cv"``."""
        return self._model.record.tuning

    @property
    def terms_(self) -> list[str]:
        """The name of each column of ``coef_``."""
        return list(self._model.encoder.term_names)

    @property
    def n_features_in_(self) -> int:
        encoder = self._model.encoder
        return encoder.width if isinstance(encoder, MatrixEncoder) else len(self._input_names())

    @property
    def feature_names_in_(self) -> Array:
        encoder = self._model.encoder
        if not (
            encoder.names if isinstance(encoder, MatrixEncoder) else self._model.reading.had_header
        ):
            raise AttributeError("This model was fitted without column names.")
        return np.array(self._input_names(), dtype=object)

    def _input_names(self) -> list[str]:
        return self._model.encoder.inputs

    def _batch(self, X: Any, offset: Any, reading: dict[str, Any]) -> Batch:
        return _open_batch(self._model, type(self).__name__, ReadOptions.of(reading), offset, X)

    def _answer(
        self, answer: answers.Answer, X: Any, offset: Any, reading: dict[str, Any]
    ) -> Array:
        if not is_dask(X):
            return answer(self._batch(X, offset, reading))
        if offset is not None:
            raise InputError("With Dask data, an offset must be a column of the dataframe.")
        opener = partial(
            _open_batch, self._model, type(self).__name__, ReadOptions.of(reading), None
        )
        empty = X._meta if hasattr(X, "columns") else np.zeros((0, X.shape[1]))
        return answers.by_partition(answer, opener, X, answer(opener(empty)))

    def predict(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        """``X`` may also be a path, with the reading options of ``slopewise.fit``."""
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
        """Lower and upper bounds, shaped like ``predict`` or, for classes, ``predict_proba``."""
        low, high = intervals(self._batch(X, offset, reading), kind, level)
        return low, high

    def explain(self, X: Any, *, offset: Any = None, **reading: Any) -> dict[str, Array]:
        """The average row's score, and each column's contribution: they add up to a row's score."""
        return results.contributions(self._batch(X, offset, reading))

    def _evaluate(
        self, X: Any, y: Any, weights: Any, offset: Any, reading: dict[str, Any]
    ) -> Evaluation:
        evaluation = evaluate(self._model, X, y, weights, offset, ReadOptions.of(reading))
        warn(evaluation.notes)
        return evaluation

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
        return self._evaluate(X, y, sample_weight, offset, reading).figures()

    def summary(self, level: float | None = None) -> Summary:
        return Summary(self._fitted.model, level)

    def report(
        self, path: atomic_writes.PathLike, X: Any = None, y: Any = None, **reading: Any
    ) -> None:
        """Write a self-contained HTML page. Given data, it judges the model on those rows."""
        from slopewise.reporting.page import render

        evaluation = None if X is None else self._evaluate(X, y, None, None, reading)
        inputs: list[atomic_writes.PathLike] = [
            *self._fitted.inputs,
            *(input_files(X) if is_path(X) else []),
        ]
        atomic_writes.write_text(path, render(self._fitted, evaluation), inputs)

    def export(self, path: atomic_writes.PathLike, to: str, **sql_options: Any) -> None:
        """Write the model as "onnx", or as "sql" with ``table``, ``dialect`` and ``keep``."""
        from slopewise.model.export import export

        content = export(self._model, to, **sql_options)
        with atomic_writes.atomic(path, self._trained.inputs) as stream:
            stream.write(content)

    def save(self, path: atomic_writes.PathLike) -> None:
        atomic_writes.write_text(path, file.dumps(self._fitted.model), self._trained.inputs)


class LinearRegression(Estimator):
    """Least squares for one target or many, with an optional ridge, lasso or elastic net penalty.

    The parameters are described in docs/reference.md.

    >>> LinearRegression().fit([[1], [2], [3]], [3, 5, 7]).predict([[4]])
    array([9.])
    """

    _classifies = False

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        l1_ratio: float = 0.0,
        scale: str = "standard",
        fit_intercept: bool = True,
        solver: str | GradientDescent = "auto",
        penalty_factor: Any = None,
        cv: Any = 5,
        cv_rule: str = "best",
        errors: str | None = "classic",
        level: float = 0.95,
        weight_kind: str | None = None,
        device: str | None = None,
    ) -> None:
        _keep_arguments(self, locals())

    @property
    def _is_flat(self) -> bool:
        return len(self._model.target.names) == 1 and not self._model.target.as_column

    @property
    def coef_(self) -> Array:
        return self._model.coef[0] if self._is_flat else self._model.coef

    @property
    def intercept_(self) -> Array:
        return self._model.intercept[0] if self._is_flat else self._model.intercept

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> float:
        """R2. For a constant target: 1 if the fit is perfect and else 0, as in scikit-learn."""
        figures = self.evaluate(X, y, sample_weight, offset=offset)
        return float(figures["rmse"] == 0 if figures["r2"] is None else figures["r2"])


class LogisticRegression(Estimator):
    """Logistic regression for two classes, and softmax regression for more.

    The parameters are described in docs/reference.md.

    >>> x, y = [[0]] * 4 + [[1]] * 4, ["no", "no", "no", "yes", "no", "yes", "yes", "yes"]
    >>> LogisticRegression().fit(x, y).predict_proba([[1]])
    array([[0.25, 0.75]])
    """

    _classifies = True

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        l1_ratio: float = 0.0,
        scale: str = "standard",
        fit_intercept: bool = True,
        solver: str | GradientDescent = "auto",
        penalty_factor: Any = None,
        cv: Any = 5,
        cv_rule: str = "best",
        errors: str | None = "classic",
        level: float = 0.95,
        weight_kind: str | None = None,
        device: str | None = None,
        class_weight: "str | Mapping[Any, float] | None" = None,
        positive: Label | None = None,
        threshold: float | str = 0.5,
        firth: bool = False,
    ) -> None:
        _keep_arguments(self, locals())

    @property
    def _sign(self) -> int:
        """scikit-learn takes scores to be for ``classes_[1]``, whichever class is positive."""
        return 1 if self._model.target.positive else -1

    @property
    def classes_(self) -> Array:
        return np.array(self._model.target.classes)

    @property
    def coef_(self) -> Array:
        return self._model.coef if self._sign == 1 else -self._model.coef

    @property
    def intercept_(self) -> Array:
        return self._model.intercept if self._sign == 1 else -self._model.intercept

    @property
    def threshold_(self) -> float:
        """The probability of the positive class above which it is predicted."""
        return self._model.threshold

    def decision_function(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        return self._answer(answers.decision_function, X, offset, reading)

    def predict_proba(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        return self._answer(answers.predict_proba, X, offset, reading)

    def predict_log_proba(self, X: Any, *, offset: Any = None, **reading: Any) -> Array:
        return self._answer(answers.predict_log_proba, X, offset, reading)

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, offset: Any = None
    ) -> float:
        """Accuracy. A label that is no class of the model counts as a miss."""
        if y is None or is_dask(X):
            return float(self.evaluate(X, y, sample_weight, offset=offset)["accuracy"])
        batch = self._batch(X, offset, {})
        rows = len(batch.block)
        hits = batch.scorer.decide(batch.scores) == codes_of(self._model, y, rows)
        return float(np.average(hits, weights=to_weights(sample_weight, rows)))


def _open_batch(model: Model, owner: str, options: ReadOptions, offset: Any, X: Any) -> Batch:
    batch = data.open_batch(model, X, options, offset, owner)
    warn(batch.surprises.notes())
    return batch


def _keep_arguments(estimator: Estimator, arguments: dict[str, Any]) -> None:
    for name, value in arguments.items():
        if name != "self":
            setattr(estimator, name, value)


def estimator_for(
    trained: Trained, params: "Mapping[str, Any]"
) -> LinearRegression | LogisticRegression:
    kind = LogisticRegression if trained.model.target.classifies else LinearRegression
    return kind._holding(trained, params)
