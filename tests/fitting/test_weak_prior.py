"""The weakly informative prior, against the conditions for its optimum."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
PRECISION = 0.25  # of a normal distribution with standard deviation 2


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    g, x = random.choice(list("abcd"), 400, p=[0.1, 0.5, 0.3, 0.1]), random.normal(size=400)
    y = 1000 + 3 * (g == "b") + x * (1 + (g == "c")) + random.normal(size=400)
    return pd.DataFrame({"g": g.astype(object), "x": x, "y": y})


@pytest.mark.parametrize("reference", "ab")
def test_a_separated_level_is_drawn_to_the_mean_of_the_others(table, reference):
    classes = table[["g"]].assign(y=(table.y > 1001) & (table.g != "a"))
    model = sw.fit(classes, "y", reference={"g": reference}, folds=0)
    chances = model.predict_proba({"g": list("abcd")})[:, 1]
    pull = PRECISION * (logit(chances[1:]).mean() - logit(chances[0]))
    assert chances[0] * np.sum(table.g == "a") == pytest.approx(pull, rel=1e-6)


@pytest.mark.parametrize("formula", ["y ~ g * x", "y ~ 0 + g + g:x", "y ~ g / x"])
def test_a_missing_label_is_the_average_level_with_an_effect_of_its_own(table, formula):
    table.loc[:1, "y"] += 5
    model = sw.fit(table.assign(g=table.g.mask(table.index < 2)), formula, folds=0)
    complete = sw.fit(table[2:], formula, folds=0)
    shares = table.g[2:].value_counts(normalize=True)
    average = sum(share * complete.predict(table.assign(g=g)) for g, share in shares.items())
    residuals = (table.y - average)[:2]
    own = residuals.sum() / (2 + PRECISION)
    noise = np.mean((residuals - own) ** 2) + np.mean(residuals**2) / 2
    evident = 1 - noise / (own * residuals.sum())  # James and Stein's factor
    assert_allclose(model.predict(table.assign(g=None)), average + evident * own)


@pytest.mark.parametrize("model", ["poisson", "negative-binomial", "tweedie"])
def test_a_level_of_zeros_is_near_zero_in_small_units(table, model):
    counts = np.random.default_rng(0).poisson(3, 400) * (table.g != "a")
    found = sw.fit(table.assign(y=counts * 1e-9), "y", model=model, folds=0)
    assert found.predict(table[table.g == "a"]).max() < 0.05e-9
