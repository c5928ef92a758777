"""Which standard errors the default comes to, and that its tests hold their level."""

import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from support import ROOT, notes, table_of

import slopewise as sw

sys.path.insert(0, str(ROOT))
from benchmarks import error_rates

DRAWS = 60


def drawn(name, seed=0):
    table, options = error_rates.WORLDS[name](np.random.default_rng(seed))
    return pd.DataFrame(table), options | {"folds": 0}


def statistics_of(model):
    return model.summary().to_dict()["statistics"]


@pytest.mark.parametrize("name", error_rates.WORLDS)
def test_few_findings_are_false(name):
    """Classic errors find 15 to 60% in most of these. At 7%, nine of 60 is the 99th percentile."""
    found, kinds = zip(*(error_rates.finding(name, seed) for seed in range(DRAWS)), strict=True)
    assert sum(found) <= 9
    if name in error_rates.SOUND:
        assert kinds.count("classic") >= 0.95 * DRAWS


@pytest.mark.parametrize(
    ("name", "errors", "reason"),
    [
        ("noise that grows with x", "hc4", "variance of the residuals is uneven"),
        ("survey weights", "hc1", "sampling weights"),
        ("pupils in 100 schools", "cr2", "rows of a group are related"),
        ("a staggered policy in a panel", "cr2", "correlated within the levels of region"),
        ("a daily series", "hac", "correlated over day"),
        ("two arms, each row twice", "cluster", "50% of the rows are copies"),
    ],
)
def test_the_summary_says_which_errors_and_why(name, errors, reason, tmp_path):
    table, options = drawn(name)
    model = sw.fit(table, "y", **options)
    assert statistics_of(model)["errors"] == errors
    assert reason in statistics_of(model)["errors_reason"] and reason in str(model.summary())
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    other = sw.fit(tmp_path / "t.csv", "y", memory="100kB", **options)
    assert table_of(other)["x"]["p_value"] == pytest.approx(table_of(model)["x"]["p_value"])
    classic = sw.fit(table, "y", errors="classic", **options)
    assert statistics_of(classic)["errors"] == "classic"
    if "weights" not in options:
        assert table_of(model)["x"]["std_error"] >= table_of(classic)["x"]["std_error"]


def test_sampling_weights_get_hc4_where_a_row_has_high_leverage():
    table, options = drawn("survey weights")
    table.loc[0, "w"] = 100
    model, design = sw.fit(table, "y", **options), sm.add_constant(table.x).to_numpy()
    weighted = design.T * table.w.to_numpy()
    pulls = np.linalg.solve(weighted @ design, weighted)
    leverage, residuals = np.sum(design.T * pulls, axis=0), table.y - design @ (pulls @ table.y)
    further = np.clip(leverage / leverage.mean(), 2, 4) - 2
    squares = residuals**2 / (1 - leverage) ** 2 / np.maximum(1 - leverage, 0.5) ** further
    assert_allclose(model.cov_, pulls * squares.to_numpy() @ pulls.T)
    assert "leverage" in str(model.summary())


def test_a_level_of_one_row_costs_no_test_under_sampling_weights():
    table, options = drawn("survey weights")
    table["g"] = ["alone", *np.resize(["p", "q"], 299)]
    tests = []
    for level in ("alone", "p"):
        model = sw.fit(table, "y ~ g", reference={"g": level}, **options)
        tests.append(model.contrasts("g").to_frame().std_error.sort_values())
    assert_allclose(*tests)
    assert tests[0].max() == pytest.approx(statistics_of(model)["sigma"], rel=0.02)


def test_a_model_without_terms_is_not_told_that_it_has_no_skill():
    assert not notes(sw.fit(drawn("independent rows")[0], "y ~ 1"), "no_skill")


def by_cosines(table, columns, time):
    """The estimator, as its paper writes it."""
    design = sm.add_constant(table[columns])
    fit = sm.OLS(table["y"], design).fit()
    sums = design.mul(fit.resid, axis=0).groupby(table[time]).sum().to_numpy()
    times, df = len(sums), int(0.4 * len(sums) ** (2 / 3))
    angles = np.pi * np.outer(np.arange(1, df + 1), np.arange(times) + 0.5) / times
    waves, bread = np.sqrt(2 / times) * np.cos(angles) @ sums, np.linalg.inv(design.T @ design)
    return fit.params.to_numpy(), bread @ (waves.T @ waves * times / df) @ bread, df


@pytest.mark.parametrize("rows_a_time", [1, 4])
def test_hac_errors_are_those_of_equal_weighted_cosines(rows_a_time):
    table = drawn("a daily series")[0].sort_values("day").drop(columns="day")
    table = table.assign(t=np.arange(365) // rows_a_time - 40.5, z=np.cos(np.arange(365)))
    table = table.sample(frac=1, random_state=0)
    coef, covariance, df = by_cosines(table, ["x", "z"], "t")
    model = sw.fit(table, "y ~ x + z", errors="hac", time="t", folds=0)
    assert_allclose(model.cov_, covariance, rtol=1e-9)
    wald = coef[1:] @ np.linalg.solve(covariance[1:, 1:], coef[1:])
    wanted = stats.f.sf(wald * (df - 1) / (2 * df), 2, df - 1)
    assert statistics_of(model)["df"] == df
    assert statistics_of(model)["overall"]["p_value"] == pytest.approx(wanted)
    estimator = sw.LinearRegression(errors="hac")
    for time in (table.t, pd.to_datetime(2 * table.t, unit="D")):
        assert_allclose(estimator.fit(table[["x", "z"]], table.y, time=time).cov_, covariance)


def test_the_order_of_rows_earns_only_a_note():
    table = drawn("a daily series")[0].sort_values("day").assign(step=np.arange(365))
    ordered = sw.fit(table, "y ~ x", folds=0)
    assert statistics_of(ordered)["errors"] == "classic" and "--time" in notes(ordered, "serial")
    followed = sw.fit(table, "y ~ x", time="step", folds=0)
    assert statistics_of(followed)["errors"] == "hac" and not notes(followed, "serial")
    assert not notes(sw.fit(table.sort_values("y"), "y ~ x", folds=0), "serial")


@pytest.mark.parametrize("options", [{}, {"time": "day", "features": "x"}])
@pytest.mark.parametrize("memory", [None, "100kB"])
def test_folds_in_time_follow_the_column(options, memory, tmp_path):
    table = drawn("many sales a day, with the day's luck")[0]
    figures = []
    for rows in (table, table.sort_values("day", ascending=False)):
        rows.to_csv(tmp_path / "t.csv", index=False)
        model = sw.fit(tmp_path / "t.csv", "y", split="time", memory=memory, **options)
        figures.append(model.summary().to_dict()["held_out"])
    assert figures[0]["log_loss"] == pytest.approx(figures[1]["log_loss"])
    assert figures[0]["rows"] == pytest.approx(1000, abs=15)


def test_clusters_stay_in_one_fold_unless_they_have_effects():
    table = drawn("pupils in 100 schools")[0]
    held_out = [
        sw.fit(table, "y", **options).summary().to_dict()["held_out"]
        for options in (
            {"cluster": "school"},
            {"groups": "school"},
            {"cluster": "school", "absorb": "school"},
        )
    ]
    assert held_out[0]["rmse"] == held_out[1]["rmse"] > 1.2 * held_out[2]["rmse"]
    assert [one["scope"] for one in held_out[::2]] == ["new clusters", "known clusters"]


@pytest.mark.parametrize(
    "table",
    [
        {"x": np.arange(400) % 2, "y": 100 * (np.arange(400) % 2) + np.arange(400) // 2 % 15},
        {"x": np.arange(400) % 4, "y": np.arange(400) // 4 % 3 == 0},
        {"x": np.r_[np.zeros(200), A := np.linspace(1, 2, 200)], "y": np.r_[np.zeros(200), A**9]},
    ],
    ids=["arms far apart", "few values", "a common row"],
)
def test_rows_that_are_alike_by_chance_are_no_copies(table):
    assert not notes(sw.fit(table, "y ~ x", folds=0), "copies")


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_unused_columns_show_the_copies_of_a_coarse_model(memory, tmp_path):
    generator = np.random.default_rng(0)
    people = pd.DataFrame(generator.integers(0, 2, (1500, 2)), columns=["x", "y"])
    people = people.assign(
        name=[f"p{at}" for at in people.index], age=generator.integers(18, 80, 1500)
    )
    joined = pd.concat([people] * 3).sample(frac=1, random_state=0).reset_index(drop=True)
    joined.to_csv(tmp_path / "t.csv", index_label="rownames")
    once = sw.fit(people, "y ~ x", folds=0)
    found = sw.fit(tmp_path / "t.csv", "y ~ x", memory=memory, folds=0)
    assert not notes(once, "copies") and statistics_of(found)["clusters"] == [1500]
    assert table_of(found)["x"]["std_error"] == pytest.approx(
        table_of(once)["x"]["std_error"], 0.01
    )


def test_one_treated_unit_of_a_panel_gets_no_finding():
    table, options = drawn("a staggered policy in a panel")
    table["x"] = 1.0 * ((table.region == 3) & (table.quarter >= 12))
    model = sw.fit(table, "y", **options)
    assert table_of(model)["x"]["p_value"] is None and "too few" in notes(model, "clusters")


@pytest.mark.parametrize(("option", "kind"), [("absorb", "clusters"), ("time", "serial")])
def test_a_few_levels_or_times_earn_only_a_note(option, kind):
    x, noise = np.random.default_rng(0).normal(size=(2, 900))
    wave = np.arange(900) % 3
    table = {"x": x, "wave": wave, "y": (1 + wave / 3) * x + wave + noise}
    model = sw.fit(table, "y ~ x", folds=0, **{option: "wave"})
    assert table_of(model)["x"]["p_value"] < 1e-20 and "wave" in notes(model, kind)


def test_counts_turn_the_search_for_copies_off():
    table, options = drawn("two arms, each row twice")
    model = sw.fit(table, "y", weight_kind="counts", **options)
    assert statistics_of(model)["errors"] == "classic" and not notes(model, "copies")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": "hac"}, "needs time"),
        ({"time": "g"}, "dates or numbers"),
        ({"time": "a", "errors": "hc1"}, "time needs"),
        ({"time": "a", "alpha": 0.1}, "time needs"),
        ({"time": "y"}, "cannot be the target"),
        ({"errors": "classic", "weight_kind": "sampling"}, "would be wrong"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit(drawn("independent rows")[0], "y", **options)
