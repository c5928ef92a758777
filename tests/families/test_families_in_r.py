"""The families beyond the course's three, against tests/fixtures/families/answers.R."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from support import ROOT, column

import slopewise as sw

FOLDER = ROOT / "tests" / "fixtures" / "families"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
ROWS = pd.read_csv(FOLDER / "rows.csv")


@cache
def fitted(name, errors="classic"):
    """R's ``vcovCL`` makes no correction for the parameters of a ``glm``."""
    special = {"classic": {}, "clustered": {"cluster": "firm", "errors": "hc0"}}
    asked = special.get(errors, {"errors": errors})
    return sw.fit(ROWS, **{"errors": "classic"} | ANSWERS[name]["options"] | asked, folds=0)


def listed(summary, key):
    """In R's order, where an ordinal model's thresholds come first."""
    return [one[key] for one in summary["thresholds"] or []] + list(column(summary, key))


@pytest.mark.parametrize("name", ANSWERS)
def test_estimates_and_figures(name):
    answer, summary = ANSWERS[name], fitted(name).summary().to_dict()
    assert summary["converged"]
    assert_allclose(listed(summary, "estimate"), answer["estimate"], rtol=1e-6)
    figures = summary["statistics"] | summary["parameters"]
    assert {key: figures[key] for key in answer["figures"]} == pytest.approx(answer["figures"])
    if "p_value" in answer:
        assert_allclose(column(summary, "p_value"), answer["p_value"], rtol=1e-4)
    if "overall" in answer:
        assert figures["overall"]["statistic"] == pytest.approx(answer["overall"])


@pytest.mark.parametrize(
    ("name", "errors"), [(name, kind) for name in ANSWERS for kind in ANSWERS[name]["std_errors"]]
)
def test_standard_errors(name, errors):
    summary = fitted(name, errors).summary().to_dict()
    assert_allclose(listed(summary, "std_error"), ANSWERS[name]["std_errors"][errors], rtol=1e-5)


@pytest.mark.parametrize("name", [name for name in ANSWERS if "fitted" in ANSWERS[name]])
def test_predictions_and_their_intervals(name):
    answer, model, rows = ANSWERS[name], fitted(name), ROWS[:3]
    means, ends = model.predict(rows), np.array(model.predict_interval(rows))
    if hasattr(model, "classes_"):
        means, ends = model.predict_proba(rows)[:, 1], ends[..., 1]
    assert_allclose(means, answer["fitted"], rtol=1e-6)
    low, high = model.training_.model.target.family.link.scores(ends)
    first = model.summary().to_dict()["coefficients"][0]
    reach = (first["ci_high"] - first["estimate"]) / first["std_error"]
    assert_allclose(abs(high - low) / (2 * reach), answer["score_errors"], rtol=1e-5)
    assert reach == pytest.approx(norm.ppf(0.975), rel=0.01)


def test_ordinal_probabilities_and_their_intervals():
    model, shares = fitted("ordinal"), ANSWERS["ordinal"]["shares"]
    assert list(model.classes_) == ["poor", "fair", "good", "great"]
    assert_allclose(model.predict_proba(ROWS[:3]), shares["fit"], rtol=1e-6)
    assert_allclose(model.predict_interval(ROWS[:3]), [shares["lwr"], shares["upr"]], rtol=1e-5)
