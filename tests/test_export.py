"""Exports against real engines."""

import datetime
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest
from numpy.testing import assert_allclose
from support import simulate

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
NAME, TABLE = 'size "in\'ches"; --', 'new "rows"'
LEVELS = ["O'Neil", 'a "b" \\', "Köln", "서울", None]
MODELS = {
    "linear": {"target": "amount", "terms": f"{NAME}^2,kind:rank,kind:{NAME}", "offset": "shift"},
    "several": {"target": ["amount", "shift"]},
    "logistic": {"target": "won", "positive": False, "threshold": 0.3, "offset": "shift"},
    "softmax": {"target": "grade"},
    "empty": {"target": "grade", "alpha": 99, "l1_ratio": 1},
}


def frame(rows=400):
    generator = np.random.default_rng(0)
    x = generator.standard_normal(rows)
    return pd.DataFrame(
        {
            NAME: np.where(np.arange(rows) % 9 == 0, np.nan, x),
            "stamp": 1.7e12 + 1000 * generator.standard_normal(rows),
            "reading": np.where(np.arange(rows) % 7 == 0, -200, generator.random(rows)),
            "kind": pd.Series(
                [LEVELS[at] for at in generator.integers(5, size=rows)], dtype=object
            ),
            "rank": generator.integers(1, 4, rows),
            "flag": generator.random(rows) < 0.5,
            "day": [
                datetime.date(2024, 1, 1) + datetime.timedelta(int(n))
                for n in generator.integers(300, size=rows)
            ],
            "shift": generator.random(rows),
            "amount": x + generator.standard_normal(rows),
            "won": x + generator.logistic(size=rows) > 0,
            "grade": np.array(["it's", 'a "b"', "c"])[
                np.digitize(x + generator.logistic(size=rows), [-1, 1])
            ],
        }
    )


@pytest.fixture(params=MODELS)
def case(request, cli):
    """The saved model's new rows, and what ``predict`` writes for them."""
    features = [NAME, "stamp", "reading", "kind", "rank", "flag", "day"]
    sw.fit(
        frame(),
        features=features,
        categorical="rank",
        missing_values=[-200],
        folds=0,
        **MODELS[request.param],
    ).save("m.json")
    new = frame()[:40].copy()
    new.loc[1:4, "kind"], new.loc[5, "rank"] = ["never seen", " o'neil ", "KÖLN", "NA"], 9
    new.loc[6:7, NAME], new.loc[8, "stamp"] = [1e5, -1e5], np.nan
    new.to_parquet("new.parquet")
    assert (
        cli("predict", "m.json", "new.parquet", "--keep", "rank", "-o", "wanted.parquet").status
        == 0
    )
    return new, pd.read_parquet("wanted.parquet")


def assert_equal(names, rows, wanted):
    assert list(names) == list(wanted)
    for found, (_, column) in zip(zip(*rows, strict=True), wanted.items(), strict=True):
        if column.dtype.kind == "f":
            assert_allclose(found, column, rtol=1e-9, atol=1e-9)
        else:
            assert list(found) == column.tolist()


@pytest.fixture(scope="module")
def postgres():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found and not os.environ.get("CI"):
        pytest.skip("needs a PostgreSQL server")
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            subprocess.run(
                [Path(found).with_name(program), "-D", f"{folder}/db", *arguments],
                check=True,
                cwd=folder,
                stdout=subprocess.DEVNULL,
                **user,
            )

        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses=''", "start")
        try:
            with psycopg.connect(
                host=folder, user="test", dbname="postgres", autocommit=True
            ) as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgresql"])
def test_sql(case, dialect, cli, request):
    new, wanted = case
    query = cli(
        "export", "m.json", "--to", "sql", "--table", TABLE, "--dialect", dialect, "--keep", "rank"
    ).out
    engine = (
        request.getfixturevalue("postgres")
        if dialect == "postgresql"
        else {"duckdb": duckdb, "sqlite": sqlite3}[dialect].connect(":memory:")
    )
    types = ["DOUBLE PRECISION"] * 3 + ["TEXT", "INTEGER", "BOOLEAN", "DATE", "DOUBLE PRECISION"]
    table, *names = ('"' + name.replace('"', '""') + '"' for name in [TABLE, *new.columns[:8]])
    engine.execute(f"DROP TABLE IF EXISTS {table}")
    engine.execute(
        f"CREATE TABLE {table} ({', '.join(map(' '.join, zip(names, types, strict=True)))})"
    )
    for number, row in enumerate(new.astype({"day": str}).iloc[:, :8].itertuples(index=False)):
        values = [None if value != value and number % 2 else value for value in row]  # NULL, or NaN
        engine.execute(
            f"INSERT INTO {table} VALUES "
            f"({', '.join(['%s' if dialect == 'postgresql' else '?'] * 8)})",
            values,
        )
    cursor = engine.execute(query)
    assert_equal([column[0] for column in cursor.description], cursor.fetchall(), wanted)


@pytest.mark.parametrize("engine", [duckdb, sqlite3])
def test_sql_of_many_columns_and_an_absent_one(engine, tmp_path):
    X, y = simulate("linear", 50, 1200)
    model, connection = sw.LinearRegression(1.0).fit(X, y), engine.connect(":memory:")
    model.export(tmp_path / "m.sql", "sql", dialect="duckdb" if engine is duckdb else "sqlite")
    connection.execute(
        "CREATE TABLE data AS SELECT "
        + ", ".join(f"{x:.17e} AS x{j + 1}" for j, x in enumerate(X[0]))
    )
    assert connection.execute((tmp_path / "m.sql").read_text()).fetchone()[0] == pytest.approx(
        model.predict(X[:1])[0], abs=1e-9
    )
    connection.execute("ALTER TABLE data DROP COLUMN x7")
    with pytest.raises(engine.Error, match="x7"):
        connection.execute((tmp_path / "m.sql").read_text())


def test_onnx(case, cli):
    new, wanted = case
    assert cli("export", "m.json", "--to", "onnx", "-o", "m.onnx").status == 0
    onnx.checker.check_model("m.onnx", full_check=True)
    session = onnxruntime.InferenceSession("m.onnx")
    new["day"] = [(day - datetime.date(1970, 1, 1)).days for day in new.day]
    feed = {
        one.name: np.array(["" if x is None else str(x) for x in new[one.name]], object)
        if "string" in one.type
        else new[one.name].to_numpy(float)
        for one in session.get_inputs()
    }
    columns = [
        line for output in session.run(None, feed) for line in output.reshape(len(new), -1).T
    ]
    assert_equal(wanted.columns[1:], zip(*columns, strict=True), wanted.iloc[:, 1:])


def test_onnx_of_a_matrix(tmp_path):
    X, y = simulate("softmax", 500, 3)
    model = sw.LogisticRegression().fit(X + 1.7e9, y)
    model.export(tmp_path / "m.onnx", "onnx")
    labels, probabilities = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        None, {"X": X + 1.7e9}
    )
    assert (labels == model.predict(X + 1.7e9)).all()
    assert_allclose(probabilities, model.predict_proba(X + 1.7e9), atol=1e-12)
