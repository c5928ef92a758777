"""CR2 errors, against clubSandwich."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from support import ROOT, column, notes, table_of

import slopewise as sw

FOLDER = ROOT / "tests" / "fixtures" / "r"
ANSWERS = json.loads((FOLDER / "few_clusters.json").read_text())
SITES = pd.read_csv(FOLDER / "few_clusters.csv")


def fit(formula, data=SITES, **options):
    return sw.fit(data, formula, **{"cluster": "site", "folds": 0, **options})


def statistics_of(model):
    return model.summary().to_dict()["statistics"]


@pytest.mark.parametrize("errors", ["auto", "cr2"])
@pytest.mark.parametrize("name", ANSWERS)
def test_errors_degrees_and_tests_are_clubsandwichs(name, errors, tmp_path):
    case = ANSWERS[name]
    fit(case["formula"], errors=errors, **case["options"]).save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    summary = model.summary().to_dict()
    assert summary["statistics"]["errors"] == "cr2"
    for key in ("std_error", "df", "p_value"):
        assert_allclose(column(summary, key), case[key], rtol=1e-6, err_msg=key)
    (joint,) = summary["statistics"]["joint"]
    found = [joint[key] for key in ("statistic", "denominator_df", "p_value")]
    assert_allclose(found, case["joint"], rtol=1e-6)
    together = model.test("g").to_dict()[-1]
    assert_allclose([together[x] for x in ("statistic", "df", "p_value")], case["joint"], rtol=1e-6)
    (equal,) = model.test("`g=b` = `g=c`").to_dict()
    assert_allclose([equal["df"], equal["p_value"]], case["equal"], rtol=1e-6)


def test_a_comparison_and_margins_have_the_same_degrees():
    small, large = fit("y ~ x + treated"), fit("y ~ x + treated + g")
    assert sw.compare(small, large).to_dict()[1]["p_value"] == pytest.approx(
        ANSWERS["linear"]["joint"][2]
    )
    margins = {row["term"]: row for row in large.margins(SITES).to_dict()}
    for term in ("x", "g=c"):
        assert margins[term]["p_value"] == pytest.approx(table_of(large)[term]["p_value"], rel=1e-5)
    assert "df" in str(large.summary()) and "df" in str(fit("y ~ x", margins=True).summary())


@pytest.mark.parametrize("target", ["y", "yes"])
def test_large_clusters_give_the_same_on_every_route(target, tmp_path):
    rows = pd.concat([SITES.assign(x=SITES.x + shift / 7) for shift in range(12)])
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    formula = f"{target} ~ x + treated"
    wanted, found = fit(formula, rows), fit(formula, tmp_path / "t.csv", memory="100kB")
    assert "streamed" in str(found.summary())
    for key in ("std_error", "df"):
        assert_allclose(*(column(one.summary().to_dict(), key) for one in (found, wanted)), 1e-8)


def test_counts_are_repeated_rows():
    rows = SITES.assign(n=1 + np.arange(len(SITES)) % 3)
    counted = fit("yes ~ x + treated", rows, weights="n", weight_kind="counts")
    repeated = fit("yes ~ x + treated", rows.loc[rows.index.repeat(rows.n)])
    for key in ("std_error", "df"):
        assert_allclose(*(column(one.summary().to_dict(), key) for one in (counted, repeated)))


@pytest.mark.parametrize("model", ["softmax", "ordinal", "huber", "negative-binomial", "tweedie"])
def test_other_families_are_stretched_as_a_linear_model_is(model):
    rows = SITES.assign(rating=np.digitize(SITES.y, [-0.5, 0.5]))
    target = {"softmax": "rating", "ordinal": "rating", "huber": "y"}.get(model, "count")
    cr2, cr0 = (
        fit(f"{target} ~ x + treated + g", rows, model=model, errors=errors).summary().to_frame()
        for errors in ("cr2", "hc0")
    )
    cr2, cr0 = (one[one.term == "treated"] for one in (cr2, cr0))
    assert (cr2.std_error / cr0.std_error).between(1.02, 1.4).all()
    assert_allclose(cr2.df, ANSWERS["linear"]["df"][2], rtol=0.2)


def test_many_even_clusters_keep_the_usual_errors():
    generator = np.random.default_rng(0)
    rows = pd.DataFrame(generator.normal(size=(1000, 2)), columns=["x", "y"])
    rows["site"] = np.arange(1000) % 200
    assert table_of(fit("y ~ x", rows)) == table_of(fit("y ~ x", rows, errors="hc1"))
    uneven = statistics_of(fit("y ~ x", rows.assign(x=rows.site < 3)))
    assert uneven["errors"] == "cr2" and "leverage" in uneven["errors_reason"]


def test_two_treated_clusters_keep_half_of_the_level():
    generator = np.random.default_rng(0)
    rows = pd.DataFrame({"site": np.arange(200) % 40, "y": generator.normal(size=200)})
    rows["x"] = 1.0 * (rows.site < 2)
    default, cr2 = (table_of(fit("y ~ x", rows, errors=errors))["x"] for errors in ("auto", "cr2"))
    assert default["std_error"] == cr2["std_error"] and cr2["df"] < default["df"] < 2
    # It is Welch's statistic on the clusters' means.
    variances = generator.chisquare(1, 400_000) / 2 + generator.chisquare(37, 400_000) / 37 / 38
    statistics = generator.normal(size=400_000) * np.sqrt((1 / 2 + 1 / 38) / variances)
    assert np.mean(2 * stats.t.sf(np.abs(statistics), default["df"]) < 0.05) == pytest.approx(
        0.025, abs=0.001
    )


def test_no_row_is_saved_for_the_degrees_of_freedom(tmp_path):
    model = fit("y ~ x", SITES.assign(site=SITES.site.where(SITES.index > 0, "alone")))
    model.save(tmp_path / "m.json")
    assert '"cluster_moments": null' in (tmp_path / "m.json").read_text()
    assert model.test("x").to_dict()[0]["df"] == pytest.approx(table_of(model)["x"]["df"])


@pytest.mark.parametrize("options", [{}, {"errors": "cr2"}, {"absorb": "year"}])
def test_a_term_that_one_cluster_decides_has_no_error(options):
    model = fit("y ~ x + lone", SITES.assign(lone=1.0 * (SITES.site == "s09")), **options)
    assert table_of(model)["lone"]["p_value"] is None and table_of(model)["x"]["p_value"]
    assert "lone" in notes(model, "clusters")


@pytest.mark.parametrize("errors", ["auto", "hc0", "hc1"])
def test_a_variance_of_zero_is_no_number(errors):
    halves = SITES.assign(site=SITES.treated)
    assert table_of(fit("y ~ treated", halves, errors=errors))["treated"]["std_error"] is None


def test_two_ways_of_few_clusters_are_no_less_than_either():
    blanks = 0
    for seed in range(10):
        rows = SITES.assign(y=np.random.default_rng(seed).normal(size=len(SITES)))
        ways = [fit("y ~ w", rows, cluster=way) for way in ("g", "year", "g,year")]
        *single, both = (table_of(one)["w"]["std_error"] for one in ways)
        assert both >= max(single) * (1 - 1e-9)
        blanks += not table_of(fit("y ~ w", rows, cluster="g,year", errors="hc1"))["w"]["std_error"]
    assert blanks  # sandwich's own variance is then negative


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"errors": "cr2", "cluster": None}, "needs cluster"),
        ({"errors": "cr2", "cluster": "site,year"}, "one way"),
        ({"errors": "classic"}, "classic"),
        ({"errors": "hac", "time": "year"}, "no such form"),
        ({"errors": "hc3", "cluster": None, "groups": "site"}, "no such form"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sw.InputError, match=message):
        fit("y ~ x", **options)
