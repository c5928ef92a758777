"""What ``alpha="auto"`` comes to, and the notes that suggest a better model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panels import firms
from scipy import sparse
from support import notes, shared, table_of

import slopewise as sw
from slopewise.fitting import choosing
from slopewise.fitting.shrinkage import shrinking

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def fit(frame, target="y", **options):
    return sw.fit(frame, target, **{"folds": 0} | options)


def kind(model):
    return model.summary().to_dict()["fit"]


def wide(rows, columns, noise=1.0):
    generator = np.random.default_rng(0)
    X = generator.standard_normal((rows, columns))
    return X, X @ generator.standard_normal(columns) / 20 + noise * generator.standard_normal(rows)


@pytest.mark.parametrize(
    ("rows", "columns", "noise", "wanted", "reason"),
    [
        (14, 11, 1, "classical", "only 12 parameters"),
        (24, 12, 1, "shrunk", "predicts better"),
        (320, 63, 100, "shrunk", "predicts better"),
        (300, 120, 0.01, "classical", "would not predict clearly better"),
        (2200, 20, 1, "classical", "ample rows"),
        (20, 30, 1, "shrunk", "more terms (31) than rows (20)"),
    ],
)
def test_the_rule_is_the_same_for_arrays_frames_and_files(
    tmp_path, rows, columns, noise, wanted, reason
):
    X, y = wide(rows, columns, noise)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_parquet(tmp_path / "wide.parquet")
    for model in (sw.LinearRegression().fit(X, y), fit(frame), fit(tmp_path / "wide.parquet")):
        summary = model.summary().to_dict()
        assert summary["fit"] == wanted and reason in summary["fit_reason"]
        assert (summary["statistics"] is None) == (columns > rows)
        assert f"The fit is {wanted}, because" in str(model.summary()).splitlines()[1]


def sparse_effects(classes=0):
    X, y = wide(90, 24)
    frame = pd.DataFrame(X).add_prefix("x").assign(g=np.resize(list("abc"), 90), y=y)
    return frame.assign(y=np.resize([0, 1, 1, 2, 0, 2, 1], 90) % classes) if classes else frame


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_beside_a_shrunk_fit_every_analysis_is_the_classical_one(classes, tmp_path):
    frame = sparse_effects(classes).drop(columns=[f"x{at}" for at in range(24 - 4 * classes, 24)])
    fitted, classical = fit(frame), fit(frame, alpha=0)
    fitted.save(tmp_path / "m.json")
    own = "x0 = x1" if classes < 3 else "1:x0 = 2:x0"
    for model in (fitted, sw.load(tmp_path / "m.json")):
        table, wanted = model.summary().to_frame(), classical.summary().to_frame()
        assert kind(model) == "shrunk" and "shrunk is what predicts" in str(model.summary())
        pd.testing.assert_frame_equal(table.drop(columns="shrunk"), wanted, rtol=1e-6)
        lines = np.column_stack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)])
        assert_allclose(table["shrunk"], (lines[1:] - lines[0] if classes > 2 else lines).ravel())
        for ask in (
            lambda one: one.test(own).to_frame(),
            lambda one: one.contrasts("g").to_frame(),
            lambda one: one.margins(frame).to_frame(),
            lambda one: sw.compare(fit(frame, features="x0"), one).to_frame(),
            lambda one: sw.table(one).to_frame(),
            lambda one: pd.DataFrame(one.cov_),
            lambda one: pd.DataFrame(one.predict_interval(frame)[0]),
        ):
            pd.testing.assert_frame_equal(ask(model), ask(classical), rtol=1e-5)
    assert_allclose(fit(frame, errors="none").coef_, fitted.coef_)


def test_past_600_parameters_a_shrunk_fit_has_no_tests():
    generator = np.random.default_rng(0)
    codes = np.arange(2100) % 700
    y = generator.normal(0, 0.35, 700)[codes] + generator.standard_normal(len(codes))
    model = sw.LinearRegression().fit(sparse.eye_array(700, format="csr")[codes][:, 1:], y)
    assert kind(model) == "shrunk" and model.summary().to_dict()["statistics"] is None


@pytest.mark.parametrize("classifies", [False, True])
def test_a_column_stands_in_for_its_missing_twin_and_tests_are_of_complete_rows(classifies):
    generator = np.random.default_rng(0)
    a, apart, noise = generator.standard_normal((3, 600))
    frame = pd.DataFrame({"a": a, "b": a + apart / 4, "y": 2 * a + noise / 2})
    frame["y"] = frame.y > 0 if classifies else frame.y
    frame.loc[::4, "a"] = np.nan
    model, complete = fit(frame), fit(frame.dropna())
    assert_allclose(model.coef_, fit(frame, missing="impute").coef_, rtol=1e-4)
    for key in ("estimate", "p_value"):
        assert table_of(model)["b"][key] == pytest.approx(table_of(complete)["b"][key])
    assert model.summary().to_dict()["statistics"]["rows"] == 450
    assert "Predictions and coef_ come from all rows" in notes(model, "missing")
    unrelated = fit(frame.assign(b=apart, y=2 * a + noise))
    assert unrelated.coef_[0] == table_of(unrelated)["a"]["estimate"]


@pytest.mark.parametrize(("share", "errors"), [(0.2, "auto"), (0, "hc1")])
def test_a_small_table_with_gaps_is_predicted_as_well_as_by_filling(share, errors):
    """Statistics that are asked for keep the fit classical, even with one gap in each column."""
    generator, rows, losses = np.random.default_rng(0), 40, []
    for _ in range(8):
        X = generator.normal(size=(2000, 4)) + generator.normal(size=(2000, 1))
        y = X @ [1, 0.5, 0.5, 0] + generator.normal(size=2000)
        gaps = generator.random(X.shape) < np.where(np.arange(2000) < rows, share, 0.2)[:, None]
        gaps[:4] = np.eye(4)
        X = pd.DataFrame(X, columns=list("abcd")).mask(gaps)
        frame, filled = X[:rows].assign(y=y[:rows]), X.fillna(X[:rows].mean()).assign(one=1)
        plain = filled @ np.linalg.lstsq(filled[:rows], y[:rows])[0]
        model = fit(frame, errors=errors)
        losses.append([np.mean((y - x)[rows:] ** 2) for x in (model.predict(X), plain)])
    ours, theirs = np.mean(losses, axis=0)
    assert ours < 1.05 * theirs and kind(model) == ("shrunk" if share else "classical")
    complete = table_of(fit(frame.dropna(), errors=errors))
    for key in ("estimate", "p_value"):
        assert table_of(model)["a"][key] == pytest.approx(complete["a"][key])


def test_the_gain_is_judged_beside_the_loss_that_remains():
    frame = pd.read_parquet(shared("accuracy/ames.parquet"))
    assert kind(fit(frame, None)) == "shrunk"


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"errors": "hc1"}, {"cluster": "g"}, {"absorb": "firm"}]
)
def test_asking_for_statistics_is_always_classical(options):
    frame = firms(200, 3, strength=0.1)
    assert kind(fit(frame)) == "shrunk"
    model = fit(frame.assign(g=frame.index % 50), features="firm,x", **options)
    assert kind(model) == "classical" and table_of(model)["x"]["p_value"] > 0.01


@pytest.mark.parametrize(("count", "rows"), [(300, 2), (300, 4), (5000, 2), (5000, 4)])
def test_effects_that_a_column_shares_are_not_handed_to_it(count, rows):
    frame = firms(count, rows)
    within = frame[["x", "y"]] - frame.groupby("firm").transform("mean")
    slope = table_of(fit(frame))["x"]
    assert slope["shrunk"] == pytest.approx(slope["estimate"], abs=slope["std_error"])
    assert slope["estimate"] == pytest.approx(within.x @ within.y / (within.x @ within.x))
    assert slope["ci_low"] < 0 < slope["ci_high"]


def test_nor_are_they_in_a_model_of_probabilities():
    frame = firms(3000, 4).assign(y=lambda rows: rows.y > 0, x=lambda rows: rows.x + 100)
    model = fit(frame, folds=2)
    summary = model.summary().to_dict()
    assert summary["fit"] == "shrunk"
    assert abs(table_of(model)["x"]["estimate"]) < 0.1
    learned = model.training_.model.record.shrinkage
    assert summary["train"]["log_loss"] == pytest.approx(learned.loss)
    assert summary["held_out"]["log_loss"] < 0.62
    assert "overstates" in notes(fit(frame, absorb="firm"), "few_events")


@pytest.mark.parametrize(("count", "flexible"), [(30, True), (300, True), (300, False)])
def test_nor_do_shrunk_levels_give_a_false_slope_to_a_curve_or_a_label(count, flexible):
    frame = firms(count, 4, strength=2)
    frame["x"] = frame.x if flexible else np.where(frame.x > 0, "p", "m")
    ends = (frame.x - 0.5, frame.x + 0.5) if flexible else ("m", "p")
    low, high = (fit(frame, flexible=flexible).predict(frame.assign(x=x)) for x in ends)
    within = table_of(fit(frame, absorb="firm"))["x" if flexible else "x=p"]
    assert np.mean(high - low) == pytest.approx(within["estimate"], abs=within["std_error"])


def test_nor_to_one_of_several_classes():
    frame = firms(400, 4, strength=2).assign(y=lambda rows: np.digitize(rows.y, [-1, 1]))
    model = fit(frame, model="softmax")
    assert np.ptp(model.coef_[:, model.terms_.index("x")]) < 0.3


def test_folds_follow_the_choice(monkeypatch):
    looks, shrinks, better, shrink = [], [], choosing._better, shrinking.shrink
    monkeypatch.setattr(choosing, "_better", lambda *both: looks.append(1) or better(*both))
    monkeypatch.setattr(shrinking, "shrink", lambda one: shrinks.append(1) or shrink(one))
    for frame, wanted in ((firms(20, 20, strength=9), "classical"), (firms(200, 4), "shrunk")):
        frame.loc[::20, "x"] = np.nan
        looks.clear()
        shrinks.clear()
        assert (kind(fit(frame, folds=3)), len(looks)) == (wanted, 1)
        assert len(shrinks) == (1 if wanted == "classical" else 4)


@pytest.mark.parametrize(("name", "least"), [("ames", 0.84), ("flights", 0.045)])
def test_real_tables_with_many_parameters_are_shrunk(name, least):
    frame = pd.read_parquet(shared(f"accuracy/{name}.parquet"))
    is_test = np.random.default_rng(0).permutation(len(frame)) < len(frame) // 4
    model, test = fit(frame[~is_test], None), frame[is_test]
    figures = model.evaluate(test)
    skill = figures.get("r2") or 1 - figures["log_loss"] / figures["baseline"]["log_loss"]
    assert kind(model) == "shrunk" and skill >= least


def test_a_rare_reference_is_named():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"g": ["a"] * 3 + ["b"] * 40 + ["c"] * 90, "y": generator.random(133)})
    assert "g=a (3 rows)" in (said := notes(fit(frame), "rare_reference"))
    assert "--reference g=c" in said
    for model in (fit(frame, reference={"g": "a"}), fit(frame[3:]), fit(frame, alpha=1)):
        assert not notes(model, "rare_reference")


@pytest.mark.parametrize("classifies", [False, True])
def test_a_curved_effect_is_named(classifies):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.standard_normal((1000, 2)), columns=["line", "bowl"])
    y = frame.line + frame.bowl**2 + generator.logistic(size=1000)
    frame["y"] = y > 1 if classifies else y
    (note,) = [note for note in fit(frame).result_.notes if note.kind == "curved"]
    assert note.columns == ("bowl",) and "--flexible" in note.message
    assert not notes(fit(frame, terms="bowl^2"), "curved")


@pytest.mark.parametrize("rows", [50, 400, 3000])
def test_straight_truths_raise_no_alarm(rows):
    generator = np.random.default_rng(rows)
    for _ in range(10):
        X = np.c_[
            generator.lognormal(size=rows), generator.standard_t(3, rows), np.arange(rows) % 5
        ]
        line = X @ [0.3, 0.5, 0.2]
        for y in (line, line + X[:, 0] * generator.standard_t(2, rows)):
            assert not notes(sw.LinearRegression().fit(X, y), "curved")
        rare = line - 4 + generator.logistic(size=rows) > 0
        assert not rare.any() or not notes(sw.LogisticRegression().fit(X, rare), "curved")


@pytest.mark.parametrize("folds", [0, 5])
def test_a_wide_table_is_told_of_the_lasso_where_shrinking_fails(folds):
    generator = np.random.default_rng(0)
    X, noise = generator.normal(size=(60, 500)), generator.normal(size=60)
    few = pd.DataFrame(X).add_prefix("x").assign(y=2 * X[:, :3].sum(axis=1) + noise)
    assert "l1_ratio=1" in notes(sw.fit(few, "y", folds=folds), "shrunk")
    shared = pd.DataFrame(X + noise[:, None]).add_prefix("x").assign(y=noise + X[:, 0] / 4)
    assert "l1_ratio" not in notes(sw.fit(shared, "y", folds=folds), "shrunk")


def fading(rows):
    """Like principal components: every coefficient is of one size, and the columns fade."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((rows, 60)) / np.arange(1, 61)
    return X, 5 * X @ generator.standard_normal(60) + generator.standard_normal(rows)


@pytest.mark.parametrize("kind_of", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_the_likelier_scale_is_taken_whatever_holds_the_columns(kind_of, scale):
    X, y = fading(100)
    X = kind_of(X if scale == "none" else X[:, ::-1] * 0.5 ** (np.arange(60) % 20))
    found, wanted = (sw.LinearRegression(scale=one).fit(X, y) for one in ("auto", scale))
    assert kind(found) == "shrunk"
    assert_allclose(found.predict(X), wanted.predict(X), atol=1e-3)


def test_folds_keep_the_scale_with_the_strengths():
    X, y = fading(520)
    faint = np.random.default_rng(1).standard_normal((520, 350)) / 1000
    frame = pd.DataFrame(np.c_[X, faint]).add_prefix("x").assign(y=y)
    summary = fit(frame, folds=2, errors="none").summary().to_dict()
    assert summary["fit"] == "shrunk" and summary["held_out"]["rmse"] < 1.2


def test_a_pipelines_numbers_in_any_units_are_found_beside_its_levels():
    generator = np.random.default_rng(0)
    levels = sparse.eye_array(300, format="csr")[generator.integers(300, size=600)]
    a, b, noise = generator.standard_normal((3, 600))
    fits = [
        sw.LinearRegression().fit(sparse.hstack([np.c_[a * size, b / size], levels]), b + noise)
        for size in (1, 1e4)
    ]
    assert fits[0].coef_[1] == pytest.approx(1, abs=0.1)
    assert_allclose(fits[1].coef_ / np.r_[1e-4, 1e4, np.ones(300)], fits[0].coef_, atol=1e-6)


def test_a_slight_gain_is_enough_where_no_covariance_would_be_kept():
    generator = np.random.default_rng(0)
    X = sparse.random_array((20_000, 650), density=0.02, rng=generator, format="csr")
    y = X @ generator.normal(0, 0.2, 650) + generator.standard_normal(20_000)
    summary = sw.LinearRegression().fit(X, y).summary().to_dict()
    assert summary["fit"] == "shrunk" and "about 1% lower" in summary["fit_reason"]
