import doctest
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.decomposition import PCA
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import simulate

import slopewise as sw
from slopewise.estimators import classifiers, regressors


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        sw.LinearRegression(),
        sw.LogisticRegression(),
        sw.LinearRegression(0.01, l1_ratio=0.5),
        sw.LogisticRegression(0.01),
    ],
    ids=repr,
)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"} == {}
    assert len(results) > 50


def test_pipeline_and_grid_search():
    X, y = simulate("softmax", 300, 8, strength=3)
    grid = {"logisticregression__alpha": [1e-3, 100.0]}
    search = GridSearchCV(
        make_pipeline(PCA(6), sw.LogisticRegression()), grid, scoring="neg_log_loss"
    )
    assert search.fit(X, y).best_params_ == {"logisticregression__alpha": 1e-3}
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


@pytest.mark.filterwarnings("ignore::slopewise.ConvergenceWarning")
def test_grid_search_reaches_into_the_solver():
    model = sw.LinearRegression(solver=sw.GradientDescent(epochs=50))
    search = GridSearchCV(model, {"solver__learning_rate": [1e-4, 0.1]}).fit(
        *simulate("linear", 60, 2)
    )
    assert search.best_estimator_.solver.learning_rate == 0.1


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
def test_alpha_is_one_over_c_times_rows(kind):
    X, y = simulate(kind, 200, 4)
    theirs = linear_model.LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-12).fit(X, y)
    ours = sw.LogisticRegression(1 / (0.1 * 200), scale="none").fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-8)


def test_scorers_are_right_whichever_class_is_positive():
    X, y = simulate("logistic", 200, 3)
    for scoring in ("roc_auc", "neg_log_loss"):
        usual, flipped = (
            cross_val_score(sw.LogisticRegression(positive=c), X, y, scoring=scoring)
            for c in (1, 0)
        )
        assert_allclose(flipped, usual)
    model = sw.LogisticRegression(positive=0).fit(X, y)
    assert model.evaluate(X, y)["log_loss"] == pytest.approx(log_loss(y, model.predict_proba(X)))
    assert model.summary().to_dict()["coefficients"][1]["estimate"] == -model.coef_[0, 0]


def test_one_hot_and_several_targets():
    X, y = simulate("softmax", 100, 3)
    assert (
        sw.LogisticRegression().fit(X, np.eye(3)[y]).coef_
        == sw.LogisticRegression().fit(X, y).coef_
    ).all()
    Y = np.c_[y, X[:, 0] ** 2]
    assert_allclose(
        sw.LinearRegression().fit(X, Y).predict(X),
        linear_model.LinearRegression().fit(X, Y).predict(X),
    )


def test_docstring_examples():
    assert [doctest.testmod(module) for module in (regressors, classifiers)] == [(0, 1), (0, 2)]


def test_small_fits_import_neither_numba_nor_peers(python):
    code = """
import sys, warnings, slopewise as sw
warnings.simplefilter("ignore")
X, y = [[i % 7, i % 3] for i in range(700)], [i % 2 for i in range(700)]
for options in ({}, dict(alpha="cv", l1_ratio=1), dict(solver=sw.GradientDescent(epochs=10001))):
    sw.LogisticRegression(**options).fit(X, y).predict(X)
print(sorted({"numba", "sklearn", "pandas", "pyarrow"} & set(sys.modules)))
"""
    assert python(code) == "[]"
