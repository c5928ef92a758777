"""What the report says is what the model's own predictions give."""

import html
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics

import slopewise as sw
from slopewise.reporting import effects
from slopewise.reporting.averages import Averages
from slopewise.reporting.page import decisions
from slopewise.reporting.page.findings import findings
from slopewise.reporting.page.subject import Subject


def table(rows=300):
    generator = np.random.default_rng(0)
    x, z = generator.normal(5, 2, rows).round(1), generator.normal(size=rows)
    g, years = generator.choice(list("abc"), rows), generator.uniform(1, 3, rows)
    score = 0.4 * (x - 5) - 0.9 * (g == "b") + 0.5 * (g == "c") + 0.2 * z
    hidden = score + generator.logistic(size=rows)
    targets = {
        "amount": 10 + score + generator.normal(size=rows),
        "flag": np.where(hidden > 0, "yes", "no"),
        "grade": np.digitize(hidden, [-1, 1]),
        "visits": generator.poisson(np.exp(score) * years),
    }
    return pd.DataFrame({"x": x, "z": z, "g": g, "years": years, **targets})


FITS = {
    "log": ("log(amount) ~ x * g + z", {}),
    "logistic": ("flag ~ x + g + z", {"positive": "no"}),
    "softmax": ("grade ~ x + g + z", {"model": "softmax"}),
    "ordinal": ("grade ~ x + g + z", {"model": "ordinal"}),
    "rate": ("visits ~ x + g + z", {"model": "poisson", "exposure": "years"}),
    "weighted": ("amount ~ x + g + z", {"weights": "years"}),
    "flexible": ("flag", {"features": "x,g,z", "flexible": True}),
}


def averages_of(model):
    return Averages(model.training_.model, model.training_.sample)


def rows_of(chapter):
    lines = re.findall(r"<tr>(.*?)</tr>", "".join(chapter.parts))[1:]
    return [[html.unescape(x) for x in re.findall(r">([^<]*)</td>", line)] for line in lines]


@pytest.mark.parametrize("kind", FITS)
def test_each_sentence_is_true_of_the_rows(kind):
    frame, (target, options) = table(), FITS[kind]
    model = sw.fit(frame, target, folds=0, **options)

    def predicted(sentence, **changed):
        rows = frame.assign(**changed)
        if label := re.search(r"probability of \w+ = (\w+)", sentence):
            place = list(map(str, model.classes_)).index(label[1])
            return 100 * model.predict_proba(rows)[:, place].mean()
        if kind == "rate":
            return model.predict(rows).sum() / rows.years.sum()
        return np.average(model.predict(rows), weights=rows.years if kind == "weighted" else None)

    def agrees(written, value):
        return abs(float(written) - value) <= 0.51 * 10.0 ** -len(written.partition(".")[2])

    lead, lines, how = findings(Subject(model.training_))
    of_x, of_g = sorted(lines[:2])
    assert (
        re.search("(x, g|g, x|x and g|g and x)", lead)
        and "300 training rows" in how
        and "not causes" in how
    )
    number = r"(\d+(?:\.\d+)?)%?"
    pattern = rf"As x goes from {number} to {number}, .* (rises|falls) from {number} to {number}"
    low, high, way, first, last = re.match(pattern, of_x).groups()
    assert_allclose([float(low), float(high)], frame.x.quantile([0.1, 0.9]), atol=0.1)
    assert agrees(first, predicted(of_x, x=float(low))) and agrees(
        last, predicted(of_x, x=float(high))
    )
    assert (way == "rises") == (float(last) > float(first))
    pattern = rf"Where g is (.), .* is {number}, against {number} where it is (.):"
    top, most, least, bottom = re.match(pattern, of_g).groups()
    means = {level: predicted(of_g, g=level) for level in "abc"}
    assert (top, bottom) == (max(means, key=means.get), min(means, key=means.get))
    assert agrees(most, means[top]) and agrees(least, means[bottom])


def test_a_turn_a_doubt_and_a_model_without_skill_are_told():
    frame = table().assign(hill=lambda rows: rows.amount - (rows.x - 5) ** 2)
    lines = findings(Subject(sw.fit(frame, "hill ~ x + I(x^2) + years", folds=0).training_))[1]
    assert re.search(r"rises from .* near 5[.\d]*, and then falls to [\d.]+$", lines[0][:-1])
    assert len(lines) == 1 and "chance" not in lines[0]
    few = sw.fit(frame[:20], "z ~ years", folds=0)
    assert few.summary().to_dict()["coefficients"][1]["p_value"] > 0.05
    assert findings(Subject(few.training_))[1][0].endswith("could be chance.")
    lead, lines, _ = findings(Subject(sw.fit(frame, "z ~ years").training_))
    assert "no better than the baseline" in lead and not lines


@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_band_is_the_delta_method_s(has_gaps):
    frame = table().assign(flag=lambda rows: 1 * (rows.flag == "yes"))
    frame.loc[: 20 if has_gaps else -1, "z"] = np.nan
    found = effects.effect(averages_of(sw.fit(frame[["x", "g", "z", "flag"]], folds=0)), "x")
    theirs = smf.glm("flag ~ x + g + z", frame, family=sm.families.Binomial()).fit()
    rows = theirs.model.exog.copy()
    rows[:, theirs.model.exog_names.index("x")] = found.places[3]
    means = sw.sigmoid(rows @ theirs.params.to_numpy())
    mean, gradient = means.mean(), (means * (1 - means)) @ rows / len(rows)
    reach = 1.959964 * np.sqrt(gradient @ theirs.cov_params() @ gradient) / (mean * (1 - mean))
    ends = sw.sigmoid(np.log(mean / (1 - mean)) + np.array([-reach, reach]))
    assert_allclose(found.bounds[:, 0, 3], ends, rtol=1e-4)


def test_a_sparse_matrix_is_averaged_over_as_it_was_in_the_fit():
    frame = table()
    X = frame[["x", "z"]].to_numpy() + np.array([0, 1000])
    model = sw.LogisticRegression().fit(sparse.csr_array(X), frame.flag)
    found = effects.effect(averages_of(model), "x2")
    means = [
        model.predict_proba(np.c_[X[:, 0], 0 * X[:, 0] + z])[:, 1].mean() for z in found.places
    ]
    assert_allclose(found.values[0], means)


def test_a_saved_model_has_no_rows_and_says_so(tmp_path):
    frame = table()
    model = sw.fit(frame, "flag ~ x + g + z", folds=0)
    model.save(tmp_path / "m.json")
    loaded = sw.load(tmp_path / "m.json")
    assert pickle.loads(pickle.dumps(model)).training_.sample is loaded.training_.sample is None
    assert "No rows are at hand" in findings(Subject(loaded.training_))[2]
    page = loaded.report(X=frame).html
    assert "300 evaluated rows, with one column changed" in page
    assert all(line in page for line in findings(Subject(model.training_))[1])


def test_the_table_of_thresholds_is_scikit_learn_s():
    frame = table()
    model = sw.fit(frame, "flag ~ x + g", positive="no", threshold=0.35, folds=0)
    rows = rows_of(decisions.thresholds(Subject(model.training_)))
    actual, chance = frame.flag == "no", model.predict_proba(frame)[:, 0]
    assert len(rows) > 8 and "0.35 (in use)" in [row[0] for row in rows]
    for threshold, *cells in rows:
        flagged = chance > float(threshold.split()[0])
        shares = [flagged.mean(), metrics.precision_score(actual, flagged), flagged[actual].mean()]
        shares += [flagged[~actual].mean(), (flagged == actual).mean()]
        assert cells == [f"{share:.1%}" for share in shares]


@pytest.mark.parametrize("route", ["folds", "streamed", "test", "evaluated"])
def test_the_worst_mistakes_are_named_by_their_rows(route, cli):
    frame = table(5000)[["x", "g", "amount"]]
    frame.loc[:9, "amount"] = np.nan  # the rows that are dropped still count
    frame.loc[[4321, 77], "amount"] = 500, -300
    frame.to_csv("d.csv", index=False)
    frame[100:400].to_csv("few.csv", index=False)
    words = {
        "folds": ["fit", "d.csv"],
        "streamed": ["fit", "d.csv", "--memory", "100KB", "--folds", 2],
        "test": ["fit", "few.csv", "--test", "d.csv"],
        "evaluated": ["evaluate", "m.json", "d.csv", "--memory", "100KB"],
    }
    sw.fit("few.csv", folds=0).save("m.json")
    assert cli(*words[route], "--report", "r.html").status == 0
    page = Path("r.html").read_text()
    lines = re.findall(r"<tr><td[^>]*>row .*?</tr>", page)
    first, second = (re.findall(r">([^<]*)</td>", line) for line in lines[:2])
    assert (first[:2], second[:2], len(lines)) == (["row 4,322", "500"], ["row 78", "-300"], 10)
    assert sorted(first[4:]) == [f"{frame.x[4321]:g}", frame.g[4321]]


@pytest.mark.parametrize("parts", [["minutes"], ["minutes", "extra"]])
def test_tied_columns_move_together(parts):
    """Apart, they have huge effects that cancel."""
    generator = np.random.default_rng(1)
    frame = pd.DataFrame(generator.normal(size=(900, 3)), columns=["minutes", "extra", "calls"])
    frame["charge"] = (0.17 * frame[parts].sum(axis=1)).round(4)
    frame["y"] = frame.minutes + 2 * frame.calls + generator.normal(size=900)
    model, without = sw.fit(frame, "y"), smf.ols("y ~ minutes + extra + calls", frame).fit()
    assert abs(model.coef_[-1]) > 50
    lead, lines, _ = findings(Subject(model.training_))
    assert "calls and minutes matter most" in lead and "minutes (with charge) goes" in lines[1]
    found = effects.effect(averages_of(model), "minutes")
    slope = np.diff(found.values[0, [0, -1]]) / np.ptp(found.places)
    assert slope == pytest.approx(without.params["minutes"], abs=0.01)
    assert np.ptp(found.bounds, axis=0).max() < 1
    loaded = pickle.loads(pickle.dumps(model))
    assert "charge" not in str(findings(Subject(loaded.training_)))


def test_an_effect_in_a_tail_is_not_missed():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"calls": generator.poisson(1.5, 4000), "z": generator.normal(size=4000)})
    frame["y"] = 5 * (frame.calls > 3) + generator.normal(size=4000)
    line = findings(Subject(sw.fit(frame, "y", flexible=True, folds=0).training_))[1][0]
    start, end = map(float, re.search(r"rises from (\S+) to (\S+)\.", line).groups())
    assert end - start == pytest.approx(5, abs=0.4)
