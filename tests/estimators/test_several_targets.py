"""Several 0/1 targets that overlap."""

import io
import json
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from support import messy_frame

import slopewise as sw

X, Y = make_multilabel_classification(200, 5, n_classes=3, random_state=0)
FRAME = messy_frame(400).assign(big=lambda x: (x["amount"] > 0) * 1, far=lambda x: x["shop"] > 9)
NAMES = ["won", "big", "far"]
FRAME = FRAME[["a", "b", "town", "w", *NAMES]]


@pytest.mark.parametrize("columns", [2, 3])
def test_each_is_the_model_that_scikit_learn_fits(columns):
    y = Y[:, :columns]
    one = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    ours, theirs = sw.LogisticRegression().fit(X, y), OneVsRestClassifier(one).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(ours.decision_function(X), X @ ours.coef_.T + ours.intercept_)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert ours.score(X, y) == theirs.score(X, y)
    area = cross_val_score(ours, X, y, scoring="roc_auc", cv=2).mean()
    each = [cross_val_score(one, X, line, scoring="roc_auc", cv=KFold(2)) for line in y.T]
    assert area == pytest.approx(np.mean(each))


def test_dask_gives_the_same():
    lazy = da.from_array(X, (100, 5))
    model = sw.LogisticRegression().fit(lazy, da.from_array(Y, (100, 3)))
    wanted = sw.LogisticRegression().fit(X, Y).predict_proba(X)
    assert_allclose(model.predict_proba(lazy).compute(), wanted, atol=1e-8)


def test_each_is_the_fit_of_its_target_alone():
    model = sw.fit(FRAME, NAMES, weights="w", folds=2)
    summary = model.summary().to_dict()
    for at, name in enumerate(NAMES):
        alone = sw.fit(FRAME, name, weights="w", folds=2, features="a,b,town")
        assert_allclose(model.predict_proba(FRAME)[:, at], alone.predict_proba(FRAME)[:, 1])
        assert_allclose(model.estimators_[at].cov_, alone.cov_)
        assert summary["held_out"]["targets"][name]["auc"] == pytest.approx(
            alone.summary().to_dict()["held_out"]["auc"]
        )
    assert model.summary().to_frame()["target"].unique().tolist() == NAMES
    by_name = model.evaluate(FRAME, FRAME[NAMES[::-1]], FRAME["w"])
    assert by_name["log_loss"] == pytest.approx(model.evaluate(FRAME)["log_loss"])
    with pytest.raises(sw.InputError, match="one of estimators_"):
        model.margins(FRAME)


def test_the_command_fits_saves_predicts_and_reports(cli):
    FRAME.to_csv("d.csv", index=False)
    FRAME[:100].to_csv("t.csv", index=False)
    fit = ("fit", "d.csv", "--target", "won,big", "--ignore", "far", "--test", "t.csv")
    fitted = cli(*fit, "-o", "m.json", "--report", "r.html", "--memory", "100KB")
    assert fitted.out.startswith("Logistic regressions of won and big")
    assert fitted.err.count("Read 400 rows") == 1
    assert cli("show", "m.json").out.startswith(fitted.out)
    assert Path("r.html").read_text(encoding="utf-8").count("On 100 held-out rows") == 2
    table = pd.read_csv(io.StringIO(cli("predict", "m.json", "d.csv").out))
    assert [*table] == ["prediction_won", "prediction_big", "probability_won", "probability_big"]
    assert_allclose(table.iloc[:, 2:], sw.fit(FRAME, "won,big", ignore="far").predict_proba(FRAME))
    more = cli("predict", "m.json", "t.csv", "--interval", "--explain").out.splitlines()[0]
    assert {"probability_big_low", "contribution_town_won"} <= set(more.split(","))
    figures = json.loads(cli("evaluate", "m.json", "t.csv", "--json").out)
    assert figures["auc"] == sw.load("m.json").summary().to_dict()["held_out"]["auc"]

    saved = json.loads(Path("m.json").read_text(encoding="utf-8"))
    for models in (None, [], [1, 2], saved["models"][:1] * 2):
        Path("bad.json").write_text(json.dumps(saved | {"models": models}), encoding="utf-8")
        assert "is damaged" in cli("show", "bad.json").err


def test_exports_give_every_target(engine):
    engine.check(sw.fit(FRAME, NAMES, folds=0, positive=0), FRAME[["a", "b", "town", "w"]])


def test_a_warm_start_finds_each_target_by_name():
    solver, features = sw.GradientDescent(0.1, 5, warn=False), FRAME[["a", "w"]]
    model = sw.LogisticRegression(solver=solver, warm_start=True).fit(features, FRAME[NAMES])
    model.fit(features, FRAME[NAMES[::-1]])
    whole = sw.LogisticRegression(solver=solver).set_params(solver__epochs=10)
    assert_allclose(model.coef_[::-1], whole.fit(features, FRAME[NAMES]).coef_)


def test_other_columns_keep_their_meaning():
    assert isinstance(sw.fit(FRAME, NAMES, model="linear", folds=0), sw.LinearRegression)
    assert isinstance(sw.fit(FRAME, ["won", "w"], folds=0), sw.LinearRegression)
    assert isinstance(sw.fit(FRAME, NAMES, model="probit", folds=0), sw.ProbitRegression)
    assert len(sw.fit(FRAME.assign(lost=1 - FRAME["won"]), "won,lost", folds=0).classes_) == 2
    with pytest.raises(sw.InputError, match="For big: There are no rows to fit of class 1"):
        sw.fit(FRAME.assign(big=0), NAMES, folds=0)


def test_a_file_is_read_once_for_all_targets(monkeypatch):
    """Standard input cannot be read twice."""

    def piped():
        content = io.BytesIO(FRAME[::3].to_csv(index=False).encode())
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(content))
        return "-"

    model = sw.fit(FRAME, NAMES, test=piped())
    wanted = pytest.approx(model.evaluate(FRAME[::3])["log_loss"])
    assert model.summary().to_dict()["held_out"]["log_loss"] == wanted
    assert model.evaluate(piped())["log_loss"] == wanted
    assert model.evaluate(piped(), FRAME[NAMES][::3])["log_loss"] == wanted
    assert_allclose(model.predict_proba(piped()), model.predict_proba(FRAME[::3]))


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize("kind", [sw.LogisticRegression, sw.ProbitRegression])
def test_a_training_fold_may_happen_to_be_one_hot(kind, columns):
    labels = np.argmax(X[:, :columns] + np.random.default_rng(0).normal(0, 4, (200, columns)), 1)
    y = np.eye(columns, dtype=int)[labels]
    y[:5], y[5:10] = 1, 0
    predicted = kind().fit(X[100:], y[100:]).predict(X[:100])
    assert (predicted.ndim == 2) == (kind is sw.ProbitRegression and columns == 3)
    lines = predicted if predicted.ndim == 2 else np.eye(columns)[predicted]
    scores = cross_val_score(kind(), X, y, cv=2, error_score="raise")
    assert scores[0] == accuracy_score(y[:100], lines) > 0.2


def test_a_model_of_labels_is_not_scored_against_columns():
    with pytest.raises(sw.InputError, match="one label for each row"):
        sw.LogisticRegression().fit(X, np.where(Y[:, 0], "up", "down")).score(X, Y)


def test_one_hot_columns_of_a_table_are_scored_by_name():
    hot = pd.get_dummies(np.array(list("qpr"))[(X[:, 0] + X[:, 1] * Y[:, 0]).astype(int) % 3]) * 1
    table = pd.DataFrame(X).add_prefix("v").join(hot)
    model = sw.fit(table, list("qpr"), folds=0)
    wanted = (model.predict(table) == hot.idxmax(axis=1)).mean()
    for y in (hot, hot[list("qpr")].to_numpy(), hot.idxmax(axis=1)):
        assert model.score(table, y) == model.evaluate(table, y)["accuracy"] == wanted
