"""Workloads that are whole processes, or that start from a file."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import slopewise as sw
from benchmarks import data
from benchmarks.measuring import OUR_GAP, PEER_GAP, answer_of, median_time, objective, once, race

ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
}
SLOPEWISE = [sys.executable, "-m", "slopewise"]


def run(*command: Any) -> float:
    """Returns the process's peak memory in megabytes, on Linux."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # A small parent of its own, since a child inherits the peak of the process that starts it.
    meter = (
        "import os, subprocess as s, sys; p = s.Popen(sys.argv[2:]); _, code, use = "
        "os.wait4(p.pid, 0)"
    )
    meter += "; open(sys.argv[1], 'w').write(str(use.ru_maxrss)); sys.exit(code != 0)"
    with tempfile.NamedTemporaryFile("r") as peak:
        subprocess.run(
            [sys.executable, "-c", meter, peak.name, *map(str, command)],
            env=ENVIRONMENT,
            check=True,
            **quiet,
        )
        return int(peak.read()) * 1024 / 1e6


def timed(*command: Any, **env: str) -> float:
    arguments = list(map(str, command))
    return once(
        lambda: subprocess.run(arguments, env=ENVIRONMENT | env, check=True, capture_output=True)
    )[0]


def _command(name: str, path: Path, X: Any, y: Any, options: list[str]) -> dict[str, Any]:
    script = Path(__file__).with_name("pandas_script.py")
    with tempfile.TemporaryDirectory() as folder:
        ours = [
            *SLOPEWISE,
            "fit",
            path,
            *options,
            "--alpha",
            1 / len(y),
            "--folds",
            0,
            "-o",
            f"{folder}/m.json",
        ]
        theirs = [sys.executable, script, name, path, f"{folder}/m.pickle"]
        first_calls = [timed(*ours, NUMBA_CACHE_DIR=folder) for _ in range(2)]
        seconds, peer = race(lambda: timed(*ours), lambda: timed(*theirs), min(timed(*theirs), 1))
        model, pipeline = (
            sw.load(f"{folder}/m.json"),
            pickle.loads(Path(f"{folder}/m.pickle").read_bytes()),
        )
        peak = run(*ours)
    design = pipeline[:-1].transform(X)
    units = np.r_[pipeline[0].named_transformers_["numbers"].scale_, np.ones(design.shape[1])][
        : design.shape[1]
    ]
    scores = model.decision_function(X)
    value = np.mean(np.logaddexp(0, scores) - y * scores) + 0.5 * np.sum(
        (model.coef_ * units) ** 2
    ) / len(y)
    peer_value = objective("logistic", design, y, answer_of(pipeline[-1]), ridge=1 / len(y))
    tight = pipeline[-1].set_params(tol=1e-12).fit(design, y)
    best = min(value, objective("logistic", design, y, answer_of(tight), ridge=1 / len(y)))
    if value / best - 1 > OUR_GAP or peer_value / best - 1 > PEER_GAP:
        raise SystemExit(
            f"{name}: the gaps are {value / best - 1:.1e} and {peer_value / best - 1:.1e}"
        )
    return {
        "seconds": seconds,
        "gap": value / best - 1,
        "passes": model.result_.passes,
        "peers": {"pandas + scikit-learn": {"seconds": peer, "gap": peer_value / best - 1}},
        "input_mb": path.stat().st_size / 1e6,
        "peak_mb": peak,
        "first_calls": first_calls,
    }


def command() -> dict[str, Any]:
    frame, late = data.flights()
    columns = data.FLIGHT_NUMBERS + data.FLIGHT_CATEGORIES
    options = ["--features", ",".join(columns), "--categorical", ",".join(data.FLIGHT_CATEGORIES)]
    return _command("flights", data.flights_csv(), frame[columns], late, options)


def command_small() -> dict[str, Any]:
    result = _command("diabetes", data.DIABETES, *data.diabetes(), [])
    return result | {"help_seconds": median_time(lambda: timed(*SLOPEWISE, "--help"))}


def reading() -> dict[str, Any]:
    """From a 1 GB CSV file to typed columns."""
    import pyarrow.csv

    from slopewise.data.reading.options import ReadOptions
    from slopewise.data.reading.read import read_file
    from slopewise.data.reading.values.column_types import Typist

    def ours(path: Path) -> list[Any]:
        typist = Typist(read_file(path, ReadOptions()), ReadOptions())
        typist.prepare(typist.table.columns)
        return [typist.infer(name) for name in typist.table.columns]

    large, small = data.csv_of_size(3_500_000), data.csv_of_size(250_000)
    seconds, before = median_time(lambda: ours(large)), os.times()
    wall = once(lambda: ours(large))[0]
    cores = (sum(os.times()[:2]) - sum(before[:2])) / wall
    return {
        "seconds": seconds,
        "peers": {
            "PyArrow's typed read": {"seconds": median_time(lambda: pyarrow.csv.read_csv(large))}
        },
        "input_mb": large.stat().st_size / 1e6,
        "growth": seconds / median_time(lambda: ours(small)) * 10 / 14,
        "cores": cores,
    }


def streaming() -> dict[str, Any]:
    """Unpenalised logistic regression with standard errors, on 40 columns of CSV."""
    runs, models = [], []
    with tempfile.TemporaryDirectory() as folder:
        for rows, memory in ((5_000_000, "20GB"), (5_000_000, "500MB"), (50_000_000, "500MB")):
            path = data.csv_of_size(rows)
            fit = [
                *SLOPEWISE,
                "fit",
                path,
                "--memory",
                memory,
                "--folds",
                0,
                "-o",
                f"{folder}/m.json",
            ]
            seconds, peak = once(lambda fit=fit: run(*fit))
            models.append(sw.load(f"{folder}/m.json"))
            runs.append(
                {
                    "rows": rows,
                    "memory": memory,
                    "gigabytes": path.stat().st_size / 1e9,
                    "seconds": seconds,
                    "peak_mb": peak,
                    "passes": models[-1].result_.passes,
                }
            )
    return {
        "runs": runs,
        "difference": float(
            np.abs(models[1].coef_ - models[0].coef_).max() / np.abs(models[0].coef_).max()
        ),
    }
