"""A note is true and rare."""

import importlib.util
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import ROOT, notes

import slopewise as sw
from slopewise.model.scoring.serving import one_row
from slopewise.reporting.page.worries import REMARKS, WORRIES

_spec = importlib.util.spec_from_file_location("note_rates", ROOT / "benchmarks" / "note_rates.py")
rates = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(rates)

ignoring = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
X, Z, NOISE = np.random.default_rng(1).normal(size=(3, 300))


def fit(columns, target="y", **options):
    return sw.fit(pd.DataFrame(columns), target, **{"folds": 0} | options)


def test_sound_worlds_raise_few_alarms():
    kinds = sum((rates.sounded(world, 1) for world in rates.SOUND.values()), Counter())
    assert max(kinds[kind] for kind in WORRIES) < len(rates.SOUND) / 20


@pytest.mark.parametrize("world", ["linear, small", "logistic, small"])
def test_so_do_the_smallest(world):
    kinds = rates.sounded(rates.SOUND[world], 40)
    assert max(kinds[kind] for kind in WORRIES) <= 4  # twice the rate that is aimed at


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, worlds in rates.FAULTY.items() for name in worlds]
)
def test_an_alarm_sounds_where_it_should(kind, name):
    assert rates.sounded(rates.FAULTY[kind][name], 1)[kind]


def test_every_kind_is_a_worry_or_a_remark_and_is_in_the_manual():
    source = "".join(path.read_text() for path in Path(sw.__file__).parent.rglob("*.py"))
    assert set(re.findall(r'Note\(\s*"(\w+)"', source)) <= {*WORRIES, *REMARKS}
    page = (ROOT / "docs" / "notes.md").read_text()
    assert not [kind for kind in (*WORRIES, *REMARKS) if f"`{kind}`" not in page]


def test_test_data_is_judged_as_folds_are():
    old, new = (rates.plain("linear", 30)(np.random.default_rng(n), n) for n in (50, 500))
    assert 'alpha="cv"' in notes(sw.fit(old, "y", alpha=0, test=new), "overfit")
    assert 'alpha="cv"' in notes(sw.fit(old, "y ~ .", test=new), "overfit")


def test_class_weights_are_no_lack_of_skill():
    rare = 2 * X + NOISE > 3
    assert not notes(fit({"x": X, "y": rare}, class_weight="balanced", folds=5), "no_skill")
    assert notes(
        fit({"z": Z, "y": np.arange(300) < 30}, class_weight="balanced", folds=5), "no_skill"
    )


@ignoring
@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("form", ["stretches", "codes", "text"])
def test_a_few_slips_do_not_hide_a_leak_of_classes(classes, form):
    codes = np.arange(300) % classes
    slipped = np.where(np.arange(300) % 77 == 0, (codes + 1) % classes, codes)
    column = {
        "stretches": -10 * ((5 * slipped) % 7) + Z / 10,
        "codes": (5 * slipped) % 7,
        "text": [f"stage {code}" for code in slipped],
    }[form]
    model = fit({"x": X, "later": column, "y": [f"c{code}" for code in codes]}, alpha=0.1)
    assert notes(model, "leak").startswith("later alone")


def test_a_strong_column_is_no_leak():
    for rows in (20, 30, 100, 300):
        assert not notes(fit({"x": X[:rows], "y": (3 * X + NOISE > 0)[:rows]}), "leak")


@pytest.mark.parametrize("formula", ["y ~ 0 + g:h", "y ~ 0 + g + x"])
def test_a_large_mean_is_no_leak(formula):
    columns = {"g": np.where(X > 0, "a", "b"), "h": np.where(Z > 0, "u", "v"), "x": X}
    assert not notes(fit(columns | {"y": 1e5 + NOISE}, formula), "leak")
    with pytest.warns(sw.SlopewiseWarning, match="target away"):
        fit(columns | {"y": 1e5 + (X > 0) + (Z > 0 if "h" in formula else X)}, formula)


def test_ties_are_named_only_where_they_hide_something():
    twins = {"a": X, "b": X + Z / 20}
    assert "a and b" in notes(fit(twins | {"y": X + NOISE}), "collinearity")
    assert not notes(fit(twins | {"y": X + Z + NOISE / 10}), "collinearity")  # each plainly matters


def test_the_bias_of_few_events_is_what_firth_removes():
    table = rates.plain("logistic", 40)(np.random.default_rng(0), 500)
    plain, firth = fit(table, alpha=0), fit(table, firth=True)
    share = 1 - firth.decision_function(table).std() / plain.decision_function(table).std()
    stated = float(notes(plain, "few_events").split("about ")[1].split("%")[0])
    assert stated == pytest.approx(100 * share, abs=2)


HEIGHTS = {"height": 170 + 10 * X, "y": X + NOISE}


@pytest.mark.parametrize("form", [dict, lambda row: pd.DataFrame([row])])
def test_one_row_in_other_units_is_noticed(form):
    model = fit(HEIGHTS)
    with pytest.warns(sw.SlopewiseWarning, match=r"height \(1 row"):
        model.predict(form({"height": 1.7}))
    for height in (0, 60, 135, 230):
        assert one_row(model.training_.model, form({"height": height})) is not None


@pytest.mark.parametrize("as_table", [True, False])
def test_a_column_in_other_units_is_noticed_within_its_range(as_table):
    old = pd.DataFrame({"percent": np.linspace(0, 100, 300), "x": X})
    model = fit(old.assign(y=NOISE)) if as_table else sw.LinearRegression().fit(old, NOISE)
    with pytest.warns(sw.SlopewiseWarning, match=r"percent \(0.01 times"):
        model.predict(old.assign(percent=old.percent / 100))
    for rows in (old[:3], old[:60], old[-60:], old.assign(percent=1)):
        model.predict(rows)


def test_the_files_of_a_folder_are_judged_together(cli):
    rows = np.random.default_rng(0).random(300)
    pd.DataFrame({"percent": 100 * rows, "y": NOISE}).to_csv("old.csv", index=False)
    Path("new").mkdir()
    for at in range(10):  # each too short to tell
        pd.DataFrame({"percent": rows[at::100]}).to_csv(f"new/{at}.csv", index=False)
    cli("fit", "old.csv", "-o", "m.json", "--folds", 0)
    assert cli("predict", "m.json", "new").err.count("another scale") == 1


def test_a_few_of_very_many_sound_rows_may_fall_near_zero():
    many = np.random.default_rng(0).normal(4, 1, 200_000)
    assert (np.abs(many) < 0.04).any()
    fit({"x": np.clip(X + 4, 1.5, None), "y": NOISE}).predict({"x": many})


def test_the_next_stretch_of_a_trend_is_no_surprise():
    model = fit(
        {"step": np.arange(1.0, 101), "year": np.arange(1920.0, 2020) + Z[:100], "y": X[:100]}
    )
    for ahead in (5, 30, 100):
        model.predict({"step": 101.0 + np.arange(ahead), "year": 2020.0 + np.arange(ahead)})


GROWTH = pd.DataFrame({"x": np.linspace(0, 1, 300), "days": 1 + np.arange(300) % 9})
GROWTH["y"] = np.exp(6 * GROWTH.x + NOISE / 5)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("y ~ x", {"model": "gamma"}),
        ("y ~ x", {"model": "poisson", "exposure": "days"}),
        ("y ~ x + offset(log(days))", {"model": "poisson"}),
        ("log(y) ~ x", {}),
        ("y", {"features": "x", "degree": 5}),
    ],
    ids=str,
)
def test_a_wild_prediction_is_never_silent(target, options, tmp_path):
    fit(GROWTH, target, **options).save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    for rows in ({"x": 3, "days": 0.02}, {"x": [0.5, 3], "days": [1, 1]}):
        with pytest.warns(sw.SlopewiseWarning, match="1 row got a prediction far beyond"):
            model.predict(rows)
    model.predict(GROWTH.assign(x=GROWTH.x + 0.1))
    if "exposure" in options:  # a long exposure is no surprise
        assert one_row(model.training_.model, {"x": 1.0, "days": 1e6}) is not None


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_nor_is_one_from_an_array(form):
    model = sw.GammaRegression().fit(form(GROWTH[["x"]].to_numpy()), GROWTH.y)
    with pytest.warns(sw.SlopewiseWarning, match="far beyond"):
        model.predict(form([[3.0]]))


@pytest.mark.parametrize("model", ["poisson", "gamma", "logged"])
def test_the_baseline_has_the_exposure(model):
    rng = np.random.default_rng(0)
    years = rng.uniform(10, 100, 300)
    columns = {"x": X, "years": years, "y": rng.poisson(years)}
    if model == "logged":
        found = fit(columns, "log(y) ~ x + offset(log(years))", folds=5)
    else:
        found = fit(columns, model=model, exposure="years", folds=5)
    wanted = np.std(columns["y"] - years * columns["y"].sum() / years.sum())
    for figures in map(found.summary().to_dict().get, ["train", "held_out"]):
        assert_allclose(figures["baseline"]["rmse"], wanted, rtol=0.02)
        assert abs(figures["r2"]) < 0.03


def test_so_has_that_of_two_classes_the_offset():
    found = fit({"x": X, "o": 3 * Z, "y": 3 * Z + 1.7 * NOISE > 1}, offset="o", folds=5)
    figures = found.summary().to_dict()["held_out"]
    assert figures["baseline"]["log_loss"] == pytest.approx(figures["log_loss"], rel=0.03)
