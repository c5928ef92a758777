"""Default fits along four ways to grow, beside scikit-learn's ``LogisticRegressionCV``.

Each contestant fits each point in a process of its own, on all cores, timed by the clock. A first
fit warms up, unless it is long; then comes one more or, if they are short, the median of three. A
fit that passes the cap is stopped, so its time is a lower bound and it has no loss. The peer's cap
is raised where that is needed to settle the target.
"""

import json
import math
import signal
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks import data
from benchmarks.measuring import once
from slopewise import LogisticRegression

CAP, _LONG, _SHORT = 20, 4, 0.3  # seconds
_TARGET = 5  # times the peer's speed
OURS, PEER = "slopewise", "LogisticRegressionCV"
_TEST_ROWS = 20_000
Rows = tuple[Any, Any]


def _levels(levels: int, test_rows: int) -> Rows:
    """Three numbers and a category, in 30,000 rows, or two for each level if that is more."""
    generator = np.random.default_rng(0)
    rows = max(30_000, 2 * levels) + test_rows
    codes, x = generator.permutation(rows) % levels, generator.standard_normal((3, rows))
    scores = generator.standard_normal(levels)[codes] + [1, -0.5, 0.25] @ x
    frame = pd.DataFrame({"a": x[0], "b": x[1], "c": x[2], "level": pd.Categorical(codes)})
    return frame, data.labels(scores)


def _sparse_width(width: int, test_rows: int) -> Rows:
    """20,000 rows of length 1. Each draws 40 columns by Zipf's law, as a text draws words."""
    generator = np.random.default_rng(0)
    rows, drawn = 20_000 + test_rows, 40
    columns = ((width + 1) ** generator.random(rows * drawn)).astype(np.int32) - 1
    starts = np.arange(rows + 1, dtype=np.int32) * drawn
    X = sparse.csr_array((np.log(2.0 + columns), columns, starts), shape=(rows, width))
    X.sum_duplicates()
    X.data /= np.repeat(sparse.linalg.norm(X, axis=1), np.diff(X.indptr))
    scores = X @ generator.standard_normal(width)
    return X, data.labels(3 * (scores - scores.mean()))


def _dense_width(width: int, test_rows: int) -> Rows:
    """3,000 rows, whose columns are 20 shared factors and noise, as embeddings are."""
    generator = np.random.default_rng(0)
    factors = generator.standard_normal((3000 + test_rows // 4, 20))
    X = generator.standard_normal((len(factors), width))
    X += factors @ generator.standard_normal((20, width)) / 20**0.5
    scores = X @ generator.standard_normal(width)
    return X / 2**0.5, data.labels(3 * scores / scores.std())


def _classes(classes: int, test_rows: int) -> Rows:
    """10,000 rows of 34 columns, scattered about their classes' centres."""
    generator = np.random.default_rng(0)
    y = np.arange(10_000 + test_rows) % classes
    centres = 0.5 * generator.standard_normal((classes, 34))
    return centres[y] + generator.standard_normal((len(y), 34)), y


AXES: dict[str, tuple[Callable[[int, int], Rows], tuple[int, ...]]] = {
    "levels": (_levels, (10, 100, 1000, 4000, 10_000, 100_000, 1_000_000)),
    "sparse width": (_sparse_width, (100, 1000, 4000, 10_000, 100_000, 1_000_000)),
    "dense width": (_dense_width, (10, 100, 300, 1000, 4000, 10_000)),
    "classes": (_classes, (3, 10, 30, 100, 300, 1000)),
}


def split(axis: str, size: int) -> tuple[Rows, Rows]:
    """Training and test rows."""
    make = AXES[axis][0]
    X, y = make(size, _TEST_ROWS)
    rows = len(y) - _TEST_ROWS // (4 if make is _dense_width else 1)
    return (X[:rows], y[:rows]), (X[rows:], y[rows:])


def _ours(X: Any, y: Any) -> Any:
    return LogisticRegression().fit(X, y)


def _peer(X: Any, y: Any) -> Any:
    """At its defaults, but that it is tuned for the loss that it is judged by."""
    model = LogisticRegressionCV(scoring="neg_log_loss")
    if isinstance(X, pd.DataFrame):
        levels = (OneHotEncoder(handle_unknown="ignore"), ["level"])
        encoder = make_column_transformer(levels, remainder="passthrough", sparse_threshold=1)
        model = make_pipeline(encoder, model)
    return model.fit(X, y)


def _contest(axis: str, size: int, contestant: str, cap: int = CAP) -> dict[str, float]:
    fit = {OURS: _ours, PEER: _peer}[contestant]
    (X, y), (new_X, new_y) = split(axis, size)
    signal.alarm(cap)  # ends the process
    seconds, model = once(partial(fit, X, y))
    signal.alarm(0)
    if seconds < _LONG:
        seconds = median(once(partial(fit, X, y))[0] for _ in range(3 if seconds < _SHORT else 1))
    own = once(partial(model.predict_proba, new_X))[1][np.arange(len(new_y)), new_y]
    return {"seconds": seconds, "loss": float(-np.log(own).mean())}


def _alone(axis: str, size: int, contestant: str, cap: int) -> dict[str, Any]:
    arguments = axis, size, contestant, cap
    command = [sys.executable, "-m", __spec__.name, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if done.returncode == -signal.SIGALRM:
        result = {"seconds": cap, "loss": None}
    else:
        done.check_returncode()
        result = json.loads(done.stdout)
    print(" ", *arguments, result, file=sys.stderr)
    return result


def _point(axis: str, size: int) -> dict[str, Any]:
    ours = _alone(axis, size, OURS, CAP)
    cap = max(CAP, math.ceil(_TARGET * ours["seconds"]))
    return {OURS: ours, PEER: _alone(axis, size, PEER, cap)}


def sweep() -> dict[str, Any]:
    return {axis: {size: _point(axis, size) for size in sizes} for axis, (_, sizes) in AXES.items()}


def table(results: dict[str, Any]) -> list[list[Any]]:
    """For each point: times, their ratio, losses, and the targets that it misses."""
    rows = []
    for axis, points in results.items():
        times = [point[OURS]["seconds"] for point in points.values()]
        for at, (size, point) in enumerate(points.items()):
            ours, peer = point[OURS], point[PEER]
            ratio, bound = peer["seconds"] / ours["seconds"], "" if peer["loss"] else "over "
            misses = {
                "speed": ratio < _TARGET and peer["loss"] is not None,
                "loss": peer["loss"] and ours["loss"] and ours["loss"] > 1.01 * peer["loss"],
                "cliff": ours["seconds"] > 2 * min(times[at:]),
                "cap": ours["loss"] is None,
            }
            seconds = [f"{ours['seconds']:.2g} s", f"{bound}{peer['seconds']:.2g} s"]
            losses = [f"{one['loss']:.4f}" if one["loss"] else "" for one in (ours, peer)]
            missed = ", ".join(name for name, applies in misses.items() if applies)
            rows.append(
                [f"{axis} {int(size):,}", *seconds, f"{bound}{ratio:.1f}x", *losses, missed]
            )
    return rows


def draw(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 5), layout="constrained")
    columns = figure.subplots(2, len(results), sharex="col").T
    for (above, below), (axis, points) in zip(columns, results.items(), strict=True):
        sizes = np.array(list(points), int)
        for name, colour in ((OURS, "#0b6bb0"), (PEER, "#d55e00")):
            seconds, losses = (
                np.array([point[name][key] for point in points.values()], float)
                for key in ("seconds", "loss")
            )
            above.loglog(sizes, seconds, ".-", color=colour, label=name)
            above.plot(sizes[np.isnan(losses)], seconds[np.isnan(losses)], "^", color=colour)
            below.plot(sizes, losses, ".-", color=colour)
        below.set_xlabel(axis)
    columns[0, 0].set_ylabel("seconds (▲: stopped)")
    columns[0, 1].set_ylabel("held-out log loss")
    lines = columns[0, 0].get_legend_handles_labels()
    figure.legend(*lines, loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    axis, size, contestant, *cap = sys.argv[1:]
    print(json.dumps(_contest(axis, int(size), contestant, *map(int, cap))))
