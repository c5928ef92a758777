"""Against R, glmnet and NIST."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ROOT, column, notes, shared, shared_cases

import slopewise as sw

NIST = ROOT / "tests" / "fixtures" / "nist"
CERTIFIED = json.loads((NIST / "certified.json").read_text())
ANSWERS = json.loads((ROOT / "tests" / "fixtures" / "r" / "answers.json").read_text())
KEYS = {
    "coef": "estimate",
    "se": "std_error",
    "p": "p_value",
    "ci95_low": "ci_low",
    "ci95_high": "ci_high",
}
FIGURES = {
    "sigma": "sigma",
    "r2": "r2",
    "adj_r2": "adjusted_r2",
    "loglik": "log_likelihood",
    "aic": "aic",
    "aic_r": "aic",
    "null_deviance": "null_deviance",
}


def fit_as_r_did(case, **options):
    return sw.fit(ROOT / case["file"], folds=0, **options | case["options"])


def summary_as_in_r(case, **options):
    """Without the effect of a gap, which only serves to predict the rows that R leaves out."""
    summary = fit_as_r_did(case, **options).summary().to_dict()
    terms = [one for one in summary["coefficients"] if "missing" not in one["term"]]
    return summary | {"coefficients": terms}


@pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
@pytest.mark.parametrize("name", [name for name in ANSWERS if "estimate" in ANSWERS[name]])
def test_estimates_and_errors_match_r(name):
    case = ANSWERS[name]
    summary, tolerance = summary_as_in_r(case, errors="classic"), case.get("tolerance", 1e-6)
    assert summary["rows"] == case["rows"]
    for key in {"estimate", "p_value"} & set(case):
        assert_allclose(column(summary, key), case[key], rtol=tolerance)
    for key, wanted in case.get("figures", {}).items():
        assert summary["statistics"][key] == pytest.approx(wanted, rel=1e-9), key
    for errors, wanted in case["std_errors"].items():
        options = {"errors": errors}
        if errors == "clustered":  # R's ``vcovCL`` corrects for the parameters of ``lm`` alone
            options = {
                "cluster": case["cluster"],
                "errors": "hc1" if "lm" in name.split() else "hc0",
            }
        found = column(summary_as_in_r(case, **options), "std_error")
        assert_allclose(found, wanted, rtol=tolerance, err_msg=errors)


@pytest.mark.parametrize("name", [name for name in ANSWERS if "slopes" in ANSWERS[name]])
def test_penalised_slopes_and_their_zeros_match_glmnet(name):
    assert_allclose(fit_as_r_did(ANSWERS[name]).coef_.ravel(), ANSWERS[name]["slopes"], rtol=1e-5)


def fit_case(case, **options):
    linear = case.get("kind") == "ols" or case.get("family") == "gaussian"
    return sw.fit(
        shared("reference") / case["file"],
        case["target"],
        model="linear" if linear else None,
        features=case["columns"],
        categorical=list(case.get("levels", [])),
        terms=case.get("interactions"),
        weights=case.get("weights"),
        positive=case.get("positive"),
        missing="drop",
        folds=0,
        **options,
    )


@pytest.mark.filterwarnings("ignore:.*target away")
@pytest.mark.parametrize("case", shared_cases("reference/answers.json", "models"))
def test_models_match_r(case):
    if case["kind"] == "penalized":
        model = fit_case(case, alpha=case["lambda"], l1_ratio=case["alpha"])
        found, wanted = np.atleast_2d(model.coef_), np.atleast_2d(case["coef"])
        assert_allclose(found, wanted[:, 1:], rtol=1e-6, atol=0)  # and so the same zeros
        intercepts = np.atleast_1d(model.intercept_) - wanted[:, 0]
        assert_allclose(intercepts - (intercepts.mean() if len(wanted) > 1 else 0), 0, atol=1e-6)
        assert model.result_.history[-1] == pytest.approx(case["objective_value"], rel=1e-10)
        assert set(column(model.summary().to_dict(), "p_value")) == {None}
        return
    summary = fit_case(case, firth=case["kind"] == "firth", errors="classic").summary().to_dict()
    assert summary["rows"] == case["n"]
    assert column(summary, "term")[: len(case["terms"])] == case["terms"]
    for theirs, ours in KEYS.items():
        if theirs in case:
            assert_allclose(column(summary, ours), np.ravel(case[theirs]), rtol=1e-6)
    for theirs, ours in FIGURES.items():
        if theirs in case:
            assert summary["statistics"][ours] == pytest.approx(case[theirs], rel=1e-6)
    if "f" in case:
        assert summary["statistics"]["overall"]["statistic"] == pytest.approx(case["f"], rel=1e-6)
    for errors in ("hc0", "hc1", "hc3"):
        if f"se_{errors}" in case:
            robust = fit_case(case, errors=errors).summary().to_dict()
            assert_allclose(column(robust, "std_error"), case[f"se_{errors}"], rtol=1e-6)


@pytest.mark.filterwarnings("ignore:.*target away")
@pytest.mark.parametrize(
    "case", shared_cases("reference/answers.json", "separation_by_linear_programming")
)
def test_separation_verdicts(case):
    model = fit_case(case)
    assert bool(notes(model, "separation")) == (case["separation"] != "none")
    if case["separation"] == "quasi-complete":
        assert [p is None for p in column(model.summary().to_dict(), "p_value")] == [
            False,
            True,
            False,
            False,
        ]


def digits(found, wanted):
    return -np.log10(np.max(np.abs(np.subtract(found, wanted)) / np.abs(wanted)) + 1e-16)


def nist_design(case):
    rows = np.loadtxt(NIST / case["file"], delimiter=",", skiprows=1)
    y, X = rows[:, 0], rows[:, 1:]
    return (X ** np.arange(1, case["polynomial_degree"] + 1) if X.shape[1] == 1 else X), y


@pytest.mark.parametrize("name", CERTIFIED)
def test_nist_digits(name):
    case = CERTIFIED[name]
    model = sw.LinearRegression(fit_intercept=case["intercept"]).fit(*nist_design(case))
    summary = model.summary().to_dict()
    assert model.result_.converged
    assert digits(column(summary, "estimate"), case["coef"]) >= (7 if name == "Filip" else 12)
    if case["residual_sd"]:
        assert digits(column(summary, "std_error"), case["sd"]) >= 6


@pytest.mark.parametrize("name", ["Filip", "Wampler5", "Longley"])
def test_nist_digits_survive_many_rows(name):
    X, y = nist_design(CERTIFIED[name])
    repeats = 250_000 // len(y)
    model = sw.LinearRegression().fit(np.tile(X, (repeats, 1)), np.tile(y, repeats))
    assert digits([model.intercept_, *model.coef_], CERTIFIED[name]["coef"]) >= (
        7 if name == "Filip" else 10
    )


def test_filip_from_the_command(cli):
    summary = cli("fit", NIST / "Filip.csv", "--target", "y", "--degree", 10, "--json").json
    assert re.fullmatch(r"x\^10", column(summary, "term")[-1])
    assert digits(column(summary, "estimate"), CERTIFIED["Filip"]["coef"]) >= 7
