"""The shortcuts that large data takes give the answers of the plain way."""

import threading
import time

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import softmax

import slopewise as sw
from slopewise.engine.blocks.compiled import CompiledDenseRows
from slopewise.engine.blocks.dense import DenseRows
from slopewise.engine.hessian.class_factors import _groups
from slopewise.families import Logistic
from slopewise.support.system.threads import ordered_total


@pytest.mark.parametrize("order", ["C", "F", "unaligned"])
def test_kernels_take_any_number_of_rows_and_columns(order):
    generator = np.random.default_rng(0)
    for rows, columns in [(1, 1), (2, 9), (5, 3), (9, 4000), (1003, 101), (4099, 7)]:
        values = generator.normal(size=(rows, columns))
        if order == "unaligned":
            values = np.frombuffer(b"\0" + values.tobytes(), offset=1).reshape(rows, columns)
        else:
            values = np.array(values, order=order)
        centre, coef = generator.normal(size=columns), generator.normal(size=(1, columns + 1))
        target, weights = generator.integers(0, 2, rows), generator.random(rows)
        found, wanted = (
            [
                *dense.loss_sums(Logistic(), coef, None, target, weights),
                dense.scores(coef),
                dense.transpose_times(weights[None]),
            ]
            for dense in (CompiledDenseRows(values, centre), DenseRows(values, centre))
        )
        for ours, plain in zip(found, wanted, strict=True):
            assert_allclose(ours, plain, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("threads", ["1", "2", "5"])
def test_totals_merge_in_order_and_raise_the_first_error(threads, monkeypatch):
    monkeypatch.setenv("SLOPEWISE_THREADS", threads)
    delays, running = np.random.default_rng(0).random(60) / 1000, set()

    def work(at, failing=()):
        running.add(threading.get_ident())
        time.sleep(delays[at])
        running.discard(threading.get_ident())
        if at in failing:
            raise ValueError(at)
        return [at]

    assert ordered_total(work, range(60), list.__add__) == list(range(60))
    with pytest.raises(ValueError, match="17"):
        ordered_total(lambda at: work(at, (17, 18)), range(60), list.__add__)
    assert not running


@pytest.mark.parametrize("is_count", [False, True])
def test_a_sampled_fit_has_the_estimates_and_errors_of_a_plain_one(is_count):
    generator = np.random.default_rng(1)
    X = generator.normal(size=(200_000, 10)) @ np.triu(np.full((10, 10), 0.3)) + 2
    scores = (X - 2) @ generator.normal(size=10) / 4
    y = generator.poisson(np.exp(scores)) if is_count else scores > generator.logistic(size=len(X))
    model = (sw.PoissonRegression if is_count else sw.LogisticRegression)().fit(X, y)
    wanted = (sm.Poisson if is_count else sm.Logit)(y, sm.add_constant(X)).fit(disp=0, tol=1e-12)
    assert model.result_.method == "sampled-newton"
    assert_allclose(np.r_[model.intercept_, model.coef_.ravel()], wanted.params, atol=1e-10)
    assert_allclose(np.sqrt(np.diag(model.cov_)), wanted.bse, rtol=1e-6)


def test_classes_that_are_confused_only_with_each_other_form_a_group():
    confusion = np.full((6, 6), 0.001)
    confusion[:3, :3] = confusion[3:, 3:] = 1
    assert sorted(_groups(confusion).tolist()) == [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0]]
    assert not len(_groups(np.ones((6, 6))))
    assert not len(_groups(np.eye(6)))


def test_softmax_over_grouped_classes_meets_the_conditions_of_the_optimum():
    generator = np.random.default_rng(2)
    y = generator.integers(0, 9, 3000)
    means = generator.normal(size=(3, 120))[np.arange(9) // 3] + generator.normal(size=(9, 120)) / 9
    X = means[y] + generator.normal(size=(3000, 120))
    model = sw.LogisticRegression(1e-3, scale="none").fit(X, y)
    slopes = softmax(X @ model.coef_.T + model.intercept_, axis=1) - np.eye(9)[y]
    assert model.result_.method == "class-newton"
    assert np.abs(slopes.T @ X / len(y) + 1e-3 * model.coef_).max() < 2e-5
