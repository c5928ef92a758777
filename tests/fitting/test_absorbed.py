"""Absorbed categories and clusters, against R and against the fit that factors every term."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panels import firms
from support import assert_same_fit, column, notes, table_of

import slopewise as sw
from slopewise.engine.hessian import compiled_pairs, level_pairs
from slopewise.engine.solvers import absorbed_newton
from slopewise.engine.sources import Shape, tiled
from slopewise.fitting.estimation import fixed_effects as absorbing
from slopewise.inference.covariance import clusters

FOLDER = Path(__file__).parents[1] / "fixtures" / "panel"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
PANEL = pd.read_csv(FOLDER / "panel.csv")
BOTH = {"features": "x,kind", "absorb": "firm,year"}


def fit(data=PANEL, target="y", **options):
    return sw.fit(data, target, **{"folds": 0} | options)


@pytest.mark.parametrize(
    ("name", "errors"),
    [(name, kind) for name, one in ANSWERS.items() for kind in one["std_errors"]],
)
def test_figures_are_those_of_r(name, errors):
    answer = ANSWERS[name]
    model = fit(features="x,kind", errors=errors, **answer["options"])
    table, figures = table_of(model), model.summary().to_dict()["statistics"]
    shown = [table[term] for term in ("x", "kind=b", "kind=c")]
    assert model.result_.converged
    assert_allclose([one["estimate"] for one in shown], answer["estimate"], rtol=1e-6)
    assert_allclose([one["std_error"] for one in shown], answer["std_errors"][errors], rtol=1e-5)
    for key in {"df", "aic", "deviance"} & set(answer):
        assert figures[key] == pytest.approx(answer[key], rel=1e-7)
    if "fitted" in answer:
        assert_allclose(model.predict(PANEL[:10]), answer["fitted"], atol=1e-7)


@pytest.mark.parametrize(
    "options", [{}, {"fit_intercept": False}, {"cluster": "shop", "errors": "hc1"}]
)
def test_a_large_category_is_absorbed_without_changing_a_figure(monkeypatch, options):
    frame = firms(620, 3)[2:]
    frame = frame.assign(kind=np.resize(list("abcba"), len(frame)), shop=frame.index % 40)
    options = {"alpha": 0, "features": "firm,kind,x"} | options
    found = fit(frame, **options)
    monkeypatch.setattr(absorbing, "_FACTORED_SLOTS", 10_000)
    wanted = fit(frame, **options)
    assert (found.result_.method, wanted.result_.method) == ("absorbed", "least-squares")
    ours, theirs = found.summary().to_dict(), wanted.summary().to_dict()
    assert_allclose(column(ours, "estimate"), column(theirs, "estimate"), atol=1e-9)
    shown = slice(None) if len(options) == 2 else slice(-3, None)
    assert_allclose(column(ours, "std_error")[shown], column(theirs, "std_error")[shown], rtol=1e-8)
    ours, theirs = ours["statistics"], theirs["statistics"]
    for key in ("df", "aic", "adjusted_r2", "sigma"):
        assert ours[key] == pytest.approx(theirs[key])
    assert ours["influential"][0] == pytest.approx(theirs["influential"][0])
    tests = {test["name"]: test for test in theirs["joint"]}
    assert len(ours["joint"]) == (2 if len(options) == 2 else 1)
    for test in ours["joint"]:
        assert test == pytest.approx(tests[test["name"]])


@pytest.mark.parametrize("target", ["y", "won"])
def test_columns_that_the_levels_determine_are_redundant(target):
    frame = PANEL.assign(age=PANEL.year - PANEL["size"], later=PANEL.x + 3 * PANEL.year)
    model = fit(frame, target, absorb="firm,year", features="size,age,x,later,kind")
    table, plain = table_of(model), table_of(fit(frame, target, **BOTH))
    assert [table[term]["status"] for term in ("size", "age", "later")] == ["redundant"] * 3
    assert "follows from firm and year" in notes(model, "redundant")
    for key in ("estimate", "std_error"):
        assert table["x"][key] == pytest.approx(plain["x"][key], rel=1e-7)


def test_a_column_that_varies_little_within_levels_keeps_its_slope():
    frame = PANEL.assign(x=PANEL.x + 1e5 * PANEL["size"] + 1e9)
    found, wanted = table_of(fit(frame, **BOTH))["x"], table_of(fit(**BOTH))["x"]
    for key in ("estimate", "std_error"):
        assert found[key] == pytest.approx(wanted[key], rel=1e-5)


def test_levels_without_a_finite_effect_are_held_and_do_not_move_the_slopes():
    frame = PANEL.assign(won=np.where(PANEL.firm.isin([1, 7]), 0, PANEL.won))
    model = fit(frame, "won", features="firm,x", categorical="firm")
    mixed = frame[frame.groupby("firm").won.transform("nunique") > 1]
    wanted = table_of(fit(mixed, "won", features="firm,x", categorical="firm"))["x"]
    table = table_of(model)
    for key in ("estimate", "std_error"):
        assert table["x"][key] == pytest.approx(wanted[key], rel=1e-7)
    assert table["firm=7"]["status"] == "held" and "firm=1, " in notes(model, "separation")
    classical = sw.fit(frame, "won ~ C(firm) + x", folds=0)  # the default predicts shrunk
    chances = classical.predict_proba(frame)[:, 1][frame.firm == 7]
    assert chances.min() > 1e-4 and chances.mean() < 0.15


@pytest.mark.parametrize("target", ["won", "count"])
def test_another_term_that_separates_is_held(target):
    frame = PANEL.assign(**{target: PANEL[target] * (PANEL.kind != "c")})
    options = BOTH | {"model": "poisson" if target == "count" else "logistic"}
    table = table_of(fit(frame, target, **options))
    assert (table["kind=c"]["status"], table["kind=c"]["std_error"]) == ("held", None)
    assert -10 < table["kind=c"]["estimate"] < -2 and table["x"]["std_error"] > 0
    with pytest.raises(sw.SeparationError, match="kind=c"):
        fit(frame, target, alpha=0, **options)


def test_absorbed_levels_are_not_listed_but_predict_and_are_saved(tmp_path):
    model = fit(**BOTH, folds=3)
    model.save(tmp_path / "model.json")
    loaded = sw.load(tmp_path / "model.json")
    assert column(loaded.summary().to_dict(), "term") == ["x", "kind=b", "kind=c"]
    assert "firm (60 levels) and year (12 levels)" in str(loaded.summary())
    assert loaded.absorb == ["firm", "year"] and "firm=60" in loaded.terms_
    residuals = PANEL.y - loaded.predict(PANEL)
    for name in ("firm", "year"):
        assert_allclose(residuals.groupby(PANEL[name]).sum(), 0, atol=1e-7)


def test_a_model_may_have_nothing_but_absorbed_levels(tmp_path):
    model = fit(PANEL[["firm", "y"]], absorb="firm")
    assert_allclose(model.predict(PANEL), PANEL.groupby("firm").y.transform("mean"))
    assert "Absorbed" in str(model.summary()) and not len(model.summary().to_frame())
    model.report(tmp_path / "report.html")


def test_estimators_take_absorb_and_two_columns_of_clusters():
    X, wanted = PANEL[["x", "firm", "year"]], fit(**BOTH | {"features": "x"}, cluster="state,buyer")
    for given in (PANEL[["state", "buyer"]], PANEL[["state", "buyer"]].to_numpy()):
        model = sw.LinearRegression(absorb=["firm", "year"]).fit(X, PANEL.y, clusters=given)
        assert table_of(model)["x"] == pytest.approx(table_of(wanted)["x"])


@pytest.mark.parametrize(("target", "model"), [("y", "linear"), ("count", "poisson")])
@pytest.mark.parametrize("route", ["stream", "dask"])
def test_every_route_gives_the_same_fit(monkeypatch, tmp_path, route, target, model):
    frame = pd.concat([PANEL] * 8, ignore_index=True).assign(x=lambda d: d.x + np.sin(d.index))
    frame.loc[::97, "x"] = np.nan
    options = BOTH | {"model": model, "cluster": "state,buyer", "weights": "w"}
    wanted = fit(frame, target, **options)
    for module, name in (
        (level_pairs, "_LOOSE_PAIRS"),
        (clusters, "_LOOSE_CELLS"),
        (tiled, "_TILE_CELLS"),
    ):
        monkeypatch.setattr(module, name, 100)
    if route == "dask":
        found = fit(pytest.importorskip("dask.dataframe").from_pandas(frame, 3), target, **options)
    else:
        frame.to_csv(tmp_path / "panel.csv", index=False)
        found = fit(tmp_path / "panel.csv", target, memory="1MB", **options)
        assert "streamed" in notes(found, "reading")
    assert_same_fit(found, wanted, rtol=1e-6)
    assert_allclose(found.predict(PANEL), wanted.predict(PANEL), atol=1e-5)


@pytest.mark.parametrize("absorb", ["firm", "firm,year", "firm,year,buyer"])
@pytest.mark.parametrize(("target", "model"), [("y", "linear"), ("count", "poisson")])
def test_kernels_give_the_same_fit(monkeypatch, absorb, target, model):
    apart = PANEL.assign(year=PANEL.year + 100 * (pd.factorize(PANEL.firm)[0] % 3))
    options = {"features": "x,kind", "absorb": absorb, "cluster": "state", "weights": "w"}
    wanted = fit(apart, target, model=model, **options)
    monkeypatch.setattr(Shape, "COMPILED_FROM", 0)
    monkeypatch.setattr(compiled_pairs, "_RUN_ENTRIES", 50)
    found = fit(apart, target, model=model, **options)
    assert_same_fit(found, wanted, rtol=1e-7)
    assert_allclose(found.predict(apart), wanted.predict(apart), atol=1e-6)
    ours, theirs = (one.summary().to_dict()["statistics"] for one in (found, wanted))
    assert ours["aic"] == pytest.approx(theirs["aic"])


@pytest.mark.filterwarnings("ignore:.*give the target away")
def test_levels_that_few_rows_connect_are_still_solved():
    generator = np.random.default_rng(0)
    worker = np.repeat(np.arange(400), 3)
    frame = pd.DataFrame({"worker": worker, "firm": worker + np.arange(1200) % 3 // 2})
    effects = generator.standard_normal(401).cumsum()
    frame["x"] = effects[frame.firm] + generator.standard_normal(1200)
    frame["y"] = 2 * frame.x + effects[frame.firm] - worker
    model = fit(frame, absorb="worker,firm")
    assert table_of(model)["x"]["estimate"] == pytest.approx(2, rel=1e-9)
    assert_allclose(model.predict(frame), frame.y, atol=1e-4)


@pytest.mark.parametrize("cluster", ["firm", "firm,year"])
def test_clustered_intervals_cover(cluster):
    generator, covered = np.random.default_rng(0), 0
    firm, year = np.divmod(np.arange(900), 30)

    def shared():
        """No effect absorbs this: it drifts within a firm, and a year hits unevenly."""
        drift = generator.standard_normal(30)[firm] * (year - 14.5) / 9
        shock = generator.standard_normal(30)[year] * (firm - 14.5) / 9
        return drift + shock * ("year" in cluster) + generator.standard_normal(900)

    for _ in range(100):
        frame = pd.DataFrame({"firm": firm, "year": year, "x": shared(), "y": shared()})
        slope = table_of(fit(frame, absorb="firm,year", cluster=cluster))["x"]
        covered += slope["ci_low"] < 0 < slope["ci_high"]
    assert 89 <= covered <= 99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "kind", "features": "x"}, "two classes"),
        ({"cluster": "firm,year,state"}, "one column or two"),
        ({"cluster": "firm", "errors": "hc2"}, "no such form"),
        ({"absorb": "y"}, "cannot be the target"),
        ({"absorb": "frim"}, "Did you mean"),
        ({"target": "state", "model": "logistic", "positive": 3}, "decide every row"),
    ],
)
def test_what_cannot_be_absorbed_is_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        fit(**BOTH | options)


def test_an_array_has_no_columns_to_absorb():
    with pytest.raises(sw.InputError, match="dataframe"):
        sw.LinearRegression(absorb="firm").fit(np.eye(3), [1, 2, 3])


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
@pytest.mark.parametrize("absorb", ["firm", "firm,year"])
def test_steps_from_sparse_sums_end_at_the_factored_fit(monkeypatch, kind, absorb):
    generator, rows = np.random.default_rng(3), 3000
    sizes = {"firm": 30, "year": 5, "town": 40}
    frame = pd.DataFrame({name: generator.integers(n, size=rows) for name, n in sizes.items()})
    frame["x"] = generator.normal(size=rows) + frame.firm / 10
    score = 0.5 * frame.x - frame.firm / 20 + np.sin(frame.town) / 2
    frame["y"] = (generator.logistic(size=rows) < score) * (frame.town != 7).astype(int)
    options = {"model": kind, "categorical": "firm,year,town", "errors": "hc1"}
    exact = fit(frame, absorb=absorb, **options)
    factored = fit(frame, **options)
    rough_steps = []
    step = absorbed_newton._rough_step
    monkeypatch.setattr(absorbed_newton, "_MANY_CELLS", 0)
    monkeypatch.setattr(
        absorbed_newton, "_rough_step", lambda *given: rough_steps.append(1) or step(*given)
    )
    model = fit(frame, absorb=absorb, **options)
    assert rough_steps and model.result_.converged and "town=7" in notes(model, "separation")
    assert_allclose(model.coef_, exact.coef_, atol=1e-7)
    assert_allclose(table_of(model)["x"]["estimate"], table_of(factored)["x"]["estimate"], 1e-7)


def test_sparse_sums_that_cancel_give_way_to_the_residuals(monkeypatch):
    generator, rows = np.random.default_rng(3), 3000
    frame = pd.DataFrame({name: generator.integers(30, size=rows) for name in ("firm", "town")})
    frame["y"] = (generator.logistic(size=rows) < np.sin(frame.town)).astype(int)
    exact = fit(frame, absorb="firm", categorical="firm,town")
    rough = absorbed_newton.rough_hessian
    monkeypatch.setattr(absorbed_newton, "_MANY_CELLS", 0)
    monkeypatch.setattr(absorbed_newton, "rough_hessian", lambda *given: -rough(*given))
    model = fit(frame, absorb="firm", categorical="firm,town")
    assert model.result_.converged
    assert_allclose(model.coef_, exact.coef_, atol=1e-9)


def _movers(far_cell):
    """Few firms ever change their town, and those only between two: one of these is redundant."""
    generator, rows = np.random.default_rng(0), 3000
    frame = pd.DataFrame({"firm": generator.integers(100, size=rows), "w": generator.random(rows)})
    towns = np.where(frame.firm % 3 == 0, "b", np.where(frame.firm % 3 == 1, "c", "a"))
    frame["town"] = np.where(frame.firm < 2, generator.choice(["b", "c"], rows), towns)
    frame["x"] = generator.normal(size=rows)
    frame["y"] = frame.x + (frame.town == "b") + generator.normal(size=rows)
    frame["z"] = np.append(far_cell, generator.normal(size=rows - 1))
    return frame


@pytest.mark.parametrize("far_cell", [1, 1e7])
@pytest.mark.parametrize("weights", [None, "w"])
def test_a_column_redundant_in_the_few_levels_where_it_varies(far_cell, weights):
    frame = _movers(far_cell)
    model = fit(frame, absorb="firm", features="firm,town,x,z", weights=weights)
    assert "town=c is redundant" in notes(model, "redundant")
    design = np.c_[frame.town == "b", frame.x, frame.z, np.eye(100)[frame.firm]]
    roots = np.sqrt(frame.w.to_numpy()) if weights else np.ones(len(frame))
    coef = np.linalg.lstsq(design * roots[:, None], frame.y * roots, rcond=None)[0]
    assert_allclose(table_of(model)["town=b"]["estimate"], coef[0], rtol=1e-6)
