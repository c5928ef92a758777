"""Learned strengths, against closed forms, mgcv and the optimality conditions."""

import os

import numpy as np
import pandas as pd
import pytest
from extensions import Steps
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.metrics import log_loss
from support import optimality, shared, simulate

import slopewise as sw
from slopewise.fitting import training
from slopewise.fitting.shrinkage import priors, shrinking
from slopewise.fitting.shrinkage.shrinking import shrink

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


@pytest.fixture(autouse=True)
def always_shrunk(monkeypatch):
    monkeypatch.setattr(training, "choose", lambda problem, *_, **__: shrink(problem))


def learned(model):
    return model.training_.model.record.shrinkage


def fit(frame, target="y", **options):
    return sw.fit(frame, target, **{"folds": 0, "missing": "impute"} | options)


def mixed(rows=300):
    generator = np.random.default_rng(0)
    a, b, x = (
        generator.integers(4, size=rows),
        generator.integers(3, size=rows),
        generator.random(rows),
    )
    y = a * x + (a == b) + generator.standard_normal(rows)
    gappy = np.where(generator.random(rows) < 0.2, np.nan, y + generator.standard_normal(rows))
    letters = np.array(list("pqrs"))
    return pd.DataFrame({"a": letters[a], "b": letters[b], "x": x, "z": gappy, "y": y})


@pytest.mark.parametrize("levels", [40, 2000])
def test_a_balanced_category_gets_the_variances_of_its_anova(levels):
    generator = np.random.default_rng(0)
    y = generator.standard_normal((levels, 1)) + generator.standard_normal((levels, 5))
    frame = pd.DataFrame({"g": np.repeat([f"g{at}" for at in range(levels)], 5), "y": y.ravel()})
    kept = 1 - y.var(axis=1, ddof=1).mean() / (5 * y.mean(axis=1).var(ddof=1))
    model = fit(frame, categorical="g")
    wanted = y.mean() + kept * (y.mean(axis=1) - y.mean())
    assert_allclose(model.predict(frame[::5]), wanted, atol=5e-3)
    assert learned(model).edf == pytest.approx(1 + kept * (levels - 1), rel=5e-3)
    assert model.predict(pd.DataFrame({"g": ["new"]})) == pytest.approx(y.mean(), abs=1e-4)


@pytest.mark.parametrize(
    ("target", "family", "strength", "edf"),
    [("won", "logistic", 1.4987671, 22.5754051), ("visits", "visits", 8.0914514, 21.2522607)],
)
def test_strengths_are_those_of_mgcv(target, family, strength, edf):
    """gam(target ~ s(g, bs = "re"), family, method = "REML")"""
    generator, level = np.random.default_rng(0), np.arange(600) % 30
    effects = generator.standard_normal(30)[level]
    frame = pd.DataFrame({"g": [f"g{at}" for at in level]})
    frame["won"] = generator.random(600) < 1 / (1 + np.exp(-effects))
    frame["visits"] = generator.poisson(np.exp(effects / 2))
    model = fit(frame, target, model=family, features="g", categorical="g")
    # Fellner-Schall updates leave out how the curvature moves with the strength.
    assert model.alpha_ * 600 == pytest.approx(strength, rel=0.12)
    assert learned(model).edf == pytest.approx(edf, rel=0.03)


def test_a_matrix_gets_the_strength_that_maximises_the_restricted_likelihood():
    X, y = simulate("linear", 120, 60)
    scaled, centred = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()

    def deviance(log_alpha):
        covariance = np.eye(120) + scaled @ scaled.T / (120 * np.exp(log_alpha))
        squares = centred @ np.linalg.solve(covariance, centred)
        return 119 * np.log(squares) + np.linalg.slogdet(covariance)[1]

    model = sw.LinearRegression().fit(X, y)
    wanted = np.exp(optimize.minimize_scalar(deviance, bounds=(-9, 5)).x)
    assert model.alpha_ == pytest.approx(wanted, rel=0.02)
    squares = np.linalg.svd(scaled, compute_uv=False) ** 2
    edf = 1 + np.sum(squares / (squares + 120 * model.alpha_))
    assert learned(model).edf == pytest.approx(edf)
    generalised = np.mean((model.predict(X) - y) ** 2) / (1 - edf / 120) ** 2
    assert 2 * learned(model).held_out_loss == pytest.approx(generalised)


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
@pytest.mark.parametrize("layout", ["dense", "sparse", "wide"])
def test_the_fit_is_the_optimum_of_its_ridge(kind, layout):
    X, y = simulate(kind, 300, 1200 if layout == "wide" else 40, density=0.2, strength=3)
    X = sparse.csr_array(X) if layout == "sparse" else X
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = (sw.LinearRegression if kind == "linear" else sw.LogisticRegression)()
    model.fit(X, y, weights)
    assert model.result_.converged and model.result_.gap <= 1e-8
    model.scale = "standard"
    assert optimality(model, X, y, weights) < 2e-5


def test_a_given_scale_is_honoured_on_sparse_columns():
    X, y = simulate("logistic", 300, 40, density=0.2)
    model = sw.LogisticRegression(scale="standard").fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, sw.LogisticRegression().fit(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize("kind", ["linear", "logistic", "softmax"])
def test_probes_find_the_degrees_of_freedom_of_the_dense_hessian(kind, monkeypatch):
    monkeypatch.setattr(shrinking, "loosen", lambda learner: None)  # its steps are coarse
    X, y = simulate(kind, 500, 300, density=0.1, strength=3)
    model = (sw.LinearRegression if kind == "linear" else sw.LogisticRegression)()
    wanted = learned(model.fit(X, y))
    monkeypatch.setattr(priors, "_FACTORED_WEIGHTS", 10)
    assert learned(model.fit(X, y)).edf == pytest.approx(wanted.edf, rel=0.2)


@pytest.mark.parametrize("terms", [None, "a:b,a:x,b:x,a:b:x"])
def test_predictions_do_not_depend_on_the_reference(terms):
    frame = mixed()
    first = fit(frame, terms=terms)
    other = fit(frame, terms=terms, reference={"a": "r", "b": "q"})
    assert first.terms_ != other.terms_
    for rows in (frame, frame.assign(a="unseen")):
        assert_allclose(first.predict(rows), other.predict(rows), atol=1e-7)
    errors = first.predict(frame) - frame.y
    assert np.mean(errors**2) == pytest.approx(2 * learned(first).loss)


@pytest.mark.parametrize("terms", [None, "a:b,a:x"])
def test_a_category_stands_in_for_the_intercept(terms):
    frame = mixed()
    model = fit(frame, fit_intercept=False, terms=terms)
    assert model.intercept_ == 0
    assert_allclose(model.predict(frame), fit(frame, terms=terms).predict(frame), atol=1e-7)


def test_no_intercept_in_a_matrix():
    X, y = simulate("logistic", 100, 20)
    model = sw.LogisticRegression(fit_intercept=False).fit(X, y)
    assert model.intercept_ == 0 and optimality(model, X, y) < 1e-5


def test_several_targets_are_shrunk_each_for_itself():
    X, y = simulate("linear", 80, 30, strength=5)
    targets = np.c_[y, 1e6 * np.random.default_rng(1).standard_normal(80)]
    alone = [sw.LinearRegression().fit(X, target).coef_ for target in targets.T]
    assert_allclose(sw.LinearRegression().fit(X, targets).coef_, alone, rtol=1e-7)


def test_a_term_with_a_penalty_of_its_own_gets_a_strength():
    generator = np.random.default_rng(0)
    x = generator.random(2000)
    steps = Steps("x", tuple(np.linspace(0.05, 0.95, 19)))
    truth = 0.3 * (x[:, None] > np.array(steps.edges)).sum(axis=1)
    frame = pd.DataFrame({"x": x, "y": truth + 0.3 * generator.standard_normal(2000)})
    model = fit(frame, terms=[steps])
    assert "steps 1" in learned(model).strengths and learned(model).edf < 8
    assert np.abs(model.predict(frame) - truth).max() < 0.1


@pytest.mark.parametrize("columns", [50, 3000])
def test_pure_noise_is_shrunk_away(columns):
    generator = np.random.default_rng(0)
    X, y = generator.standard_normal((600, columns)), generator.standard_normal(600)
    assert sw.LinearRegression().fit(X[:300], y[:300]).score(X[300:], y[300:]) > -0.03


def test_nearly_separated_classes_are_held_as_well_as_by_the_best_fixed_strength(monkeypatch):
    generator = np.random.default_rng(0)
    y = generator.integers(3, size=3000)
    X = 0.3 * generator.standard_normal((3, 100))[y] + generator.standard_normal((3000, 100))

    def loss(alpha):
        model = sw.LogisticRegression(alpha).fit(X[:300], y[:300])
        return log_loss(y[300:], model.predict_proba(X[300:]))

    ours = loss("auto")
    monkeypatch.undo()
    assert ours < 1.15 * min(map(loss, np.logspace(-4, 0, 9)))


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 2, 3]])
def test_a_truth_table_is_learned(y):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert sw.LogisticRegression().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("y", [np.full(20, 0.1), np.arange(20.0)])
def test_exact_fits_converge(y):
    X = np.c_[np.arange(20.0), np.random.default_rng(0).standard_normal((20, 3))]
    model = sw.LinearRegression().fit(X, y)
    assert model.result_.converged and model.alpha_ > 0
    assert_allclose(model.predict(X), y, atol=1e-4)


def test_a_small_fit_is_alike_on_any_threads_and_needs_no_numba(python):
    code = """
import sys, numpy as np, slopewise as sw
X = np.random.default_rng(0).standard_normal((300, 1500))
wide = sw.LogisticRegression().fit(X, X[:, :20].sum(axis=1) > 0)
bent = sw.LinearRegression(flexible=True).fit(X[:, :3], X[:, 0] * X[:, 1] + X[:, 3])
print("numba" in sys.modules, wide.coef_.tobytes().hex(), bent.coef_.tobytes().hex())"""
    one, three = (python(code, os.environ | {"SLOPEWISE_THREADS": n}) for n in "13")
    assert one == three and one.startswith("False")


def test_skill_on_ames():
    frame = pd.read_parquet(shared("accuracy/ames.parquet"))
    test = np.random.default_rng(0).permutation(len(frame)) < len(frame) // 4
    model = fit(frame[~test], frame.columns[-1])
    assert model.score(frame[test], frame[test].iloc[:, -1]) > 0.84
