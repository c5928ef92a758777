"""An export reads every spelling and type that training saw, as ``predict`` reads it."""

import datetime
import sqlite3
from decimal import Decimal
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from exports import DuckDB, answers, assert_same_answers
from pyarrow import parquet

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
DAYS = [datetime.date(2024, 3, day) for day in (1, 10, 31)]
MOMENTS = pd.to_datetime(
    ["2024-03-01 00:00:00.0", "2024-03-10 02:30:00.0", "2024-03-31 23:59:59.5"]
)
# As a text file spells them.
LABELS = {
    "yes and no": ["no", "yes"],
    "y and n with gaps": ["N", "Y", ""],
    "truth": ["False", "True"],
    "t and f": ["T", "F"],
    "no-break space": ["New\xa0York", "b"],
    "two spaces": ["Los  Angeles", " padded ", "tab\there"],
    "turkish": ["\u0130zmir", "Isparta", "\u0131s\u0131"],
    "decomposed": ["e\u0301a", "Stra\xdfe", "\u039f\u0394\u039f\u03a3"],
    "case": ["a", "A", "\xe9", "\xc9"],
    "trailing zero": ["1.1", "1.10", "1.2", "x"],
    "leading zeros": ["007", "7", "07", "x"],
    "zip codes": ["01234", "02139", "90210"],
    "namibia": ["NA", "DE", "FR", "US", ""],
    "missing words": ["cat", "dog", "N/A", "null", " ? "],
    "long numbers": ["12345678901234567", "12345678901234568"],
    "dates": list(map(str, DAYS)),
    "moments": ["2024-03-01 10:00", "2024-03-01 11:30"],
    "iso moments": ["2024-03-01T10:00:00", "2024-03-01T11:30:00"],
    "day first": ["13/03/2024", "14/03/2024"],
    "times": ["09:00", "10:30"],
    "short times": ["9:00", "10:30"],
}
NUMBERS = {
    "units": ["1.5 kg", "2 kg", "30.25 kg", "NA"],
    "currency": ["$1,200.50", "$3.00", "-$45.10"],
    "accounts": ["(1,200.50)", "3.00", "45.10"],
    "percent": ["12%", "7.5%", "100%"],
    "decimal commas": ["1,5", "1.200,25", "-3,75", "-"],
    "euros": ["1\xa0200,50\xa0\u20ac", "3,00\xa0\u20ac", "45,10\xa0\u20ac"],
    "swiss": ["1'200.50", "3.00", "45.10"],
    "minus sign": ["\u22121.5", "2.5", "3e2"],
    "iso dates": ["2024-03-01", "2024-03-10", "2023-12-31", ""],
    "zones": ["2024-03-01T10:00:00Z", "2024-03-10T02:30:00+09:00", "2024-03-31T00:00:00-05:00"],
    "day first": ["01/03/2024", "13/02/2024", "05/04/2024"],
    "month first": ["03/01/2024", "02/13/2024", "04/05/2024"],
    "short years": ["13/03/24", "1/2/99", "05/04/70"],
    "year first": ["2024/03/01", "2024/2/13", "2023/12/05"],
    "dotted dates": ["01.03.2024 10:30", "13.02.2024 00:00", "5.4.2024 23:15"],
    "times": ["9:00", "10:30", "23:59"],
}
TYPED = {
    "float32": pa.array([0.1, 0.7, 2.0, None], pa.float32()),
    "float64": pa.array([0.1 + 0.2, 1e-7, 1e22, 2.0]),
    "integer": pa.array([-1, 0, 2**53 + 2, None]),
    "decimal": pa.array([Decimal("1.50"), Decimal("2.00"), Decimal("-0.10")]),
    "boolean": pa.array([True, False, None]),
    "date": pa.array(DAYS),
    "timestamp": pa.array(MOMENTS),
    "zoned": pa.array(MOMENTS.tz_localize("UTC").tz_convert("America/Denver")),
    "time": pa.array([datetime.time(9), datetime.time(10, 30, 5)]),
    "interval": pa.array([datetime.timedelta(hours=hours) for hours in (1, 36, 1000)]),
}


@cache
def trained(cells, is_category, name="x"):
    """Each distinct cell has an effect of its own."""
    cells = TYPED[cells] if isinstance(cells, str) else pa.array(cells)
    at = np.arange(120) % len(cells)
    table = pa.table({name: cells.take(at), "y": at**2 + np.random.default_rng(0).random(120) / 99})
    options = {"categorical": name} if is_category else {"features": name}
    model = sw.fit(table, "y", folds=0, **options)
    assert model.training_.model.design.features[0].is_category == is_category
    return model, table[: len(cells)]


@pytest.mark.parametrize("name", LABELS)
def test_labels_as_text(name, engine):
    engine.check(*trained(tuple(LABELS[name]), True))


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgresql"], indirect=True)
@pytest.mark.parametrize("name", NUMBERS)
def test_numbers_and_dates_as_text(name, engine):
    engine.check(*trained(tuple(NUMBERS[name]), False))


@pytest.mark.parametrize("name", TYPED)
def test_typed_labels(name, engine):
    model, table = trained(name, True)
    if (engine.name, name) == ("sqlite", "interval"):  # it has no such type
        table = pa.table({"x": list(map(str, table["x"].to_pylist()))})
    engine.check(model, table)


@pytest.mark.parametrize("name", TYPED)
def test_typed_numbers(name, engine):
    model = trained((1, 0) if name == "boolean" else name, False)[0]
    engine.check(model, pa.table({"x": TYPED[name]}))


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgresql"], indirect=True)
@pytest.mark.parametrize("name", ["units", "day first", "times"])
def test_a_stray_word_is_an_error(name, engine):
    with pytest.raises((duckdb.Error, sqlite3.Error, psycopg.Error), match="12ish"):
        engine.run(trained(tuple(NUMBERS[name]), False)[0], pa.table({"x": ["12ish"]}))


@pytest.mark.parametrize(
    ("cells", "is_category"),
    [
        *(pytest.param(cells, True, id=f"labels: {name}") for name, cells in LABELS.items()),
        *(pytest.param(cells, False, id=name) for name, cells in NUMBERS.items()),
    ],
)
def test_a_file_as_duckdb_types_it(cells, is_category, tmp_path):
    (model, table), engine = trained(tuple(cells), is_category), DuckDB()
    table.to_pandas().to_csv(path := tmp_path / "t.csv", index=False)
    engine.connection.read_csv(path, header=True).create_view("data")
    assert_same_answers(engine.query(model), answers(model, table))


@pytest.mark.parametrize("name", [" age ", "a  b", "a\xa0b\xa0", " it's (1.5) \\ e\u0301"])
def test_odd_column_names(name, engine, tmp_path):
    model, table = trained((1.5, 2.5, 4.0), False, name)
    engine.check(model, table)
    if engine.name == "duckdb":
        table.to_pandas().to_csv(tmp_path / "t.csv", index=False)
        parquet.write_table(table, tmp_path / "t.parquet")
        for path in tmp_path.iterdir():
            engine.connection.sql(f"FROM '{path}'").create_view("data")
            found = engine.query(model, keep=model.feature_names_in_[0])
            assert_same_answers(found, [table[0].to_numpy(), *answers(model, table)])
