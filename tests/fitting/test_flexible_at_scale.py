"""The short cuts of a flexible fit: few shapes, and a Hessian that is old or of a sample."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import slopewise as sw
from slopewise.engine.strengths import secant_ridge
from slopewise.engine.strengths.ridge import Ridge
from slopewise.fitting.shrinkage import shrinking

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
ROWS = 45_000


@cache
def table():
    random = np.random.default_rng(0)
    x, u = random.random((2, ROWS))
    town = np.minimum(random.geometric(0.4, ROWS), 16)  # whose last levels have a few rows each
    truth = 2 * np.sin(6 * x * u) + np.cos(town) - 2
    frame = pd.DataFrame({"x": x, "u": u, "town": [f"t{one}" for one in town]})
    return frame.assign(y=truth + random.logistic(size=ROWS) > 0), expit(truth)


def fit(data, **options):
    return sw.fit(data, "y", flexible=True, folds=0, **options)


@cache
def fitted():
    return fit(table()[0])


def test_a_sampled_hessian_changes_the_fit_by_little_and_its_minimum_is_exact(monkeypatch):
    frame, truth = table()
    drawn, draw, polish = [], secant_ridge.drawn_rows, secant_ridge.SecantRidge.polish

    def checked(ridge):
        solution = polish(ridge)
        exact = Ridge(ridge.objective, ridge.coordinates, solution.params, ridge.ridge).polish()
        assert solution.value == pytest.approx(exact.value, rel=1e-8)
        return solution

    def counted(*arguments):
        drawn.append((source := draw(*arguments)).total(len))
        return source

    monkeypatch.setattr(secant_ridge, "drawn_rows", counted)
    monkeypatch.setattr(secant_ridge.SecantRidge, "polish", checked)
    quick = fit(frame)
    assert 0 < max(drawn) < ROWS / 2
    monkeypatch.setattr(shrinking, "suits_grading", lambda *_: False)
    models = quick, fit(frame)
    errors = [np.std(model.predict_proba(frame)[:, 1] - truth) for model in models]
    assert errors[0] < 1.05 * errors[1] < 0.02
    bands = [model.training_.model.record.shrinkage.std_errors["x"] for model in models]
    assert np.median(bands[0] / bands[1]) == pytest.approx(1, abs=0.08)


def test_no_order_unit_or_route_changes_the_sample(tmp_path):
    frame, _ = table()
    other = frame.sample(frac=1, random_state=0)[["town", "u", "x", "y"]]
    other.assign(x=other.x * 37).to_parquet(path := tmp_path / "t.parquet", row_group_size=9000)
    found = fit(path, memory="4MB").predict_proba(frame.assign(x=frame.x * 37))
    assert_allclose(found, fitted().predict_proba(frame), atol=1e-7)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_any_number_of_threads_gives_the_same_bits(threads, monkeypatch):
    wanted = fitted().coef_
    monkeypatch.setenv("SLOPEWISE_THREADS", threads)
    assert_array_equal(fit(table()[0]).coef_, wanted)


def test_counts_of_a_few_distinct_rows_are_those_rows():
    frame = table()[0].round(1)
    counted = frame.value_counts().reset_index()
    found = fit(counted, weights="count", weight_kind="counts").predict_proba(counted)
    assert_allclose(found, fit(frame).predict_proba(counted), atol=1e-7)


@pytest.mark.parametrize("shape", [lambda x: np.sin(90 * x), lambda x: 3 * (abs(x - 0.4) < 0.01)])
def test_a_curve_with_only_rough_shapes_is_found(shape):
    random = np.random.default_rng(0)
    x, u, noise = random.random((3, 12_000))
    frame = pd.DataFrame({"x": x, "u": u, "y": shape(x) + u + 4 * noise})
    assert np.std(fit(frame).predict(frame) - shape(x) - u) < 0.55 * np.std(shape(x))
