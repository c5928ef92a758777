import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import PENGUINS

import slopewise as sw

TABLE = "age,town,w,y\n1,a,1,0\n2,b,1,1\n3,a,2,1\n4,b,1,0\n5,a,1,0\n6,b,3,1\n"


def frame_of(run):
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out), skip_blank_lines=False)


def test_the_main_job(cli):
    fitted = cli("fit", PENGUINS, "--target", "sex", "-o", "m.json")
    assert fitted.out.splitlines()[1] == "The positive class is male; the other is female."
    assert all(
        word in fitted.out for word in ("odds ratio", "held out", "AUC", "recall", "Confusion")
    )
    assert "Read 344 rows" in fitted.err and "11 rows were dropped" in fitted.err
    assert cli("show", "m.json").out.startswith(fitted.out)
    predicted = frame_of(cli("predict", "m.json", PENGUINS, "--keep", "island", "--explain"))
    assert list(predicted)[:5] == [
        "island",
        "prediction",
        "probability_female",
        "probability_male",
        "baseline",
    ]
    assert_allclose(
        predicted.iloc[:, 4:].sum(axis=1),
        np.log(predicted.probability_male / predicted.probability_female),
        atol=1e-9,
    )
    cli("predict", "m.json", PENGUINS, "-o", "p.parquet")
    assert pd.read_parquet("p.parquet").prediction.tolist() == predicted.prediction.tolist()
    assert len(cli("predict", "m.json", PENGUINS, "--json").json) == 344
    assert cli("evaluate", "m.json", PENGUINS, "--json").json["accuracy"] == pytest.approx(
        0.9219, abs=1e-4
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "empty"),
        ("a,y\n", [], "no rows"),
        ("y\n1\n2\n", [], "no column to predict from"),
        ("a,y\n1,x\n2,x\n", [], "only one class"),
        ("a,y\n1,1\n2,1\n", [], "only one class"),
        ("a,y\n1,0\n1e999,1\n", [], "Line 3, column 'a'"),
        (
            TABLE.replace(",3,1", ",-3,1"),
            ["--weights", "w"],
            "Line 7, column 'w': '-3' is negative",
        ),
        (TABLE, ["--target", "aeg"], "Did you mean 'age'"),
        (TABLE, ["--features", "y"], "cannot be a feature"),
        (TABLE, ["--alpha", "-1"], "alpha must be"),
        (TABLE, ["--alpha", "nan"], "alpha must be"),
        (TABLE, ["--scale", "big"], "scale must be"),
        (TABLE, ["--folds", "1"], "folds"),
        (TABLE, ["--folds", "many"], "folds must be a whole number"),
        (TABLE, ["--traget", "y"], "Did you mean '--target'"),
        (TABLE, ["--alpha", "-1e-3"], "alpha must be"),
        (TABLE, ["--epochs", "5"], "--solver descent"),
        (TABLE, ["--solver", "descent", "--learning-rate", "0"], "learning_rate"),
        (TABLE, ["--solver", "descent", "--learning-rate", "9", "--target", "age"], "diverged"),
        (TABLE, ["--firth", "--target", "age"], "firth needs"),
        (TABLE, ["--positive", "7"], "no class '7'"),
        (TABLE, ["--class-weight", "1"], "pairs"),
        (TABLE, ["--model", "linear", "--target", "town"], "is not a number"),
        (TABLE, ["--encoding", "klingon"], "no encoding"),
        (TABLE, ["-o", "d.csv"], "would overwrite"),
        (TABLE, ["-o", "nowhere/m.json"], "does not exist"),
        ("a,y\n1,0\n2,1\n3,1\n", ["--alpha", "0"], "a separates"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, text, options, message):
    Path("d.csv").write_text(text)
    run = cli("fit", "d.csv", "-o", "m.json", *options)
    assert (run.status, run.out, len(run.err.splitlines())) == (2, "", 1)
    assert message in run.err
    assert [path.name for path in Path().iterdir()] == ["d.csv"] and Path(
        "d.csv"
    ).read_text() == text


def test_files_without_a_header_match_by_position(cli):
    cli("fit", "-", "--target", "x2", "-o", "m.json", stdin="1,11,1\n2,32,3\n3,23,2\n5,75,7\n")
    for text in ("4,0,5\n", "4,5\n", "a,b\n4,5\n", "x3,x1\n5,4\n"):
        assert_allclose(frame_of(cli("predict", "m.json", "-", stdin=text)).prediction, [54])
    run = cli("predict", "m.json", "-", stdin="1,2,3,4\n")
    assert run.status == 2 and "has 4 columns" in run.err and "2 or 3" in run.err


def test_predict_never_drops_or_shifts_a_row(cli):
    cli("fit", "-", "--ignore", "w", "-o", "m.json", stdin=TABLE)
    text = "town,age\na,1\n,\nb,oops\nb\nb,2\nb,3\n"
    assert cli("predict", "m.json", "-", stdin=text).status == 2
    run = cli("predict", "m.json", "-", "--skip-bad-rows", stdin=text)
    assert frame_of(run).prediction.isna().tolist() == [False, False, True, True, False, False]
    assert "Line 4" in run.err and "Line 5" in run.err
    cli("fit", "-", "--features", "age", "-o", "m.json", stdin=TABLE)
    assert len(frame_of(cli("predict", "m.json", "-", stdin="age\n1\n\n3\n"))) == 3


def test_text_stays_text(cli):
    labels = ["=cmd()", "@SUM(A1)", "[red]\x1b[2J", "-1"]
    pd.DataFrame({"[bold]x": np.arange(40) % 7, "y": labels * 10}).to_csv("d.csv", index=False)
    fitted = cli("fit", "d.csv", "-o", "m.json")
    assert (
        "[bold]x" in fitted.out
        and "[red]\\x1b[2J" in fitted.out
        and "\x1b" not in fitted.out + fitted.err
    )
    kept = frame_of(cli("predict", "m.json", "d.csv", "--keep", "y"))
    assert kept.y[:4].tolist() == ["'=cmd()", "'@SUM(A1)", labels[2], "-1"]
    assert not kept.prediction.astype(str).str.match("[=@]").any()


def test_outputs_never_replace_inputs(cli):
    Path("d.csv").write_text(TABLE)
    cli("fit", "d.csv", "-o", "m.json")
    Path("link.csv").symlink_to("d.csv")
    os.link("d.csv", "hard.csv")
    assert {
        cli("predict", "m.json", "d.csv", "-o", name).status
        for name in ("./d.csv", "link.csv", "hard.csv", "m.json")
    } == {2}
    with pytest.raises(sw.InputError, match="overwrite"):
        sw.fit("d.csv").save("d.csv")
    assert Path("d.csv").read_text() == TABLE


def test_a_failed_write_leaves_the_earlier_file(cli, monkeypatch):
    Path("m.json").write_text("earlier")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    run = cli("fit", PENGUINS, "-o", "m.json")
    assert run.status == 2 and "No space left" in run.err
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_descent_prints_progress_beside_clean_json(cli):
    run = cli(
        "fit",
        "-",
        "--solver",
        "descent",
        "--epochs",
        20,
        "--print-every",
        10,
        "--json",
        stdin=TABLE,
    )
    assert len(json.loads(run.out)["history"]) == 21 and run.err.count("epoch  ") == 3


def test_wide_libsvm_stays_sparse(cli):
    lines = "".join(f"{n % 2} {1 + n % 2}:1 {1000 * n + 5}:0.5\n" for n in range(60))
    assert cli("fit", "-", "--alpha", 0.01, "-o", "m.json", stdin=lines).status == 0
    assert frame_of(
        cli("predict", "m.json", "-", stdin="0 1:1\n0 2:1 999999:3\n")
    ).prediction.tolist() == [0, 1]


def test_help_loads_nothing_heavy(python):
    code = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules))\n"
    printed = python(code + "from slopewise.cli import run; run(['fit', '--help'])")
    assert "--learning-rate" in printed and printed.endswith("False")


def test_numpys_tools_are_loaded_only_if_they_are_used(python):
    code = """
import sys
from slopewise.cli.starting import import_quickly

import_quickly("slopewise.cli.actions")
print("numpy.f2py.f2py2e" in sys.modules, "unittest" in sys.modules)
from numpy.testing import assert_equal
"""
    assert python(code) == "False False"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_a_library_swallows_still_stops_the_command(python, name):
    code = f"""
import contextlib, signal
from slopewise.support.system import progress
from slopewise.cli.terminal import supervise

def work():
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.{name})
    progress.report("Fitting")

signal.signal(signal.SIGINT, signal.default_int_handler)
print(supervise(work) - signal.{name})
"""
    assert python(code).strip() == "128"
