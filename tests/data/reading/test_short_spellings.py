"""Short years, dates as numbers and doubtful marks; and late rows that change a column's kind."""

import datetime as dt
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pyarrow as pa
import pytest
from exports import answers
from numpy.testing import assert_allclose
from support import assert_same_fit, notes

import slopewise as sw
from slopewise.data.loading import filling

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
DATABASES = pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgresql"], indirect=True)
REFUSALS = (duckdb.Error, sqlite3.Error, psycopg.Error)
NOW = dt.date.today().year
MOMENTS = pd.date_range("2021-01-13 00:05", periods=40, freq="487h")


def days(dates):
    return ((dates - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()


def fit(cells, truth, name="v", **options):
    return sw.fit({name: list(cells), "y": truth}, "y", folds=0, **options)


def assert_read_as(model, truth, cells, name="v"):
    assert_allclose([model.intercept_, *model.coef_], [0, 1], atol=1e-5)
    assert_allclose(model.predict({name: list(cells)}), truth, atol=1e-5)


@pytest.mark.parametrize(("first", "last"), [(-85, -30), (-98, -1), (-2, 30), (2, 6)])
@pytest.mark.parametrize(("name", "form"), [("v", "%d/%m/%y"), ("dob", "%d-%b-%y")])
def test_the_century_of_short_years(name, first, last, form):
    dates = pd.date_range(f"{NOW + first}-01-20", f"{NOW + last}-06-20", periods=150).normalize()
    model = fit(cells := dates.strftime(form), days(dates), name)
    for part in (slice(0, 1), slice(-1, None)):
        assert_read_as(model, days(dates[part]), cells[part], name)
    assert f"years in {name} as {dates[0].year // 100}xx" in notes(model, "reading")


@pytest.mark.parametrize("spell", [int, str])
@pytest.mark.parametrize("name", ["OrderDate", "price"])
def test_dates_as_numbers_whatever_the_name(spell, name):
    dates = MOMENTS.normalize()
    truth = days(dates)
    forms = [dates.strftime("%Y-%m-%d"), dates.strftime("%Y%m%d"), (truth + 25569).astype(int)]
    forms[1:] = [list(map(spell, form)) for form in forms[1:]]
    for training in forms[:2]:
        model = fit(training, truth, name)
        for later in forms:
            assert_read_as(model, truth, later, name)
    with pytest.raises(sw.InputError, match=name):
        fit(forms[0], truth, name).predict({name: [spell(19000)]})
    assert_read_as(fit(forms[2], truth + 25569, name), truth + 25569, forms[2], name)


@DATABASES
def test_a_saved_model_that_learned_serial_numbers_as_dates(engine, tmp_path):
    fit(MOMENTS.strftime("%Y-%m-%d %H:%M"), days(MOMENTS)).save(path := tmp_path / "m.json")
    path.write_text(path.read_text().replace('"serial": null', '"serial": true'))
    assert_read_as(model := sw.load(path), [-6569, 19000.5], serials := [19000, 44569.5])
    engine.check(model, {"v": serials})


@pytest.mark.parametrize(
    ("cells", "truth"),
    [
        (["48", "730", "1.204", "2.518"], [48, 730, 1204, 2518]),
        (["48 €", "85 €", "1.200 €", "2.518 €"], [48, 85, 1200, 2518]),
        ([1.5, 2.25, "1,750", 3.5], [1.5, 2.25, 1.75, 3.5]),
    ],
)
def test_other_cells_speak_against_the_usual_mark(cells, truth):
    with pytest.raises(sw.InputError, match="--decimal"):
        fit(cells, truth)
    assert_allclose(fit(cells, truth, decimal=",").coef_, [1])


@pytest.mark.parametrize(
    "cells", ["1.125 2 3.375 12", "0 1.036 7.250 999", "0.125 730 1.204 5", "101.325 100 99.875 98"]
)
def test_three_decimals_stay_decimals(cells):
    truth = list(map(float, cells.split()))
    assert_read_as(fit(cells.split(), truth), truth, cells.split())


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (["60614", "73301"], ["00501", "04401"]),
        (["0", "1", "2"], ["3 or more"]),
        (["007", "011"], list(map(str, range(5, 900)))),
        (["NA"], ["red", "blue"]),
        ([""], ["0.5", "7"]),
        ([f"25/03/{(NOW + 3) % 100}"], [f"25/03/{(NOW + x) % 100:02}" for x in range(4, 80)]),
    ],
)
def test_late_rows_count_as_in_memory(early, late, tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 1)
    cells = np.r_[np.resize(early, 27_000), np.resize(late, 3000)]
    y = np.random.default_rng(0).normal(size=len(cells))
    pd.DataFrame({"v": cells, "y": y}).to_csv(path := tmp_path / "t.csv", index=False)
    streamed = sw.fit(path, "y", folds=0, memory="1MB")
    assert "streamed" in streamed.result_.notes[0].message
    assert_same_fit(streamed, sw.fit(path, "y", folds=0), rtol=1e-6)


@DATABASES
def test_sql_knows_the_common_spellings(engine):
    forms = ["%m/%d/%Y %I:%M %p", "%d-%b-%y", "%A, %B %d, %Y %H:%M:%S", "%b %Y", "%Y-%m", "%Y%m%d"]
    columns = [MOMENTS.strftime(form) for form in [*forms, "%I:%M %p", "%Y년 %m월 %d일"]]
    columns += [(MOMENTS - pd.DateOffset(years=70)).strftime("%d.%m.%y")]
    columns.append([f"{at}.5{'-' if at % 2 else ''}" for at in range(40)])
    for cells in columns:
        engine.check(fit(cells, np.arange(40.0), "date"), {"date": list(cells)})


@DATABASES
def test_sql_stops_at_what_it_cannot_read(engine):
    dated = fit(MOMENTS.strftime("%Y-%m-%d"), np.arange(40.0))
    cases = [(dated, x) for x in ("01/02/2024", "45000", "2024-02-31", "2024-02-03 10:00 EST")]
    for model, cell in [*cases, (fit(["1,200.5", "3", "8"], [1.0, 2, 4.5]), "1,5")]:
        with pytest.raises(REFUSALS):
            engine.run(model, pa.table({"v": [cell]}))


@DATABASES
def test_sql_reads_ticks_and_bytes(engine):
    spans = pa.array([0, 5400_000, 90_000_000], pa.duration("ms"))
    model = sw.fit(table := pa.table({"v": spans, "y": [1.0, 2, 4.5]}), "y", folds=0)
    engine.check(model, {"v": spans.cast(pa.int64())}, answers(model, table))
    with pytest.raises(REFUSALS):
        engine.run(model, pa.table({"v": [2]}))
    cells = ["Zürich".encode(), b"it's"] * 3
    engine.check(fit(cells, [1.0, 7, 2, 8, 3, 9.5]), {"v": cells})
