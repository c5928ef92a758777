"""Likelihood-ratio tests of terms and profile intervals, against R's drop1, Anova and confint."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from r_formulas import TABLES, cases, column, fit_like
from support import table_of

import slopewise as sw

ANES = TABLES["anes"]


@cases("likelihoods", "analyses")
def test_they_agree_with_r(r):
    summary = fit_like(r, tests="lr", profile=bool(r["ci_low"])).summary().to_dict()
    tests = summary["statistics"]["joint"]
    assert set(column(tests, "kind")) == {"likelihood-ratio"}
    tolerance = 1e-5 if r["model"] == "softmax" else 1e-6  # nnet stops sooner than glm
    assert_allclose(column(tests, "p_value"), r["p_value"], rtol=tolerance)
    for end in ("ci_low", "ci_high") if r["ci_low"] else ():
        # R's profile is a straight line between its points.
        assert_allclose(column(summary["coefficients"], end), r[end], rtol=2e-4, atol=2e-5)


def test_the_command_streams_them_and_a_saved_model_keeps_them(cli):
    rows = pd.concat([ANES.assign(age=ANES.age + at / 7) for at in range(3)])[["age", "vote"]]
    rows.to_csv("t.csv", index=False)
    words = ["--profile", "--tests", "lr", "--errors", "classic", "--folds", "0"]
    assert "streamed" in cli("fit", "t.csv", *words, "--memory", "100kB", "-o", "m.json").err
    model, wanted = sw.load("m.json"), sw.fit(rows, profile=True, errors="classic", folds=0)
    age, test = table_of(model)["age"], model.summary().to_dict()["statistics"]["joint"][0]
    assert age["ci_high"] == pytest.approx(table_of(wanted)["age"]["ci_high"])
    assert age["p_value"] == pytest.approx(test["p_value"])
    assert f"{age['odds_ratio_high']:.7g})" in sw.table(model, ratios=True, digits=7)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("vote ~ age", {"profile": True, "cluster": "PID"}, "needs classic errors"),
        ("vote ~ age", {"tests": "lr", "weights": "educ"}, 'sampling weights.*errors="classic"'),
        ("vote ~ age", {"tests": "lr", "alpha": 0.1}, "need an exact"),
        ("vote ~ age", {"tests": "lr", "firth": True}, "cannot be combined"),
        ("vote ~ age", {"tests": "lr", "absorb": "PID"}, "cannot be combined"),
        ("vote ~ smooth(age)", {"profile": True}, "cannot be combined"),
        ("educ ~ age", {"profile": True, "model": "ordinal"}, "cannot be combined"),
        ("C(educ) ~ age", {"profile": True}, "cannot be combined"),
        ("educ ~ age", {"profile": True, "model": "huber"}, "has a deviance"),
        ("I(age > 40) ~ age", {"profile": True}, "no end.*Firth"),
    ],
)
def test_they_are_refused_where_the_likelihood_cannot_give_them(formula, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fit(ANES, formula, folds=0, **options)
