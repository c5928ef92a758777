"""Tests, contrasts, margins, diagnostics, comparisons and tables of fitted models."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from r_formulas import TABLES, cases, column, fit_like
from scipy import sparse, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime
from support import PENGUINS, simulate
from test_contracts import table_for

import slopewise as sw
from slopewise.families import FAMILIES
from slopewise.inference.analyses.studentized_range import Tukey

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
BIRDS = TABLES["penguins"]


def mass(right, rows=BIRDS, **options):
    return sw.fit(rows, f"body_mass_g ~ {right}", **{"folds": 0} | options)


@cases("hypotheses")
def test_hypotheses_agree_with_car(r):
    joint = fit_like(r).test(r["hypotheses"]).to_dict()[-1]
    assert_allclose([joint["statistic"], joint["p_value"]], [r["statistic"], r["p_value"]], 1e-5)


@cases("contrasts")
def test_contrasts_agree_with_emmeans(r):
    rows = fit_like(r).contrasts(r["column"], by=r["by"], at=r["at"]).to_dict()
    assert_allclose(column(rows, "estimate"), r["estimate"], rtol=1e-6)
    assert_allclose(column(rows, "std_error"), r["std_error"], rtol=1e-5)
    assert_allclose(column(rows, "p_value"), r["p_value"], atol=1e-6)
    # R finds Tukey's quantile to four places.
    assert_allclose(np.subtract(column(rows, "ci_low"), r["ci_low"]) / r["std_error"], 0, atol=1e-4)


@pytest.mark.parametrize(("means", "df"), [(2, 7), (3, 1), (12, 30), (200, 5000), (4, None)])
def test_tukeys_distribution(means, df):
    statistics = np.array([0.3, 2.5, 4.5])
    wanted = stats.studentized_range.sf(statistics * np.sqrt(2), means, df or np.inf)
    assert_allclose(Tukey(means, df).p_values(statistics), wanted, rtol=1e-5)


@cases("margins")
def test_margins_agree_with_r(r):
    rows = fit_like(r).margins(TABLES[r["table"]], at=r["at"]).to_dict()
    (row,) = [row for row in rows if row["term"] == r["term"]]
    assert row["estimate"] == pytest.approx(r["estimate"], rel=1e-6)
    assert row["std_error"] == pytest.approx(r["std_error"], rel=1e-5)


@pytest.mark.parametrize("kind", ["logistic", "softmax"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_arrays_agree_with_statsmodels(kind, form):
    X, y = simulate(kind, 400, 3)
    X[:, 0] += 50
    model, theirs = (
        sw.LogisticRegression().fit(form(X), y),
        sm.MNLogit(y, sm.add_constant(X)).fit(disp=0),
    )
    assert_allclose(model.cov_, theirs.cov_params(), rtol=1e-5, atol=1e-9)
    ours, effects = model.margins(form(X)).to_frame(), theirs.get_margeff()
    first = int(kind == "logistic")
    assert_allclose(ours.estimate, effects.margeff[:, first:].ravel(), rtol=1e-6)
    assert_allclose(ours.std_error, effects.margeff_se[:, first:].ravel(), rtol=1e-5)
    assert model.diagnostics(form(X), y).to_frame().leverage.sum() == pytest.approx(len(model.cov_))
    rules = np.eye(len(model.cov_))[2::4]
    wanted = theirs.wald_test(rules, scalar=True).pvalue
    assert model.test("x2").to_dict()[-1]["p_value"] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "softmax"])
def test_every_familys_margins_are_the_slopes_of_its_predictions(name):
    rows = table_for(name)
    model = sw.fit(rows, "y ~ a * town + smooth(b)", model=name, folds=0)
    predict = getattr(model, "predict_proba" if hasattr(model, "classes_") else "predict")
    low, high = (predict(rows.assign(a=rows.a + x)).reshape(len(rows), -1) for x in (-1e-5, 1e-5))
    found = model.margins(rows).to_frame().query("term == 'a'")
    assert_allclose(found.estimate, (high - low).mean(axis=0)[-len(found) :] / 2e-5, rtol=1e-6)
    assert len(model.cov_) == len(model.summary().to_dict()["coefficients"])
    assert len(model.contrasts("town").to_dict()) == 3
    assert np.isfinite(model.diagnostics(rows).to_frame().residual).all()
    small = sw.fit(rows, "y ~ a + town", model=name, folds=0)
    assert sw.compare(small, model).to_dict()[1]["p_value"] < 1e-3


def test_an_ordinal_models_margins_allow_for_its_thresholds():
    rows = table_for("ordinal")
    X = rows[["a", "b"]].to_numpy()
    theirs = OrderedModel(rows.y, X, distr="logit").fit(method="newton", disp=0)

    def effects(params):
        low, high = (theirs.model.predict(params, X + np.array([x, 0])) for x in (-1e-4, 1e-4))
        return (high - low).mean(axis=0) / 2e-4

    gradient = approx_fprime(theirs.params.to_numpy(), effects, 1e-4, centered=True)
    wanted = np.sqrt(np.diag(gradient @ theirs.cov_params().to_numpy() @ gradient.T))
    found = sw.fit(rows, "y ~ a + b", model="ordinal").margins(rows).to_frame()
    assert_allclose(found.std_error[:3], wanted, rtol=1e-4)


def test_margins_by_groups_are_those_of_each_group_on_every_route(tmp_path):
    rows = pd.concat([BIRDS] * 6, ignore_index=True)
    rows.to_csv(tmp_path / "t.csv", index=False)
    model = sw.fit(BIRDS, "sex ~ species * log(body_mass_g) + offset(bill_depth_mm / 9)", folds=0)
    wanted = pd.concat([model.margins(own).to_frame() for _, own in rows.groupby("island")])
    for data, options in [
        (rows, {}),
        (tmp_path / "t.csv", {"memory": "100kB"}),
        (dd.from_pandas(rows, npartitions=3), {}),
    ]:
        found = model.margins(data, by="island", **options).to_frame()
        assert list(found.island.unique()) == ["Biscoe", "Dream", "Torgersen"]
        assert_allclose(found[["estimate", "std_error"]], wanted[["estimate", "std_error"]])
        assert_allclose(
            model.diagnostics(data, **options).to_frame()[-344:].leverage,
            model.diagnostics(BIRDS).to_frame().leverage,
        )


def test_a_margin_is_the_slope_of_predict_even_through_an_offset():
    rows = BIRDS.dropna()
    model = sw.fit(rows, "sqrt(body_mass_g) ~ smooth(bill_depth_mm) + offset(log(bill_depth_mm))")
    low, high = (model.predict(rows.assign(bill_depth_mm=17 + x))[0] for x in (-1e-4, 1e-4))
    (row,) = model.margins(rows, at={"bill_depth_mm": 17}).to_dict()
    assert row["estimate"] == pytest.approx((high - low) / 2e-4)


@cases("diagnostics")
@pytest.mark.parametrize("errors", ["classic", "hc1"])
def test_diagnostics_agree_with_r(r, errors):
    table = TABLES[r["table"]]
    found = fit_like(r, errors=errors).diagnostics(table).to_frame().set_index("row")
    assert len(found) == len(table)
    found["residual"] = found.get("transformed_residual", found.residual)
    for key in ("residual", "leverage", "cooks_distance"):
        assert_allclose(found[key][r["rows"]], r[key], rtol=1e-5)
    assert list(found.leverage.dropna().index[:12]) == r["rows"]


@cases("comparisons")
def test_comparisons_agree_with_anova(r):
    models = [fit_like(r, formula) for formula in r["formulas"]]
    for order in (models, models[::-1]):
        row = sw.compare(*order).to_dict()[1]
        keys = ("statistic", "df", "p_value")
        assert_allclose([row[key] for key in keys], [r[key] for key in keys], rtol=1e-6)


def test_robust_errors_are_compared_by_walds_test():
    small = mass("bill_depth_mm + species", errors="hc3", reference={"species": "Gentoo"})
    large = mass("bill_depth_mm * species", errors="hc3")
    row, wanted = sw.compare(small, large).to_dict()[1], large.test("bill_depth_mm:species")
    assert row["test"] == "Wald F"
    assert row["p_value"] == pytest.approx(wanted.to_dict()[-1]["p_value"])


def test_models_that_cannot_be_tested_say_why():
    votes = TABLES["anes"]
    same = votes.index[votes.vote == 1]
    swapped = [
        sw.fit(votes.drop(at), f"vote ~ {x}")
        for at, x in zip(same, ("age", "age + educ"), strict=False)
    ]
    pairs = [
        ("different rows", mass("species"), mass("species + sex")),
        ("different rows", *swapped),
        ("nested", mass("bill_depth_mm"), mass("log(bill_depth_mm) + species")),
        ("nested", mass("spline(bill_depth_mm, 3)"), mass("spline(bill_depth_mm, 4)")),
        ("targets differ", mass("1"), sw.fit(BIRDS, "log(body_mass_g) ~ species")),
        ("shrunk", mass("1"), sw.fit(BIRDS, "body_mass_g", alpha=0.1)),
    ]
    for reason, *models in pairs:
        result = sw.compare(models)
        assert result.to_dict()[1]["p_value"] is None and reason in str(result)


def test_what_the_data_cannot_tell_is_left_empty():
    for reference in ("Adelie", "Gentoo"):
        model = mass("species * island", reference={"species": reference})
        assert model.contrasts("species").to_frame().estimate.isna().all()
        known = model.contrasts("species", by="island").to_frame().dropna()
        means = BIRDS.groupby(["island", "species"]).body_mass_g.mean()
        pairs = zip(known.island, known.term.str.split(" - "), strict=True)
        assert_allclose(known.estimate, [means[at, a] - means[at, b] for at, (a, b) in pairs])
        assert len(known) == 2


@pytest.mark.parametrize("errors", ["classic", "hc1"])
def test_absorbed_levels_leave_the_other_terms_their_analyses(errors, tmp_path):
    rights = ("bill_depth_mm + year", "sex * bill_depth_mm + year + I(2 * year)")
    small, large = (mass(right, absorb="species", errors=errors) for right in rights)
    plain = [mass(f"{right} + species", errors=errors) for right in rights]
    large.save(tmp_path / "m.json")
    large = sw.load(tmp_path / "m.json")
    assert_allclose(small.cov_, plain[0].cov_[1:3, 1:3])
    for ask in (
        lambda model: model.test("year = bill_depth_mm"),
        lambda model: model.contrasts("sex"),
        lambda model: model.margins(BIRDS),
    ):
        ours, wanted = (ask(x).to_frame()[["estimate", "std_error"]] for x in (large, plain[1]))
        assert_allclose(ours, wanted[: len(ours)], rtol=1e-6)
    assert "species are absorbed" in str(large.diagnostics(BIRDS))
    complete = BIRDS.dropna()
    ours = sw.compare([mass(x, complete, absorb="species", errors=errors) for x in rights])
    wanted = sw.compare([mass(f"{x} + species", complete, errors=errors) for x in rights])
    assert ours.to_dict()[1]["p_value"] == pytest.approx(
        wanted.to_dict()[1]["p_value"], rel=1e-6, abs=0
    )


def test_what_needs_a_covariance_is_refused_with_the_reason():
    X, y = simulate("linear", 700, 601)
    shrunk, wide = sw.LinearRegression(0.1).fit(X[:, :3], y), sw.LinearRegression(0).fit(X, y)
    for model, reason in ((shrunk, "shrunk"), (wide, "600 parameters")):
        assert not hasattr(model, "cov_")
        for method, argument in (
            ("test", "x1"),
            ("contrasts", "x1"),
            ("margins", X),
            ("diagnostics", X),
        ):
            with pytest.raises(sw.InputError, match=reason):
                getattr(model, method)(argument)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("year * year = 1", "not linear"),
        ("yaer = 0", "Did you mean 'year'"),
        ("year > 0", "is an equation"),
        ("year = 1, year = 2", "contradict"),
        ("1 = 1", "says nothing"),
        ("year / 0", "not finite"),
        ("`sex=(missing)`", "no standard error"),
        ("open('x')", "no coefficient"),
    ],
)
def test_a_faulty_hypothesis_is_refused(text, message):
    with pytest.raises(sw.InputError, match=message):
        mass("year + sex").test(text)


def test_a_table_keeps_names_as_text():
    name = "<b>a|b_</b> & 5% \\x [l](u)"
    model = sw.fit(BIRDS.rename(columns={"year": name}), "body_mass_g", features=[name, "sex"])
    models = {"<i>": mass("1"), "full": model}
    markdown, latex, html = (sw.table(models, to=to) for to in ("markdown", "latex", "html"))
    assert r"\<b\>a\|b\_\</b\> \& 5% \\x \[l\](u)" in markdown
    assert (
        r"\textless{}b\textgreater{}a\textbar{}b\_" in latex
        and r"\& 5\% \textbackslash{}x" in latex
    )
    assert "&lt;b&gt;a|b_&lt;/b&gt; &amp;" in html and "<i>" not in html
    male = sw.table(models).to_frame().set_index("term").loc["sex=male"]
    assert f"{male.estimate:.3g}$^{{***}}$" in latex and f"({male.std_error:.3g})" in html


def test_a_table_ends_with_an_ordinal_models_thresholds():
    rows = BIRDS.assign(size=np.digitize(BIRDS["body_mass_g"], [3700, 4500]))
    small, large = (
        sw.fit(rows, "size", model="ordinal", features=features, folds=0)
        for features in (["year"], ["year", "bill_depth_mm"])
    )
    table = sw.table({"small": small, "large": large})
    cuts = table.to_frame().query("model == 'large' and status == 'threshold'")
    assert list(cuts["term"]) == ["threshold 0|1", "threshold 1|2"]
    assert_allclose(cuts["estimate"], large.thresholds_)
    errors = column(large.summary().to_dict()["thresholds"], "std_error")
    assert_allclose(cuts["std_error"], errors)
    below = table[table.index("threshold") : table.index("Standard errors")]
    assert f"({errors[1]:.3g})" in below and "bill_depth_mm" not in below and "*" not in below


def test_the_commands_give_what_python_does(tmp_path, cli):
    small, large = mass("sex", folds=3), mass("sex * species + year", folds=3)
    a, b = str(tmp_path / "a.json"), str(tmp_path / "b.json")
    small.save(a)
    large.save(b)
    at = {"year": [2007, 2009], "sex": "male"}
    for words, wanted in [
        (["compare", a, b], sw.compare({"a": small, "b": large})),
        (["test", b, "year = 1", "species"], large.test("year = 1", "species")),
        (["contrasts", b, "species", "--by", "sex"], large.contrasts("species", by="sex")),
        (
            ["margins", b, str(PENGUINS), "--at", "year=2007,2009,sex=male"],
            large.margins(BIRDS, at=at),
        ),
    ]:
        assert cli(*words, "--json").json == wanted.to_dict()
        assert cli(*words).out.replace("─", "-").split() == str(wanted).split()
        assert "<table" in wanted._repr_html_()
        assert len(wanted.to_frame("polars")) == len(wanted.to_frame("pyarrow"))
    latex = cli("compare", a, b, "--to", "latex").out
    assert latex == f"{sw.table({'a': small, 'b': large}, to='latex')}\n"
    written = pd.read_csv(io.StringIO(cli("diagnostics", b, PENGUINS).out))
    assert_allclose(written, large.diagnostics(BIRDS).to_frame())
