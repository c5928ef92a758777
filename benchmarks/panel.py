"""The workload with absorbed effects."""

from collections.abc import Callable
from typing import Any

import numpy as np

import slopewise as sw
from benchmarks.measuring import Contest, Peer

_ROWS, _FIRMS, _DAYS = 1_000_000, 100_000, 5_000
_NUMBERS = ["a", "b", "c", "d", "e"]


def _panel() -> tuple[Any, Any]:
    """Five columns that share the effects of two crossed categories."""
    import pandas as pd

    generator = np.random.default_rng(0)
    firm, day = generator.integers(_FIRMS, size=_ROWS), generator.integers(_DAYS, size=_ROWS)
    effects = generator.standard_normal(_FIRMS)[firm] + generator.standard_normal(_DAYS)[day]
    numbers = generator.standard_normal((_ROWS, len(_NUMBERS))) + effects[:, None] / 2
    y = numbers @ np.linspace(-1, 1, len(_NUMBERS)) + effects + generator.standard_normal(_ROWS)
    return pd.DataFrame(numbers, columns=_NUMBERS).assign(firm=firm, day=day), y


def absorb() -> Contest:
    """Both give slopes with errors clustered by firm."""
    X, y = _panel()

    def ours(X: Any, y: Any) -> Any:
        model = sw.LinearRegression(absorb="firm,day").fit(X, y, clusters=X["firm"])
        model.summary().to_dict()
        return model

    def pyfixest() -> Callable[[float], Any]:
        import pyfixest as pf

        frame, formula = X.assign(y=y), f"y ~ {' + '.join(_NUMBERS)} | firm + day"
        return lambda tol: pf.feols(
            formula,
            frame,
            vcov={"CRV1": "firm"},
            fixef_rm="none",  # so that its loss is of the same rows
            fixef_tol=tol,
            copy_data=False,
            store_data=False,
        )

    def value(model: Any) -> float:
        residuals = model.resid() if hasattr(model, "resid") else y - model.predict(X)
        return 0.5 * float(np.mean(residuals**2))

    return Contest(X, y, ours, value, [Peer("pyfixest", pyfixest, [1e-2, 1e-3, 1e-4, 1e-6, 1e-8])])
