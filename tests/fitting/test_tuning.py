"""Paths, cross-validation and held-out figures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_val_predict
from support import notes, optimality, simulate

import slopewise as sw
from slopewise.data.arguments import Arguments
from slopewise.estimators.training import training_data
from slopewise.fitting.validation.folds import splits

KINDS = {
    "linear": sw.LinearRegression,
    "logistic": sw.LogisticRegression,
    "softmax": sw.LogisticRegression,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_a_path_is_its_single_fits(kind, l1_ratio):
    X, y = simulate(kind, 80, 150)
    factors = np.r_[0, np.ones(149)]
    path = KINDS[kind](l1_ratio=l1_ratio, penalty_factor=factors).path(
        X, y, alphas=12, smallest=0.02
    )
    if l1_ratio:
        assert not path.coefs[0, :, 1:].any() and path.coefs[1, :, 1:].any()
    for at in (3, 11):
        single = KINDS[kind](path.alphas[at], l1_ratio=l1_ratio, penalty_factor=factors).fit(X, y)
        assert optimality(single, X, y, factors=factors) < 2e-5
        assert_allclose(path.coefs[at], np.atleast_2d(single.coef_), atol=5e-4)


def test_a_large_path_keeps_its_gap():
    X, y = simulate("logistic", 600, 4000)
    path = sw.LogisticRegression(l1_ratio=1, scale="none").path(X, y, alphas=25, smallest=0.02)
    scores = path.coefs[:, 0] @ X.T + path.intercepts
    gradients = (1 / (1 + np.exp(-scores)) - y) @ X / len(y)
    assert np.count_nonzero(path.coefs[-1]) > 300
    assert_allclose(np.abs(gradients).max(axis=1), path.alphas, atol=2e-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_validation_curve_is_that_of_separate_fits(l1_ratio):
    X, y = simulate("linear", 60, 20)
    best, simple = (
        sw.LinearRegression("cv", l1_ratio=l1_ratio, cv=KFold(4), cv_rule=rule).fit(X, y)
        for rule in ("best", "1se")
    )
    predicted = cross_val_predict(
        sw.LinearRegression(best.alpha_, l1_ratio=l1_ratio), X, y, cv=KFold(4)
    )
    assert best.tuning_.losses.min() == pytest.approx(np.mean((predicted - y) ** 2))
    assert best.tuning_.alphas[0] > simple.alpha_ > best.alpha_ > best.tuning_.alphas[-1]


def parts(cv, y, groups=None):
    arguments = Arguments(y=y, groups=groups)
    with training_data(sw.LogisticRegression(), np.ones((len(y), 1)), arguments) as (opened, _):
        pairs = ((one.training, one.test) for one in splits(opened.dataset, cv))
        return [tuple(np.flatnonzero(part.chunk.weights) for part in pair) for pair in pairs]


def test_kinds_of_folds():
    y, groups = np.arange(100) < 10, np.arange(100) % 13
    assert [y[test].sum() for _, test in parts(5, y)] == [2] * 5
    assert sorted(np.concatenate([test for _, test in parts(5, y, groups)])) == list(range(100))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in parts(5, y, groups))
    assert all(train.max() < test.min() for train, test in parts(sw.Folds(4, "time"), y))


def test_noise_earns_no_held_out_credit():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.standard_normal((120, 40))).add_prefix("v")
    frame = frame.assign(
        c=generator.integers(25, size=120).astype(str), y=generator.standard_normal(120)
    )
    model = sw.fit(frame, categorical="c", alpha=0)
    assert 'alpha="cv"' in notes(model, "overfit")
    tuned = sw.fit(frame, categorical="c", alpha="cv", l1_ratio=1, folds=3).summary().to_dict()
    assert model.summary().to_dict()["held_out"]["r2"] < -0.5 < tuned["held_out"]["r2"] < 0.02


def test_large_data_gets_one_split():
    X, y = simulate("logistic", 100_005, 1)
    held_out = sw.fit({"x": X[:, 0], "y": y}).summary().to_dict()["held_out"]
    assert (held_out["method"], held_out["rows"]) == ("one split", 20_001)
