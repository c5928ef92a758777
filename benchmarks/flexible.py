"""Flexible fits beside LightGBM: on real tables, at a million rows, and at growing sizes.

Each contestant has a process of its own, and is timed as in accuracy.py.
"""

import json
import resource
import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import accuracy, everyday
from benchmarks.measuring import megabytes, once

_CONTESTANTS = "flexible", "LightGBM"
# Its million rows of five columns would take longer than all the others together.
_FRESH = [name for name in everyday.FRESH if name != "openintro/military"]
_MILLION, _CAP = 1_000_000, 1800  # rows, seconds


def _simulated(rows: int, seed: int = 0) -> tuple[pd.DataFrame, Any]:
    """Ten numbers and three categories, of which five columns are noise; two classes."""
    generator = np.random.default_rng(seed)
    x, group = generator.random((10, rows)), generator.integers(20, size=(3, rows), dtype=np.int8)
    score = 3 * np.sin(6 * x[0] * x[1]) + x[2] + 4 * np.abs(x[3] - x[4]) - 3
    score += np.sin(group[0]) * (1 + 2 * x[5]) + np.cos(group[1])
    columns = {f"x{at}": line for at, line in enumerate(x)}
    columns |= {f"g{at}": pd.Categorical(line) for at, line in enumerate(group)}
    return pd.DataFrame(columns, copy=False), (score > generator.logistic(size=rows)) * 1


def _tables(contestant: str, *names: str) -> dict[str, Any]:
    accuracy.IN_PYTHON[contestant](*_simulated(20_000))  # loads the kernels
    splits = {name: accuracy.split_frame(everyday.read_table(name)) for name in names}
    return {
        name: {"rows": int(np.sum(~test)), "columns": X.shape[1]}
        | accuracy.contest(contestant, X, y, test)
        for name, (X, y, test) in splits.items()
    }


def _three_hundred_trees(X: pd.DataFrame, y: Any) -> accuracy.Predictor:
    import lightgbm

    return lightgbm.LGBMClassifier(n_estimators=300, verbose=-1).fit(X, y).predict_proba


def _large(contestant: str, rows: str) -> dict[str, float]:
    fit = accuracy.IN_PYTHON[contestant] if contestant == "flexible" else _three_hundred_trees
    fit(*_simulated(50_000))
    X, y = _simulated(int(rows))
    seconds, predict = once(partial(fit, X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    new, answers = _simulated(_MILLION // 4, seed=1)
    is_new = np.arange(len(y) + len(new)) >= len(y)
    skill = float(accuracy.skill_of(np.r_[y, answers], is_new, predict(new)))
    return {"seconds": seconds, "skill": skill, "peak_mb": peak, "input_mb": float(megabytes(X))}


def _alone(*arguments: object) -> Any:
    return accuracy.alone(*arguments, module=__spec__.name, cap=_CAP)


def flexible() -> dict[str, Any]:
    known = sorted(path.stem for path in accuracy.TABLES.glob("*.parquet"))
    found = {one: _alone("tables", one, *_FRESH, *known) for one in _CONTESTANTS}
    return {
        group: {name: {one: found[one][name] for one in _CONTESTANTS} for name in names}
        for group, names in (("new", _FRESH), ("known", known))
    }


def flexible_million() -> dict[str, Any]:
    return {"simulated": {one: _alone("large", one, _MILLION) for one in _CONTESTANTS}}


def flexible_growth() -> dict[str, Any]:
    sizes = _MILLION // 10, _MILLION, 10 * _MILLION
    return {f"{rows:,}": _alone("large", "flexible", rows) for rows in sizes}


if __name__ == "__main__":
    print(json.dumps({"tables": _tables, "large": _large}[sys.argv[1]](*sys.argv[2:])))
