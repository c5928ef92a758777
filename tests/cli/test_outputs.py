"""Nothing is lost on the way out: to a stream, to a file, or among an output's columns."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.cli import writing

X, NOISE = np.random.default_rng(0).normal(size=(2, 200))
TABLE = pd.DataFrame({"x": X, "y": X + NOISE})
PRINTING = [
    "predict m.json t.csv",
    "evaluate m.json t.csv --json",
    "export m.json --to sql",
    "fit --help",
]


@pytest.fixture
def model(cli):
    TABLE.to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--folds", 0, "-o", "m.json")
    return sw.load("m.json")


def shell(line, before=""):
    env = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    script = ["sh", "-c", f'{before} "$0" -m slopewise {line}', sys.executable]
    return subprocess.run(script, capture_output=True, text=True, env=env)


@pytest.mark.parametrize("line", PRINTING)
def test_results_that_are_cut_short_are_an_error(line, model):
    Path("out").write_bytes(b" " * 500)  # so that the first write is short, and no error
    done = shell(f"{line} >> out", before="ulimit -f 1;")
    assert done.returncode == 2 and "Cannot write to standard output" in done.stderr


def test_closed_streams(model):
    for line, cause in [("show m.json >&-", "standard output"), ("fit - <&-", "standard input")]:
        done = shell(line)
        assert done.returncode == 2 and done.stderr.endswith(f"{cause}: it is closed.\n")
    assert shell("predict m.json t.csv -o p.csv <&- >&- 2>&-").returncode == 0
    assert shell("predict m.json t.csv 2>&-").stdout == Path("p.csv").read_text()


def test_an_open_file_is_written_where_it_stands(model, cli):
    with Path("log").open("ab", buffering=0) as log:
        log.write(b"earlier\n")
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        model.export("link", "sql")
        cli("predict", "m.json", "t.csv", "-o", f"/dev/fd/{log.fileno()}")
    later = (
        cli("export", "m.json", "--to", "sql").out
        + cli("predict", "m.json", "t.csv", "-o", "-").out
    )
    assert Path("log").read_text() == f"earlier\n{later}"


def test_results_are_not_appended_to_an_input(model):
    before = Path("t.csv").read_bytes()
    assert shell("predict m.json t.csv >> t.csv").returncode == 2
    assert Path("t.csv").read_bytes() == before


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
def test_only_a_model_replaces_the_file_that_it_came_from(model):
    model.save("kept")
    descent = sw.GradientDescent(epochs=1)
    for one in (sw.load("kept"), sw.fit(TABLE, solver=descent, start="kept")):
        for write in (one.report, lambda path, one=one: one.export(path, "sql")):
            with pytest.raises(sw.InputError, match="overwrite"):
                write("kept")
        one.save("kept")


def test_a_name_of_another_format_is_refused(model, cli):
    lines = [
        *(f"predict m.json t.csv -o o.{x}" for x in ("xlsx", "csv.gz", "html", "csv --json")),
        "fit t.csv -o o.PKL",
        "fit t.csv -o -",
        "fit t.csv --report o.pdf",
        "evaluate m.json t.csv --report o.json",
        "export m.json --to sql -o o.onnx",
    ]
    assert [cli(*line.split()).status for line in lines] == [2] * len(lines)
    for write in (model.save, model.report, lambda path: model.export(path, "onnx")):
        with pytest.raises(sw.InputError, match=r"as \.sql"):
            write("o.sql")
    assert sorted(path.name for path in Path().iterdir()) == ["m.json", "t.csv"]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.txt", pd.read_csv),
        ("o.tsv", pd.read_table),
        ("o.json", pd.read_json),
        ("o.jsonl", lambda path: pd.read_json(path, lines=True)),
        ("o.PQ", pd.read_parquet),
    ],
)
def test_predictions_are_in_the_format_of_their_name(name, read, model, cli):
    cli("predict", "m.json", "t.csv", "--keep", "x", "-o", name)
    assert_allclose(read(name).astype(float), np.c_[X, model.predict(TABLE)])


def test_every_kept_column_reaches_the_output(model, cli, engine):
    kept = {"prediction": 1, "input_prediction": 2, "input_input_prediction": 3}
    new, keep = pd.DataFrame([{"x": 0.5, **kept}]), ",".join(kept)
    new.to_csv("new.csv", index=False)
    (row,) = cli("predict", "m.json", "new.csv", "--keep", keep, "--json").json
    assert list(map(float, row.values()))[:-1] == [1, 2, 3] and row["input_prediction"] == "2"
    if engine.name != "onnx":
        engine.load(pa.table(new))
        assert_allclose(np.ravel(engine.query(model, keep=keep)), [1, 2, 3, row["prediction"]])


def test_results_of_one_name_are_refused(cli):
    TABLE.assign(y=np.where(TABLE.y > 0, "a", "a_low")).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--folds", 0, "-o", "m.json")
    assert "'probability_a_low'" in cli("predict", "m.json", "t.csv", "--interval").err


@pytest.mark.parametrize(
    ("parts", "wanted"),
    [
        ([1, 1.5], [1, 1.5]),
        ([None, 2], [None, 2]),
        ([1, "A7", True], ["1", "A7", "True"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([[1], [0.5]], [[1], [0.5]]),
        ([[1], "a"], ["[1]", "a"]),
    ],
    ids=json.dumps,
)
def test_a_column_may_change_type_between_streamed_tables(parts, wanted, tmp_path):
    with (tmp_path / "o").open("wb") as stream:
        writing.write_parquet((pa.table({"k": [cell]}) for cell in parts), stream, False)
    assert pq.read_table(tmp_path / "o")["k"].to_pylist() == wanted


@pytest.mark.parametrize("features", ["T,t", "t"])
def test_sql_never_takes_two_columns_for_one(features, engine):
    table = pd.DataFrame({"T": NOISE, "t": X, "y": X + NOISE[::-1]})
    fitted = sw.fit(table, features=features, folds=0)
    if engine.name in ("postgresql", "onnx"):
        engine.check(fitted, table)
    else:
        with pytest.raises(sw.InputError, match="differ only in case"):
            engine.query(fitted)


def test_a_summary_prints_on_any_console(python):
    assert str(sw.fit(TABLE).summary()).isascii()
    code = (
        "import slopewise as sw; "
        "print(sw.fit({'\\ud0a4': [1.5, 2, 4, 7], 'y': [1.5, 3, 2, 9]}, folds=0).summary())"
    )
    assert "\\ud0a4" in python(code, os.environ | {"PYTHONIOENCODING": "cp1252"})
