"""Counts, skewed amounts, trials, ordered classes and noisy rows: what R's answers do not show."""

import doctest

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import linear_model, metrics
from sklearn.utils.estimator_checks import check_estimator
from support import ROOT, column, notes

import slopewise as sw
from slopewise.estimators import generalised
from slopewise.families import FAMILIES, fitted_rows
from slopewise.families.fitted_rows import FittedRows, Rows
from slopewise.families.links import ProbitLink

FILE = ROOT / "tests" / "fixtures" / "families" / "rows.csv"
ROWS = pd.read_csv(FILE)
X = ROWS[["x", "age"]].to_numpy()
ORDER = "grade=poor<fair<good<great"
FITS = {
    "poisson": {"target": "claims", "exposure": "years", "offset": "shift"},
    "negative-binomial": {"target": "claims", "model": "negative-binomial", "exposure": "years"},
    "gamma": {"target": "cost", "model": "gamma"},
    "tweedie": {"target": "paid", "power": 1.3},
    "probit": {"target": "bought", "model": "probit"},
    "binomial": {"target": "clumped", "trials": "trials", "weights": "times"},
    "ordinal": {"target": "grade", "order": ORDER},
    "huber": {"target": "noisy", "model": "huber"},
}
every_fit = pytest.mark.parametrize("name", FITS)


def fit(name, rows=ROWS, **options):
    return sw.fit(rows, **{"features": "x,age,town", "folds": 0} | FITS[name] | options)


def figures(model):
    summary = model.summary().to_dict()
    own = [*summary["parameters"].values(), summary["statistics"]["aic"] or 0]
    terms = [one for one in summary["coefficients"] if one["status"] != "gap"]
    return [one[key] for key in ("estimate", "std_error") for one in terms] + own


@pytest.mark.parametrize("name", ["negative-binomial", "binomial", "ordinal", "huber"])
def test_every_route_gives_the_same_statistics(name):
    wanted = figures(fit(name))
    assert_allclose(figures(fit(name, FILE, memory="100kB")), wanted, rtol=1e-6)
    assert_allclose(figures(fit(name, dd.from_pandas(ROWS, npartitions=2))), wanted, rtol=1e-6)


@every_fit
def test_gaps_folds_and_evaluation(name, tmp_path):
    rows = ROWS.assign(x=ROWS.x.mask(ROWS.index % 10 == 0))
    model = fit(name, rows, folds=3)
    assert_allclose(figures(model), figures(fit(name, rows.dropna())), rtol=1e-6)
    summary = model.summary().to_dict()
    key = next(x for x in ("mean_deviance", "log_loss", "mae") if x in summary["train"])
    assert summary["held_out"]["rows"] == len(rows)
    assert summary["held_out"][key] == pytest.approx(summary["train"][key], rel=0.2)
    model.save(tmp_path / "m.json")
    assert sw.load(tmp_path / "m.json").evaluate(rows.dropna())[key] == pytest.approx(
        summary["train"][key]
    )


@pytest.mark.parametrize("name", ["binomial", "ordinal"])
def test_the_report(name, tmp_path):
    fit(name, folds=2).report(tmp_path / "r.html")
    wanted = "Thresholds" if name == "ordinal" else "Deviance explained"
    assert wanted in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("name", ["poisson", "binomial"])
def test_exports_read_the_exposure_and_need_no_trials(name, engine):
    model, rows = fit(name), ROWS[:20].drop(columns="trials")
    engine.check(model, rows)


@pytest.mark.parametrize("name", ["negative-binomial", "ordinal", "huber"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_penalised_fit_settles_the_familys_own_parameters(name, l1_ratio):
    model = fit(name, features="x,age", alpha=0.05, l1_ratio=l1_ratio)
    scores, y = np.ravel(model.intercept_) + X @ np.ravel(model.coef_), ROWS[FITS[name]["target"]]
    if name == "huber":
        assert model.scale_ == pytest.approx(np.median(abs(y - scores)) / 0.6745, rel=1e-3)
        return
    if name == "ordinal":
        codes, best = y.map(list(model.classes_).index), model.thresholds_ + model.intercept_

        def likelihood(cuts):
            edges = np.r_[-np.inf, cuts, np.inf]
            upper, lower = (special.expit(edges[codes + x] - scores) for x in (1, 0))
            return np.log(upper - lower).sum()
    else:
        means, best = np.exp(scores) * ROWS.years, np.array([model.theta_])

        def likelihood(theta):
            return stats.nbinom.logpmf(y, theta, theta / (theta + means.to_numpy())).sum()

    for step in np.vstack([np.eye(len(best)), -np.eye(len(best))]) * 2e-3:
        assert likelihood(best + step) < likelihood(best)


@every_fit
@pytest.mark.parametrize("options", [{"alpha": "cv", "cv": 2}, {"flexible": True}], ids=str)
def test_tuned_and_flexible_fits_come_near_the_true_model(name, options):
    model, plain = fit(name, weights=None, **options), fit(name, weights=None)
    answer = "predict_proba" if hasattr(model, "classes_") else "predict"
    found, wanted = (getattr(one, answer)(ROWS).ravel() for one in (model, plain))
    assert model.result_.converged and metrics.r2_score(wanted, found) > 0.75


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_a_ridge_and_the_score_are_scikit_learns(power):
    kinds = {1: sw.PoissonRegression, 1.5: sw.TweedieRegression, 2: sw.GammaRegression}
    ours = kinds[power](0.1, scale="none").fit(X, ROWS.cost)
    theirs = linear_model.TweedieRegressor(
        power=power, alpha=0.1, solver="newton-cholesky", tol=1e-10
    ).fit(X, ROWS.cost)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-6)
    assert ours.score(X, ROWS.cost) == pytest.approx(theirs.score(X, ROWS.cost))


def test_estimators_take_exposure_and_trials():
    rate = sw.PoissonRegression().fit(X, ROWS.visits, exposure=ROWS.years)
    table = sw.fit(ROWS, "visits", features="x,age", exposure="years", folds=0)
    assert_allclose(rate.predict(X, exposure=ROWS.years), table.predict(ROWS))
    assert_allclose(rate.predict(X, exposure=1) * ROWS.years, table.predict(ROWS))
    assert rate.score(X, ROWS.visits, exposure=ROWS.years) == pytest.approx(table.score(ROWS))
    with pytest.raises(sw.InputError, match="pass offset or exposure"):
        rate.predict(X)
    counts = np.r_[ROWS.successes, ROWS.trials - ROWS.successes]
    for kind in (sw.LogisticRegression, sw.ProbitRegression):
        grouped = kind().fit(X, ROWS.successes, trials=ROWS.trials)
        single = kind().fit(np.vstack([X, X]), np.repeat([1, 0], len(X)), counts)
        assert_allclose(grouped.predict_proba(X), single.predict_proba(X), rtol=1e-7)
        assert_allclose(grouped.predict(X), single.predict_proba(X)[:, 1], rtol=1e-7)
        assert 0 < grouped.score(X, ROWS.successes, trials=ROWS.trials) < 1


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("poisson", "claims", -1, "zero or more"),
        ("poisson", "years", 0, "exposure"),
        ("negative-binomial", "claims", -2, "zero or more"),
        ("gamma", "cost", 0, "above zero"),
        ("tweedie", "paid", -0.5, "zero or more"),
        ("binomial", "clumped", 13, "more than the number of trials"),
        ("binomial", "clumped", 0.5, "whole number of successes"),
        ("binomial", "trials", -3, "whole number of trials"),
    ],
)
def test_a_value_out_of_range_is_named_with_its_line(name, place, value, message, tmp_path):
    ROWS.assign(**{place: ROWS[place].mask(ROWS.index == 7, value)}).to_csv(
        tmp_path / "t.csv", index=False
    )
    for action in (lambda path: fit(name, path), fit(name).evaluate):
        with pytest.raises(sw.InputError, match=message) as raised:
            action(tmp_path / "t.csv")
        assert (raised.value.column, raised.value.place) == (place, "line 9")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("huber", {"exposure": "years"}, "exposure needs"),
        ("gamma", {"trials": "trials"}, "trials needs"),
        ("gamma", {"power": 1.5}, "power needs"),
        ("tweedie", {"power": 2}, "between 1 and 2"),
        ("gamma", {"target": "cost,years"}, "one target"),
        ("ordinal", {"order": None, "model": "ordinal"}, "no known order"),
        ("ordinal", {"order": "grade=poor<fair<great"}, "leaves out 'good'"),
        ("ordinal", {"order": "poor<fair"}, "--order takes"),
        ("ordinal", {"fit_intercept": False}, "intercept"),
        ("ordinal", {"errors": "hc3"}, "hc3"),
        ("huber", {"solver": sw.GradientDescent()}, "descent"),
        ("huber", {"weights": "times", "weight_kind": "precision"}, "precision"),
        ("probit", {"errors": "quasi"}, "quasi"),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(sw.InputError, match=message):
        fit(name, **options)


def test_every_way_to_give_an_order():
    grades, wanted = ["poor", "fair", "good", "great"], fit("ordinal", features="x,age")
    declared = pd.Series(pd.Categorical(ROWS.grade, grades, ordered=True))
    enum, numbers = pl.Series("grade", list(ROWS.grade), pl.Enum(grades)), declared.cat.codes * 5
    plain = {"features": "x,age", "model": "ordinal", "order": None}
    models = [
        fit("ordinal", features="x,age", order={"grade": [*map(str.upper, grades), "unused"]}),
        fit("ordinal", ROWS.assign(grade=declared), **plain),
        fit("ordinal", ROWS.assign(grade=numbers), **plain),
        fit("ordinal", pl.from_pandas(ROWS[["x", "age"]]).with_columns(enum), **plain),
        sw.OrdinalRegression(order=grades).fit(X, ROWS.grade),
        *(sw.OrdinalRegression().fit(X, y) for y in (declared, enum, numbers)),
    ]
    for model in models:
        assert_allclose(model.thresholds_, wanted.thresholds_, rtol=1e-7)
    with pytest.raises(sw.InputError, match="no known order"):
        fit("ordinal", ROWS.assign(grade=ROWS.grade.astype("category")), **plain)
    both = fit("ordinal", order=f"{ORDER},town=Rome<Oslo<Bern")
    assert both.terms_ == ["x", "age", "town=Oslo", "town=Bern"]


@pytest.mark.parametrize("town", ["Bern", "Rome"])
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("poisson", 0, "has only zero counts"),
        ("negative-binomial", 0, "has only zero counts"),
        ("tweedie", 0, "has only zeros"),
        ("binomial", 0, "has only failures"),
        ("probit", 1, "has no rows of class 0"),
        ("ordinal", "great", "has only rows of the highest class"),
    ],
)
def test_a_level_at_an_end_is_named_and_held(name, value, words, town):
    target = FITS[name]["target"]
    rows = ROWS.assign(**{target: ROWS[target].mask(ROWS.town == town, value)})
    model, without = fit(name, rows), fit(name, rows[rows.town != town])
    assert f"town={town} {words}" in notes(model, "separation")
    assert_allclose(np.ravel(model.coef_)[:2], np.ravel(without.coef_)[:2], rtol=0.15)
    assert model.summary().to_dict()["coefficients"][-1]["p_value"] is None
    with pytest.raises(sw.SeparationError):
        fit(name, rows, alpha=0)


@pytest.mark.parametrize("x", [[0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 4, 5, 6, 7, 8]])
def test_ordered_classes_that_the_terms_set_apart(x):
    x, y = np.tile(x, 5)[:, None], np.tile([1, 1, 2, 2, 3, 3, 4, 4], 5)
    model = sw.OrdinalRegression().fit(x, y)
    assert notes(model, "separation") and model.summary().to_dict()["statistics"] is None
    assert ((model.predict(x) > 2) == (y > 2)).all()
    with pytest.raises(sw.SeparationError):
        sw.OrdinalRegression(0).fit(x, y)


@pytest.mark.parametrize("name", ["overdispersed", "negative binomial", "clumped", "huber"])
def test_a_shrunk_fit_of_more_terms_than_rows_does_not_fit_the_noise(name):
    (kind, draw), generator = DRAWS[name], np.random.default_rng(0)
    X = generator.normal(size=(200, 300))
    slopes = generator.normal(size=300) / 20
    model = kind().fit(X, draw(generator, X @ slopes), trials=20 if name == "clumped" else None)
    assert np.linalg.norm(model.coef_ - slopes) < 1.02 * np.linalg.norm(slopes)


def test_missing_trials_are_a_gap():
    rows = ROWS.assign(trials=ROWS.trials.mask(ROWS.index == 3))
    assert figures(fit("binomial", rows, missing="drop")) == figures(fit("binomial", rows.dropna()))
    with pytest.raises(sw.InputError, match="no value in column 'trials'"):
        fit("binomial", rows)


def test_counts_without_excess_variance_or_without_any():
    y = np.random.default_rng(0).binomial(6, special.expit(ROWS.x))
    model = sw.NegativeBinomialRegression().fit(X, y)
    assert_allclose(figures(model)[:6], figures(sw.PoissonRegression().fit(X, y))[:6], rtol=1e-8)
    assert "no more than Poisson" in notes(model, "dispersion")
    with pytest.raises(sw.InputError, match="only zero counts"):
        sw.PoissonRegression().fit(X, 0 * y)


def test_overdispersion_is_noted_whatever_the_errors():
    assert not notes(fit("poisson", target="visits", offset=None), "dispersion")
    assert "allow for that" in notes(fit("poisson"), "dispersion")
    assert "may be false" in notes(fit("poisson", errors="classic"), "overdispersion")
    assert "not all whole" in notes(fit("poisson", target="cost"), "dispersion")


def test_huber_withstands_wild_targets_and_exact_rows():
    wild = ROWS.assign(noisy=ROWS.noisy.mask(ROWS.index % 30 == 0, 1e12))
    tame = ROWS.assign(noisy=ROWS.noisy.mask(ROWS.index % 30 == 0, 1e3))
    assert_allclose(figures(fit("huber", wild)), figures(fit("huber", tame)), rtol=1e-5)
    model = sw.HuberRegression().fit(X, np.where(ROWS.index % 10, 1 + X @ [2, 3], 0))
    assert_allclose(model.coef_, [2, 3], rtol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_median_is_exact_however_few_rows_are_gathered(seed, monkeypatch):
    generator = np.random.default_rng(seed)
    values = np.abs(generator.standard_cauchy(40 + seed)).round([0, 1, 12][seed % 3])
    weights = generator.integers(1, 2 + seed % 4, len(values))
    parts = [Rows(values[at::3], values[at::3], weights[at::3] * 1.0, 1.0) for at in range(3)]

    def total(term):
        first, *rest = map(term, parts)
        return sum(rest, first) if isinstance(first, list) else np.sum([first, *rest], axis=0)

    monkeypatch.setattr(fitted_rows, "_GATHERED", [0, 5][seed % 2])
    rows = FittedRows(total=total, rows=len(values), weight=weights.sum())
    assert rows.median(lambda rows: rows.scores) == np.median(np.repeat(values, weights))


def test_the_normal_distribution_function():
    scores = np.r_[np.linspace(-37, 37, 999), -np.geomspace(37, 1e100, 50)]
    assert_allclose(ProbitLink().log_mean(scores), special.log_ndtr(scores), rtol=1e-12)


@pytest.mark.parametrize("name", [name for name, kind in FAMILIES.items() if kind.row_loss])
def test_the_row_function_is_the_loss(name):
    family = FAMILIES[name]()
    targets = range(2 + family.response.is_ordered) if family.classifies else (0, 0.3, 1, 40)
    for target in filter(lambda y: family.is_valid(np.array(y)), map(float, targets)):
        scores = np.array([[-30, -2, 0, 0.4, 5, 30.0]])
        found = [family.row_loss(score, target, family.constants) for score in scores[0]]
        y = np.full_like(scores, target)
        wanted = np.vstack([*family.loss_and_slopes(scores, y), family.curvature(scores, y)])
        assert_allclose(np.transpose(found), wanted, rtol=1e-9, atol=1e-14)


def negative_binomial(generator, means, theta):
    return generator.negative_binomial(theta, theta / (theta + means))


def compound(generator, means):
    return generator.gamma(generator.poisson(means**0.5), means**0.5)


DRAWS = {
    "poisson": (sw.PoissonRegression, lambda g, s: g.poisson(np.exp(s))),
    "overdispersed": (sw.PoissonRegression, lambda g, s: negative_binomial(g, np.exp(s + 1), 1)),
    "negative binomial": (
        sw.NegativeBinomialRegression,
        lambda g, s: negative_binomial(g, np.exp(s + 1), 1),
    ),
    "gamma": (sw.GammaRegression, lambda g, s: g.gamma(2, np.exp(s))),
    "tweedie": (sw.TweedieRegression, lambda g, s: compound(g, np.exp(s))),
    "probit": (sw.ProbitRegression, lambda g, s: s > g.normal(size=len(s))),
    "clumped": (
        sw.LogisticRegression,
        lambda g, s: g.binomial(20, g.beta(4 * special.expit(s), 4 * special.expit(-s))),
    ),
    "ordinal": (sw.OrdinalRegression, lambda g, s: np.digitize(g.logistic(s), [-1, 0, 1.5])),
    "huber": (sw.HuberRegression, lambda g, s: s + g.standard_t(2, len(s))),
}


def simulated(name, runs, rows=200):
    """The true slopes, and the summary of each run."""
    (kind, draw), generator = DRAWS[name], np.random.default_rng(0)
    slopes, summaries = np.array([0.6, 0, -0.3, 0, 0]), []
    for _ in range(runs):
        X = generator.normal(size=(rows, len(slopes)))
        trials = 20 if name == "clumped" else None
        summaries.append(kind().fit(X, draw(generator, X @ slopes), trials=trials).summary())
    return slopes, [summary.to_dict() for summary in summaries]


@pytest.mark.parametrize("name", DRAWS)
def test_default_intervals_cover_at_their_level(name):
    slopes, summaries = simulated(name, 40)
    low, high = (
        np.array([column(x, end)[-5:] for x in summaries]) for end in ("ci_low", "ci_high")
    )
    assert 0.9 <= np.mean((low < slopes) & (slopes < high)) <= 0.99
    assert sum(any(x["kind"] == "proportional_odds" for x in one["notes"]) for one in summaries) < 3


def test_odds_that_are_not_proportional_are_named():
    middling = (ROWS.town == "Rome") & (ROWS.index % 4 > 0)
    model = fit("ordinal", ROWS.assign(grade=ROWS.grade.mask(middling, "fair")))
    (note,) = (note for note in model.result_.notes if note.kind == "proportional_odds")
    assert note.columns == ("town",)
    assert fit("ordinal").summary().to_dict()["statistics"]["proportional_odds"]["df"] == 8


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", [x for x in vars(generalised) if x.endswith("Regression")])
def test_check_estimator(name):
    results = check_estimator(getattr(sw, name)(), on_fail=None)
    failed = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    # The checks of text labels expect the alphabet's order to be taken for theirs.
    assert {check: why for check, why in failed.items() if "no known order" not in why} == {}


def test_the_docstrings():
    assert not doctest.testmod(generalised).failed
