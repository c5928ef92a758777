"""Whole numbers that name things are levels, or are pointed out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import notes

import slopewise as sw
from slopewise.data.loading import filling
from slopewise.data.opening import open_data
from slopewise.data.options import Request, TableOptions
from slopewise.support.system.memory import Budget

ROWS = 3000


def stores(name, values, seed=0):
    generator = np.random.default_rng(seed)
    places, x = generator.integers(len(values), size=ROWS), generator.normal(size=ROWS)
    y = x + generator.normal(size=len(values))[places] + generator.normal(size=ROWS)
    return pd.DataFrame({name: np.array(values)[places], "x": x, "y": y})


def pointed_out(model):
    return [name for note in model.result_.notes if note.kind == "codes" for name in note.columns]


@pytest.mark.parametrize("memory", [None, "100kB"])
@pytest.mark.parametrize("name", ["zip", "PostalCode", "store_id", "customerID", "patient.id"])
def test_a_column_named_as_a_code_is_a_category(name, memory, tmp_path):
    frame = stores(name, range(98001, 98200, 5))
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = sw.fit(tmp_path / "t.csv", folds=0, memory=memory)
    design = np.c_[pd.get_dummies(frame[name], dtype=float), frame.x]
    assert_allclose(model.predict(frame), design @ np.linalg.lstsq(design, frame.y)[0], atol=1e-8)


@pytest.mark.parametrize("memory", [None, "100kB"])
@pytest.mark.parametrize(
    ("levels", "rows", "is_kept"),
    [
        (2, 3, True),
        (20, 38, True),
        (21, 40, True),
        (700, 1300, True),
        (9000, 18000, True),
        (5, 5, False),
        (20, 22, False),
        (21, 23, False),
        (9000, 10000, False),
    ],
)
def test_labels_stay_if_they_repeat_however_they_are_written(
    levels, rows, is_kept, memory, tmp_path, monkeypatch
):
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 1)
    places = np.arange(rows) % levels
    x, y = np.random.default_rng(0).normal(size=(2, rows))
    ways = {"a_id": places + 7, "b_id": places + 10**18, "c": [f"c{at}" for at in places]}
    pd.DataFrame(ways | {"x": x, "y": y}).to_csv(tmp_path / "t.csv", index=False)
    request = Request(table=TableOptions(target="y"), budget=Budget.of(memory))
    with open_data(tmp_path / "t.csv", request) as (opened,):
        kinds = {feature.name: feature.kind for feature in opened.dataset.plan.features}
    assert kinds == dict.fromkeys(ways if is_kept else [], "category") | {"x": "number"}


def test_row_numbers_as_pandas_and_r_write_them_are_left_out(tmp_path):
    frame = stores("n", [1, 2])[:50].sample(frac=1, random_state=0)
    frame.to_csv(path := tmp_path / "t.csv")
    as_in_r = frame.rename(index=str).to_csv(sep=" ", quoting=2, index_label=False)
    (short := tmp_path / "r.txt").write_text(as_in_r)
    unnamed = frame.reset_index(names="")
    for data in (path, short, pd.read_csv(path), frame.reset_index(), unnamed):
        model = sw.fit(data, "y", folds=0)
        assert model.terms_ == ["n", "x"] and notes(model, "left_out")


@pytest.mark.parametrize(
    "name",
    [
        "NO2",
        "NO",
        "id_checks",
        "heat_index",
        "atomic_no",
        "lines_of_code",
        "income_zip",
        "sales_per_id",
        "acid",
        "store",
    ],
)
def test_no_other_name_matters(name):
    frame = stores("v", [3, 17, 205])[:60]
    for values in (frame.v, np.arange(60), np.random.default_rng(0).permutation(60) * 7):
        plain = sw.fit(frame.assign(v=values), folds=0)
        named = sw.fit(frame.assign(v=values).rename(columns={"v": name}), folds=0)
        assert named.terms_ == [name, "x"] and (named.coef_ == plain.coef_).all()
        assert len(named.result_.notes) == len(plain.result_.notes)


def test_a_late_fraction_makes_a_measurement(tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "_PLANNING_CELLS", 1)
    frame = stores("n", [1, 2]).assign(index=[*map(str, range(ROWS - 1)), "0.5"])
    frame.to_csv(tmp_path / "t.csv", index=False)
    for memory in (None, "100kB"):
        assert sw.fit(tmp_path / "t.csv", "y", folds=0, memory=memory).terms_ == ["n", "x", "index"]


def test_to_a_formula_and_an_estimator_a_number_is_a_number():
    frame = stores("zip", [3, 17, 205])
    expected = np.linalg.lstsq(np.c_[frame.zip, frame.x, np.ones(ROWS)], frame.y)[0][:2]
    assert_allclose(sw.fit(frame, "y ~ zip + x", folds=0).coef_, expected)
    assert_allclose(sw.LinearRegression().fit(frame[["zip", "x"]], frame.y).coef_, expected)
    assert sw.fit(frame, "y ~ .", folds=0).terms_ == sw.fit(frame, folds=0).terms_


def test_codes_that_zigzag_are_pointed_out():
    frame = stores("q7", range(1, 46))
    assert pointed_out(sw.fit(frame, "y", folds=0)) == ["q7"]
    assert pointed_out(sw.fit(frame.assign(y=frame.y > 0), "y", folds=0)) == ["q7"]
    assert pointed_out(sw.fit(frame, "y", folds=0, categorical="q7")) == []


def test_a_count_of_the_rows_is_pointed_out_in_any_order():
    frame = stores("n", [1, 2]).assign(line=np.arange(ROWS) + 1)
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        assert pointed_out(sw.fit(rows, "y", folds=0)) == ["line"]
    assert pointed_out(sw.fit(frame, "y", folds=0, ignore="line")) == []


def test_a_measurement_that_a_group_shares_is_no_code():
    assert pointed_out(sw.fit(stores("distance", range(100, 4000, 97)), "y", folds=0)) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_is_no_code(seed):
    generator = np.random.default_rng(seed)
    a, b = generator.integers(18, 80, ROWS), generator.poisson(4, ROWS)
    y = 3 * np.sin(a / 5) + 4 * (b == 0) + generator.normal(size=ROWS) * (1 + b) / 3
    assert pointed_out(sw.fit({"a": a, "b": b, "y": y}, folds=0)) == []


def test_a_power_of_a_code_is_refused_as_that_of_a_category():
    with pytest.raises(sw.InputError, match="'zip' is taken as a category"):
        sw.fit(stores("zip", [3, 17, 205]), "y", terms="zip^2")


@pytest.mark.parametrize(
    ("first", "names"), [(1, ["n"]), (1001, ["n"]), (70001, ["n"]), (1961, [])]
)
def test_a_run_of_whole_numbers_counts_the_rows_unless_they_are_years(first, names):
    y = np.random.default_rng(0).normal(size=60)
    assert pointed_out(sw.fit({"n": first + np.arange(60), "y": y}, "y", folds=0)) == names


@pytest.mark.parametrize(("values", "is_named"), [([-2, -1, 0, 1], False), ([-2, 0, 1, 1], True)])
def test_the_end_of_a_scale_is_no_code_for_missing(values, is_named, recwarn):
    y = np.random.default_rng(0).normal(size=200)
    model = sw.fit({"age": values * 50, "y": y}, "y", folds=0)
    assert bool(notes(model, "missing_code")) == is_named


def test_a_column_that_gives_the_target_away_is_blamed_alone():
    awake, kind = np.random.default_rng(0).uniform(0, 24, 60), np.arange(60) % 3
    columns = {"awake": awake, "kind": kind, "y": 24 - awake + 0.05 * kind}
    with pytest.warns(sw.SlopewiseWarning, match="awake alone"):
        model = sw.fit(columns, "y", folds=0)
    assert [note.columns for note in model.result_.notes if note.kind == "leak"] == [("awake",)]
