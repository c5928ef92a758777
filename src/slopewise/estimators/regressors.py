"""Estimators of amounts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slopewise.estimators.estimator import Estimator
from slopewise.families import Family
from slopewise.support.arrays import Array


@dataclass(eq=False, repr=False)
class Regressor(Estimator):
    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        family = self._unfitted_family()
        assert family is not None
        return utils.Tags(
            estimator_type="regressor",
            target_tags=utils.TargetTags(
                required=True,
                multi_output=family.response.allows_several,
                positive_only=not family.is_valid(np.array(-1.0)),
            ),
            regressor_tags=utils.RegressorTags(),
            input_tags=utils.InputTags(sparse=True),
        )

    @property
    def coef_(self) -> Array:
        """In the data's units, one for each of ``terms_``; with several targets, a row for each."""
        return self._model.target.laid_out(self._model.coef, self._model.intercept)[0]

    @property
    def intercept_(self) -> Array:
        """The linear predictor where every term is zero."""
        return self._model.target.laid_out(self._model.coef, self._model.intercept)[1]

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
    ) -> float:
        """R2, or the share of deviance or of pinball loss explained, where the model has one.

        For a constant target it is 1 if the fit is perfect and else 0, as in scikit-learn.
        """
        figures = self.evaluate(X, y, sample_weight, offset=offset, exposure=exposure)
        skill = next(
            figures[x] for x in ("deviance_explained", "pinball_explained", "r2") if x in figures
        )
        return float(figures["rmse"] == 0 if skill is None else skill)


@dataclass(eq=False, repr=False)
class LinearRegression(Regressor):
    """Least squares for one target or many, with an optional ridge, lasso or elastic net penalty.

    >>> LinearRegression().fit([[1], [2], [3]], [3, 5, 7]).predict([[4]])
    array([9.])
    """

    def _family(self) -> str:
        return "linear"


@dataclass(eq=False, repr=False)
class FamilyRegressor(Regressor):
    """Any registered family of amounts, by its name or as an object."""

    family: str | Family = field(default="linear", kw_only=True)

    def _family(self) -> str | Family:
        return self.family
