"""Linear, logistic and softmax regression: right by default, fast, one command from a file.

>>> import slopewise as sw
>>> model = sw.fit(sw.example("penguins.csv"), "sex")  # a file or a dataframe, and its target
>>> sw.LinearRegression().fit([1, 2, 3], [3, 5, 7]).predict([4])
array([9.])

A fitted model has ``predict``, ``summary``, ``report`` and ``save``. ``help(sw.fit)``,
``help(sw.LogisticRegression)`` and ``help(sw.GradientDescent)`` list the options, and
``slopewise.plot`` draws. ``sw.example("tutorial.md")`` is the path of a course in regression.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slopewise.errors import (
    ConvergenceWarning,
    DivergenceError,
    InputError,
    ModelFileError,
    NotFittedError,
    SeparationError,
    SlopewiseError,
    SlopewiseWarning,
)

if TYPE_CHECKING:
    from slopewise.api import fit, load
    from slopewise.engine.solvers.descent import GradientDescent
    from slopewise.estimators import (
        FamilyClassifier,
        FamilyRegressor,
        GammaRegression,
        HuberRegression,
        LinearRegression,
        LogisticRegression,
        NegativeBinomialRegression,
        OrdinalRegression,
        PoissonRegression,
        ProbitRegression,
        QuantileRegression,
        TweedieRegression,
    )
    from slopewise.estimators.analyses import compare, table
    from slopewise.estimators.by_hand import one_hot, sigmoid, softmax
    from slopewise.fitting.spec.folds import Folds
    from slopewise.support.examples import example

__version__ = "0.5.0"
__all__ = [
    "ConvergenceWarning",
    "DivergenceError",
    "FamilyClassifier",
    "FamilyRegressor",
    "Folds",
    "GammaRegression",
    "GradientDescent",
    "HuberRegression",
    "InputError",
    "LinearRegression",
    "LogisticRegression",
    "ModelFileError",
    "NegativeBinomialRegression",
    "NotFittedError",
    "OrdinalRegression",
    "PoissonRegression",
    "ProbitRegression",
    "QuantileRegression",
    "SeparationError",
    "SlopewiseError",
    "SlopewiseWarning",
    "TweedieRegression",
    "compare",
    "example",
    "fit",
    "load",
    "one_hot",
    "sigmoid",
    "softmax",
    "table",
]

# Loaded on first use, so that `slopewise --help` does not wait for NumPy.
_HOMES = {
    "fit": "api",
    "load": "api",
    "one_hot": "estimators.by_hand",
    "sigmoid": "estimators.by_hand",
    "softmax": "estimators.by_hand",
    "compare": "estimators.analyses",
    "table": "estimators.analyses",
    "LinearRegression": "estimators",
    "LogisticRegression": "estimators",
    "GammaRegression": "estimators",
    "HuberRegression": "estimators",
    "NegativeBinomialRegression": "estimators",
    "OrdinalRegression": "estimators",
    "PoissonRegression": "estimators",
    "ProbitRegression": "estimators",
    "QuantileRegression": "estimators",
    "TweedieRegression": "estimators",
    "FamilyClassifier": "estimators",
    "FamilyRegressor": "estimators",
    "example": "support.examples",
    "Folds": "fitting.spec.folds",
    "GradientDescent": "engine.solvers.descent",
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("slopewise.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'slopewise' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"slopewise.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*__all__, "plot"])
