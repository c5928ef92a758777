"""Exports against real engines."""

import datetime
import sqlite3
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from exports import assert_same_answers, exported, onnx_session
from numpy.testing import assert_allclose
from pyarrow import parquet
from support import simulate

import slopewise as sw
from slopewise.model.export import sql_query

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


@cache
def fitted(name):
    features = [NAME, "stamp", "reading", "kind", "rank", "flag", "day"]
    options = {"categorical": "rank", "missing_values": [-200], "folds": 0}
    return sw.fit(frame(), features=features, **options, **MODELS[name])


def new_rows():
    new = frame()[:40].copy()
    new.loc[1:4, "kind"], new.loc[5, "rank"] = ["never seen", " o'neil ", "KÖLN", "NA"], 9
    new.loc[6:7, NAME], new.loc[8, "stamp"] = [1e5, -1e5], np.nan
    table = pa.table(new)  # in which each NaN has become NULL
    return table.set_column(1, "stamp", pa.array(new.stamp.to_numpy()))


@pytest.mark.parametrize("name", MODELS)
def test_exports_give_what_the_command_predicts(name, engine, cli):
    fitted(name).save("m.json")
    parquet.write_table(new_rows(), "new.parquet")
    assert cli("predict", "m.json", "new.parquet", "--keep", "rank", "-o", "o.parquet").status == 0
    wanted = pd.read_parquet("o.parquet")
    columns = [wanted[name].to_numpy() for name in wanted]
    if engine.name == "onnx":
        engine.check(sw.load("m.json"), new_rows(), columns[1:])
        return
    engine.load(new_rows(), TABLE)
    options = ["--table", TABLE, "--dialect", engine.name, "--keep", "rank"]
    cursor = engine.connection.execute(cli("export", "m.json", "--to", "sql", *options).out)
    assert [column[0] for column in cursor.description] == list(wanted)
    assert_same_answers(zip(*cursor.fetchall(), strict=True), columns)


@cache
def model_of_many(what):
    generator, rows = np.random.default_rng(0), np.arange(4000)
    labels = [f"Town {at}" for at in rows % {"levels": 2000, "classes": 1000}[what]]
    table = pd.DataFrame({"x": generator.random(4000), "town": labels})
    options = {"target": "x", "categorical": "town"} if what == "levels" else {"target": "town"}
    return sw.fit(table, alpha=0.1, folds=0, **options), table[:20]


@pytest.mark.parametrize("what", ["levels", "classes"])
def test_thousands_of_levels_or_classes(what, engine):
    engine.check(*model_of_many(what))


DATABASES = ["duckdb", "sqlite", "postgresql"]
MANY_LABELS = {
    "text": [f'o\'Neil\\ "{at}"), --\u00e9' for at in range(300)],
    "numbers": [at / 8 for at in range(-20, 280)],
    "days": [datetime.date(2024, 1, 1) + datetime.timedelta(at) for at in range(300)],
}


@pytest.mark.parametrize("engine", DATABASES, indirect=True)
@pytest.mark.parametrize("kind", MANY_LABELS)
def test_sql_looks_many_levels_up_and_keeps_the_rows_in_order(kind, engine):
    generator, labels = np.random.default_rng(0), MANY_LABELS[kind]
    classes = generator.choice(["a", "b", "c"], 870) if kind == "text" else generator.random(870)
    model = sw.fit({"x": labels[10:] * 3, "y": classes}, "y", categorical="x", alpha=0.01, folds=0)
    cells = [*labels, None]
    if kind == "text":
        cells += [f" {x.upper()}." for x in labels[::30]]
    engine.check(model, {"x": [cells[at] for at in generator.integers(len(cells), size=3000)]})
    if kind == "numbers":
        engine.check(model, {"x": ["-0", "+1.50000000", "007", "3e+00", "99"]})
    query = exported(model, "sql", dialect=engine.name).decode()
    assert query.count(" WHEN ") < 100
    if engine.name == "sqlite":
        engine.connection.execute("ANALYZE")
        plan = [row[3] for row in engine.connection.execute(f"EXPLAIN QUERY PLAN {query}")]
        assert sum(step.startswith("SEARCH known") for step in plan) == query.count("LEFT JOIN")


@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
def test_sql_of_more_joins_than_one_select_takes(engine, monkeypatch):
    monkeypatch.setattr(sql_query, "MOST_ARMS", 1)
    generator = np.random.default_rng(0)
    table = {f"c{at}": generator.choice(list("pqr"), 40) for at in range(70)}
    engine.check(sw.LinearRegression(0.1).fit(table, generator.random(40)), table)


@pytest.mark.parametrize("engine", [duckdb, sqlite3])
def test_sql_of_many_columns_and_an_absent_one(engine, tmp_path):
    X, y = simulate("linear", 50, 1100)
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


def test_onnx_of_a_matrix(tmp_path):
    X, y = simulate("softmax", 500, 3)
    model = sw.LogisticRegression().fit(X + 1.7e9, y)
    model.export(tmp_path / "m.onnx", "onnx")
    labels, probabilities = onnx_session(tmp_path / "m.onnx").run(None, {"X": X + 1.7e9})
    assert (labels == model.predict(X + 1.7e9)).all()
    assert_allclose(probabilities, model.predict_proba(X + 1.7e9), atol=1e-12)
