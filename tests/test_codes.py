"""Whole numbers that name things are levels, or are pointed out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw

ROWS = 3000


def stores(name, values, seed=0):
    generator = np.random.default_rng(seed)
    places, x = generator.integers(len(values), size=ROWS), generator.normal(size=ROWS)
    y = x + generator.normal(size=len(values))[places] + generator.normal(size=ROWS)
    return pd.DataFrame({name: np.array(values)[places], "x": x, "y": y})


def pointed_out(model):
    return [name for note in model.result_.notes if note.kind == "codes" for name in note.columns]


@pytest.mark.parametrize("memory", [None, "100kB"])
@pytest.mark.parametrize("name", ["zip", "PostalCode", "area_code", "income_code", "ship_to_zip"])
def test_a_column_named_as_a_code_is_a_category(name, memory, tmp_path):
    frame = stores(name, range(98001, 98200, 5))
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = sw.fit(tmp_path / "t.csv", folds=0, memory=memory)
    design = np.c_[pd.get_dummies(frame[name], dtype=float), frame.x]
    assert_allclose(model.predict(frame), design @ np.linalg.lstsq(design, frame.y)[0], atol=1e-8)


def test_a_code_for_each_row_is_left_out():
    frame = stores("n", [1, 2]).assign(sku=np.random.default_rng(0).permutation(ROWS) + 5000)
    assert sw.fit(frame, "y", folds=0).terms_ == ["n", "x"]


@pytest.mark.parametrize(
    ("name", "values"), [("store", [3, 17, 205]), ("Store No", range(1, 300)), ("q7", range(1, 46))]
)
def test_other_codes_are_pointed_out(name, values):
    frame = stores(name, values)
    assert pointed_out(sw.fit(frame, "y", folds=0)) == [name]
    assert pointed_out(sw.fit(frame.assign(y=frame.y > 0), "y", folds=0)) == [name]
    assert pointed_out(sw.fit(frame, "y", folds=0, categorical=name)) == []


@pytest.mark.parametrize("name", ["store_id", "zip"])
def test_an_estimator_keeps_the_slope_and_says_so(name):
    frame = stores(name, [3, 17, 205])
    model = sw.LinearRegression().fit(frame[[name, "x"]], frame.y)
    assert (len(model.coef_), pointed_out(model)) == (2, [name])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", range(20, 60)),
        ("wave", range(1990, 2020)),
        ("distance", range(100, 4000, 97)),
        ("lines_of_code", range(10, 900, 31)),
        ("median_income_zip", range(30_000, 90_000, 1700)),
        ("population_zipcode", range(800, 40_000, 997)),
        ("store", [0, 1]),
    ],
)
def test_a_measurement_that_a_group_shares_is_no_code(name, values):
    model = sw.fit(stores(name, values), "y", folds=0)
    assert (model.terms_, pointed_out(model)) == ([name, "x"], [])


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_is_no_code(seed):
    generator = np.random.default_rng(seed)
    a, b = generator.integers(18, 80, ROWS), generator.poisson(4, ROWS)
    y = 3 * np.sin(a / 5) + 4 * (b == 0) + generator.normal(size=ROWS) * (1 + b) / 3
    assert pointed_out(sw.fit({"a": a, "b": b, "y": y}, folds=0)) == []


def test_a_power_of_a_code_is_refused_as_that_of_a_category():
    with pytest.raises(sw.InputError, match="'zip' is taken as a category"):
        sw.fit(stores("zip", [3, 17, 205]), "y", terms="zip^2")
