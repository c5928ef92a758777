"""Small inputs that other tools get wrong, each with the right result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import B_X, B_Y, notes, table_of

import slopewise as sw
from slopewise.families import Softmax

SLOPE = 2 * np.log(3)


@pytest.mark.parametrize(
    "X", [B_X, B_X * 1e-6, B_X + 1.7e9, B_X.astype("f4"), B_X * 1e100, B_X * 1e-100, B_X + 1e15]
)
def test_units_and_offsets_do_not_matter(X):
    probabilities = sw.LogisticRegression().fit(X, B_Y).predict_proba(X)[:, 1]
    assert_allclose(probabilities, [0.25] * 4 + [0.75] * 4, atol=1e-14)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_timestamps(storage):
    k = np.arange(5.0)
    X = storage((1.7e12 + 1000 * k)[:, None])
    assert_allclose(sw.LinearRegression().fit(X, 3 + 2 * k).predict(X), 3 + 2 * k, atol=1e-12)


def test_columns_of_very_different_size():
    X = [(-1e7, -1), (-1e7, 1), (1e7, -1), (1e7, 1)]
    assert_allclose(sw.LinearRegression().fit(X, [-3, 1, -1, 3]).coef_, [1e-7, 2], rtol=1e-14)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (-1, 1), (0.0, 1.0)])
def test_the_positive_class_is_the_second_and_is_stated(labels, step):
    model = sw.LogisticRegression().fit(B_X[::step], np.array(labels)[B_Y][::step])
    assert_allclose([model.intercept_[0], model.coef_[0, 0]], [-np.log(3), SLOPE], rtol=1e-14)
    assert f"positive class is {labels[1]}" in str(model.summary())
    assert model.predict([[1]]).tolist() == [labels[1]]


@pytest.mark.parametrize("through_table", [True, False])
def test_columns_match_by_name(through_table):
    frame = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "y": [0, 1, 10, 11]})
    model = (
        sw.fit(frame) if through_table else sw.LinearRegression().fit(frame[["a", "b"]], frame.y)
    )
    assert_allclose(model.predict(pd.DataFrame({"b": [0], "note": ["?"], "a": [1]})), [1])
    with pytest.raises(ValueError, match="no column 'b'"):
        model.predict(pd.DataFrame({"a": [1], "c": [0]}))


def test_softmax_loss_is_neither_nan_nor_clipped():
    scores, family = np.array([[200, 200], [0, 0]], dtype="f4"), Softmax(2)
    assert_allclose(family.loss(scores, family.expand(np.array([0, 1]))), [0, 200], atol=1e-80)


def test_divergence_names_a_rate_that_is_stable():
    X, y = [[1000], [2000], [3000]], [1, 2, 3]
    with pytest.raises(sw.DivergenceError, match=r"diverged: by epoch 1 .* 1e-07 is stable.*scale"):
        sw.LinearRegression(scale="none", solver=sw.GradientDescent(0.01)).fit(X, y)
    stable = sw.LinearRegression(scale="none", solver=sw.GradientDescent(1e-7)).fit(X, y)
    scaled = sw.LinearRegression(solver=sw.GradientDescent(0.01)).fit(X, y)
    assert_allclose([stable.coef_[0], scaled.coef_[0]], 0.001, rtol=1e-5)


@pytest.mark.parametrize("column", [np.full(8, 0.1), np.zeros(8), np.tile([0.3, 0.1 + 0.2], 4)])
def test_a_constant_column(column):
    model = sw.LogisticRegression().fit(np.column_stack([column, B_X]), B_Y)
    assert model.coef_[0, 0] == 0
    assert_allclose([model.intercept_[0], model.coef_[0, 1]], [-np.log(3), SLOPE], rtol=1e-13)
    assert "x1 is constant" in notes(model, "constant")


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_redundant_column_is_named_with_its_cause(dtype):
    a = np.array([0.1, 0.2, 0.3, 0.4, 0.7], dtype)
    model = sw.LinearRegression().fit(pd.DataFrame({"a": a, "b": a + 2}), [1, 3, 2, 5, 4])
    assert_allclose([model.intercept_, *model.coef_], [1.396226, 4.716981, 0], atol=1e-6)
    assert "b is redundant: it follows from a." in notes(model, "redundant")


def test_partial_separation():
    y = [0, 0, 1, 1, 1, 1, 1, 1]
    model = sw.LogisticRegression().fit(B_X, y)
    assert "x1 separates the classes" in notes(model, "separation")
    low, high = model.predict_proba([[0], [1]])[:, 1]
    assert 0.45 < low < 0.6 and 0.9 < high < 0.99
    assert table_of(model)["x1"]["p_value"] is None
    firth = sw.LogisticRegression(firth=True).fit(B_X, y)
    assert_allclose([firth.intercept_[0], firth.coef_[0, 0]], [0, np.log(9)], atol=1e-9)
    with pytest.raises(sw.SeparationError, match=r"x1 separates.*auto.*Firth"):
        sw.LogisticRegression(alpha=0).fit(B_X, y)


def test_separation_of_one_class():
    model = sw.LogisticRegression().fit(np.c_[[1, 2, 3, 4, 5, 6, 10, 11]], [0, 1, 0, 1, 0, 1, 2, 2])
    assert "x1 separates class 2." in notes(model, "separation")


def test_weights_are_repeated_rows():
    X, y, weights = np.c_[[0, 0, 1, 1]], np.array([0, 1, 0, 1]), [300, 100, 100, 300]
    for arguments in [(X, y, weights), (X.repeat(weights, axis=0), y.repeat(weights))]:
        model = sw.LogisticRegression(1 / 800, scale="none").fit(*arguments)
        assert_allclose([model.intercept_[0], model.coef_[0, 0]], [-1.070272, 2.140544], atol=1e-6)


def test_a_class_of_one_row():
    model = sw.fit({"x": list(range(9)), "y": [0, 1, 0, 1, 0, 1, 0, 1, 2]})
    assert model.predict_proba({"x": [1]}).shape == (1, 3)
    assert "2 (1 row)" in notes(model, "rare_class")
    assert np.isfinite(model.summary().to_dict()["held_out"]["log_loss"])


def test_an_unseen_level_gets_the_average_effect():
    model = sw.fit({"c": list("aabb"), "y": [1, 1, 3, 3]}, model="linear")
    with pytest.warns(sw.SlopewiseWarning, match="1 row had a level of c.*'z'"):
        assert_allclose(model.predict({"c": ["b", "z"]}), [3, 2])


@pytest.mark.parametrize(
    "storage", [np.array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array]
)
def test_ridge_leaves_the_intercept_free(storage):
    x = np.arange(4.0)
    model = sw.LinearRegression(0.25, scale="none").fit(storage(x[:, None]), 100 + 2 * x)
    assert_allclose([model.intercept_, model.coef_[0]], [100.5, 5 / 3], rtol=1e-13)


def test_clusters_stay_aligned_when_rows_are_dropped():
    frame = {
        "x": [1, 2, np.nan, 4, 5, 6, 7],
        "g": [0, 0, 0, 1, 1, 2, 2],
        "y": [1, 3, 2, 5, 4, 7, 6],
    }
    model = sw.fit(frame, missing="drop", cluster="g", errors="hc1")
    found = [
        [entry[key] for entry in table_of(model).values()] for key in ("estimate", "std_error")
    ]
    assert_allclose(found, [[0.813665, 0.844721], [0.311514, 0.072431]], atol=1e-6)
    assert "1 row was dropped" in notes(model, "dropped_rows")
