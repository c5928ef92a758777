"""``tall`` at other sizes, in other shapes, and on a cluster."""

import pickle
from types import SimpleNamespace
from typing import Any

import numpy as np

import slopewise as sw
from benchmarks import data
from benchmarks.measuring import (
    Contest,
    Peer,
    answer_of,
    hold,
    median_time,
    objective,
    peak_megabytes,
)


def _fit(X: Any, y: Any) -> Any:
    return sw.LogisticRegression(1 / len(y), scale="none").fit(X, y)


def _measure(X: Any, y: Any) -> dict[str, Any]:
    passes = _fit(X, y).result_.passes
    return {
        "seconds": median_time(lambda: _fit(X, y)),
        "passes": passes,
        "extra_mb": peak_megabytes(lambda: _fit(X, y)),
    }


def growth() -> dict[str, Any]:
    X, y = data.tall(10_000_000)
    return {
        f"{rows:,} rows": _measure(X[:rows], y[:rows]) for rows in (100_000, 1_000_000, 10_000_000)
    }


def shapes() -> dict[str, Any]:
    X, y = data.tall()
    rows = np.arange(len(y))
    changes = {
        "sorted by class": lambda: (X[np.argsort(y)], np.sort(y)),
        "a class of 0.1%": lambda: (X, y * (rows % 500 == 0)),
        "five columns with 20 nonzero rows": lambda: (
            X * np.where(np.arange(100) < 5, rows[:, None] % 50_000 == np.arange(100), 1),
            y,
        ),
        "log-normal columns": lambda: (np.exp(X / 2), y),
        "float32": lambda: (X.astype(np.float32), y),
        "column-major": lambda: (np.asfortranarray(X), y),
        "units from 1e-4 to 1e6, with offsets": lambda: (
            X * np.logspace(-4, 6, 100) + np.logspace(0, 9, 100),
            y,
        ),
    }
    return {name: _measure(*change()) for name, change in changes.items()}


def dask() -> dict[str, Any]:
    """Unpenalised, on two worker processes that hold eight partitions."""
    import dask.array as da
    from dask_glm import algorithms
    from distributed import Client, LocalCluster, wait

    X, y = data.tall()
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **local
        ) as cluster,
        Client(cluster) as client,
    ):

        def spread(values: Any) -> Any:
            parts = np.array_split(values, 8)
            held = zip(client.scatter(parts, hash=False), parts, strict=True)
            lazy = da.concatenate(
                [da.from_delayed(one, part.shape, part.dtype) for one, part in held]
            ).persist()
            wait(lazy)
            return lazy

        far_X, far_y, with_ones = spread(X), spread(y), spread(np.c_[X, np.ones(len(X))])

        def peer(name: str) -> Any:
            def fit(tol: float) -> Any:
                options = {"regularizer": "l2", "lamduh": 0} if name == "lbfgs" else {}
                found = np.asarray(
                    getattr(algorithms, name)(with_ones, far_y, tol=tol, max_iter=1000, **options)
                )
                return SimpleNamespace(coef_=found[:-1], intercept_=found[-1])

            return Peer(
                f"dask-glm {name}",
                lambda: fit,
                [10.0**-power for power in range(-2 if name == "lbfgs" else 0, 6)],
            )

        def ours(*_: Any) -> Any:
            return sw.LogisticRegression(errors=None).fit(far_X, far_y)

        def value(model: Any) -> float:
            return objective("logistic", X, y, answer_of(model))

        result = hold(
            "dask", Contest(X, y, ours, value, [peer("newton"), peer("lbfgs")]), with_extras=False
        )
        tiny = spread(X[:8000]), spread(y[:8000])
        passes = sw.LogisticRegression(errors=None).fit(*tiny).result_.passes
        idle = median_time(lambda: sw.LogisticRegression(errors=None).fit(*tiny)) / passes
    return result | {
        "seconds_per_empty_pass": idle,
        "message_bytes": len(pickle.dumps((0.0, 0.0, np.zeros((1, 101)), np.zeros((101, 101))))),
    }
