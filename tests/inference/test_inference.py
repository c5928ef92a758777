import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn import metrics
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import PENGUINS, notes, simulate, table_of

import slopewise as sw

KINDS = {
    "linear": sw.LinearRegression,
    "logistic": sw.LogisticRegression,
    "softmax": sw.LogisticRegression,
}


def column(model, key, **options):
    return np.array(
        [entry[key] for entry in model.summary(**options).to_dict()["coefficients"]], dtype=float
    )


def statistics(model):
    return model.summary().to_dict()["statistics"]


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover(kind):
    generator = np.random.default_rng(1)
    truth = np.array([[0.3, 0.8, -0.5], [-0.2, 0.0, 0.6]])[: 1 + (kind == "softmax")]
    covered = []
    for _ in range(300):
        X = generator.standard_normal((300, 2))
        scores = sm.add_constant(X) @ truth.T
        y = np.argmax(
            np.c_[np.zeros(300), scores] + generator.gumbel(size=(300, len(truth) + 1)), axis=1
        )
        model = KINDS[kind]().fit(
            X, scores[:, 0] + generator.standard_normal(300) if kind == "linear" else y
        )
        covered.append(
            (column(model, "ci_low") < truth.ravel()) & (truth.ravel() < column(model, "ci_high"))
        )
    assert 0.935 < np.mean(covered) < 0.965


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("errors", ["classic", "hc0", "hc1", "hc3"])
def test_counts_are_repeated_rows(kind, errors):
    X, y = simulate(kind, 120, 2)
    counts = np.random.default_rng(0).integers(0, 4, 120)
    weighted = KINDS[kind](errors=errors, weight_kind="counts").fit(X, y, counts)
    repeated = KINDS[kind](errors=errors).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(column(weighted, "p_value"), column(repeated, "p_value"), rtol=1e-7)
    assert statistics(weighted)["bic"] == pytest.approx(statistics(repeated)["bic"])
    assert "Weights are counts" in str(weighted.summary())
    precise = [
        column(
            KINDS[kind](errors=errors, weight_kind="precision").fit(X, y, counts * k), "std_error"
        )
        for k in (1, 50)
    ]
    assert_allclose(*precise, rtol=1e-7)


def test_logistic_with_an_offset_matches_statsmodels():
    X, y = simulate("logistic", 300, 3)
    offset, design = np.random.default_rng(0).normal(size=300), sm.add_constant(X)
    theirs = sm.GLM(y, design, sm.families.Binomial(), offset=offset).fit(tol=1e-13)
    ours = sw.LogisticRegression().fit(X, y, offset=offset)
    assert_allclose(
        np.c_[column(ours, "ci_low", level=0.8), column(ours, "ci_high", level=0.8)],
        theirs.conf_int(0.2),
    )
    assert_allclose(
        [statistics(ours)[key] for key in ("null_deviance", "bic")],
        [theirs.null_deviance, theirs.bic_llf],
    )
    low, high = ours.predict_interval(X, offset=offset)
    assert_allclose(
        np.c_[low[:, 1], high[:, 1]],
        theirs.get_prediction(design, offset=offset).conf_int(),
        rtol=1e-6,
    )
    distances = theirs.get_influence().cooks_distance[0]
    assert statistics(ours)["influential"][0]["row"] == distances.argmax() + 1
    assert statistics(ours)["influential"][0]["cooks_distance"] == pytest.approx(
        distances.max(), rel=1e-5
    )
    with pytest.raises(sw.InputError, match="offset"):
        ours.predict(X)


@pytest.mark.parametrize("errors", ["hc0", "cluster"])
def test_softmax_sandwiches(errors):
    X, y = simulate("softmax", 400, 2)
    groups, oracle = np.arange(400) % 40, sm.MNLogit(y, sm.add_constant(X))
    params = oracle.fit(disp=0).params.ravel("F")
    scores, bread = oracle.score_obs(params), np.linalg.inv(oracle.hessian(params))
    if errors == "cluster":
        scores = pd.DataFrame(scores).groupby(groups).sum().to_numpy() * np.sqrt(40 / 39)
    ours = sw.LogisticRegression(errors="hc0").fit(
        X, y, clusters=groups if errors == "cluster" else None
    )
    assert_allclose(
        column(ours, "std_error"), np.sqrt(np.diag(bread @ scores.T @ scores @ bread)), rtol=1e-6
    )


def test_softmax_of_two_classes_is_logistic():
    X, y = simulate("logistic", 100, 2)
    frame = {"a": X[:, 0], "b": X[:, 1], "y": y}
    one, two = (sw.fit(frame, model=model, errors="hc3") for model in ("logistic", "softmax"))
    assert_allclose(column(two, "std_error"), column(one, "std_error"))
    assert_allclose(two.predict_interval(frame), one.predict_interval(frame))
    assert_allclose(
        *([row["cooks_distance"] for row in statistics(m)["influential"]] for m in (one, two))
    )


def test_linear_tests_and_intervals_from_the_saved_file(cli):
    frame = pd.read_csv(PENGUINS).dropna()
    frame.to_csv("p.csv", index=False)
    summary = cli(
        "fit",
        "p.csv",
        "--target",
        "body_mass_g",
        "--features",
        "island,year,bill_depth_mm",
        "--errors=classic",
        "-o",
        "m.json",
        "--json",
    ).json
    theirs = sm.OLS.from_formula("body_mass_g ~ island + year + bill_depth_mm", frame).fit()
    joint = sm.stats.anova_lm(theirs, typ=2).loc["island"]
    assert_allclose(
        [summary["statistics"]["joint"][0][key] for key in ("statistic", "p_value")],
        [joint["F"], joint["PR(>F)"]],
    )
    assert_allclose(
        [e["vif"] for e in summary["coefficients"][1:]],
        [variance_inflation_factor(theirs.model.exog, j) for j in range(1, 5)],
        rtol=1e-6,
    )
    assert summary["statistics"]["influential"][0]["cooks_distance"] == pytest.approx(
        theirs.get_influence().cooks_distance[0].max()
    )
    cli("predict", "m.json", "p.csv", "--interval", "--level", 0.9, "-o", "out.csv")
    wanted = theirs.get_prediction(frame).summary_frame(0.1).drop(columns="mean_se")
    assert_allclose(pd.read_csv("out.csv"), wanted, rtol=1e-8)


def test_firth_profile_intervals():
    X, y = np.c_[[0, 0, 0, 1, 1, 1, 1, 2, 2, 3.0]], np.array([0, 1, 0, 0, 1, 1, 1, 1, 1, 1])
    design, model = sm.add_constant(X), sw.LogisticRegression(firth=True).fit(X, y)

    def likelihood(params):
        p = special.expit(design @ params)
        return (
            stats.bernoulli.logpmf(y, p).sum()
            + 0.5 * np.linalg.slogdet((design.T * p * (1 - p)) @ design)[1]
        )

    def deviance(at, value):
        best = optimize.minimize_scalar(
            lambda other: -likelihood(np.insert([other], at, value)), bounds=(-9, 9)
        )
        return 2 * (likelihood(column(model, "estimate")) + best.fun)

    for at in range(2):
        assert_allclose(
            [deviance(at, column(model, end)[at]) for end in ("ci_low", "ci_high")],
            stats.chi2.ppf(0.95, 1),
            rtol=1e-6,
        )
        assert column(model, "p_value")[at] == pytest.approx(
            stats.chi2.sf(deviance(at, 0.0), 1), rel=1e-5
        )


def separated_by_linear_programming(X, y):
    design, classes = sm.add_constant(X, has_constant="add"), y.max() + 1
    lines = [
        np.outer(np.eye(classes)[own] - np.eye(classes)[other], row).ravel()
        for row, own in zip(design, y, strict=True)
        for other in range(classes)
        if other != own
    ]
    lines = np.array(lines)
    return (
        optimize.linprog(-lines.sum(axis=0), -lines, np.zeros(len(lines)), bounds=(-1, 1)).fun
        < -1e-6
    )


@pytest.mark.parametrize("seed", range(300))
def test_separation_agrees_with_a_linear_programme(seed):
    generator = np.random.default_rng(seed)
    rows, columns, classes = (
        generator.integers(12, 90),
        generator.integers(1, 6),
        generator.integers(2, 5),
    )
    X, y = simulate("softmax", rows, columns, seed, classes, strength=generator.choice([1, 3, 10]))
    X = [X, X.round(), np.c_[X, generator.random(rows) < 0.1]][seed % 3]
    y = np.unique(y, return_inverse=True)[1]
    y[:2] = y[:2] if y.any() else (0, 1)
    model = sw.LogisticRegression().fit(X * 10.0 ** generator.integers(-3, 4, X.shape[1]), y)
    assert bool(notes(model, "separation")) == separated_by_linear_programming(X, y)
    assert model.result_.converged


def test_a_strong_but_finite_effect_is_no_separation():
    x = np.linspace(-1, 1, 20_001)
    y = x > 0
    y[[10_000, 10_001]] = True, False
    model = sw.LogisticRegression().fit(x[:, None], y)
    assert not notes(model, "separation") and model.coef_[0, 0] > 5000


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_separated_level_is_named_and_the_rest_stay_free(level):
    X, y = simulate("logistic", 300, 1)
    frame = pd.DataFrame({"x": X[:, 0], "g": np.tile(list("abc"), 100), "y": y})
    frame.loc[frame.g == level, "y"] = 0
    model, rest = sw.fit(frame), sw.fit(frame[frame.g != level])
    assert f"g={level} has no rows of class 1" in notes(model, "separation")
    assert table_of(model)["g=c"]["p_value"] is None
    assert (table_of(model)["intercept"]["p_value"] is None) == (level == "a")
    assert table_of(model)["x"]["estimate"] == pytest.approx(
        table_of(rest)["x"]["estimate"], abs=0.01
    )
    assert table_of(model)["x"]["std_error"] == pytest.approx(
        table_of(rest)["x"]["std_error"], rel=0.05
    )


def test_columns_with_one_cause_share_a_note():
    a = np.array([0.1, 0.2, 0.3, 0.4, 0.7])
    model = sw.LinearRegression().fit(np.c_[a, a + 2, 3 * a], [1, 3, 2, 5, 4])
    assert notes(model, "redundant").startswith("x2 and x3 are redundant: each follows from x1.")


def test_nested_categories_are_redundant():
    frame = pd.DataFrame(
        {"town": list("abcd") * 9, "land": list("ppqq") * 9, "y": np.arange(36.0) % 7 + 0.5}
    )
    assert "land=q is redundant: it follows from town=c and town=d" in notes(
        sw.fit(frame), "redundant"
    )


def test_few_events_and_skipping_the_cost():
    X, y = simulate("logistic", 100, 15, strength=2)
    assert "With 15 terms" in notes(sw.LogisticRegression(alpha=0).fit(X, y), "few_events")
    assert statistics(sw.LogisticRegression(errors=None).fit(X, y)) is None


def test_class_weights_and_thresholds():
    X, y = simulate("logistic", 3000, 2)
    y = y * (np.arange(3000) % 5 == 0)
    weights = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
    balanced = sw.LogisticRegression(class_weight="balanced").fit(X, y)
    plain = sw.LogisticRegression(errors="hc0", weight_kind="precision").fit(X, y, weights)
    assert_allclose(column(balanced, "ci_low"), column(plain, "ci_low"))
    tuned = sw.LogisticRegression(threshold="f1").fit(X, y)
    assert (tuned.predict(X) == (tuned.predict_proba(X)[:, 1] > tuned.threshold_)).all()
    best = max(
        metrics.f1_score(y, tuned.predict_proba(X)[:, 1] > cut)
        for cut in np.linspace(0.02, 0.5, 25)
    )
    assert metrics.f1_score(y, tuned.predict(X)) > best - 0.02 > 0.1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("binned", [False, True])
def test_metrics_match_scikit_learn(kind, binned, monkeypatch):
    if binned:
        monkeypatch.setattr("slopewise.inference.metrics.ranking._EXACT_UP_TO", 0)
    X, y = simulate(kind, 500, 2)
    X, weights = X.round(), np.random.default_rng(0).random(500)
    model, by = KINDS[kind]().fit(X, y), {"sample_weight": weights}
    found, predicted = model.evaluate(X, y, weights), model.predict(X)
    if kind == "linear":
        wanted = {
            "r2": metrics.r2_score,
            "rmse": metrics.root_mean_squared_error,
            "mae": metrics.mean_absolute_error,
        }
        assert_allclose(
            [found[key] for key in wanted], [score(y, predicted, **by) for score in wanted.values()]
        )
        return
    p = model.predict_proba(X)[:, 1 if kind == "logistic" else slice(None)]
    wanted = [
        metrics.accuracy_score(y, predicted, **by),
        metrics.log_loss(y, p, **by),
        metrics.brier_score_loss(y, p, **by),
        metrics.roc_auc_score(y, p, multi_class="ovr", **by),
    ]
    assert_allclose(
        [found[key] for key in ("accuracy", "log_loss", "brier", "auc")],
        wanted,
        rtol=1e-4 if binned else 1e-10,
    )
    assert_allclose(found["confusion"], metrics.confusion_matrix(y, predicted, **by))
    by_class = [
        [one[key] for one in found["per_class"]] for key in ("precision", "recall", "f1", "support")
    ]
    assert_allclose(by_class, metrics.precision_recall_fscore_support(y, predicted, **by))
