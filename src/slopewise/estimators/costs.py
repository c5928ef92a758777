"""The cost and its gradient, for taking a step of descent by hand."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from slopewise.data.arguments import Arguments
from slopewise.data.dataset import Dataset
from slopewise.data.reading.options import ReadOptions
from slopewise.errors import InputError
from slopewise.estimators.incremental import check_classes, to_classes
from slopewise.estimators.training import Trainable, training_data, with_exposure
from slopewise.fitting import refusals
from slopewise.fitting.descent.costs import CostAndGradient, CostFunction, Weighing, penalty_on_all
from slopewise.fitting.descent.descending import is_scaled
from slopewise.fitting.estimation.problem import Problem
from slopewise.fitting.spec.spec import Spec
from slopewise.fitting.spec.state import State
from slopewise.fitting.training import Trained
from slopewise.inference.evaluation import answered_batch
from slopewise.model.scoring.data import open_batch
from slopewise.options.conflicts import COST, refuse
from slopewise.support.arrays import Array
from slopewise.support.inputs import is_dask, is_frame, to_weights
from slopewise.support.notes import quote, warn


class Costs(Trainable):
    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    @property
    @abstractmethod
    def training_(self) -> Trained: ...

    def cost(
        self, X: Any, y: Any, coef: Any = None, intercept: Any = None, **per_row: Any
    ) -> float:
        """The cost of these weights on these rows, as in a descent's ``result_.history``.

        It is the mean squared error or the mean cross-entropy (for other models, the mean loss),
        plus the penalty if ``alpha`` is a number or "cv". The weights are in the data's units,
        laid out like ``coef_`` or with a row for each term; without them, the fitted ones are
        taken. ``sample_weight``, ``offset``, ``exposure`` and ``trials`` are as in ``fit``.

        Before ``fit``, it is the cost that a fit of these rows would have. So a penalty on scaled
        columns takes its scales from them, and labels that lack a class need ``classes``.

        >>> from slopewise import LinearRegression
        >>> LinearRegression().cost([1, 2, 3], [1, 2, 3], coef=1, intercept=2)
        4.0
        """
        return self._cost_at(X, y, coef, intercept, **per_row).cost

    def gradient(
        self, X: Any, y: Any, coef: Any = None, intercept: Any = None, **per_row: Any
    ) -> tuple[Array, Array]:
        """The derivatives of ``cost`` by ``coef`` and by ``intercept``, each in its shape.

        >>> from slopewise import LinearRegression
        >>> print(*LinearRegression().gradient([1, 2, 3], [1, 2, 3], coef=1, intercept=2))
        8.0 4.0
        """
        return self._cost_at(X, y, coef, intercept, **per_row).gradient

    def _cost_at(
        self,
        X: Any,
        y: Any,
        coef: Any,
        intercept: Any,
        sample_weight: Any = None,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
        classes: Any = None,
    ) -> CostAndGradient:
        if is_dask(X):
            raise InputError("cost and gradient take rows that are in memory, not Dask data.")
        if coef is None or intercept is None:
            model = self.training_.model
            fitted = model.target.laid_out(model.coef, model.intercept)
            coef = fitted[0] if coef is None else coef
            intercept = fitted[1] if intercept is None else intercept
        offset = with_exposure(self._unfitted_family(), X, offset, exposure)
        given = Arguments(y=y, weights=sample_weight, offset=offset, trials=trials)
        if self.__sklearn_is_fitted__():
            check_classes(self.training_.model, to_classes(classes))
            return _as_fitted(self.training_, X, given).at(coef, intercept)
        family = self._unfitted_family(trials is not None)
        if classes is None and (family is None or family.classifies) and np.ndim(y) == 2:
            classes = range(width) if (width := np.shape(y)[1]) > 1 and not is_frame(y) else None
        with training_data(self, X, given, all_classes=to_classes(classes)) as (opened, spec):
            return _before_fitting(opened.dataset, spec).at(coef, intercept)


def _as_fitted(trained: Trained, X: Any, given: Arguments) -> CostFunction:
    """Any rows will do, since the terms, the classes and the penalty's scales are known."""
    model, settings = trained.model, trained.model.record.settings
    is_plain = settings.get("alpha") in ("auto", 0) and not settings.get("class_weight")
    refuse({COST: True, "firth": settings.get("firth")})
    if trained.weighing is None and not is_plain:
        raise InputError(
            "A model file does not keep the penalty's scales or the class weights. Ask an "
            "unfitted estimator with the same parameters, on the training rows."
        )
    batch = answered_batch(open_batch(model, X, ReadOptions(), given.offset), given.y, given.trials)
    batch.check()
    if batch.surprises.unseen:
        column, level = next(iter(batch.surprises.unseen))
        message = f"The level {quote(level)} of {column} was not in training, so it has no weight."
        raise InputError(message, column=column)
    warn(batch.surprises.notes())
    weights = batch.block.weights * to_weights(given.weights, len(batch.block))
    return CostFunction(
        target=model.target,
        design=batch.design,
        source=replace(batch, block=batch.block.weighted(weights)).source,
        weighing=trained.weighing or Weighing(model.design),
    )


def _before_fitting(dataset: Dataset, spec: Spec) -> CostFunction:
    refusals.check(spec, dataset, COST)
    if spec.alpha == "cv" or spec.flexible or spec.random or dataset.target.family.has_auxiliary:
        raise InputError("This model's cost depends on what its fit learns. Call fit first.")
    design = dataset.learn_design(spec.fit_intercept)
    problem = Problem(dataset, design, dataset.source(design), spec, State.of(spec))
    penalty = None
    if not isinstance(spec.alpha, str) and spec.alpha:
        _check_has_scales(problem)
        penalty = penalty_on_all(problem, spec.alpha)
    return CostFunction(
        target=problem.target,
        design=problem.design,
        source=problem.raw_source,  # which has its class weights
        weighing=Weighing(problem.design, penalty),
    )


def _check_has_scales(problem: Problem) -> None:
    constant = np.flatnonzero(problem.has_coef & ~problem.free)
    if len(constant) and is_scaled(problem):
        raise InputError(
            f"{quote(problem.design.slot_name(int(constant[0])))} is constant in these rows, so "
            'they give the penalty no scale for it. Call fit first, or set scale="none".'
        )
