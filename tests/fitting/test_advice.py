"""Whatever a note, a warning or a refusal suggests is accepted beside the options given, and helps.

The advice is read from the messages, as a user would read it.
"""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import notes

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")

SETTING = re.compile(
    r'(?<!prior \()\b(alpha|l1_ratio|flexible|firth|solver)=("\w+"|True|\d+\.?\d*)'
)
BESIDE = {
    "nothing": {},
    "a formula": {"formula": True},
    "absorb": {"absorb": "shop"},
    "cluster": {"cluster": "shop"},
    "weights": {"weights": "w"},
    "an offset": {"offset": "o"},
    "robust errors": {"errors": "hc1"},
    "margins": {"margins": True},
    "no intercept": {"fit_intercept": False},
    "minmax": {"scale": "minmax"},
    "descent": {"solver": sw.GradientDescent(0.3, epochs=100, warn=False)},
}


def suggested(message):
    options = {name: ast.literal_eval(value) for name, value in SETTING.findall(message)}
    return options | dict(re.findall(r"--(model) ([\w-]+)", message))


def table(rows, columns, outcome, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    frame["y"] = outcome(rng, frame)
    shop = [f"s{at % 4}" for at in range(rows)]
    return frame.assign(shop=shop, w=rng.uniform(1, 2, rows), o=rng.normal(size=rows) / 10)


def fit(frame, formula=False, **options):
    columns = [name for name in frame if name.startswith("x")]
    if formula:
        return sw.fit(frame, f"y ~ {' + '.join(columns)}", **options)
    return sw.fit(frame, "y", features=columns, **options)


def held_out_loss(model):
    figures = model.summary().to_dict()["held_out"]
    return figures.get("log_loss") or figures.get("mean_deviance") or figures["rmse"]


OUTCOMES = {
    "linear": lambda rng, eta: eta + rng.normal(size=len(eta)),
    "huber": lambda rng, eta: eta + rng.normal(size=len(eta)),
    "logistic": lambda rng, eta: eta + rng.logistic(size=len(eta)) > 0.5,
    "probit": lambda rng, eta: eta + rng.normal(size=len(eta)) > 0.5,
    "softmax": lambda rng, eta: np.digitize(eta + rng.logistic(size=len(eta)), [-0.5, 1]),
    "ordinal": lambda rng, eta: np.digitize(eta + rng.logistic(size=len(eta)), [-0.5, 1]),
    "poisson": lambda rng, eta: rng.poisson(np.exp(1 + np.tanh(eta / 2))),
    "negative-binomial": lambda rng, eta: rng.geometric(1 / (1 + np.exp(2 * np.tanh(eta / 2)))),
    "gamma": lambda rng, eta: np.exp(np.tanh(eta / 2)) * rng.gamma(4, size=len(eta)),
    "tweedie": lambda rng, eta: np.exp(np.tanh(eta / 2)) * rng.gamma(4, size=len(eta)),
}
CASES = [
    *(pytest.param("linear", given, id=name) for name, given in BESIDE.items()),
    *(pytest.param(model, {}, id=model) for model in OUTCOMES if model != "linear"),
]


@pytest.mark.parametrize(("model", "given"), CASES)
def test_a_penalty_cures_overfitting(model, given):
    frame = table(
        60, 9 if model == "softmax" else 16, lambda rng, t: OUTCOMES[model](rng, t.x0 / 2)
    )
    options = {"model": model, "folds": 3, **given}
    first = fit(frame, **options | ({} if "solver" in given else {"alpha": 0}))  # or it is shrunk
    said = notes(first, "overfit")
    assert bool(said) == ("absorb" not in given)
    advice = suggested(said)
    refusing = {"absorb", "errors", "margins", "solver"}
    assert advice == ({} if refusing & set(given) else {"alpha": "cv"})
    if advice:
        assert held_out_loss(fit(frame, **options | advice)) < held_out_loss(first)
    elif said:
        with pytest.raises(sw.InputError):
            fit(frame, **options, alpha="cv")


@pytest.mark.parametrize(("model", "given"), CASES)
def test_a_curve_is_learned_one_way_or_another(model, given):
    frame = table(800, 2, lambda rng, t: OUTCOMES[model](rng, 1.5 * t.x0**2 - 1.5 + t.x1))
    options = {"model": model, "folds": 2, **given}
    first = fit(frame, **options)
    if not (said := notes(first, "curved")):
        assert {"absorb", "cluster", "solver"} & set(given)  # these are not tested for curves
    elif "spline(x0, 4)" in said:
        cured = sw.fit(frame, "y ~ spline(x0, 4) + x1", folds=2)
    else:
        cured = fit(frame, **options | ({"terms": "x0^2"} if "x0^2" in said else suggested(said)))
    assert not said or held_out_loss(cured) < held_out_loss(first)


@pytest.mark.parametrize("model", ["logistic", "probit"])
@pytest.mark.parametrize("given", BESIDE.values(), ids=BESIDE)
def test_separation_is_cured_by_each_thing_that_is_suggested(model, given):
    frame = table(120, 2, lambda rng, t: OUTCOMES[model](rng, t.x0))
    frame["x1"] = 1.0 * (frame.y & (frame.x1 > 0.5))
    options = {"model": model, "folds": 0, **given}
    said = notes(fit(frame, **options), "separation")
    if "solver" not in given:
        with pytest.raises(sw.SeparationError) as refusal:
            fit(frame, **options, alpha=0)
        said += f" {refusal.value}"
        assert 'alpha="auto"' in said
    has_firth = model == "logistic" and "solver" not in given
    assert ("firth=True" in said) == has_firth
    for name, value in SETTING.findall(said):
        cured = fit(frame, **options | {name: ast.literal_eval(value)})
        assert np.abs(cured.coef_).max() < 20 and cured.result_.converged


def test_firth_is_not_suggested_beside_a_smooth():
    frame = table(120, 2, lambda rng, t: OUTCOMES["logistic"](rng, t.x0))
    frame["x1"] = 1.0 * (frame.y & (frame.x1 > 0.5))
    said = notes(sw.fit(frame, "y ~ smooth(x0) + x1", folds=0), "separation")
    assert said and not suggested(said)


def test_firth_lessens_the_bias_of_few_events():
    frame = table(150, 25, lambda rng, t: t.sum(axis=1) * 0.4 + rng.logistic(size=150) > 0)
    first = fit(frame, folds=0)
    cured = fit(frame, folds=0, **suggested(notes(first, "few_events")))
    assert abs(cured.coef_.mean() - 0.4) < abs(first.coef_.mean() - 0.4)
    assert not notes(cured, "few_events")


@pytest.mark.parametrize(
    "given",
    [{}, {"formula": True}, {"offset": "o"}, {"exposure": "w"}, {"errors": "quasi"}],
    ids=str,
)
def test_another_model_of_counts_fits_better(given):
    frame = table(300, 1, lambda rng, t: OUTCOMES["negative-binomial"](rng, 2 + t.x0))
    first = fit(frame, model="poisson", folds=0, **given)
    advice = suggested(notes(first, "dispersion"))
    assert bool(advice) == ("errors" not in given)
    if advice:
        assert not notes(fit(frame, folds=0, **given | advice), "dispersion")


@pytest.mark.parametrize("given", [{}, {"formula": True}, {"offset": "o"}], ids=str)
def test_softmax_fits_odds_that_are_not_proportional(given):
    frame = table(
        400, 1, lambda rng, t: (rng.random(400) < 0.6) * (1 + (t.x0 + rng.normal(size=400) > 0))
    )
    first = fit(frame, model="ordinal", **given)
    said = notes(first, "proportional_odds")
    assert said and bool(suggested(said)) == ("offset" not in given)
    if advice := suggested(said):
        assert held_out_loss(fit(frame, **given | advice)) < held_out_loss(first)


@pytest.mark.parametrize("knots", [6, 10])
def test_a_cramped_smooth_is_given_more_knots(knots):
    frame = table(500, 1, lambda rng, t: np.sin(0.3 * knots * t.x0) + rng.normal(size=500) / 20)
    first = sw.fit(frame, f"y ~ smooth(x0, {knots})", folds=0)
    (more,) = re.findall(r"k=\d+", notes(first, "smooth"))
    cured = sw.fit(frame, f"y ~ smooth(x0, {more})", folds=0)
    assert cured.score(frame) > first.score(frame)


def test_a_column_of_few_values_can_use_no_more_knots():
    frame = table(500, 1, lambda rng, t: rng.normal(size=500) / 20)
    frame["x0"] = np.arange(500) % 7
    assert not notes(sw.fit(frame.assign(y=frame.y + frame.x0 % 2), "y ~ smooth(x0)"), "smooth")


def test_the_lasso_finds_the_few_columns_that_matter():
    frame = table(60, 200, lambda rng, t: 2 * (t.x0 + t.x1 + t.x2) + rng.normal(size=60))
    first = fit(frame, folds=2)
    cured = fit(frame, folds=2, **suggested(notes(first, "shrunk")))
    assert held_out_loss(cured) < held_out_loss(first)


def test_the_exact_solver_is_suggested_unless_it_would_refuse_the_start():
    frame = table(100, 2, lambda rng, t: t.x0 + rng.normal(size=100))
    slow = {"solver": sw.GradientDescent(0.001, epochs=3), "folds": 0}
    first = fit(frame, **slow)
    assert fit(frame, **slow | suggested(notes(first, "convergence"))).result_.converged
    said = notes(fit(frame, **slow, start=first), "convergence")
    assert said and not suggested(said)


@pytest.mark.parametrize("given", BESIDE.values(), ids=BESIDE)
def test_a_refusal_suggests_a_penalty_only_where_one_is_taken(given):
    frame = table(60, 3, lambda rng, t: t.x0 + rng.normal(size=60))
    with pytest.raises(sw.InputError, match="l1_ratio") as refusal:
        fit(frame, l1_ratio=1, folds=0, **given)
    if "solver" not in given and (advice := suggested(str(refusal.value))):
        assert fit(frame, l1_ratio=1, folds=0, **given | advice).alpha_ > 0
    else:
        assert "eave" in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "left_out"),
    [
        ({"alpha": 0.1}, ()),
        ({"alpha": "cv", "l1_ratio": 1, "cv_rule": "1se"}, ("l1_ratio", "cv_rule")),
        ({"flexible": True}, ("flexible",)),
        ({"solver": sw.GradientDescent(0.1)}, ()),
        ({"solver": sw.GradientDescent(0.1), "alpha": 0.1}, ()),
    ],
    ids=str,
)
def test_a_fit_without_errors_says_how_to_get_them(given, left_out):
    frame = table(100, 2, lambda rng, t: t.x0 + rng.normal(size=100))
    with pytest.raises(sw.InputError) as refusal:
        fit(frame, folds=0, **given).test("x0 = 0")
    said = str(refusal.value)
    assert tuple(re.findall("|".join(given), said.partition("without")[2])) == left_out
    kept = {name: value for name, value in given.items() if name not in left_out}
    assert "x0" in str(fit(frame, folds=0, **kept | suggested(said)).test("x0 = 0"))


def test_no_classical_fit_is_suggested_where_there_is_none():
    wide = table(20, 30, lambda rng, t: t.x0 + rng.normal(size=20))
    separated = table(50, 2, lambda rng, t: t.x0 > 0)
    words = pd.DataFrame({"x": ["a fine day", "a poor day out"] * 30, "y": np.arange(60) % 7 + 0.5})
    for model in (fit(wide, folds=0), fit(separated, folds=0), fit(words, text="x", folds=0)):
        assert model.summary().to_dict()["fit"] == "shrunk"
        assert "alpha=0 " not in re.sub(r"[.,]\s", " ", str(model.summary()))
        with pytest.raises(sw.InputError, match=r"are shrunk\.$"):
            model.test("x0 = 0")


def test_a_flexible_fit_is_not_suggested_for_a_sparse_matrix():
    X = np.random.default_rng(0).normal(size=(500, 2))
    for matrix in (X, sparse.csr_array(X)):
        said = notes(sw.LinearRegression().fit(matrix, X[:, 0] ** 2 + X[:, 1]), "curved")
        assert bool(suggested(said)) == (matrix is X)
