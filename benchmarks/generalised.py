"""Workloads of models with a log link. As for the classifiers, alpha = 1 / rows, unscaled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, special

import slopewise as sw
from benchmarks import data
from benchmarks.measuring import Contest, Peer


def _half_deviance(power: float, y: Any, means: Any) -> Any:
    if power == 1:
        return special.kl_div(y, means)
    up, down = 2 - power, 1 - power
    return y**up / (up * down) - y * means**down / down + means**up / up


def _sklearn(solver: str, power: float, X: Any, y: Any) -> Callable[[float], Any]:
    from sklearn.linear_model import PoissonRegressor, TweedieRegressor

    kind = PoissonRegressor if power == 1 else partial(TweedieRegressor, power=power, link="log")
    return lambda tol: kind(alpha=1 / len(y), solver=solver, tol=tol, max_iter=10_000).fit(X, y)


def _glum(power: float, X: Any, y: Any) -> Callable[[float], Any]:
    from glum import GeneralizedLinearRegressor, TweedieDistribution

    family = "poisson" if power == 1 else TweedieDistribution(power)
    return lambda tol: GeneralizedLinearRegressor(
        family=family, link="log", alpha=1 / len(y), gradient_tol=tol, drop_first=True
    ).fit(X, y)


def _contest(kind: Any, power: float, X: Any, design: Any, y: Any, peers: list[Peer]) -> Contest:
    def value(model: Any) -> float:
        losses = _half_deviance(power, y, np.exp(design @ model.coef_ + model.intercept_))
        return float(losses.mean() + 0.5 * model.coef_ @ model.coef_ / len(y))

    exact = partial(_sklearn, "newton-cholesky", power, design, y)
    return Contest(
        X,
        y,
        lambda X, y: kind(1 / len(y), scale="none").fit(X, y),
        value,
        [Peer("scikit-learn newton-cholesky", exact), *peers],
        lambda: value(exact()(1e-12)),
    )


def poisson(rows: int = 1_000_000) -> Contest:
    """Counts on the columns of ``tall``, with a quarter of its scores as their log-means."""
    X, scores = data.gaussian(rows)
    y = np.random.default_rng(2).poisson(np.exp(scores / 4)).astype(np.float64)
    peers = [
        Peer("scikit-learn lbfgs", partial(_sklearn, "lbfgs", 1, X, y)),
        Peer("glum", lambda: _glum(1, np.asfortranarray(X), y)),
    ]
    return _contest(sw.PoissonRegression, 1, X, X, y, peers)


def tweedie() -> Contest:
    """The minutes that a flight is late, mostly none, on the columns of ``categories``."""
    import pandas as pd

    X, _ = data.flight_features()
    y = data.flights()[0].arr_delay.clip(lower=0).to_numpy(np.float64)
    design = sparse.csr_matrix(pd.get_dummies(X, drop_first=True, dtype=float).to_numpy())
    return _contest(
        sw.TweedieRegression, 1.5, X, design, y, [Peer("glum", partial(_glum, 1.5, X, y))]
    )
