"""Formulas: R's terms and figures, targets in their own units, and refusals."""

import operator
from functools import reduce

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from r_formulas import TABLES, cases, column, fit_like
from support import PENGUINS, notes

import slopewise as sw
from slopewise.terms.functions.polynomial import Recurrence
from slopewise.terms.quantiles import Quantiles

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def simulated(rows=400, seed=0):
    generator = np.random.default_rng(seed)
    x, z = generator.uniform(0.5, 4, (2, rows))
    g = generator.choice(list("abc"), rows)
    y = np.exp(np.sin(2 * x) + 0.3 * z + (g == "b") + 0.5 * generator.standard_normal(rows))
    return pd.DataFrame({"x": x, "z": z, "g": g, "w": generator.integers(1, 4, rows), "y": y})


def scores_of(model, frame):
    return sum(model.explain(frame).values())


def assert_same_scores(model, r, tolerance):
    table = TABLES[r["table"]]
    complete = table.dropna(subset=[*model.feature_names_in_, model.summary().to_dict()["target"]])
    assert_allclose(scores_of(model, complete[:8]), r["scores"], rtol=tolerance, atol=tolerance)


@cases("fits")
def test_fits_agree_with_r(r):
    model = fit_like(r)
    summary = model.summary().to_dict()
    rows = [row for row in summary["coefficients"] if row["status"] != "gap"]
    rows = [row for row in rows if "missing" not in row["term"]]
    ours = np.array([column(rows, "estimate"), column(rows, "std_error")])
    theirs = np.array([r["estimate"], r["std_error"]]).reshape(2, -1)
    # R varies an interaction's first factor fastest, and slopewise its last.
    ours, theirs = (lines[:, np.argsort(lines[0])] for lines in (ours, theirs))
    assert_allclose(ours[0], theirs[0], rtol=1e-8)
    assert_allclose(ours[1], theirs[1], rtol=1e-8)
    assert summary["rows"] == r["rows"]
    assert summary["statistics"]["aic"] == pytest.approx(r["aic"])
    assert_same_scores(model, r, 1e-8)


@cases("fits", "analyses")
def test_functions_logic_and_computed_targets_agree_with_r(r, tmp_path):
    fit_like(r).save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    summary = model.summary().to_dict()
    rows = [row for row in summary["coefficients"] if "missing" not in row["term"]]
    ours = np.array([column(rows, "estimate"), column(rows, "std_error")])
    theirs = np.array([r["estimate"], r["std_error"]])
    assert_allclose(*(lines[:, np.argsort(lines[0])] for lines in (ours, theirs)), rtol=1e-8)
    assert summary["rows"] == r["rows"]
    if not r["where"]:  # the target is computed again for new rows
        table = TABLES[r["table"]].dropna(subset=model.feature_names_in_)
        loss = "rmse" if "rmse" in summary["train"] else "log_loss"
        assert model.evaluate(table)[loss] == pytest.approx(summary["train"][loss])


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_of_a_polynomial_merge_to_the_whole(seed):
    generator = np.random.default_rng(seed)
    x = np.sort(2e4 + generator.lognormal(size=200).round(seed))
    whole = Recurrence.of(x, np.ones(200), 4)
    parts = (Recurrence.of(one, np.ones(len(one)), 4) for one in np.split(x, [0, 1, 3, 90, 198]))
    merged = reduce(operator.add, parts)
    assert_allclose(merged.centres - 2e4, whole.centres - 2e4, rtol=1e-8)
    assert_allclose(merged.norms, whole.norms, rtol=1e-8)


def test_a_new_label_equals_no_text(engine):
    frame = simulated()
    model = sw.fit(frame, "y ~ I(g == 'b') + I(w %in% 2:3)", folds=0)
    new = frame[:4].assign(g=["a", "new", None, "b"], w=1)
    with pytest.warns(sw.SlopewiseWarning, match="equals no text in the formula"):
        assert_allclose(model.predict(new), model.intercept_ + model.coef_[0] * np.eye(4)[3])
    engine.check(model, new)


def test_a_dot_leaves_out_what_the_target_is_made_of():
    assert sw.fit(simulated(), "I(y > x) ~ . - g", folds=0).terms_ == ["z", "w"]


@cases("smooths")
def test_smooths_agree_with_mgcv(r):
    model = fit_like(r)
    summary = model.summary().to_dict()
    rows = [row for row in summary["coefficients"] if row["status"] is None]
    assert_allclose(column(rows, "estimate"), r["estimate"], rtol=1e-6, atol=1e-6)
    assert_allclose(column(rows, "std_error"), r["std_error"], rtol=2e-6)
    assert_allclose(list(summary["statistics"]["smooths"].values()), r["edf"], rtol=1e-4)
    assert_same_scores(model, r, 2e-6)


@pytest.mark.parametrize(
    "right", ["{}:z", "{} + {}:z", "z + {}:z", "{}*z", "0 + {} + g", "g + {}:g", "{}/g", "{}:g:z"]
)
def test_a_comparison_is_coded_as_a_category_is(right):
    frame = simulated().assign(high=lambda rows: rows.x > 2)
    written, stored = (
        sw.fit(frame, "y ~ " + right.replace("{}", one), folds=0) for one in ("I(x > 2)", "high")
    )
    assert_allclose(written.coef_, stored.coef_, atol=1e-9)


def test_arithmetic_on_a_comparison_is_a_number():
    frame = simulated()
    assert sw.fit(frame, "y ~ I(x > 2):z").terms_ == ["I(x > 2)=FALSE:z", "I(x > 2)=TRUE:z"]
    assert sw.fit(frame, "y ~ I(1 * (x > 2)):z").terms_ == ["I(1 * (x > 2)):z"]


def test_a_target_of_a_few_whole_numbers_is_an_amount():
    frame = simulated()
    assert_allclose(sw.fit(frame, "w ~ x").coef_, np.polyfit(frame.x, frame.w, 1)[0])
    assert list(sw.fit(frame, "C(w) ~ x").classes_) == [1, 2, 3]
    assert list(sw.fit(frame, "w ~ x", positive=3).classes_) == ["not 3", "3"]


@pytest.mark.parametrize("levels", ["C(w)", "factor(w)", "w"])
def test_an_absorbed_column_keeps_its_effects_where_only_an_interaction_names_it(levels):
    frame, told = simulated(), {"categorical": "w"} if levels == "w" else {}
    absorbed = sw.fit(frame, f"y ~ x + {levels}:z", absorb="w", folds=0, **told)
    assert_allclose(absorbed.predict(frame), sw.fit(frame, "y ~ x + C(w)*z").predict(frame))


def test_terms_are_named_as_written():
    frame = simulated().rename(columns={"z": "a b"})
    model = sw.fit(frame, "log(y) ~ g:log(`a b`) + C(w) + spline(x, 2) + cut(x, c(0, 2, 4))")
    assert model.terms_ == [
        "C(w)=2",
        "C(w)=3",
        "spline(x, 2)[1]",
        "spline(x, 2)[2]",
        "cut(x, c(0, 2, 4))=(2,4]",
        *(f"g={level}:log(a b)" for level in "abc"),
    ]
    assert "Duan's smearing" in str(model.summary())


@pytest.mark.parametrize(
    ("left", "forth", "back"),
    [
        ("log(y)", np.log, lambda s, e: np.exp(s) * np.exp(e).mean()),
        ("log1p(y)", np.log1p, lambda s, e: np.exp(s) * np.exp(e).mean() - 1),
        ("sqrt(y)", np.sqrt, lambda s, e: s**2 + (e**2).mean()),
        ("I((3 - y) / 2)", lambda y: (3 - y) / 2, lambda s, e: 3 - 2 * s),
    ],
)
def test_a_transformed_target_comes_back_in_its_own_units(left, forth, back, engine):
    frame = simulated()
    model = sw.fit(frame, f"{left} ~ z + g", errors="classic")  # for R's prediction intervals
    plain = sw.fit(frame.assign(y=forth(frame.y)), "y ~ z + g", errors="classic")
    scores = plain.predict(frame)
    predicted = back(scores, forth(frame.y).to_numpy() - scores)
    assert_allclose(model.predict(frame), predicted)
    rmse = np.sqrt(np.mean((predicted - frame.y) ** 2))
    summary = model.summary().to_dict()
    assert summary["train"]["rmse"] == pytest.approx(rmse)
    assert model.evaluate(frame)["rmse"] == pytest.approx(rmse)
    assert model.evaluate(frame, frame.y)["rmse"] == pytest.approx(rmse)
    assert rmse < summary["held_out"]["rmse"] < 1.05 * rmse
    low, high = model.predict_interval(frame)
    assert ((low < predicted) & (predicted < high)).all()
    ends, wanted = (np.array(x.predict_interval(frame, "prediction")) for x in (model, plain))
    assert_allclose(
        np.sort(forth(ends), axis=0), np.maximum(wanted, 0) if "sqrt" in left else wanted
    )
    engine.check(model, frame[:20])


def test_intervals_cover_under_smearing_and_beside_a_smooth():
    covered = []
    new = pd.DataFrame({"x": [2.0], "z": [2.0], "g": ["a"]})
    for seed in range(100):
        model = sw.fit(simulated(200, seed), "log(y) ~ smooth(x) + z + g", folds=0)
        low, high = model.predict_interval(new, level=0.8)
        slope = model.test("z = 0.3").to_dict()[0]["p_value"]
        covered.append([low[0] < np.exp(np.sin(4) + 0.6 + 0.125) < high[0], slope > 0.2])
    assert_allclose(np.mean(covered, axis=0), 0.8, atol=0.1)  # 2.5 standard errors


@pytest.mark.parametrize("right", ["1", "offset(log(z))", "0 + g", "cut(x, quantiles=4)*g"])
def test_every_route_gives_the_same_model(right, tmp_path, engine):
    frame, formula = simulated(3000), f"log(y) ~ {right}"
    frame.loc[::50, ["x", "z"]] = np.nan
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = sw.fit(frame, formula, weights="w")
    model.save(tmp_path / "m.json")
    others = [sw.load(tmp_path / "m.json")]
    if engine.name == "onnx":
        others.append(sw.fit(tmp_path / "t.csv", formula, weights="w", memory="200kB", folds=2))
        others.append(sw.fit(dd.from_pandas(frame, npartitions=2), formula, weights="w", folds=0))
        assert "streamed" in notes(others[1], "reading")
    for other in others:
        assert_allclose(other.predict(frame), model.predict(frame), rtol=1e-7)
    if right != "1" or engine.name != "onnx":
        engine.check(model, frame[:60])


def test_the_command_fits_predicts_and_reports(tmp_path, cli):
    model, page = str(tmp_path / "m.json"), tmp_path / "r.html"
    formula = "log(body_mass_g) ~ sex * species + smooth(bill_depth_mm) + log(bill_length_mm)"
    words = ["fit", str(PENGUINS), "--formula", formula, "-o", model, "--report", str(page)]
    summary = cli(*words, "--margins", "--json").json
    assert summary["formula"] == formula
    wanted = sw.load(model).margins(PENGUINS).to_frame()
    pd.testing.assert_frame_equal(pd.DataFrame(summary["margins"]), wanted)
    assert "Duan" in page.read_text() and "marginal effects" in page.read_text()
    rows = pd.DataFrame(cli("predict", model, PENGUINS, "--interval", "--explain", "--json").json)
    scores = rows.filter(regex="baseline|contribution").sum(axis=1)
    assert_allclose(np.exp(scores + summary["transform"]["correction"]), rows.prediction)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ log(x)",
        "log(x) ~ y",
        "y ~ g:spline(log(x), 2)",
        "y ~ offset(log(x))",
        "y ~ cut(x, c(0, 2, 4))",
        "y ~ I(z/x)",
    ],
)
def test_a_value_outside_a_functions_domain_names_its_line(formula, tmp_path):
    frame, path = simulated(), tmp_path / "t.csv"
    model = sw.fit(frame, formula, folds=0)
    frame.loc[300, "x"] = 0
    frame.to_csv(path, index=False)
    later = model.evaluate if formula.startswith("log") else model.predict
    for action in (
        later,
        lambda p: sw.fit(p, formula),
        lambda p: sw.fit(p, formula, memory="100kB"),
    ):
        with pytest.raises(sw.InputError, match="ine 302") as caught:
            action(path)
        assert caught.value.place == "line 302"


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ __import__('os')", {}, "no function '__import__'"),
        ("scale(y) ~ x", {}, "no function 'scale' for a target.* can only be terms"),
        ("y ~ eval(x)", {}, "no function 'eval'"),
        ("y ~ x +", {}, "ends too soon"),
        ("y ~ x, z", {}, "with \\+ between"),
        ("y ~ xx", {}, "Did you mean 'x'"),
        ("y ~ x^2", {}, r"write I\(x\^2\)"),
        ("y ~ 2 * x", {}, "is no term"),
        ("y ~ log(g)", {}, "number"),
        ("y ~ w + C(w)", {}, "a number and a category"),
        ("y ~ y + x", {}, "cannot be a feature and the target"),
        ("y ~ 0", {}, "neither terms nor"),
        ("y ~ smooth(x):smooth(z)", {}, "cannot be in one interaction"),
        ("y ~ spline(x)", {}, "degrees of freedom"),
        ("y ~ " + "(" * 99 + "x" + ")" * 99, {}, "nested"),
        ("y ~ C(x) * C(z) * g * C(w)", {}, "coefficients of interactions"),
        ("1 ~ x", {}, "cannot be the target"),
        ("I(1 / (w - 1)) ~ x", {}, r"Row \d+: I\(1 / \(w - 1\)\) has no finite value"),
        ("I(g %in% c('a', 'd')) ~ x", {}, "no level of 'g' called 'd'"),
        ("cbind(w) ~ x", {}, "the successes and the failures"),
        ("cbind(w, w) ~ x", {"trials": "w"}, "leave trials out"),
        ("cbind(w, w) ~ x", {"model": "linear"}, "a linear model does not take"),
        ("y ~ I(g == 'd')", {}, "no level of 'g' called 'd'"),
        ("y ~ I(g > 'a')", {}, "have no order"),
        ("y ~ I(x == 'a')", {}, "needs a number for 'x'"),
        ("y ~ I(1 < x < 2)", {}, "two comparisons"),
        ("y ~ I(x + 'a')", {}, "can only be compared"),
        ("y ~ spline(x * (g == 'a'), 2)", {}, "cannot hold a comparison with text"),
        ("y ~ poly(w, 3)", {}, "at least 4 distinct values"),
        ("y ~ !x", {}, "is no term"),
        ("log(y) ~ x", {"model": "logistic"}, "link of its own"),
        ("y ~ x", {"formula": "y ~ z"}, "leave target out"),
        ("y ~ x", {"features": "z"}, "leave features out"),
        ("y ~ x", {"terms": "x^2"}, "leave terms out"),
        ("y ~ x", {"ignore": "x"}, "ignored"),
        ("y ~ x", {"categorical": "w"}, "not in the formula"),
        ("y ~ x", {"fit_intercept": False}, "leave fit_intercept out"),
        ("y ~ 0 + x", {"fit_intercept": True}, "leave fit_intercept out"),
        ("y ~ x", {"text": "g"}, "leave text out"),
    ],
)
def test_what_cannot_be_meant_is_refused(formula, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit(simulated(40), formula, **options)


def test_a_name_with_a_tilde_is_a_column():
    frame = simulated().rename(columns={"y": "y ~ x"})
    assert sw.fit(frame, "y ~ x").terms_ == ["x", "z", "g=b", "g=c", "w"]
    assert sw.fit(frame, "`y ~ x` ~ z").terms_ == ["z"]


def test_a_dot_passes_over_identifiers_and_other_parts():
    frame = simulated().assign(id=np.arange(400))
    model = sw.fit(frame, "y ~ . + log(x)", weights="w", ignore="z", reference={"g": "c"})
    assert model.terms_ == ["x", "g=a", "g=b", "log(x)"]


def test_a_formula_leaves_out_gaps_however_many():
    frame = simulated()
    frame.loc[:250, "x"] = np.nan
    model, complete = (sw.fit(rows, "y ~ spline(x, 3) + z") for rows in (frame, frame.dropna()))
    assert_allclose(model.coef_[:4], complete.coef_)
    assert_allclose(model.cov_[:5, :5], complete.cov_)
    widths = np.subtract(*model.predict_interval(frame)[::-1])
    assert widths[:251].min() > np.median(widths[251:])


def test_quantiles_are_exact_in_one_part_or_with_few_values():
    generator, shares = np.random.default_rng(0), np.linspace(0, 1, 8)
    many = generator.lognormal(size=20_000)
    for values, parts, tolerance in ((many, 1, 0), (many.round(1), 7, 1e-12), (many, 7, 2e-3)):
        first, *rest = (Quantiles.of(part, shares) for part in np.array_split(values, parts))
        assert_allclose(sum(rest, first).values, np.quantile(values, shares), rtol=tolerance)


@pytest.mark.parametrize("seed", range(6))
def test_a_smooth_that_levels_determine_stays_straight(seed):
    generator = np.random.default_rng(seed)
    x, grade = generator.normal(size=600), generator.integers(12, size=600)
    y = generator.normal(size=600) + np.sin(2 * x) + grade / 6 > 1
    frame = pd.DataFrame({"x": x, "grade": grade, "name": [f"g{at}" for at in grade], "y": y})
    both = sw.fit(frame, "y ~ smooth(x) + name + smooth(grade)", folds=0)
    levels = sw.fit(frame, "y ~ smooth(x) + name", folds=0)
    assert_allclose(both.predict_proba(frame), levels.predict_proba(frame), atol=1e-10)


def test_a_spline_is_the_same_at_values_that_repeat():
    x = np.random.default_rng(0).normal(size=9000).round(2)
    model = sw.fit({"x": x, "y": np.sin(x) + np.resize([-1, 1], len(x))}, "y ~ spline(x, 5)")
    assert_allclose(model.predict({"x": x})[:99], model.predict({"x": x[:99]}), rtol=1e-13)


def test_only_a_whole_smooth_is_tested():
    summary = sw.fit(PENGUINS, "body_mass_g ~ year + smooth(bill_depth_mm)", folds=0).summary()
    terms = summary.to_frame().set_index("term").dropna(subset=["statistic", "p_value"], how="all")
    assert list(terms.index) == ["intercept", "year"]
    assert summary.to_dict()["statistics"]["joint"][0]["p_value"] < 1e-10


@pytest.mark.parametrize("seed", range(30))
def test_a_smooth_that_a_category_determines_adds_nothing(seed):
    generator = np.random.default_rng(seed)
    years, x = generator.binomial(15, 0.6, size=600), generator.normal(size=600)
    y = np.sin(years) + np.sin(2 * x) > generator.logistic(size=600)
    frame = pd.DataFrame({"school": years.astype(str), "years": years, "x": x, "y": y})
    frame = frame[frame.groupby("years").y.transform("nunique") > 1]
    both, alone = (
        sw.fit(frame, f"y ~ C(school) + smooth(x){more}", folds=0).predict_proba(frame)
        for more in (" + smooth(years, 6)", "")
    )
    assert np.abs(both - alone).max() < 1e-5
