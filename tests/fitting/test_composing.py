"""Absorbed levels, smooths and penalties together, against the same model written another way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
TARGETS = {"linear": "y", "poisson": "visits", "logistic": "won"}


def panel(rows=600, firms=12):
    generator = np.random.default_rng(0)
    firm, year = generator.integers(firms, size=rows), generator.integers(5, size=rows)
    size, (a, b, c) = generator.standard_normal(firms), generator.standard_normal((3, rows))
    a, side = a + size[firm], generator.integers(2, size=rows)
    scores = size[firm] / 2 + year / 10 + a / 3 + np.where(side, np.sin(2 * b), b / 3)
    return pd.DataFrame(
        {
            "firm": [f"f{one}" for one in firm],
            "year": [f"y{one}" for one in year],
            "side": np.where(side, "right", "left"),
            "a": a,
            "b": b,
            "c": c,
            "y": scores + generator.standard_normal(rows) / 2,
            "visits": generator.poisson(np.exp(scores)),
            "won": scores + generator.logistic(size=rows) > 0,
        }
    )


def fit(formula, frame=None, **options):
    return sw.fit(panel() if frame is None else frame, formula, **{"folds": 0} | options)


def scores(model, frame):
    return getattr(model, "decision_function", model.predict)(frame)


def edf(model):
    return model.training_.model.record.statistics.smooths


@pytest.mark.parametrize("model", TARGETS)
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("absorb", [["firm"], ["firm", "year"]])
def test_absorbed_levels_are_free_of_a_penalty(model, l1_ratio, absorb):
    formula = f"{TARGETS[model]} ~ firm + year + a + b + c"
    options = {"model": model, "alpha": 0.05, "l1_ratio": l1_ratio}
    ours = fit(formula, absorb=absorb, **options)
    plain = fit(formula, penalty_factor=dict.fromkeys(absorb, 0), **options)
    assert ours.result_.converged and ours.result_.method == "absorbed"
    assert_allclose(ours.coef_, plain.coef_, atol=2e-6)
    assert_allclose(ours.coef_[-3:] == 0, plain.coef_[-3:] == 0)


@pytest.mark.parametrize("model", ["linear", "poisson"])
def test_a_lasso_beside_absorbed_levels_is_tuned_as_beside_free_ones(model):
    formula, options = f"{TARGETS[model]} ~ firm + a + b + c", {"alpha": "cv", "l1_ratio": 1}
    ours = fit(formula, panel(200, 4), model=model, absorb="firm", cv=2, **options)
    plain = fit(formula, panel(200, 4), model=model, penalty_factor={"firm": 0}, cv=2, **options)
    assert ours.alpha_ == pytest.approx(plain.alpha_, rel=1e-5)
    assert_allclose(ours.coef_, plain.coef_, atol=1e-5)


@pytest.mark.parametrize("model", TARGETS)
def test_a_smooth_beside_absorbed_levels_is_that_beside_listed_ones(model):
    ours = fit(f"{TARGETS[model]} ~ a + smooth(b)", model=model, absorb="firm,year")
    plain = fit(f"{TARGETS[model]} ~ a + smooth(b) + firm + year", model=model)
    assert edf(ours) == pytest.approx(edf(plain), abs=1e-3)
    assert_allclose(scores(ours, panel()), scores(plain, panel()), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("formula", ["y ~ smooth(b):side", "y ~ smooth(b) * side"])
@pytest.mark.parametrize("reference", ["left", "right"])
def test_each_level_gets_the_curve_of_mgcv(formula, reference):
    """gam(y ~ side + s(b, bs = "cr", by = side), method = "REML")"""
    model = fit(formula, reference={"side": reference})
    wanted = {"smooth(b):side=left": 1.0000928, "smooth(b):side=right": 6.6478892}
    assert edf(model) == pytest.approx(wanted, abs=1e-3)
    assert_allclose(model.predict(panel()[:2]), [0.154299458, 0.017759303], atol=1e-4)
    tests = [one.name for one in model.training_.model.record.statistics.joint]
    assert sorted(tests) == ["side", *wanted]


def test_a_penalty_leaves_a_smooth_its_own_strength():
    frame = panel()
    free, held = (fit("y ~ a + c + smooth(b)", alpha=alpha, l1_ratio=1) for alpha in (1e-9, 0.03))
    assert_allclose(free.predict(frame), fit("y ~ a + c + smooth(b)").predict(frame), atol=2e-3)
    assert held.coef_[1] == 0 and np.corrcoef(held.coef_[3:], free.coef_[3:])[0, 1] > 0.99


@pytest.mark.parametrize("target", ["y", "visits"])
def test_a_flexible_fit_leaves_absorbed_levels_free(target):
    """So each level's residuals add up to nothing. One with only zeros has no finite effect."""
    frame = panel(600, 150)
    options = {"features": "a,b,side", "model": "poisson" if target == "visits" else None}
    model = fit(target, frame, flexible=True, absorb="firm", **options)
    sums = frame.assign(fitted=model.predict(frame)).groupby("firm")[[target, "fitted"]].sum()
    is_bounded = sums[target] != 0
    assert_allclose(sums.fitted[is_bounded], sums[target][is_bounded], atol=1e-3)
    assert sums.fitted[~is_bounded].between(0.01, 2).all() and model.result_.converged
    assert model.score(frame, frame[target]) > 0.6
