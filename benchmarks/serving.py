"""The time to predict one row, beside scikit-learn's for a model of the same columns."""

import statistics
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

import slopewise as sw

_ROWS, _ROUNDS = 2000, 9
Calls = tuple[Callable[[], Any], Callable[[], Any]]  # slopewise's, and the peer's


def _fitted(X: Any, signal: Any, steps: list[Any]) -> tuple[Any, Any]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    y = signal / signal.std() + np.random.default_rng(1).logistic(size=_ROWS) > 0
    peer = make_pipeline(*steps, LogisticRegression()) if steps else LogisticRegression()
    return sw.LogisticRegression(1 / _ROWS, scale="none").fit(X, y), peer.fit(X, y)


def _dict(generator: np.random.Generator) -> Calls:
    """scikit-learn reads dicts with its ``DictVectorizer``."""
    from sklearn.feature_extraction import DictVectorizer

    numbers, codes = generator.standard_normal((_ROWS, 10)), generator.integers(20, size=(_ROWS, 5))
    rows = [
        {f"number{at}": value for at, value in enumerate(values)}
        | {f"label{at}": f"level {code}" for at, code in enumerate(levels)}
        for values, levels in zip(numbers.tolist(), codes.tolist(), strict=True)
    ]
    ours, peer = _fitted(rows, numbers.sum(axis=1), [DictVectorizer(sparse=False)])
    return lambda: ours.predict_proba(rows[0]), lambda: peer.predict_proba(rows[:1])


def _on_first_row(X: Any, signal: Any) -> Calls:
    (ours, peer), row = _fitted(X, signal, []), X[:1]
    return lambda: ours.predict_proba(row), lambda: peer.predict_proba(row)


def _frame(generator: np.random.Generator) -> Calls:
    import pandas as pd

    frame = pd.DataFrame(generator.standard_normal((_ROWS, 384))).add_prefix("v")
    return _on_first_row(frame, frame.to_numpy()[:, :10].sum(axis=1))


def _sparse(generator: np.random.Generator) -> Calls:
    X = sparse.random_array((_ROWS, 1 << 20), density=100 / (1 << 20), format="csr", rng=generator)
    return _on_first_row(X, X @ generator.standard_normal(X.shape[1]))


def _race(calls: Calls) -> list[float]:
    """Medians over rounds that are taken in turn, each of about 30 ms."""
    counts = [max(round(0.03 / min(timeit.repeat(call, number=1))), 1) for call in calls]
    rounds = [
        [timeit.timeit(call, number=n) / n for call, n in zip(calls, counts, strict=True)]
        for _ in range(_ROUNDS)
    ]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def serving() -> dict[str, Any]:
    makers = {"dict": _dict, "frame": _frame, "sparse": _sparse}
    times = {name: _race(make(np.random.default_rng(0))) for name, make in makers.items()}
    return {name: {"seconds": ours, "peer": peer} for name, (ours, peer) in times.items()}
