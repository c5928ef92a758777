"""Warm starts, and ``partial_fit``."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import messy_frame, notes, simulate

import slopewise as sw


def descent(rate=0.1, epochs=20, **others):
    return sw.GradientDescent(rate, epochs, warn=False, **others)


def estimator(kind, *arguments, **params):
    chosen = sw.LinearRegression if kind == "linear" else sw.LogisticRegression
    return chosen(*arguments, **params)


def assert_same_weights(found, wanted):
    assert_allclose(found.coef_, wanted.coef_, rtol=1e-9, atol=1e-12)
    assert_allclose(found.intercept_, wanted.intercept_, rtol=1e-9, atol=1e-12)


KINDS = ["linear", "logistic", "softmax"]


@pytest.mark.parametrize("kind", KINDS)
def test_two_warm_fits_are_one_of_twice_the_epochs(kind):
    X, y = simulate(kind, 80, 3)
    X = X * [1, 100, 0.01] + [5, 1e4, 0]
    warm = estimator(kind, 0.01, solver=descent(), warm_start=True).fit(X, y).fit(X, y)
    assert_same_weights(warm, estimator(kind, 0.01, solver=descent(epochs=40)).fit(X, y))


@pytest.mark.parametrize("scale", ["auto", "minmax", "none"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_start_is_in_the_units_of_the_data(scale, form):
    X, y = simulate("linear", 80, 3)
    earlier = sw.LinearRegression().fit(X + np.array([0, 1e3, 0]), y)
    moved = X * [30, 1, 0] + [-7, 50, 2]
    model = sw.LinearRegression(scale=scale, solver=descent(epochs=0, start=earlier))
    assert_allclose(model.fit(form(moved), 9 * y).predict(moved), earlier.predict(moved))


@pytest.mark.parametrize(
    ("target", "first", "second"),
    [
        ("amount", {}, {"reference": {"town": "Rome"}}),
        ("amount", {"terms": "a:town,a^2"}, {"terms": "a:town,a^2", "reference": {"town": "Oslo"}}),
        ("amount", {"features": "a"}, {}),
        ("won", {"positive": 0}, {}),
        ("grade", {}, {"order": "grade=c<a<b", "model": "softmax"}),
    ],
)
def test_a_start_predicts_alike_whatever_the_order_of_levels_and_classes(target, first, second):
    frame = messy_frame(600)[["a", "b", "town", target]]
    earlier = sw.fit(frame, target, folds=0, alpha=0.01, **first)
    other = frame.iloc[:200:-1, ::-1].assign(a=3 * frame["a"] + 1, b=frame["b"] + 2)
    model = sw.fit(other, target, solver=descent(epochs=0), start=earlier, **second)
    if target == "amount":
        assert_allclose(model.predict(other), earlier.predict(other), atol=1e-8)
    else:
        shares = model.predict_proba(other)[:, np.argsort(model.classes_)]
        assert_allclose(shares, earlier.predict_proba(other), atol=1e-8)
    assert model.summary().to_dict()["held_out"] is None
    assert "may have seen" in notes(model, "folds")


def test_a_start_from_a_file_with_gaps_suits_a_frame_of_numbers():
    frame = messy_frame(300)[["a", "b", "amount"]]
    earlier, whole = sw.fit(frame, folds=0), frame.dropna()
    model = sw.LinearRegression(solver=descent(epochs=0, start=earlier))
    assert_allclose(model.fit(whole[["b", "a"]], whole["amount"]).coef_, earlier.coef_[1::-1])


def test_the_command_goes_on_from_a_saved_model(cli):
    messy_frame(300)[["a", "b", "town", "won"]].to_csv("d.csv", index=False)
    fit = ("fit", "d.csv", "--solver", "descent", "--folds", 0, "--epochs")
    cli(*fit, 10, "-o", "m.json")
    assert not cli(*fit, 10, "--start", "m.json", "-o", "m.json").status
    cli(*fit, 20, "-o", "whole.json")
    assert_same_weights(sw.load("m.json"), sw.load("whole.json"))
    assert "--solver descent" in cli("fit", "d.csv", "--start", "m.json").err
    assert "does not use it" in cli(*fit, 1, "--start", "m.json", "--ignore", "town").err
    assert "mean nothing" in cli(*fit, 1, "--start", "m.json", "--model", "linear").err
    assert "Cannot read ones" in cli(*fit, 1, "--start", "ones").err


def test_a_start_that_does_not_fit_is_refused():
    X, y = simulate("softmax", 60, 3)
    model = sw.LogisticRegression(solver=descent(), warm_start=True)
    with pytest.raises(sw.InputError, match="has 3 columns, and X 2"):
        model.fit(X, y).fit(X[:, :2], y)
    with pytest.raises(sw.InputError, match="has the classes"):
        model.fit(X, y).fit(X, y + 1)


def test_the_exact_solver_gets_to_the_same_optimum_sooner():
    X, y = simulate("logistic", 300, 5, strength=3)
    cold = sw.LogisticRegression(1e-3).fit(X, y)
    warm = sw.LogisticRegression(1.1e-3, warm_start=True).fit(X, y).set_params(alpha=1e-3)
    assert warm.fit(X, y).n_iter_ < cold.n_iter_
    assert_allclose(warm.coef_, cold.coef_, rtol=1e-6)
    assert_allclose(warm.fit(1e3 * X, 1 - y).coef_, -1e-3 * cold.coef_, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("size", "form"), [(1, np.array), (7, sparse.csr_array)])
def test_partial_fits_in_sequence_are_mini_batch_descent(kind, size, form):
    X, y = simulate(kind, 21, 3)
    weights, classes = 1 + np.arange(21) % 3, None if kind == "linear" else np.unique(y)
    solver = descent(0.02, 2, batch_size=size, momentum=0.5, decay_rate=0.5, decay_steps=4)
    model = estimator(kind, 0.1, scale="none", solver=solver)
    for at in [*range(0, 21, size)] * 2:
        rows = slice(at, at + size)
        model = pickle.loads(pickle.dumps(model))
        model.partial_fit(form(X[rows]), y[rows], classes, weights[rows])
    assert_same_weights(model, estimator(kind, 0.1, scale="none", solver=solver).fit(X, y, weights))


def test_partial_fit_scales_as_a_running_standard_scaler_does():
    X, y = simulate("logistic", 60, 3)
    X = X * [1, 100, 0.01] + [5, 1e4, 0]
    ours, scaler = sw.LogisticRegression(solver=descent(batch_size=1)), StandardScaler()
    theirs = SGDClassifier("log_loss", alpha=0, learning_rate="constant", eta0=0.1, shuffle=False)
    for rows in np.split(np.arange(60), 6):
        ours.partial_fit(X[rows], y[rows], [0, 1])
        theirs.partial_fit(scaler.partial_fit(X[rows]).transform(X[rows]), y[rows], [0, 1])
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(scaler.transform(X)))


def test_partial_fit_goes_on_from_a_fit_or_a_file(tmp_path):
    frame = messy_frame(300)
    X, y, years = frame[["a", "b", "town"]], frame["w"], 1 + frame["shop"] / 50
    model = sw.PoissonRegression(solver=descent(epochs=3)).fit(X, y, exposure=years)
    for _ in range(2):
        model.partial_fit(X, y, exposure=years).save(tmp_path / "m.json")
        model = sw.load(tmp_path / "m.json")
    whole = sw.PoissonRegression(solver=descent(epochs=5)).fit(X, y, exposure=years)
    assert_same_weights(model, whole)
    assert "fitted to 900 rows" in model.report().html


def test_partial_fit_drops_rows_with_gaps_if_asked():
    frame = messy_frame(100)
    X, y = frame[["a", "b"]], frame["amount"]
    model = sw.LinearRegression(missing="drop", solver=descent(epochs=2))
    assert_same_weights(model.partial_fit(X, y).partial_fit(X, y), clone(model).fit(X, y))


def test_partial_fit_says_what_it_cannot_do():
    X, y = pd.DataFrame({"x": [1, 2, 3, 4], "g": list("abab")}), [0, 1, 1, 0]
    assert not hasattr(sw.LogisticRegression(), "partial_fit")
    model = sw.LogisticRegression(solver=descent())
    for classes, message in ((None, "first call"), ([1, 2], "not among classes")):
        with pytest.raises(sw.InputError, match=message):
            model.partial_fit(X, y, classes)
    before = model.partial_fit(X, y, [0, 1]).coef_
    with pytest.raises(sw.InputError, match="'c' of g was not in the first batch"):
        model.partial_fit(X.assign(g="c"), y)
    with pytest.raises(sw.InputError, match="not one of the model's classes"):
        model.partial_fit(X, [0, 1, 2, 0])
    assert (model.coef_ == before).all()
    wild = sw.LinearRegression(solver=descent(50))
    with pytest.raises(sw.DivergenceError):
        wild.partial_fit(X, X["x"]).partial_fit(X, X["x"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS[:2])
def test_partial_fit_passes_the_checks_of_scikit_learn(kind):
    checks = estimator_checks_generator(estimator(kind, solver=descent()))
    wanted = [pair for pair in checks if "partial_fit" in str(pair) or "features_in" in str(pair)]
    for model, check in wanted:
        check(model)
    assert len(wanted) >= 2
