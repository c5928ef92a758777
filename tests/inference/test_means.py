"""Adjusted means, against emmeans."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from r_formulas import TABLES, cases, column, fit_like

import slopewise as sw

BIRDS = TABLES["penguins"].dropna()


@cases("means", "analyses")
def test_means_agree_with_emmeans(r):
    options = {key: r[key] for key in ("by", "at", "scale")}
    rows = fit_like(r).means(r["column"], **options).to_dict()
    # nnet and MASS stop sooner than glm, and polr's Hessian is by differences.
    tolerance = 2e-5 if r["model"] in ("softmax", "ordinal") else 1e-7
    for key in ("estimate", "std_error", "ci_low", "ci_high"):
        ours, theirs = (np.array(one, float) for one in (column(rows, key), r[key]))
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance / 10)


def test_means_of_a_column_far_from_zero_and_of_an_exposure():
    rows = BIRDS.assign(time=1e9 + BIRDS.bill_depth_mm)
    near, far = (
        sw.fit(rows, f"flipper_length_mm ~ sex + {x}", exposure="body_mass_g", folds=0)
        for x in ("bill_depth_mm", "time")
    )
    rates = near.means("sex").to_frame().iloc[:, 1:]
    assert_allclose(far.means("sex").to_frame().iloc[:, 1:], rates, rtol=1e-6)
    counts = near.means("sex", at={"body_mass_g": 4000}).to_frame()
    assert_allclose(counts.estimate, 4000 * rates.estimate)
    assert "for one unit of body_mass_g" in str(near.means("sex"))


def test_the_command_and_the_plot_give_what_python_does(cli):
    model = sw.fit(BIRDS, "sex ~ species * island + body_mass_g", folds=0)
    model.save("m.json")
    wanted = model.means("species", by="island", scale="link", at={"body_mass_g": 4000})
    words = ["--by", "island", "--scale", "link", "--at", "body_mass_g=4000", "--json"]
    assert cli("means", "m.json", "species", *words).json == wanted.to_dict()
    ax = sw.plot.means(sw.load("m.json"), "species", by="island", ax=Figure().subplots())
    drawn = np.concatenate([line.get_xdata() for line in ax.lines])
    assert_allclose(drawn, model.means("species", by="island").to_frame().estimate)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("specis", {}, "Did you mean 'species'"),
        ("bill_depth_mm", {}, "Give its values with at"),
        ("species", {"by": "species"}, "named twice"),
        ("species", {"scale": "log"}, "scale must be"),
        ("species", {"at": {"bill_depth_mm": 0}}, "has no value there"),
    ],
)
def test_what_cannot_be_meant_is_refused(name, options, message):
    model = sw.fit(BIRDS, "body_mass_g ~ species + log(bill_depth_mm)", folds=0)
    with pytest.raises(sw.InputError, match=message):
        model.means(name, **options)


@pytest.mark.parametrize(
    "terms", ["land / town", "land * town", "land + town", "land / town / ward"]
)
def test_nested_levels_are_averaged_within_their_own_nest(terms):
    """As emmeans does, once it has detected the nesting."""
    generator = np.random.default_rng(0)
    ward = generator.integers(8, size=200)
    town = np.array(list("pqqrsstt"))[ward]
    rows = pd.DataFrame({"land": np.where(ward < 3, "b", "a"), "town": town})
    rows = rows.assign(ward=[f"w{x}" for x in ward], y=ward + generator.normal(size=200))
    model = sw.fit(rows, f"y ~ {terms}", folds=0)
    finest = rows.groupby(["land", "town", *["ward"] * ("ward" in terms)]).y.mean()
    towns = finest.groupby(["land", "town"]).mean()
    lands = towns.groupby("land").mean()
    assert_allclose(model.means("land").to_frame().estimate, lands)
    assert_allclose(model.means("town").to_frame().estimate, towns.droplevel(0).sort_index())
    assert_allclose(model.contrasts("land").to_frame().estimate, lands.a - lands.b)
    assert "within each land" in str(model.means("land"))
