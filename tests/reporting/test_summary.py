"""A summary that cannot be misread, and the figures behind it."""

import ast
import json
import pickle
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import pyplot
from numpy.testing import assert_allclose
from support import PENGUINS, ROOT

import slopewise as sw
from slopewise import plot
from slopewise.reporting import effects
from slopewise.reporting.averages import Averages
from slopewise.reporting.page.worries import REMARKS, WORRIES
from slopewise.reporting.sections import figure

matplotlib.use("agg")
R = ROOT / "tests" / "fixtures" / "r"
TABLES = {"penguins": PENGUINS, "anes": R / "anes96.csv"}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def table(rows=140, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x", "z", "noise"])
    frame["g"] = random.choice(list("abc"), rows)
    return frame.assign(y=frame.x**2 + frame.z * (frame.g == "b") * 2 + 0.3 * frame.pop("noise"))


def notes(model):
    return {note.kind for note in model.result_.notes}


@pytest.mark.parametrize(
    "r", json.loads((R / "type_two.json").read_text()), ids=lambda r: r["formula"]
)
def test_type_two_tests_are_those_of_car(r):
    model = sw.fit(TABLES[r["table"]], r["formula"], errors=r["errors"] or "auto", folds=0)
    statistics = model.summary().to_dict()["statistics"]
    ours = {test["name"].replace(" ", ""): test for test in statistics["joint"]}
    kinds = set()
    for at, term in enumerate(r["terms"]):
        test = ours[term.replace(" ", "")]
        kinds.add(test["kind"])
        if r["test"] == "Wald" or test["kind"] == "likelihood-ratio":
            keys = ("statistic", "df", "p_value")
            assert_allclose([test[key] for key in keys], [r[key][at] for key in keys], 1e-5)
    assert kinds == ({"Wald"} if r["test"] == "Wald" else {"Wald", "likelihood-ratio"})
    if r["test"] == "LR":
        assert "separation" in notes(model) and "likelihood-ratio chi2" in str(model.summary())
        found = statistics["aic"], statistics["overall"]["statistic"]
        assert_allclose(found, (r["aic"], r["overall"]), 1e-7)


def test_nothing_depends_on_where_zero_is():
    frame = table()
    fits = [
        sw.fit(one, "y", terms="x^2,z:g,x:z", folds=0)
        for one in (
            frame,
            frame.assign(x=frame.x + 50, z=frame.z - 2000, g=frame.g.replace("a", "q")),
        )
    ]
    sizes = [effects.importances(fit.training_.model) for fit in fits]
    assert sizes[0] == pytest.approx(sizes[1], rel=1e-6) and set(sizes[0]) == {"x", "z", "g"}
    tests = [[x["statistic"] for x in m.summary().to_dict()["statistics"]["joint"]] for m in fits]
    assert_allclose(*tests, 1e-5)
    assert "collinearity" not in notes(fits[1])
    tied = frame.assign(w=frame.x + 0.01 * table(seed=1).x)
    assert "collinearity" in notes(sw.fit(tied, "y", terms="x^2", folds=0))


def test_a_columns_terms_are_pooled():
    frame = table()
    model = sw.fit(frame, "y ~ x + I(x^2) + exp(z)", folds=0)
    own = dict(zip(model.terms_, model.coef_, strict=True))
    expected = {
        "x": np.std(own["x"] * frame.x + own["I(x^2)"] * frame.x**2),
        "z": np.std(own["exp(z)"] * np.exp(frame.z)),
    }
    assert effects.importances(model.training_.model) == pytest.approx(expected)


def test_ratios_have_their_interval_and_a_unit():
    model = sw.fit(PENGUINS, "sex ~ body_mass_g + species", folds=0)
    entry, text = model.summary().to_dict()["coefficients"][1], str(model.summary())
    row = next(line for line in text.splitlines() if line.startswith("body_mass_g")).split()
    expected = np.exp(1000 * np.array([entry[key] for key in ("estimate", "ci_low", "ci_high")]))
    assert_allclose([float(x.replace(",", "")) for x in row[5:]], [*expected, 1000], 1e-3)
    assert entry["odds_ratio"] == pytest.approx(np.exp(entry["estimate"]))
    assert "The reference level is species=Adelie." in text


def test_clusters_and_counts_are_named():
    frame = table().assign(shop=np.arange(140) // 4, n=3)
    known = sw.fit(frame, "y ~ x", cluster="shop", absorb="shop", folds=2)
    assert "from 35 clusters" in str(known.summary()) and "known clusters" in str(known.summary())
    new = sw.fit(frame, "y ~ x", cluster="shop", folds=2)
    assert new.summary().to_dict()["held_out"]["scope"] == "new clusters"
    counted = sw.fit(frame, "g ~ x", weights="n", weight_kind="counts", folds=0)
    assert "The rows stand for 420 observations." in str(counted.summary())


def test_bands_and_splits_are_the_models_intervals():
    frame = table()
    model = sw.fit(frame, "y ~ z * g", folds=0)
    found = effects.effect(Averages(model.training_.model, model.training_.sample), "z")
    assert (found.by.name, list(found.splits)) == ("g", list("abc"))
    rows = pd.DataFrame({"z": found.places, "g": "b"})
    theirs = smf.ols("y ~ z * g", frame).fit().get_prediction(rows).conf_int()
    assert_allclose(found.bounds[:, 1].T, theirs)
    assert len(plot.effect(model, "z").collections) == 3
    chosen = sw.fit(frame.assign(y=frame.y > 1), "y ~ z", positive=False, folds=0)
    found = effects.effect(Averages(chosen.training_.model, None), "z")
    assert (found.bounds[0] < found.values).all() and (found.values < found.bounds[1]).all()


def test_leverages_are_exact_and_never_saved():
    frame = table()
    model, theirs = sw.fit(frame, "y ~ x + g", folds=0), smf.ols("y ~ x + g", frame).fit()
    influence = theirs.get_influence()
    expected = np.column_stack([influence.hat_matrix_diag, influence.resid_studentized_internal])
    assert_allclose(plot.leverage(model).collections[0].get_offsets(), expected)
    assert_allclose(plot.qq(model).collections[0].get_offsets()[:, 1], np.sort(expected[:, 1]))
    with pytest.raises(sw.InputError, match="keeps no rows"):
        plot.leverage(pickle.loads(pickle.dumps(model)))


def test_the_rate_chart_counts_exposure():
    random = np.random.default_rng(0)
    frame = table(600).assign(years=random.uniform(0.1, 5, 600))
    frame["y"] = random.poisson(frame.years * np.exp(frame.x))
    model = sw.fit(frame, "y ~ x", model="poisson", exposure="years", folds=0)
    totals = frame.years.sum(), frame.y.sum(), frame.y.sum()
    assert_allclose(model.training_.train.by_rate.sum(axis=1), totals)
    predicted, actual = (line.get_ydata() for line in plot.rates(model).lines)
    assert (np.diff(predicted) > 0).all() and np.abs(np.log(actual / predicted)).max() < 0.4
    shares, caught = plot.lift(model).lines[0].get_data()
    assert np.interp(20, shares, caught) > 45


def test_every_kind_of_note_is_sorted():
    calls = [
        node
        for path in Path(sw.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func).lower().split(".")[-1] == "note"
    ]
    kinds = {x.args[0].value for x in calls if x.args and isinstance(x.args[0], ast.Constant)}
    assert sorted(kinds) == sorted([*WORRIES, *REMARKS])


def test_a_flexible_fit_is_read_by_its_parts(tmp_path):
    frame = table(600)
    model, straight = sw.fit(frame, "y", flexible=True, folds=2), sw.fit(frame, "y", folds=2)
    found = model.summary().to_dict()
    assert found["fit"] == "flexible" and len(found["coefficients"]) == 1
    assert found["held_out"]["straight"]["r2"] == pytest.approx(
        straight.summary().to_dict()["held_out"]["r2"]
    )
    parts = pd.DataFrame(model.explain(frame)).filter(regex="baseline|contribution_")
    assert_allclose(parts.sum(axis=1), model.predict(frame))
    shares = {f"contribution_{one['term']}": one["share"] for one in found["parts"]}
    variances = parts.drop(columns="baseline").var()
    assert shares == pytest.approx(dict(variances / variances.sum()))
    x, heights = plot.effect(model, "x").lines[0].get_data()
    assert_allclose(np.interp(frame.x, x, heights), parts.contribution_x, atol=1e-9)
    z, heights = plot.effect(model, "g & z").lines[1].get_data()
    is_b = (frame.g == "b").to_numpy()
    pair = parts.filter(regex="[zg] & [zg]").to_numpy()[is_b, 0]
    assert np.median(np.abs(np.interp(frame.z[is_b], z, heights) - pair)) < 1e-9
    model.save(tmp_path / "m.json")
    sw.load(tmp_path / "m.json").report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert (
        "What pairs of columns add" in page and "for straight lines" in page and "x at" not in page
    )


@pytest.mark.parametrize(("intercept", "printed"), [(0, "0"), (1e-9, "1e-09")])
def test_rounding_is_not_printed_as_an_intercept(intercept, printed):
    model = sw.LinearRegression().fit([1, 2, 3], np.array([1, 2, 3]) + intercept)
    assert ["intercept", printed] in [x.split()[:2] for x in str(model.summary()).splitlines()]


def test_a_figure_that_rounds_up_keeps_its_digits():
    assert [figure(x, 3) for x in (999.4, 999.7, -999.7)] == ["999", "1,000", "-1,000"]


def test_gaps_are_explained_and_are_no_level():
    model = sw.fit(PENGUINS, "body_mass_g", folds=0)
    assert "Terms marked gap" in str(model.summary())
    assert model.summary().to_dict()["columns"]["sex"].startswith("a category of 2 levels")
