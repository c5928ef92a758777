"""Data on disk gives the in-memory fit's answer."""

import gzip
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import assert_same_fit, messy_frame, notes

import slopewise as sw
from slopewise.data.loading import filling

SMALL = {"memory": "300kB"}


@pytest.fixture(autouse=True)
def spill(tmp_path, monkeypatch):
    """Plans come from one part, and no test may leave a temporary file behind."""
    (folder := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 1)
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def file(tmp_path):
    messy_frame().to_csv(tmp_path / "all.csv", index=False)
    return tmp_path / "all.csv"


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
@pytest.mark.parametrize("target", ["amount", "won", "grade"])
@pytest.mark.parametrize(
    "options",
    [
        {"weights": "w", "errors": "hc3", "terms": "a^2,a:town"},
        {"cluster": "shop", "missing": "drop"},
        {"alpha": 0.01, "l1_ratio": 0.5},
        {"drop_outliers": True},
        {"solver": sw.GradientDescent(epochs=2, batch_size=97)},
    ],
    ids=lambda options: next(iter(options)),
)
def test_the_same_answer(file, target, options):
    whole, streamed = (
        sw.fit(file, target, features="a,b,town", folds=0, **options, **more)
        for more in ({}, SMALL)
    )
    assert "streamed" in notes(streamed, "reading") and "streamed" not in notes(whole, "reading")
    assert_same_fit(streamed, whole)


@pytest.mark.parametrize(
    "options", [{}, {"groups": "shop"}, {"split": "time"}, {"alpha": "cv", "folds": 2}]
)
def test_held_out_figures(file, options):
    whole, streamed = (
        sw.fit(file, "amount", features="a,b,town", **options, **more)
        .summary()
        .to_dict()["held_out"]
        for more in ({}, SMALL)
    )
    assert streamed["rows"] == pytest.approx(whole["rows"], rel=0.02)
    assert streamed["r2"] == pytest.approx(whole["r2"], abs=0.02)


@pytest.mark.parametrize(
    "form", ["folder", "pattern", "parquet", "gzip", "cp949", "utf-16", "quotes", "cr"]
)
@pytest.mark.parametrize("budget", [{}, SMALL])
def test_forms_of_input(file, tmp_path, form, budget):
    frame, data = messy_frame(), tmp_path / "data"
    if form in ("folder", "pattern"):
        data.mkdir()
        (data / "_SUCCESS").touch()
        frame[:0].to_csv(data / "part-1.csv", index=False)
        frame[:1000].to_parquet(data / "part-9.parquet")
        frame[1000:].iloc[:, ::-1].to_csv(data / "part-10.csv", index=False)
        data = data if form == "folder" else data / "part-*"
    elif form == "parquet":
        frame.to_parquet(data, row_group_size=700)
    else:
        frame = frame.assign(remark='two\nlines, "quoted"') if form == "quotes" else frame
        text = (
            "제목\n\n"
            + frame.to_csv(
                index=False, sep=";", decimal=",", lineterminator="\r" if form == "cr" else "\r\n"
            )
            + "Source: us"
        )
        data.write_bytes(
            gzip.compress(text.encode())
            if form == "gzip"
            else text.encode(form if form in ("cp949", "utf-16") else "utf-8")
        )
    options = {"target": "grade", "features": "a,b,town", "folds": 0}
    assert_same_fit(sw.fit(data, **options, **budget), sw.fit(file, **options))


def test_later_rows_decide_types_too(tmp_path):
    frame = messy_frame()[["a", "amount"]]
    late = np.arange(len(frame)) >= 2000
    frame = frame.assign(
        late=np.where(late, np.tile(["p", "q"], 1500), None),
        day=np.where(late, "25/02/2024", "01/02/2024"),
    )
    frame.to_csv(tmp_path / "d.csv", index=False)
    whole, streamed = (
        sw.fit(tmp_path / "d.csv", "amount", folds=0, **more) for more in ({}, SMALL)
    )
    assert "late=q" in streamed.terms_
    assert_same_fit(streamed, whole)


def test_faults_name_their_file_and_line(file, tmp_path, cli):
    lines = file.read_text().splitlines()
    lines[2499] = "oops" + lines[2499][lines[2499].index(",") :]
    Path("bad.csv").write_text("\n".join(lines))
    assert "Line 2500, column 'a': 'oops'" in cli("fit", "bad.csv", "--memory", "300kB").err
    assert "Line 2500 of " in cli("fit", "*.csv", "--memory", "300kB").err
    messy_frame().rename(columns={"b": "B2"}).to_csv("bad.csv", index=False)
    for budget in ("300kB", "1GB"):
        run = cli("fit", "*.csv", "--memory", budget)
        assert (
            run.status == 2
            and "bad.csv differ" in run.err
            and "lacks 'b' and also has 'B2'" in run.err
        )


def test_predict_and_evaluate_stream(file, cli):
    cli("fit", file, "--target", "won", "--features", "a,b,town", "-o", "m.json")
    for name, budget in (("whole.csv", "1GB"), ("parts.csv", "300kB"), ("parts.parquet", "300kB")):
        assert (
            cli("predict", "m.json", file, "--keep", "shop", "--memory", budget, "-o", name).status
            == 0
        )
    assert_allclose(pd.read_csv("parts.csv"), pd.read_csv("whole.csv"), rtol=1e-13)
    assert len(pd.read_parquet("parts.parquet")) == 3000
    whole, parts = (
        cli("evaluate", "m.json", file, "--json", "--memory", budget).json
        for budget in ("1GB", "300kB")
    )
    assert_allclose(
        [parts["auc"], parts["log_loss"], parts["rows"]], [whole["auc"], whole["log_loss"], 3000]
    )


def test_memory_stays_flat(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "slopewise.engine.sources.Shape.COMPILED_FROM", np.inf
    )  # Numba's own memory
    peaks = []
    for rows in (60_000, 60_000, 240_000):
        pd.DataFrame(np.random.default_rng(0).random((rows, 10)).round(3)).add_prefix("v").to_csv(
            tmp_path / "d.csv", index=False
        )
        tracemalloc.start()
        sw.fit(tmp_path / "d.csv", memory="8MB", folds=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_a_full_disk(file, cli, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pickle, "dump", full)
    Path("m.json").write_text("earlier")
    run = cli("fit", file, "--memory", "300kB", "-o", "m.json")
    assert run.status == 2 and "No space left" in run.err and "TMPDIR" in run.err
    assert Path("m.json").read_text() == "earlier"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_fit_cleans_up(file, spill, stop):
    command = [
        sys.executable,
        "-m",
        "slopewise",
        "fit",
        file,
        "--memory",
        "300kB",
        "--solver",
        "descent",
        "--epochs",
        "999999",
    ]
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(spill)},
        stderr=subprocess.PIPE,
        text=True,
        **listening,
    ) as process:
        deadline = time.monotonic() + 60
        while not list(spill.glob("*/*")) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.send_signal(stop)
        try:
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + stop


def test_no_task_outlives_an_interrupted_map(python):
    code = """
import signal, threading, time
from slopewise.support.system.threads import ordered_map

finished = []
def work(item):
    time.sleep(0.1)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    time.sleep(0.3)
    finished.append(item)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    list(ordered_map(work, [1]))
except KeyboardInterrupt:
    print(finished)
"""
    assert python(code, os.environ | {"SLOPEWISE_THREADS": "2"}).strip() == "[1]"
