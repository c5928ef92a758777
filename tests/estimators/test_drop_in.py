"""What a program written for scikit-learn meets."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from exports import exported, onnx_session
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import messy_frame, simulate

import slopewise as sw


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


PAIRS = {
    "linear": (sw.LinearRegression(), linear_model.LinearRegression()),
    "logistic": (sw.LogisticRegression(), linear_model.LogisticRegression(C=np.inf, tol=1e-10)),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_routed_weights_give_the_scores_of_scikit_learn(routing, kind):
    X, y = simulate(kind, 150, 3)
    weights, found = np.arange(150) % 4 + 1, []
    for model in map(clone, PAIRS[kind]):
        plain = cross_val_score(make_pipeline(StandardScaler(), model), X, y, error_score="raise")
        model.set_fit_request(sample_weight="w").set_score_request(sample_weight="w")
        copy = clone(pickle.loads(pickle.dumps(model)))
        search = GridSearchCV(copy, {"fit_intercept": [True, False]}).fit(X, y, w=weights)
        found.append([*plain, *search.cv_results_["mean_test_score"]])
    assert_allclose(*found, rtol=1e-7)


def test_exposure_clusters_and_groups_are_routed(routing):
    X, _ = simulate("linear", 200, 2)
    years, shops = np.linspace(0.5, 3, 200), np.arange(200) % 20
    y = np.random.default_rng(0).poisson(years * np.exp(0.3 * X[:, 0]))
    model = sw.PoissonRegression().set_fit_request(exposure=True, clusters="shops")
    model.set_score_request(exposure=True).set_predict_request(exposure=True)
    given = {"exposure": years, "shops": shops, "groups": shops}
    done = cross_validate(model, X, y, cv=GroupKFold(2), params=given, return_estimator=True)
    train, test = next(GroupKFold(2).split(X, y, shops))
    alone = clone(model).fit(X[train], y[train], exposure=years[train], clusters=shops[train])
    assert (done["estimator"][0].cov_ == alone.cov_).all()
    assert done["test_score"][0] == alone.score(X[test], y[test], exposure=years[test])
    pipeline = make_pipeline(model).fit(X, y, exposure=years)
    assert_allclose(pipeline.predict(X, exposure=years).sum(), y.sum())


def test_requests_are_checked(routing):
    X, y = simulate("linear", 30, 2)
    with pytest.raises(UnsetMetadataPassedError):
        make_pipeline(sw.LinearRegression()).fit(X, y, sample_weight=np.ones(30))
    with pytest.raises(TypeError, match="Did you mean 'clusters'"):
        sw.LinearRegression().set_fit_request(cluster=True)
    with (
        sklearn.config_context(enable_metadata_routing=False),
        pytest.raises(sw.InputError, match="enable_metadata_routing"),
    ):
        sw.LinearRegression().set_fit_request(sample_weight=True)


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
def test_a_selector_that_would_drop_a_lasso_s_small_coefficients_is_told_how_to_keep_them(kind):
    X, y = simulate(kind, 300, 12, strength=2)
    X *= 10.0 ** np.arange(-3, 9)
    lasso = (sw.LinearRegression if kind == "linear" else sw.LogisticRegression)(0.05, l1_ratio=1)
    selector = SelectFromModel(lasso).fit(X, y)
    sizes = np.abs(np.atleast_2d(selector.estimator_.coef_)).sum(axis=0)
    assert 0 == sizes.min() < sizes[sizes > 0].min() < 1e-5
    with pytest.warns(sw.SlopewiseWarning, match="threshold=1e-300"):
        selector.get_support()
    assert (selector.set_params(threshold=1e-300).get_support() == (sizes > 0)).all()


def test_rfe_ranks_as_with_scikit_learn():
    X, y = simulate("linear", 100, 8)
    ours = RFE(sw.LinearRegression(0.01, l1_ratio=1, scale="none"), n_features_to_select=2)
    theirs = RFE(linear_model.Lasso(0.01, tol=1e-10), n_features_to_select=2)
    assert (ours.fit(X, y).ranking_ == theirs.fit(X, y).ranking_).all()


def test_selectors_never_take_terms_for_columns_in_silence():
    frame, lasso = messy_frame(300), sw.LinearRegression(0.1, l1_ratio=1)
    frame["name"], frame["flag"] = [f"n{at}" for at in range(300)], frame["shop"] > 20
    # The last has as many terms as columns, but not theirs.
    for columns in (["a", "town"], ["a", "b"], ["name", "a", "b"]):
        selector = SelectFromModel(lasso).fit(frame[columns], frame["amount"])
        with pytest.warns(sw.SlopewiseWarning, match="one coefficient for each column"):
            selector.get_support()
        with pytest.raises((ValueError, IndexError)):
            selector.set_params(threshold=1e-300).transform(frame[columns])
    with pytest.raises(IndexError):
        RFE(sw.LinearRegression(flexible=True)).fit(frame[["a", "shop"]], frame["a"] ** 2)
    selector = SelectFromModel(lasso).fit(frame[["flag", "a"]], frame["amount"])
    assert selector.get_feature_names_out().tolist() == ["a"]


def test_n_iter_counts_steps_or_epochs():
    X, y = simulate("logistic", 100, 2)
    assert 2 < sw.LogisticRegression().fit(X, y).n_iter_ < 12
    assert sw.LogisticRegression(solver=sw.GradientDescent(2, 700)).fit(X, y).n_iter_ == 700


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("C", r"alpha=1 / \(C \* n\)"),
        ("max_iter", "epochs="),
        ("penalty", "l1_ratio"),
        ("random_state", "seed="),
        ("tol", "optimum"),
    ],
)
def test_the_words_of_scikit_learn_are_translated(name, advice, cli):
    for attempt in (
        sw.LogisticRegression,
        sw.PoissonRegression().set_params,
        lambda **given: sw.fit(messy_frame(50), "won", **given),
    ):
        with pytest.raises(sw.InputError, match=advice):
            attempt(**{name: 1})
    assert advice.split("=")[0] in cli("fit", "x.csv", "--" + name.replace("_", "-"), 1).err


def test_a_subclass_may_use_those_words():
    class Seeded(sw.LinearRegression):
        def __init__(self, random_state=None):
            self.random_state = random_state

    assert Seeded(random_state=3).random_state == 3


def test_a_solver_by_name_and_fit_of_x_and_y_say_what_to_do():
    X, y = simulate("logistic", 40, 2)
    with pytest.raises(sw.InputError, match="leave solver out"):
        sw.LogisticRegression(solver="lbfgs").fit(X, y)
    frame = pd.DataFrame(X, columns=["a", "b"])
    for data in (X, X.tolist(), frame):
        for target in (y, y.tolist(), pd.Series(y).astype(str), y[:, None], pd.DataFrame(y)):
            with pytest.raises(sw.InputError, match=r"LinearRegression\(\).fit\(X, y\)"):
                sw.fit(data, target)
    assert sw.fit(frame.assign(c=y), frame.columns).coef_.shape == (2, 1)


def test_onnx_takes_float32_on_request(cli):
    X, y = simulate("softmax", 200, 4)
    X = X.astype(np.float32)
    model = sw.LogisticRegression().fit(X, y)
    session = onnx_session(exported(model, "onnx", input_type="float32"))
    assert_allclose(session.run(None, {"X": X})[1], model.predict_proba(X.astype(float)), 1e-9)

    frame = messy_frame(200)[["a", "b", "town", "amount"]].fillna(-999.9)
    model = sw.fit(frame, missing_values=["-999.9"])
    model.save("m.json")
    assert not cli("export", "m.json", "--to", "onnx", "--input-type", "float32", "-o", "m").status
    feed = {name: frame[name].to_numpy(np.float32) for name in "ab"}
    found = onnx_session("m").run(None, feed | {"town": frame["town"].to_numpy()})
    assert_allclose(found[0], model.predict(frame), atol=1e-4)
    assert "ONNX" in cli("export", "m.json", "--to", "sql", "--input-type", "float32").err


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        *(("logistic", x) for x in ("roc_auc", "f1", "average_precision", "neg_brier_score")),
        *(("softmax", x) for x in ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc_ovr")),
        *(("linear", x) for x in ("r2", "neg_mean_absolute_error")),
    ],
)
def test_scoring_gives_the_curve_of_scikit_learns_scorers(kind, scoring):
    X, y = simulate(kind, 120, 5)
    estimator = sw.LinearRegression if kind == "linear" else sw.LogisticRegression
    model = estimator("cv", cv=KFold(2), scoring=scoring).fit(X, y)
    alphas, losses = model.tuning_.alphas, model.tuning_.losses
    search = GridSearchCV(estimator(), {"alpha": alphas[::7]}, cv=KFold(2), scoring=scoring)
    scores = search.fit(X, y).cv_results_["mean_test_score"]
    assert_allclose(losses[::7], -scores if scoring.startswith("neg") else 1 - scores, rtol=1e-5)
    assert model.alpha_ == alphas[losses.argmin()]


def test_scoring_from_the_command(cli):
    messy_frame(200)[["a", "b", "town", "w"]].to_csv("d.csv", index=False)
    fit = ("fit", "d.csv", "--model", "poisson", "--folds", 2, "--scoring")
    assert "cross-validation of MAE" in cli(*fit, "mae", "--alpha", "cv", "-o", "m.json").out
    assert sw.load("m.json").scoring == "mae"
    assert "does not suit a poisson model" in cli(*fit, "auc", "--alpha", "cv").err
    assert 'needs alpha="cv"' in cli(*fit, "mae").err
    assert "Did you mean 'rmse'" in cli(*fit, "rsme", "--alpha", "cv").err


@pytest.mark.parametrize("route", ["column", "array", "none"])
def test_one_exposure_for_all_rows_and_exposures_in_the_command(route, cli):
    rows = pd.DataFrame({"a": [0, 0, 1, 1], "b": 0, "years": [1, 3, 1, 2], "n": [1, 3, 4, 8]})
    if route == "column":
        model = sw.fit(rows, "n", exposure="years", folds=0)
    elif route == "array":
        model = sw.PoissonRegression().fit(rows[["a", "b"]], rows["n"], exposure=rows["years"])
    else:
        model = sw.PoissonRegression().fit(rows[["a", "b"]], [1, 1, 4, 4])
    model.save("m.json")
    pd.DataFrame({"a": [0, 1, 1], "b": 0, "span": [5, 2, 3]}).to_csv("new.csv", index=False)
    assert_allclose(model.predict("new.csv", exposure=10), [10, 40, 40])
    assert_allclose(model.predict({"a": 1, "b": 0}, exposure=10), [40])
    command = ("predict", "m.json", "new.csv", "--exposure")
    for exposure, wanted in ((10, [10, 40, 40]), ("span", [5, 8, 12])):
        assert_allclose(np.array(cli(*command, exposure).out.split()[1:], float), wanted)
    for exposure, fault in ((0, "above zero"), ("a", "above zero"), ("spam", "'spam'")):
        assert fault in cli(*command, exposure).err
    sw.fit(rows, "n", model="linear", features="a", folds=0).save("m.json")
    assert all("such as poisson" in cli(*command, exposure).err for exposure in (1, "span"))


@pytest.mark.parametrize("column", ["a", "town", "said"])
def test_a_series_or_a_flat_list_is_the_column_of_a_model_of_one(column):
    frame = messy_frame(120).dropna()
    frame["said"] = np.where(frame["amount"] > 0, "a fine day in ", "what a pity, ") + frame["town"]
    text = "said" if column == "said" else None
    model = sw.fit(frame, "amount", features=column, text=text, folds=0)
    cells, wanted = frame[column], model.predict(frame)
    for flat in (cells, cells.rename(None), list(cells), cells.to_numpy(), pl.Series(list(cells))):
        assert_allclose(model.predict(flat), wanted)
    assert_allclose(model.predict(frame.iloc[3]), wanted[3:4])
    with pytest.raises(sw.InputError, match=f"no column '{column}'"):
        model.predict(frame["shop"])
    assert_allclose(
        sw.LinearRegression(text=text).fit(cells, frame["amount"]).predict(cells), wanted
    )
    listed = sw.LinearRegression(text=text and "x1").fit(list(cells), frame["amount"])
    assert_allclose(listed.predict(cells), wanted)


def test_a_row_that_lacks_a_models_only_column_is_not_taken_for_it():
    frame = pd.DataFrame({"a": [1, 2, 4], "b": [5, 3, 8], "c": [0, 1, 1]})
    model = sw.LinearRegression().fit(frame[["a"]], 2 * frame["a"].to_numpy() + 1)
    with pytest.raises(sw.InputError, match="no column 'a'"):
        model.predict(frame[["b", "c"]].iloc[0])
    assert_allclose(model.predict(pd.Series([5, 6], index=["Ann", "Bo"])), [11, 13])
    assert_allclose(model.predict(pd.Series([5, 6], index=[2020, "a"])), [13])


def test_a_plain_series_and_the_arrays_of_pandas_are_flat():
    frame = pd.DataFrame({"a": [1, 2, 4, 7], "b": [5, 3, 8, 1], "town": ["u", "v", "u", "v"]})
    y = (frame["a"] + 10 * frame["b"]).to_numpy()
    assert_allclose(sw.LinearRegression().fit(frame[["a", "b"]], y).predict(pd.Series([1, 2])), 21)
    model, towns = sw.LinearRegression().fit(frame["town"], y), frame["town"].astype("string")
    for flat in (towns.unique(), towns.astype("category").unique(), pd.Index(["u", "v"])):
        assert_allclose(model.predict(flat), [67.5, 24.5])


@pytest.mark.parametrize("offset", [0.5, [0.5, 0.5, 0.5]])
@pytest.mark.parametrize("exposure", [3, [3, 3, 3]])
def test_one_offset_or_exposure_serves_all_rows_beside_the_other(offset, exposure):
    model = sw.PoissonRegression().fit({"a": [0, 0, 1, 1]}, [1, 3, 4, 8], exposure=[1, 3, 1, 2])
    found = model.predict({"a": [0, 1, 1]}, offset=offset, exposure=exposure)
    assert_allclose(found, 3 * np.exp(0.5) * np.array([1, 4, 4]), rtol=1e-6)


@pytest.mark.parametrize("columns", [["town", "a"], ["shop", "a"]])
def test_a_series_or_a_flat_list_is_one_row_of_a_model_of_several(columns):
    frame = messy_frame(120).dropna()
    model = sw.LinearRegression().fit(frame[columns], frame["amount"])
    for row in (frame.iloc[0], frame[columns[::-1]].iloc[0], list(frame[columns].iloc[0])):
        assert_allclose(model.predict(row), model.predict(frame)[:1])
    with pytest.raises(sw.InputError, match=f"no column '{columns[0]}'"):
        model.predict(frame["a"][:2])


def test_several_amounts_are_scored_by_their_names():
    X, y = [[1], [2], [4]], pd.DataFrame({"up": [3, 5, 9], "down": [-10, -20, -40]})
    model = sw.LinearRegression().fit(X, y)
    for answers in (y, y[["down", "up"]], y.to_numpy()):
        assert model.score(X, answers) == pytest.approx(1)
