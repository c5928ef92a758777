"""The time to predict one row, beside scikit-learn's for a model of the same columns."""

import datetime as dt
import statistics
import timeit
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

import slopewise as sw

_ROWS, _ROUNDS = 2000, 9
Calls = tuple[Callable[[], Any], Callable[[], Any]]  # slopewise's, and the peer's


def _fitted(X: Any, signal: Any, steps: list[Any], theirs: Any = None) -> tuple[Any, Any]:
    """``theirs`` is ``X`` as the peer needs it."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    y = signal / signal.std() + np.random.default_rng(1).logistic(size=len(signal)) > 0
    peer = make_pipeline(*steps, LogisticRegression()) if steps else LogisticRegression()
    ours = sw.LogisticRegression(1 / _ROWS, scale="none").fit(X, y)
    return ours, peer.fit(X if theirs is None else theirs, y)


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


def _unseen(generator: np.random.Generator, levels: int = 300_000) -> Calls:
    from sklearn.feature_extraction import DictVectorizer

    x = generator.standard_normal(2 * levels)
    rows = [{"x": value, "shop": f"shop {at % levels}"} for at, value in enumerate(x.tolist())]
    ours, peer = _fitted(rows, x, [DictVectorizer()])
    row = {"x": 0.5, "shop": "new"}
    return lambda: ours.predict_proba(row), lambda: peer.predict_proba([row])


def _date(generator: np.random.Generator) -> Calls:
    def years(day: str) -> list[float]:
        return [(dt.date.fromisoformat(day) - dt.date(2024, 1, 1)).days / 365]

    steps = generator.integers(1000, size=_ROWS)
    days = (np.datetime64("2024-01-01") + steps).astype(str).tolist()
    ours, peer = _fitted({"day": days}, steps - 500, [], list(map(years, days)))
    return lambda: ours.predict_proba({"day": days[0]}), lambda: peer.predict_proba(
        [years(days[0])]
    )


def _text(generator: np.random.Generator) -> Calls:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    letters = list("abcdefghijklmnop")
    words = ["".join(generator.choice(letters, size)) for size in generator.integers(2, 9, 2000)]
    codes = generator.integers(len(words), size=(_ROWS, 25))
    texts = [" ".join(words[at] for at in row) for row in codes]
    tokens = make_union(
        TfidfVectorizer(ngram_range=(1, 2), binary=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), binary=True, min_df=2),
    )
    signal = generator.standard_normal(len(words))[codes].sum(axis=1)
    ours, peer = _fitted({"note": texts}, signal, [tokens], texts)
    return lambda: ours.predict_proba({"note": texts[0]}), lambda: peer.predict_proba(texts[:1])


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
    makers |= {"unseen level": _unseen, "date": _date, "text": _text}
    warnings.simplefilter("ignore", sw.SlopewiseWarning)
    times = {name: _race(make(np.random.default_rng(0))) for name, make in makers.items()}
    return {name: {"seconds": ours, "peer": peer} for name, (ours, peer) in times.items()}
