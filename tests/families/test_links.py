"""Links other than a model's usual one. R's answers for them are in test_families_in_r.py."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from support import ROOT, column, notes

import slopewise as sw
from slopewise.families import FAMILIES
from slopewise.families.linked import with_link

ROWS = pd.read_csv(ROOT / "tests" / "fixtures" / "families" / "rows.csv")
X = np.c_[np.ones(len(ROWS)), ROWS.x, ROWS.age]
PAIRS = [(name, link) for name, kind in FAMILIES.items() for link in kind.links]
FITS = {
    "cloglog": {"target": "bought", "link": "cloglog", "positive": 0},
    "risk ratios": {"target": "bought", "link": "log"},
    "risk differences": {"target": "successes", "trials": "trials", "link": "identity"},
    "gamma": {"target": "cost", "model": "gamma", "link": "inverse"},
    "gaussian": {"target": "cost", "link": "log"},
    "ordinal": {"target": "grade", "order": "grade=poor<fair<good<great", "link": "cloglog"},
}
FAR = ROWS[:8].assign(x=[-1e3, -9, -3, 0, 1, 3, 9, 200])
quietly = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")


def fit(rows=ROWS, **options):
    return sw.fit(rows, **{"features": "x,age", "folds": 0} | options)


@cache
def fitted(name):
    return fit(**FITS[name])


def expected(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


@pytest.mark.parametrize(("name", "link"), PAIRS)
def test_derivatives_match_finite_differences(name, link):
    usual = FAMILIES[name]()
    family, step = with_link(usual, link), 1e-6
    scores = family.link.scores(np.linspace(0.05, 0.95, 12))[None]
    target = np.resize([0.0, 1, 2] if usual.response.is_ordered else [0.0, 1, 1], scores.shape)
    target += 0 if usual.link.is_probability else 0.3 * (target > 0) + (name == "gamma")
    above, below = (family.loss_and_slopes(scores + x, target) for x in (step, -step))
    first, second = ((x - y) / (2 * step) for x, y in zip(above, below, strict=True))
    assert_allclose(family.loss_and_slopes(scores, target)[1][0], first, rtol=1e-6, atol=1e-7)
    if link in usual.convex_links or usual.response.is_ordered:
        assert_allclose(family.curvature(scores, target), second, rtol=1e-5, atol=1e-5)
    far = np.resize([-1e4, -40, 40, 300.0], scores.shape)
    assert (family.loss_and_slopes(far, target)[0] >= 0).all()
    assert (family.curvature(far, target) >= 0).all()


def test_a_pair_that_has_a_form_of_its_own_gets_it():
    assert isinstance(fit(target="bought", link="probit"), sw.ProbitRegression)
    shares = fit(target="successes", trials="trials", link="probit").summary().to_dict()
    assert (shares["model"], shares["link"]) == ("binomial-probit", "probit")


@pytest.mark.parametrize("alpha", [0, 0.05])
def test_a_minimum_on_the_edge_is_the_constrained_one(alpha):
    model, y = fit(target="bought", link="log", alpha=alpha, scale="none"), ROWS.bought.to_numpy()

    def loss(coef):
        scores = np.minimum(X @ coef, -1e-300)
        losses = np.where(y, -X @ coef, -np.log(-np.expm1(scores)))
        slopes, held = np.where(y, -1, 1 / np.expm1(-scores)), coef * [0, 1, 1]
        return losses.mean() + 0.5 * alpha * held @ held, slopes @ X / len(X) + alpha * held

    inside = optimize.LinearConstraint(X, ub=0)
    best = optimize.minimize(loss, [-1, 0, 0], (), "SLSQP", True, constraints=inside, tol=1e-14)
    assert_allclose(np.r_[model.intercept_, model.coef_[0]], best.x, atol=2e-6)
    assert model.result_.converged and "a probability of 0 or 1" in notes(model, "boundary")


def test_a_start_outside_the_range_does_no_harm():
    options = {"target": "visits", "model": "poisson", "link": "identity"}
    plain, moved = fit(**options), fit(ROWS.assign(shift=50 * ROWS.x), offset="shift", **options)
    assert_allclose(moved.coef_, plain.coef_ - [50, 0], atol=1e-6)
    assert not notes(moved, "leak") and not notes(moved, "boundary")


def test_a_prediction_stops_at_the_edge_with_a_warning():
    for rows in (FAR[2:6].assign(x=[-6, 0, 0, 6]), {"x": 6, "age": 40}):
        with pytest.warns(sw.SlopewiseWarning, match="no possible mean"):
            shares = fitted("risk differences").predict(rows)
        assert shares[-1] == pytest.approx(1) and 0 < shares.min() <= shares.max() < 1


@quietly
@pytest.mark.parametrize("name", FITS)
def test_saved_and_exported_models_predict_alike(name, engine, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "m.json")
    loaded = sw.load(tmp_path / "m.json")
    assert (expected(loaded, FAR) == expected(model, FAR)).all() and loaded.link == model.link
    engine.check(loaded, FAR)


@pytest.mark.parametrize("name", FITS)
def test_intervals_and_margins_follow_the_link(name):
    model, step = fitted(name), 1e-6
    low, high = model.predict_interval(ROWS[:5])
    middle = model.predict(ROWS[:5]) if "trials" in FITS[name] else expected(model, ROWS[:5])
    assert (low < middle).all() and (middle < high).all()
    if name in ("cloglog", "gamma", "gaussian"):
        above, below = (expected(model, ROWS.assign(x=ROWS.x + x)) for x in (step, -step))
        slopes = np.atleast_1d((above - below).mean(axis=0)) / (2 * step)
        assert model.margins(ROWS).to_dict()[0]["estimate"] == pytest.approx(slopes[0], rel=1e-6)


def test_the_positive_class_is_the_one_that_the_link_is_for():
    other = fit(ROWS.assign(bought=1 - ROWS.bought), target="bought", link="cloglog")
    assert_allclose(fitted("cloglog").predict_proba(ROWS), other.predict_proba(ROWS)[:, ::-1])


@pytest.mark.parametrize(
    ("name", "ratio"),
    [("cloglog", "hazard ratio"), ("risk ratios", "risk ratio"), ("gamma", ""), ("ordinal", "")],
)
def test_the_summary_names_the_link_and_only_a_ratio_that_it_has(name, ratio):
    text = str(fitted(name).summary())
    assert f"The link is {FITS[name]['link']}." in text and "odds ratio" not in text
    assert ratio in text if ratio else " ratio " not in text.split("Tests")[0]


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({"target": "bought", "link": "cloglog"}, 1),
        ({"target": "bought", "link": "log"}, 0),
        ({"target": "cost", "link": "log"}, 0),
        ({"target": "paid", "model": "tweedie", "link": "inverse"}, 0),
        (FITS["ordinal"], "poor"),
    ],
)
def test_a_level_at_an_open_end_is_held(options, value):
    name = options["target"]
    rows = ROWS.assign(**{name: ROWS[name].mask(ROWS.town == "Rome", value)})
    model = fit(rows, features="x,town", **options)
    assert "town=Rome" in notes(model, "separation")
    assert column(model.summary().to_dict(), "p_value")[-1] is None


def test_a_level_at_a_closed_end_has_a_finite_estimate():
    rows = ROWS.assign(visits=ROWS.visits.mask(ROWS.town == "Rome", 0))
    model = fit(rows, target="visits", features="town", model="poisson", link="identity")
    assert_allclose(model.predict(rows), rows.groupby("town").visits.transform("mean"), atol=1e-8)
    assert notes(model, "boundary") and not notes(model, "separation")


def test_estimators_take_a_link():
    model = sw.LogisticRegression(link="cloglog").fit(X[:, 1:], ROWS.bought)
    scores = model.decision_function(X[:, 1:])
    assert_allclose(model.predict_proba(X[:, 1:])[:, 1], -special.expm1(-np.exp(scores)))
    assert_allclose(
        sw.GammaRegression(link="inverse").fit(X[:, 1:], ROWS.cost).coef_, fitted("gamma").coef_
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "cost", "link": "logit"}, "has no logit link. It has identity, log and"),
        ({"target": "cost", "model": "huber", "link": "log"}, "has no log link"),
        ({"target": "bought", "model": "probit", "link": "cloglog"}, "has no cloglog link"),
        ({"target": "town", "link": "probit"}, "softmax has no probit link"),
        ({"target": "visits", "exposure": "years", "link": "identity"}, "exposure needs"),
        ({"target": "log(cost) ~ x", "features": None, "link": "log"}, "transformed target"),
        ({"target": "bought", "link": "cloglog", "firth": True}, "firth needs"),
        ({"target": "bought", "link": "log", "solver": "descent"}, "out of its range"),
        ({"target": "cost,paid", "link": "log"}, "one target"),
        ({"target": "loss", "link": "log"}, "needs a mean above zero"),
        ({"target": "cost", "link": "sqrt"}, "link must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sw.InputError, match=message):
        fit(ROWS.assign(loss=-ROWS.cost), **options)


@pytest.mark.parametrize("link", [{"name": "logit", "unit": 1}, {"name": "inverse", "unit": 0}])
def test_a_damaged_link_is_refused(link, tmp_path):
    fitted("gamma").save(path := tmp_path / "m.json")
    plain = json.loads(path.read_text())
    plain["target"]["family"]["link"] = link
    path.write_text(json.dumps(plain))
    with pytest.raises(sw.ModelFileError, match="damaged"):
        sw.load(path)
