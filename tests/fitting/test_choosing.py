"""What ``alpha="auto"`` comes to, and the notes that suggest a better model."""

import numpy as np
import pandas as pd
import pytest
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
        (120, 99, 0.1, "classical", "only 100 parameters"),
        (70, 63, 1, "shrunk", "worse than the mean"),
        (24, 19, 1, "classical", "only 20 parameters"),
        (320, 63, 100, "classical", "only 64 parameters"),
        (300, 120, 1, "shrunk", "predicts better"),
        (300, 120, 0.01, "classical", "would not predict clearly better"),
        (7000, 120, 1, "classical", "ample rows"),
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
        assert (summary["statistics"] is None) == (wanted == "shrunk")
        assert f"The fit is {wanted}, because" in str(model.summary()).splitlines()[1]


@pytest.mark.parametrize(("levels", "wanted"), [(500, "classical"), (700, "shrunk")])
def test_past_600_parameters_a_slight_gain_is_enough(levels, wanted):
    generator = np.random.default_rng(0)
    codes = np.arange(30 * levels) % levels
    y = generator.normal(0, 0.35, levels)[codes] + generator.standard_normal(len(codes))
    X = sparse.eye_array(levels, format="csr")[codes][:, 1:]
    assert kind(sw.LinearRegression().fit(X, y)) == wanted
    absorbed = fit(pd.DataFrame({"level": pd.Categorical(codes), "y": y}))
    assert kind(absorbed) == "classical"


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
    assert slope["estimate"] == pytest.approx(within.x @ within.y / (within.x @ within.x))
    assert slope["ci_low"] < 0 < slope["ci_high"]


def test_nor_are_they_in_a_model_of_probabilities():
    frame = firms(3000, 4).assign(y=lambda rows: rows.y > 0, x=lambda rows: rows.x + 100)
    model = fit(frame, folds=2)
    summary = model.summary().to_dict()
    assert summary["fit"] == "shrunk" and "firm are tied to x" in notes(model, "confounding")
    assert abs(table_of(model)["x"]["estimate"]) < 0.1
    learned = model.training_.model.record.shrinkage
    assert summary["train"]["log_loss"] == pytest.approx(learned.loss)
    assert summary["held_out"]["log_loss"] < 0.62
    assert "overstates" in notes(fit(frame, absorb="firm"), "few_events")


def test_folds_follow_the_choice_and_gaps_do_too(monkeypatch):
    looks, shrinks, better, shrink = [], [], choosing._better, shrinking.shrink
    monkeypatch.setattr(choosing, "_better", lambda one: looks.append(1) or better(one))
    monkeypatch.setattr(shrinking, "shrink", lambda one: shrinks.append(1) or shrink(one))
    for frame, wanted, rows in (
        (firms(200, 4), "classical", 760),
        (firms(200, 4, 0, 0), "shrunk", 800),
    ):
        frame.loc[::20, "x"] = np.nan
        looks.clear()
        shrinks.clear()
        summary = fit(frame, folds=3).summary().to_dict()
        assert (summary["fit"], summary["rows"], len(looks)) == (wanted, rows, 1)
        assert len(shrinks) == (1 if wanted == "classical" else 5)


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
