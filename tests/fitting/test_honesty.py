"""Held-out figures and statistics mean what they say, and no option is ignored."""

import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from support import notes, table_of

import slopewise as sw

X, Z, NOISE = np.random.default_rng(0).standard_normal((3, 300))


def facts(model):
    return model.summary().to_dict()


@pytest.fixture
def gappy():
    frame = pd.DataFrame({"x": X, "z": X + Z, "g": np.resize(list("abc"), 300), "y": 3 * X + NOISE})
    frame.loc[:39, "x"], frame.loc[30:59, "g"] = np.nan, None
    frame.loc[:39, "y"] += 10  # the gaps mean something
    frame.loc[0, "g"] = "A level that no complete row has"
    return frame


@pytest.mark.parametrize("route", ["frame", "stream", "estimator"])
def test_rows_with_gaps_are_left_out_of_the_estimates_and_still_predicted(gappy, route, tmp_path):
    gappy.assign(padding="x" * 100).to_csv(tmp_path / "d.csv", index=False)
    model = {
        "frame": lambda: sw.fit(gappy),
        "stream": lambda: sw.fit(tmp_path / "d.csv", "y", ignore="padding", memory="100kB"),
        "estimator": lambda: sw.LinearRegression().fit(gappy.drop(columns="y"), gappy.y),
    }[route]()
    wanted, table = sm.OLS.from_formula("y ~ x + z + g", gappy.dropna()).fit(), table_of(model)
    found = [
        [table[n][key] for n in ("intercept", "g=b", "g=c", "x", "z")]
        for key in ("estimate", "std_error")
    ]
    assert_allclose(found, [wanted.params, wanted.bse])
    assert (table["x is missing"]["status"], table["x is missing"]["p_value"]) == ("gap", None)
    assert abs((model.predict(gappy) - gappy.y)[:40].mean()) < 0.02 * 10  # shrunk a little
    assert facts(model)["rows"] == 240 and not notes(model, "constant")
    assert route == "estimator" or facts(model)["held_out"]["rows"] == 300
    low, high = model.predict_interval(gappy, "prediction")
    assert ((low < gappy.y) & (gappy.y < high))[:40].mean() > 0.85


def test_tests_are_of_the_complete_rows_while_any_are_to_spare(gappy):
    few = gappy.assign(x=gappy.x.where(gappy.index > 295))
    assert facts(filled := sw.fit(few, folds=0))["statistics"] is None
    assert "no p-values" in notes(filled, "missing")
    gappy.loc[:149, "x"] = np.nan
    assert facts(sw.fit(gappy, folds=0))["statistics"]["rows"] == 150
    assert facts(sw.fit(gappy, errors="hc1", folds=0))["rows"] == 150
    assert facts(sw.fit(gappy[100:], alpha=0.1, folds=0))["rows"] == 200


def test_a_class_with_no_complete_row_is_kept(gappy):
    labels = np.where(np.arange(300) < 20, "rare", np.where(NOISE > 0, "p", "q"))
    assert list(sw.fit(gappy.assign(y=labels), folds=0).classes_) == ["p", "q", "rare"]


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_counts_are_dealt_over_the_folds(memory, tmp_path):
    dose = np.repeat(np.arange(20), 2)
    chance = 1 / (1 + np.exp((10 - dose) / 8))
    table = pd.DataFrame({"dose": dose, "y": [0, 1] * 20, "pad": "x" * 900})
    table["n"] = np.where(table.y, 500 * chance, 500 * (1 - chance)).round()
    table.to_csv(tmp_path / "d.csv", index=False)
    found = facts(sw.fit(tmp_path / "d.csv", "y", features="dose", weights="n", memory=memory))
    assert found["held_out"]["auc"] == pytest.approx(found["train"]["auc"], abs=0.01)
    assert sum(one["support"] for one in found["held_out"]["per_class"]) == pytest.approx(
        table.n.sum()
    )


@pytest.mark.parametrize("form", ["copies", "counts", "stream"])
def test_oversampled_noise_earns_no_credit(form, tmp_path):
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(220, 40))).add_prefix("c")
    table = table.assign(y=np.arange(220) < 20, n=np.where(np.arange(220) < 20, 10, 1))
    table.loc[table.index.repeat(table.n)].to_csv(tmp_path / "d.csv", index=False)
    options = {"ignore": "n", "memory": "1MB" if form == "stream" else None}
    model = (
        sw.fit(table, "y", weights="n")
        if form == "counts"
        else sw.fit(tmp_path / "d.csv", "y", **options)
    )
    assert facts(model)["held_out"]["auc"] < 0.7


def test_rows_alike_by_chance_are_not_copies():
    level = np.arange(2000) % 40
    y = np.random.default_rng(0).random(2000) < np.where(level < 20, 0.01, 0.99)
    assert facts(sw.fit({"g": [f"g{n}" for n in level], "y": y}))["held_out"]["auc"] > 0.95


@pytest.mark.parametrize("decimals", [3, 16])
def test_a_total_gives_the_target_away(decimals):
    frame = pd.DataFrame({"a": 50 * X, "b": 50 * Z, "c": NOISE, "y": 50 * (X + Z)}).round(decimals)
    with pytest.warns(sw.SlopewiseWarning, match="a and b together give"):
        model = sw.fit(frame)
    assert (table_of(model)["c"]["p_value"] is None) == (decimals == 16)
    with pytest.warns(sw.SlopewiseWarning, match="a and b together give"):
        sw.LinearRegression().fit(frame[["a", "b", "c"]], frame.y)
    assert "x1 and x2" in notes(sw.LinearRegression().fit(frame.to_numpy()[:, :3], frame.y), "leak")


def test_a_total_is_noted_under_a_penalty_too():
    with pytest.warns(sw.SlopewiseWarning, match="a and b together give"):
        sw.fit({"a": X, "b": Z, "c": NOISE, "y": X + Z}, alpha=0.1, folds=0)


def test_fractional_weights_are_sampling_weights():
    weights, design = np.random.default_rng(0).uniform(500, 3000, 300), sm.add_constant(X)
    model = sw.LogisticRegression().fit(X[:, None], NOISE > 0, weights)
    p = model.predict_proba(X[:, None])[:, 1]
    bread = np.linalg.inv((design.T * weights * p * (1 - p)) @ design)
    scores = design.T * weights * ((NOISE > 0) - p)
    wanted = np.sqrt(np.diag(bread @ scores @ scores.T @ bread) * 300 / 298)
    assert_allclose([row["std_error"] for row in table_of(model).values()], wanted)
    assert facts(model)["statistics"]["aic"] is None and "sampling" in str(model.summary())


@pytest.mark.parametrize(
    "options", [{"errors": "hc0"}, {"errors": "hc3"}, {"cluster": "c"}], ids=str
)
def test_a_level_of_one_row_has_no_robust_error(options):
    g = np.where(np.arange(300) == 7, "z", np.resize(list("ab"), 300))
    frame = {"x": X, "g": g, "c": np.arange(300) % 50, "y": X + NOISE}
    table = table_of(sw.fit(frame, features="x,g", folds=0, **options))
    assert [row["p_value"] is None for row in table.values()] == [False, False, False, True]


def test_an_offset_is_part_of_the_baseline():
    found = facts(sw.fit({"x": X, "o": 9 * Z, "y": X + 9 * Z + NOISE}, offset="o", folds=0))
    wanted = np.corrcoef(X, X + NOISE)[0, 1] ** 2
    assert [found["train"]["r2"], found["statistics"]["r2"]] == pytest.approx([wanted] * 2)


@pytest.mark.parametrize("terms", ["x^2:g", "x:g:h", "x:z:g"])
def test_the_fit_is_the_same_for_any_reference(terms):
    frame = {"x": X, "z": Z, "g": np.resize(list("abc"), 300), "h": Z > 0, "y": X**2 * Z + NOISE}
    one, other = (sw.fit(frame, terms=terms, reference={"g": level}, folds=0) for level in "ac")
    assert_allclose(one.predict(frame), other.predict(frame), atol=1e-10)


def test_the_target_s_reference(tmp_path):
    frame = {"x": X, "y": np.array(["High", "Low", "Mid"])[np.digitize(X + 2 * NOISE, [-1, 1])]}
    sw.fit(frame, reference={"y": "low"}, folds=0).save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    codes = pd.Categorical(frame["y"], ["Low", "High", "Mid"]).codes
    wanted, rows = sm.MNLogit(codes, sm.add_constant(X)).fit(disp=0), facts(model)["coefficients"]
    assert [row["class"] for row in rows] == ["High", "High", "Mid", "Mid"]
    assert_allclose([row["std_error"] for row in rows], wanted.bse.ravel("F"), rtol=1e-6)
    assert_allclose(model.predict_interval(frame), sw.fit(frame, folds=0).predict_interval(frame))
    two = sw.fit({"x": X, "y": np.where(NOISE > 0, "a", "b")}, reference={"y": "b"}, folds=0)
    assert facts(two)["positive_class"] == "a"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": {"y": 1}}, "no reference class"),
        ({"cluster": "g", "errors": "hc3"}, "hc3"),
        ({"errors": "hc1", "alpha": 0.1}, "unpenalised"),
        ({"cluster": "g", "errors": "none", "folds": 0}, "no effect"),
        ({"l1_ratio": 1}, "l1_ratio needs"),
        ({"penalty_factor": {"x": 0}}, "penalty_factor needs"),
        ({"cv_rule": "1se"}, "cv_rule needs"),
        ({"groups": "g", "split": "time"}, "not both"),
        ({"split": "time", "folds": 0}, "needs folds"),
        ({"features": "x", "categorical": "g"}, "not among the features"),
        ({"features": "g", "categorical": "g", "degree": 2}, "--degree"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_an_option_without_effect_is_refused(options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit({"x": X, "g": np.arange(300) % 40, "y": NOISE}, "y", **options)


def test_large_categories_are_folded_before_other_terms_go():
    firm = np.arange(900) % 150
    frame = {"firm": [f"f{n}" for n in firm], "dose": np.tile(X, 3), "sex": np.tile(Z > 0, 3)}
    text = str(sw.fit(frame | {"y": firm / 9 + np.tile(NOISE, 3)}, folds=0, alpha=0).summary())
    assert "\ndose" in text and "\nsex=True" in text and text.count("\nfirm=") == 5


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset", "clusters", "groups"])
def test_a_mask_is_never_ignored(argument):
    masked = np.ma.masked_where(X > 1, np.arange(300) % 2)
    with pytest.raises(sw.InputError, match=r"masked|NaN"):
        sw.LogisticRegression().fit(X[:, None], **{"y": NOISE > 0, argument: masked})


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_files_that_count_differently(zero_based, tmp_path):
    matrix, old, new = np.c_[X, Z, NOISE], str(tmp_path / "a.svm"), str(tmp_path / "b.svm")
    dump_svmlight_file(matrix, X + NOISE**2, old, zero_based=zero_based)
    dump_svmlight_file(matrix, X, new, zero_based=not zero_based)
    model = sw.fit(old, folds=0)
    with pytest.raises(sw.InputError, match="--first-index"):
        model.predict(new)
    assert_allclose(model.predict(new, first_index=int(zero_based)), model.predict(old))


@pytest.mark.parametrize(("cell", "classes"), [("NA", 2), ('"NA"', 3)])
def test_r_quotes_its_labels_and_not_its_gaps(cell, classes, tmp_path):
    labels = np.resize(['"CR"', '"PD"', cell], 300)
    (tmp_path / "d.csv").write_text('"x","y"\n' + "\n".join(map("{},{}".format, X, labels)))
    assert len(sw.fit(tmp_path / "d.csv", folds=0).classes_) == classes


def test_a_table_of_shares_has_no_held_out_figures():
    shares = np.array([4, 1, 3, 2, 2, 3, 1, 4]) / 20
    model = sw.fit({"g": list("aabbccdd"), "y": [0, 1] * 4, "n": shares}, "y", weights="n", folds=5)
    assert facts(model)["held_out"] is None and "counts" in notes(model, "folds")


def test_rounded_survey_weights_are_no_counts():
    table = {"x": X, "y": NOISE > 0, "w": np.random.default_rng(0).integers(500, 3000, 300)}
    model = sw.fit(table, "y", weights="w")
    assert table_of(model) == table_of(sw.fit(table, "y", weights="w", weight_kind="sampling"))
    both = {"x": np.r_[X, X], "y": np.arange(600) < 300, "w": np.r_[table["w"], table["w"][::-1]]}
    assert facts(sw.fit(both, "y", weights="w"))["statistics"]["weight_kind"] == "counts"


def test_libsvm_indices_for_a_model_of_a_matrix(tmp_path):
    matrix, path = np.c_[X, Z, NOISE], str(tmp_path / "d.svm")
    model = sw.LinearRegression().fit(matrix, X + NOISE**2)
    for zero_based in (True, False):
        dump_svmlight_file(matrix, X, path, zero_based=zero_based)
        assert_allclose(model.predict(path), model.predict(matrix))
    dump_svmlight_file(matrix * [0, 1, 1], X, path, zero_based=True)
    with pytest.raises(sw.InputError, match="--first-index"):
        model.predict(path)
    assert_allclose(model.predict(path, first_index=0), model.predict(matrix * [0, 1, 1]))


@pytest.mark.parametrize("kind", [sw.LinearRegression, sw.LogisticRegression])
def test_a_pickle_holds_no_rows(kind):
    y = X + NOISE if kind is sw.LinearRegression else X + NOISE > 0
    model = kind().fit(X[:, None], y)
    content = pickle.dumps(model)
    assert len(content) < 8 * 300 * 3 and sum(x.tobytes() in content for x in X) <= 2
    assert facts(pickle.loads(content)) == facts(model)


def test_standard_input_is_never_overwritten(cli):
    text = pd.DataFrame({"x": X, "y": X + NOISE}).to_csv(index=False)
    Path("d.csv").write_text(text)
    assert cli("fit", "-", "-o", "m.json", stdin=text).status == 0
    for words in (
        ["fit", "-", "-o"],
        ["predict", "m.json", "-", "-o"],
        ["evaluate", "m.json", "-", "--report"],
    ):
        assert "overwrite" in cli(*words, "d.csv", stdin=text).err
    assert Path("d.csv").read_text() == text


def test_a_hangup_leaves_no_partial_file(tmp_path):
    code = """
import signal, sys
from slopewise.cli.terminal import supervise
from slopewise.support.system.atomic_writes import atomic

def work():
    with atomic("out.csv"):
        signal.raise_signal(signal.SIGHUP)

signal.signal(signal.SIGHUP, signal.SIG_DFL)
sys.exit(supervise(work))
"""
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 128 + signal.SIGHUP
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options", [{}, {"firth": True}, {"alpha": 1e-4, "l1_ratio": 1, "scale": "none"}], ids=str
)
def test_one_huge_cell_on_the_right_side_changes_nothing(options):
    matrix, y = np.c_[X, Z], 2 * X + Z + 2 * NOISE > 0
    matrix[0, 0], y[0] = 1e30 if options.get("firth") else 999_999_999, True
    found, wanted = (sw.LogisticRegression(**options).fit(matrix[at:], y[at:]) for at in (0, 1))
    assert_allclose(found.coef_, wanted.coef_, rtol=1e-3)
    assert found.result_.converged and not notes(found, "separation")


def test_many_numbered_classes_taken_as_amounts_get_a_note():
    model = sw.fit({"x": np.sin(np.arange(240)), "y": np.arange(240) % 12}, "y")
    assert "--model softmax" in notes(model, "model_choice")
