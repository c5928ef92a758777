"""Quantile regression. R's answers for it are in test_families_in_r.py."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import linear_model, metrics
from support import ROOT, column, notes

import slopewise as sw
from slopewise.engine.solvers import quantile as exact
from slopewise.families import fitted_rows
from slopewise.families.fitted_rows import FittedRows, Rows

ROWS = pd.read_csv(ROOT / "tests" / "fixtures" / "families" / "rows.csv")
NOISES = {
    "uneven": lambda g, X: X[:, 0] + np.exp(X[:, 1] / 2) * g.normal(size=len(X)),
    "counts": lambda g, X: g.poisson(np.exp(X[:, 0] / 2)),
    "mostly zeros": lambda g, X: g.poisson(0.1, len(X)),
    "wild": lambda g, X: np.where(
        g.random(len(X)) < 0.03, 1e7, X[:, 0] + g.standard_cauchy(len(X))
    ),
    "far from zero": lambda g, X: 1e6 + 100 * X[:, 0] + g.normal(size=len(X)),
}


def drawn(noise, rows, seed=0):
    """The last column is a rare level."""
    generator = np.random.default_rng(seed)
    X = np.c_[
        generator.normal(size=(rows, 2)), generator.integers(3, size=rows), np.arange(rows) < 5
    ]
    return X, NOISES[noise](generator, X) * 1.0


def pinball(model, X, y, weights=None):
    return metrics.mean_pinball_loss(
        y, model.predict(X), alpha=model.quantile, sample_weight=weights
    )


def least_loss(X, y, quantile, weights):
    """By the dual linear programme."""
    design, shares = np.c_[np.ones(len(X)), X].T * weights, (quantile - 1, quantile)
    found = optimize.linprog(
        -(y - np.median(y)) * weights, None, None, design, 0 * design[:, 0], shares
    )
    return -found.fun / weights.sum()


@pytest.mark.parametrize("quantile", [0.03, 0.5, 0.9])
@pytest.mark.parametrize("noise", NOISES)
def test_the_minimum_is_exact_however_few_rows_are_gathered(noise, quantile, monkeypatch):
    monkeypatch.setattr(exact, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(exact, "_BAND", 0.5)
    (X, y), weights = drawn(noise, 800), np.resize([1, 0.3, 2.5, 0], 800)
    model = sw.QuantileRegression(quantile=quantile).fit(X, y, weights)
    assert model.result_.method == "interior-point" and model.result_.converged
    wanted = least_loss(X, y, quantile, weights)
    assert pinball(model, X, y, weights) == pytest.approx(wanted, rel=1e-12, abs=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_lasso_is_scikit_learns(form):
    X, y = drawn("uneven", 300)
    ours = sw.QuantileRegression(0.02, l1_ratio=1, scale="none", quantile=0.8).fit(form(X), y)
    theirs = linear_model.QuantileRegressor(quantile=0.8, alpha=0.02).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert ours.coef_[-1] == 0
    assert ours.score(X, y) == pytest.approx(
        metrics.d2_pinball_score(y, ours.predict(X), alpha=0.8)
    )


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_no_step_lowers_a_ridge_or_an_elastic_net(l1_ratio):
    X, y = drawn("uneven", 300)
    model = sw.QuantileRegression(0.05, l1_ratio=l1_ratio, scale="none", quantile=0.3).fit(X, y)
    best = np.r_[model.intercept_, model.coef_]
    points = best + np.r_[np.zeros((1, 5)), 1e-6 * np.random.default_rng(0).normal(size=(500, 5))]
    residuals, slopes = y - points[:, :1] - points[:, 1:] @ X.T, points[:, 1:]
    penalties = 0.05 * (l1_ratio * abs(slopes) + 0.5 * (1 - l1_ratio) * slopes**2).sum(axis=1)
    assert (np.maximum(0.3 * residuals, -0.7 * residuals).mean(axis=1) + penalties).argmin() == 0


def test_too_many_parameters_leave_the_loss_smoothed_and_say_so(monkeypatch):
    X, y = drawn("uneven", 600)
    whole = sw.QuantileRegression(quantile=0.9).fit(X, y)
    monkeypatch.setattr(exact, "MOST_PARAMETERS", 3)
    model = sw.QuantileRegression(quantile=0.9).fit(X, y)
    assert "smoothed" in str(model.summary()) and "smoothed" not in str(whole.summary())
    assert model.result_.converged and pinball(model, X, y) < 1.01 * pinball(whole, X, y)


def test_ties_and_exact_fits_are_told_of():
    X, y = drawn("mostly zeros", 300)
    model = sw.QuantileRegression().fit(X[:, :3], y)
    assert_allclose(model.predict(X[:, :3]), 0, atol=1e-10)
    assert "many targets are tied" in notes(model, "inference")
    assert model.evaluate(X[:, :3], y)["coverage"] == np.mean(y == 0)
    for line in ([2, 3, 0, 0], [0, 0, 0, 0]):
        model = sw.QuantileRegression(quantile=0.9).fit(X, 1 + X @ line)
        assert_allclose(model.coef_, line, atol=1e-10)


def test_absorbed_levels_and_an_offset_change_no_estimate():
    options = {"quantile": 0.77, "folds": 0}
    listed = sw.fit(ROWS.assign(cost=ROWS.cost - ROWS.age), "cost ~ x + town", **options)
    absorbed = sw.fit(ROWS, "cost ~ x + offset(age)", absorb="town", **options)
    for key in ("estimate", "std_error"):
        found, wanted = (
            next(row[key] for row in one.summary().to_dict()["coefficients"] if row["term"] == "x")
            for one in (absorbed, listed)
        )
        assert found == pytest.approx(wanted)


def test_different_quantiles_are_not_tested_against_each_other():
    fits = [
        sw.fit(ROWS, y, quantile=q, folds=0)
        for y, q in [("cost ~ x", 0.1), ("cost ~ x + age", 0.9)]
    ]
    assert "different quantiles" in str(sw.compare(*fits))
    assert list(sw.compare(*fits).to_frame().parameters) == [2, 3]


def test_a_quantile_of_a_logarithm_needs_no_correction():
    model = sw.fit(ROWS, "log(cost) ~ x", quantile=0.9, folds=0)
    assert_allclose(model.predict(ROWS), np.exp(model.intercept_ + model.coef_ * ROWS.x.to_numpy()))
    assert model.summary().to_dict()["train"]["coverage"] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("options", [{"flexible": True}, {"alpha": "cv", "cv": 2}, {}], ids=str)
def test_shrunk_and_tuned_fits_cover_new_rows(options):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3400, 3 if options else 500))
    y = 100 * (np.sin(2 * X[:, 0]) + X[:, 0] + generator.normal(size=len(X)))
    model = sw.QuantileRegression(quantile=0.9, **options).fit(X[:400], y[:400])
    figures = model.evaluate(X[400:], y[400:])
    assert figures["coverage"] == pytest.approx(0.9, abs=0.035)
    assert figures["pinball_loss"] == pytest.approx(pinball(model, X[400:], y[400:]))
    assert figures["pinball_explained"] > (
        0.35 if "flexible" in options else 0.2 if options else -0.05
    )


@pytest.mark.parametrize("is_clustered", [False, True])
def test_default_tests_hold_their_level_in_a_tail(is_clustered):
    generator, found = np.random.default_rng(0), []
    clusters = np.arange(600) // 6 if is_clustered else None
    for _ in range(30):
        columns = generator.normal(size=(600, 9))
        if is_clustered:
            columns += generator.normal(size=(100, 9))[clusters]
        y = columns[:, 0] if is_clustered else np.exp(columns[:, 0])
        model = sw.QuantileRegression(quantile=0.9).fit(columns[:, 1:], y, clusters=clusters)
        found += column(model.summary().to_dict(), "p_value")[1:]
    assert 0.01 < np.mean(np.array(found) < 0.05) < 0.09


def test_the_summary_and_the_report_judge_it_as_a_quantile(tmp_path):
    model = sw.fit(ROWS, "cost", features="x,age", quantile=0.9, folds=3)
    model.report(tmp_path / "r.html")
    for text in (str(model.summary()), (tmp_path / "r.html").read_text()):
        assert "pinball loss" in text and "RMSE" not in text and "Q-Q" not in text
    assert model.summary().to_dict()["held_out"]["coverage"] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"quantile": bad}, "quantile must be") for bad in (0, 1, 90, -0.1, np.nan, "high")),
        ({"quantile": 0.9, "model": "gamma"}, "quantile needs"),
        ({"quantile": 0.9, "alpha": "cv", "scoring": "rmse"}, "does not suit"),
        ({"quantile": 0.9, "solver": sw.GradientDescent()}, "descent"),
        ({"quantile": 0.9, "target": "I(-2 * cost) ~ x", "features": None}, "reverses the order"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit(ROWS, **{"target": "cost", "features": "x", "folds": 0} | options)


@pytest.mark.parametrize("seed", range(6))
def test_quantiles_of_rows_are_exact_for_either_sign(seed, monkeypatch):
    generator = np.random.default_rng(seed)
    values = generator.standard_cauchy(50).round([0, 1, 12][seed % 3])
    weights = generator.integers(1, 4, 50)
    rows = Rows(values, values, weights * 1.0, 1.0)
    monkeypatch.setattr(fitted_rows, "_GATHERED", [0, 5][seed % 2])
    fitted = FittedRows(total=lambda term: term(rows), rows=50, weight=weights.sum())
    for share in (0.01, 0.25, 0.6, 0.99):
        found = fitted.quantile(lambda rows: rows.scores, share, weights.sum())
        assert found == pytest.approx(np.quantile(np.repeat(values, weights), share))


@pytest.mark.parametrize(("quantile", "rows"), [(0.99, 400), (0.1, 40)])
def test_errors_need_two_rows_beyond_the_quantile_for_each_parameter(quantile, rows):
    x, y = np.random.default_rng(0).normal(size=(2, rows))

    def fit(rows, **options):
        return sw.QuantileRegression(quantile=quantile, **options).fit(x[:rows, None], y[:rows])

    enough, few, classic = fit(rows), fit(rows - 1), fit(rows - 1, errors="classic")
    assert enough.summary().to_dict()["statistics"] and not notes(enough, "inference")
    assert few.summary().to_dict()["statistics"] is None
    assert "2 parameters need 4 there, so there are none" in notes(few, "inference")
    assert "cannot be trusted" in notes(classic, "inference") and classic.cov_.shape == (2, 2)


@pytest.mark.parametrize("quantile", [0.95, 0.99])
def test_a_tail_is_called_curved_only_where_it_is(quantile):
    def is_called_curved(x, y):
        return bool(notes(sw.fit({"x": x, "y": y}, "y ~ x", quantile=quantile, folds=0), "curved"))

    generator = np.random.default_rng(0)
    draws = generator.normal(size=(12, 2, 200))
    assert not any(is_called_curved(x, 2 * x + noise) for x, noise in draws)
    x, noise = generator.normal(size=(2, 10_000))
    assert is_called_curved(x, x**2 + noise)


@pytest.mark.parametrize(
    ("options", "lacking"),
    [
        ({}, {"g=c", "few"}),
        ({"absorb": "h"}, {"g=c", "few"}),
        ({"reference": {"g": "c"}}, {"intercept", "g=a", "g=b", "few"}),
        ({"errors": "classic"}, set()),
    ],
)
def test_a_level_needs_two_rows_beyond_the_quantile_too(options, lacking):
    at, y = np.arange(400), np.random.default_rng(0).normal(size=400)
    g = np.repeat(list("abc"), [361, 20, 19])
    rows = {"g": g, "h": at % 2, "few": 1.0 * (at < 19), "enough": 1.0 * (at % 20 == 3), "y": y}
    model = sw.fit(rows, "y ~ g + few + enough", quantile=0.9, folds=0, **options)
    table = model.summary().to_frame()
    assert set(table.term[table.p_value.isna()]) == lacking
    assert ("a level needs 20 rows" in notes(model, "inference")) == bool(lacking)
