"""Held-out skill and time on twelve real tables, for straight and flexible fits and their peers.

Every contestant runs in a process of its own, on all cores, with the training rows in memory. It is
timed by the clock: the median of three fits after one that warms up, or one fit if that is long.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

import slopewise as sw
from benchmarks.measuring import once

TABLES = Path(__file__).parents[2] / "shared" / "data" / "accuracy"
_LONG, _REPEATS, _GIVE_UP = 5, 3, 270  # seconds, fits, seconds
_MGCV_CAP = 30  # seconds for a table; it factors a matrix of all levels
_MOST_TREES = 5000

# From new rows to amounts, or to the probabilities of classes 0, 1, ...
Predictor = Callable[[pd.DataFrame], Any]


def split_table(name: str) -> tuple[pd.DataFrame, Any, Any]:
    return split_frame(pd.read_parquet(TABLES / f"{name}.parquet"))


def split_frame(frame: pd.DataFrame) -> tuple[pd.DataFrame, Any, Any]:
    """Columns, targets and which rows are for testing. Classes are whole numbers."""
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    is_amount = y.dtype.kind in "if" and y.nunique() > 2
    target = y.to_numpy(float) if is_amount else pd.factorize(y, sort=True)[0]
    return X, target, np.random.default_rng(0).permutation(len(y)) < len(y) // 4


def skill_of(y: Any, test: Any, predicted: Any) -> float:
    if y.dtype.kind == "f":
        return 1 - np.mean((predicted - y[test]) ** 2) / np.mean((y[~test].mean() - y[test]) ** 2)
    shares = np.bincount(y[~test]) / np.sum(~test)
    own = predicted[np.arange(len(predicted)), y[test]]
    return 1 - np.log(np.maximum(own, 1e-15)).mean() / np.log(shares[y[test]]).mean()


def for_peers(X: pd.DataFrame) -> pd.DataFrame:
    """Plain names, dates as days, and all that is no number as categories."""

    def plain(column: pd.Series) -> pd.Series:
        if column.dtype.kind == "M":
            return (column - column.min()) / pd.Timedelta(days=1)
        return column.astype(float if column.dtype.kind in "biuf" else "category")

    return pd.DataFrame({f"x{at}": plain(X[name]) for at, name in enumerate(X)})


def _predictor(model: Any, y: Any) -> Predictor:
    return model.predict if y.dtype.kind == "f" else model.predict_proba


def _slopewise(X: pd.DataFrame, y: Any, flexible: bool = False) -> Predictor:
    family = "linear" if y.dtype.kind == "f" else "softmax" if y.max() > 1 else "logistic"
    model = sw.fit(X.assign(target=y), "target", model=family, flexible=flexible, folds=0)
    return _predictor(model, y)


def boosted(X: pd.DataFrame, y: Any, **settings: Any) -> Predictor:
    """Stopped early on 15% of the rows, and then fitted again to all."""
    import lightgbm

    kind = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
    trees = partial(kind, learning_rate=0.05, verbose=-1, **settings)
    spare = np.random.default_rng(1).permutation(len(y)) < 0.15 * len(y)
    stop = [lightgbm.early_stopping(50, verbose=False)]
    trial = trees(n_estimators=_MOST_TREES)
    trial.fit(X[~spare], y[~spare], eval_set=[(X[spare], y[spare])], callbacks=stop)
    return _predictor(trees(n_estimators=trial.best_iteration_).fit(X, y), y)


def _ebm(X: pd.DataFrame, y: Any) -> Predictor:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingRegressor if y.dtype.kind == "f" else ExplainableBoostingClassifier
    return _predictor(kind(outer_bags=2, n_jobs=-1).fit(X, y), y)


IN_PYTHON = {
    "default": _slopewise,
    "flexible": partial(_slopewise, flexible=True),
    "LightGBM": boosted,
    "EBM": _ebm,
}
CONTESTANTS = ("default", "flexible", "EBM", "mgcv")  # flexible.py has LightGBM


def _mgcv(X: pd.DataFrame, y: Any, test: Any) -> tuple[float, Any]:
    """``bam`` has no model of more than two classes."""
    if y.dtype.kind != "f" and y.max() > 1:
        raise SystemExit("mgcv's bam has no softmax")
    codes = {f"{name}f": X[name].cat.codes for name in X.select_dtypes("category")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        X.select_dtypes("number").assign(**codes, y=y, test=test * 1).to_csv(path, index=False)
        family = "gaussian" if y.dtype.kind == "f" else "binomial"
        script = Path(__file__).with_name("bam.R")
        command = ["timeout", _MGCV_CAP, "Rscript", script, path, family, _LONG, _REPEATS]
        done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
    seconds, *means = map(float, done.stdout.split())
    return seconds, np.array(means) if family == "gaussian" else np.c_[1 - np.array(means), means]


def contest(contestant: str, X: pd.DataFrame, y: Any, test: Any) -> dict[str, float]:
    X = X if contestant in ("default", "flexible") else for_peers(X)
    if contestant == "mgcv":
        seconds, predicted = _mgcv(X, y, test)
    else:
        fit = partial(IN_PYTHON[contestant], X[~test], y[~test])
        seconds, predict = once(fit)
        if seconds < _LONG:
            seconds = median(once(fit)[0] for _ in range(_REPEATS))
        predicted = once(partial(predict, X[test]))[1]
    return {"skill": float(skill_of(y, test, predicted)), "seconds": seconds}


def alone(*arguments: object, module: str = __spec__.name, cap: int = _GIVE_UP) -> Any:
    """None if it fails, or takes too long."""
    capped = ["timeout", str(cap)]  # which ends a peer's workers too
    command = [*capped, sys.executable, "-m", module, *map(str, arguments)]
    try:
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    except subprocess.SubprocessError:
        return None
    print(" ", *arguments, done.stdout.decode().strip(), file=sys.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def flexible_peers(tables: Sequence[str] = ()) -> dict[str, Any]:
    tables = tables or sorted(path.stem for path in TABLES.glob("*.parquet"))
    return {table: {name: alone(table, name) for name in CONTESTANTS} for table in tables}


if __name__ == "__main__":
    print(json.dumps(contest(sys.argv[2], *split_table(sys.argv[1]))))
