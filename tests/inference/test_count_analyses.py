"""Analyses of counts: a given exposure, absorbed levels, and the test of excess variance."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from support import notes, table_of

import slopewise as sw


@pytest.fixture(scope="module")
def claims():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(400, 3)) / 2, columns=["x", "z", "shift"])
    frame["years"], frame["town"] = generator.uniform(1, 4, 400), generator.choice(list("abc"), 400)
    means = frame.years * np.exp(frame.x + frame["shift"])
    return frame.assign(y=generator.poisson(means * generator.gamma(12, 1 / 12, 400)))


def fit(frame, formula="y ~ x + town", **options):
    return sw.fit(frame, formula, **{"model": "poisson", "exposure": "years", "folds": 0} | options)


@pytest.mark.parametrize("options", [{}, {"offset": "shift"}])
def test_a_given_exposure_stands_in_for_the_column(claims, options, tmp_path):
    model, without = fit(claims, **options), claims.drop(columns="years")
    wanted = model.predict(claims.assign(years=2))
    without.to_csv(tmp_path / "new.csv", index=False)
    for data in (claims, without, tmp_path / "new.csv", dd.from_pandas(without, 2)):
        assert_allclose(np.asarray(model.predict(data, exposure=2)), wanted)
    assert_allclose(model.predict(without.iloc[0].to_dict(), exposure=2), wanted[0])
    assert_allclose(model.predict(without, exposure=claims.years), model.predict(claims))
    assert model.score(without, exposure=claims.years) == pytest.approx(model.score(claims))
    assert_allclose(
        model.predict_interval(without, exposure=2), model.predict_interval(claims.assign(years=2))
    )
    for exposure, message in [(0, "above zero"), ([1, 2], "2 values"), (np.nan, "exposure")]:
        with pytest.raises(sw.InputError, match=message):
            model.predict(claims, exposure=exposure)


@pytest.mark.parametrize("formula", ["y ~ x + town", "y ~ x + log(years)"])
def test_margins_at_an_exposure(claims, formula):
    model = fit(claims, formula)
    wanted = model.margins(claims.assign(years=2)).to_frame()
    assert wanted.estimate[0] == pytest.approx(
        model.coef_[0] * model.predict(claims, exposure=2).mean()
    )
    found = model.margins(claims, at={"years": [1, 2]}).to_frame().query("years == 2")
    for frame in (found, model.margins(claims, exposure=2).to_frame()):
        assert_allclose(frame[["estimate", "std_error"]], wanted[["estimate", "std_error"]])


def test_absorbed_levels_leave_margins_and_residuals_but_no_errors(claims):
    absorbed, listed = fit(claims, "y ~ x", absorb="town", margins=True), fit(claims)
    found = absorbed.margins(claims)
    assert_allclose(found.to_frame().estimate, listed.margins(claims).to_frame().estimate[:1])
    assert found.to_dict()[0]["std_error"] is None and "town" in str(found)
    assert "marginal" in str(absorbed.summary())
    rows = absorbed.diagnostics(claims)
    assert_allclose(rows.to_frame().residual, listed.diagnostics(claims).to_frame().residual)
    assert rows.to_frame().leverage.isna().all() and "absorbed" in str(rows)
    twice = claims.assign(z=2 * claims.x)
    with pytest.raises(sw.InputError, match="absorbed"):
        fit(twice, "y ~ x + z", absorb="town").margins(twice)


@pytest.mark.parametrize(("formula", "added"), [("y ~ x", 0), ("y ~ x + z", 1)])
def test_poisson_against_the_negative_binomial(claims, formula, added):
    options = {"offset": "shift"}
    plain = fit(claims, "y ~ x", **options)
    wide = fit(claims, formula, model="negative-binomial", **options)
    design, offset = sm.add_constant(claims[["x", "z"]]), np.log(claims.years) + claims["shift"]
    low = sm.Poisson(claims.y, design.iloc[:, :2], offset=offset).fit(disp=0).llf
    high = sm.NegativeBinomial(claims.y, design.iloc[:, : 2 + added], offset=offset).fit(disp=0).llf
    ratio = 2 * (high - low)
    wanted = (stats.chi2.sf(ratio, 1 + added) + added * stats.chi2.sf(ratio, 1)) / 2
    for pair in ((plain, wide), (wide, plain)):
        row = sw.compare(*pair).to_dict()[1]
        assert (row["statistic"], row["p_value"]) == pytest.approx((ratio, wanted), rel=1e-3)
    larger = fit(claims, "y ~ x + z + town", **options)
    assert "nested" in sw.compare(larger, wide).to_dict()[1]["note"]


def two_markets(model, bridges):
    """No level has only zeros, but the rows that join the markets do."""
    generator = np.random.default_rng(0)
    side = np.r_[generator.integers(2, size=1500), np.zeros(bridges, int)]
    is_bridge = np.arange(len(side)) >= 1500
    frame = pd.DataFrame({"x": generator.normal(size=len(side))})
    frame["firm"] = generator.integers(20, size=len(side)) + 20 * side
    frame["buyer"] = generator.integers(6, size=len(side)) + 6 * (side | is_bridge)
    frame["year"] = generator.integers(3, size=len(side))
    counts = generator.poisson(np.exp(frame.x / 2)) * ~is_bridge
    return frame.assign(y=counts > 0 if model == "logistic" else counts)


@pytest.mark.parametrize("model", ["poisson", "logistic", "negative-binomial"])
@pytest.mark.parametrize("options", [{"absorb": "firm,buyer"}, {"absorb": "firm,buyer,year"}])
def test_rows_that_two_categories_separate_together_are_named(model, options):
    frame, options = two_markets(model, 12), {"model": model, "folds": 0} | options
    found, apart = sw.fit(frame, "y ~ x", **options), sw.fit(frame[:-12], "y ~ x", **options)
    assert "12 rows" in notes(found, "separation") and not notes(apart, "separation")
    for key in ("estimate", "std_error"):
        assert table_of(found)["x"][key] == pytest.approx(table_of(apart)["x"][key], rel=1e-5)
    frame.loc[len(frame) - 1, "y"] = frame.y.max()
    assert not notes(sw.fit(frame, "y ~ x", **options), "separation")


def test_a_model_with_no_listed_term_has_the_usual_frame(claims):
    grades = claims.assign(y=claims.y.clip(0, 3))
    none, one = (sw.fit(grades, f"y ~ {x}", model="ordinal", folds=0) for x in ("1", "x"))
    assert list(none.summary().to_frame()) == list(one.summary().to_frame())
