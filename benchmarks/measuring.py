"""Timing, and the rules that every workload is held to."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse, special
from threadpoolctl import threadpool_limits

OUR_GAP, PEER_GAP = 1e-8, 1e-6
_BUDGET = 5  # seconds of repeats for each contestant


class TooSlow(Exception):
    """A peer was stopped, after so many seconds."""


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.perf_counter()
        result = work()
        return time.perf_counter() - start, result


def median_time(work: Callable[[], Any], first: float | None = None) -> float:
    """The first run warms up, unless it is so long that it must count."""
    first = once(work)[0] if first is None else first
    if first > 30:
        return first
    return statistics.median(
        once(work)[0] for _ in range(int(np.clip(_BUDGET / first, 3, 15 if first > 0.02 else 301)))
    )


def race(ours: Callable[[], Any], theirs: Callable[[], Any], first: float) -> tuple[float, float]:
    """Medians of runs taken in turn, so that a machine's slow spells fall on both."""
    if first > 30:
        return median_time(ours), first
    rounds = int(np.clip(_BUDGET / first, 3 if first > 2 else 7, 301))

    def rested(work: Callable[[], Any]) -> float:
        if first > 0.1:  # the last contestant's BLAS and OpenMP threads spin on for a while
            time.sleep(0.3)
        return once(work)[0]

    times = [(rested(ours), rested(theirs)) for _ in range(rounds)]
    return statistics.median(a for a, _ in times), statistics.median(b for _, b in times)


def peak_megabytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    once(work)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def values_of(X: Any) -> Any:
    if sparse.issparse(X):
        return X.data
    return X if isinstance(X, np.ndarray) else X.select_dtypes("number").to_numpy()


def megabytes(X: Any) -> float:
    if sparse.issparse(X):
        return (X.data.nbytes + X.indices.nbytes) / 1e6
    return (X.nbytes if isinstance(X, np.ndarray) else X.memory_usage().sum()) / 1e6


def floor(X: Any) -> float:
    """The time of one plain read of the numbers, on all cores."""
    parts = np.array_split(values_of(X).ravel("K"), os.cpu_count() if megabytes(X) > 1 else 1)
    with threadpool_limits(1), ThreadPoolExecutor() as pool:
        mapping = pool.map if len(parts) > 1 else map
        return median_time(lambda: list(mapping(lambda part: part @ part, parts)))


def first_calls(name: str) -> list[float]:
    """A new process's first fit, with an empty compile cache and then with a full one."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "benchmarks", "--first-call", name]
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        return [
            float(subprocess.run(command, env=env, check=True, capture_output=True).stdout)
            for _ in range(2)
        ]


def objective(
    kind: str, X: Any, y: Any, answer: tuple[Any, Any], ridge: float = 0, lasso: float = 0
) -> float:
    """Mean loss plus penalty, in float64, with no help from any contestant."""
    coef, intercept = np.atleast_2d(answer[0]).astype(np.float64), answer[1]
    scores = X @ coef.T + intercept
    if kind == "linear":
        losses = 0.5 * (scores[:, 0] - y) ** 2
    elif kind == "logistic":
        losses = np.logaddexp(0, scores[:, 0]) - y * scores[:, 0]
    else:
        losses = special.logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return float(losses.mean() + 0.5 * ridge * (coef**2).sum() + lasso * np.abs(coef).sum())


def answer_of(model: Any) -> tuple[Any, Any]:
    return model.coef_, model.intercept_


@dataclass(frozen=True)
class Peer:
    """``prepare`` gives the peer its best input layout, untimed, and returns ``fit(tolerance)``."""

    name: str
    prepare: Callable[[], Callable[[float], Any]]
    tolerances: Sequence[float] = tuple(10 ** (-power / 2) for power in range(2, 21))


@dataclass(frozen=True)
class Contest:
    """``fit(X, y)`` is slopewise's entry, and ``value(model)`` the objective that it reaches."""

    X: Any
    y: Any
    fit: Callable[[Any, Any], Any]
    value: Callable[[Any], Any]
    peers: Sequence[Peer]
    best_known: Callable[[], Any] = lambda: np.inf
    extras: Callable[[Any], dict[str, Any]] = field(default=lambda _: {})


def hold(name: str, contest: Contest, with_extras: bool = True) -> dict[str, Any]:
    X, y = contest.X, contest.y
    model = once(lambda: contest.fit(X, y))[1]
    result: dict[str, Any] = {"peers": {}}
    result["passes"] = model.result_.passes if hasattr(model, "result_") else None
    ours = contest.value(model)
    values, best = {}, np.minimum(ours, once(contest.best_known)[1])

    def gap(value: Any) -> float:
        return float(np.max((value - best) / best))

    def loosest(peer: Peer, fit: Callable[[float], Any]) -> tuple[float, float]:
        for tolerance in peer.tolerances:
            seconds, answer = once(partial(fit, tolerance))
            values[peer.name] = contest.value(answer)
            reached = gap(values[peer.name])
            said = f"  {peer.name}, tolerance {tolerance:.1e}: {seconds:.3g} s, gap {reached:.1e}"
            print(said, file=sys.stderr)
            if reached <= PEER_GAP:
                break
        return tolerance, seconds

    for peer in contest.peers:
        fit = peer.prepare()
        try:
            tolerance, seconds = loosest(peer, fit)
            mine, seconds = race(lambda: contest.fit(X, y), partial(fit, tolerance), seconds)
        except TooSlow as stopped:
            values.pop(peer.name, None)
            result["peers"][peer.name] = {"seconds": stopped.args[0], "was_stopped": True}
            continue
        if all(seconds < other["seconds"] for other in result["peers"].values()):
            result["seconds"] = mine
        best = np.minimum(best, values[peer.name])
        result["peers"][peer.name] = {"seconds": seconds, "tolerance": tolerance}
    for peer_name, value in values.items():
        result["peers"][peer_name]["gap"] = gap(value)
    if gap(ours) > OUR_GAP:
        raise SystemExit(f"{name}: slopewise's gap is {gap(ours):.1e}, above {OUR_GAP}")
    if not with_extras:
        return result | {"gap": gap(ours)}
    tenth = X[::10].copy(), y[::10].copy()
    return (
        result
        | contest.extras(model)
        | {
            "gap": gap(ours),
            "floor": floor(X),
            "input_mb": megabytes(X),
            "extra_mb": peak_megabytes(lambda: contest.fit(X, y)),
            "growth": result["seconds"] / median_time(lambda: contest.fit(*tenth)),
            "first_calls": first_calls(name),
        }
    )
