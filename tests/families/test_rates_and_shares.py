"""A rate or a share, weighted by its denominator, says what the counts say."""

import numpy as np
import pandas as pd
import pytest

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
KINDS = [("poisson", "exposure"), ("binomial", "trials")]
DENOMINATORS = {"weights": "n", "weight_kind": "precision"}


@pytest.fixture(scope="module")
def cells():
    random = np.random.default_rng(0)
    x, n = random.normal(size=120), random.integers(5, 400, 120)
    y = random.binomial(n, 1 / (1 + np.exp(1 - 0.3 * x + random.normal(0, 0.6, 120))))
    return pd.DataFrame({"x": x, "n": n, "y": y, "ratio": y / n, "id": np.arange(120) % 6})


def errors_of(data, formula, **options):
    return sw.fit(data, formula, folds=0, **options).summary().to_frame()["std_error"].to_numpy()


@pytest.mark.parametrize("errors", ["classic", "quasi", "hc1", "hc3"])
@pytest.mark.parametrize(("model", "part"), KINDS)
def test_errors_are_those_of_the_counts(cells, model, part, errors):
    counted = errors_of(cells, "y ~ x", errors=errors, **{part: "n"})
    weighted = errors_of(cells, "ratio ~ x", errors=errors, model=model, weights="n")
    np.testing.assert_allclose(weighted, counted, rtol=1e-6)


@pytest.mark.parametrize(("model", "part"), KINDS)
def test_so_are_they_within_levels(cells, model, part):
    counted = errors_of(cells, "y ~ x", absorb="id", **{part: "n"})
    weighted = errors_of(cells, "ratio ~ x", absorb="id", model=model, **DENOMINATORS)
    np.testing.assert_allclose(weighted, counted, rtol=1e-6)


@pytest.mark.parametrize(
    ("target", "options", "kind"),
    [
        ("y", {"model": "poisson"}, "sampling"),
        ("y", {"trials": "n"}, "sampling"),
        ("ratio", {"model": "poisson", "weight_kind": "counts"}, "counts"),
        ("ratio", {"model": "negative-binomial"}, "sampling"),
    ],
)
def test_what_whole_weights_are(cells, target, options, kind):
    model = sw.fit(cells.assign(w=cells["id"] + 1), f"{target} ~ x", weights="w", **options)
    assert model.summary().to_dict()["statistics"]["weight_kind"] == kind


def edf_of(data, target, **options):
    model = sw.fit(data, f"{target} ~ smooth(x)", folds=0, **options)
    return model.summary().to_dict()["statistics"]["smooths"]["smooth(x)"]


@pytest.mark.parametrize(("model", "part"), KINDS)
def test_a_slight_curve_is_as_plain_in_ratios_as_in_counts(cells, model, part):
    y = np.random.default_rng(0).binomial(cells.n, 0.2 + 0.04 * np.sin(2 * cells.x))
    curved = cells.assign(y=y, ratio=y / cells.n)
    counted = edf_of(curved, "y", **{part: "n"})
    assert counted > 4
    assert edf_of(curved, "ratio", model=model, **DENOMINATORS) == pytest.approx(counted, rel=1e-3)
    assert edf_of(curved, "ratio", model=model, weights="n") == pytest.approx(counted, rel=0.2)


def test_overdispersed_trials_do_not_bend_a_straight_line(cells):
    assert edf_of(cells, "y", trials="n") < 3


def test_margins_of_trials_name_the_share(cells):
    assert "on y as a share of n" in str(sw.fit(cells, "y ~ x", trials="n").margins(cells))


def test_fixests_bar_names_its_option(cells):
    with pytest.raises(sw.InputError, match="--absorb"):
        sw.fit(cells, "y ~ x | id")


def test_absorbed_levels_are_named_as_why_there_are_no_intervals_or_tests(cells):
    model = sw.fit(cells, "ratio ~ x", absorb="id")
    with pytest.raises(sw.InputError, match="levels of id are absorbed"):
        model.predict_interval(cells)
    with pytest.raises(sw.InputError, match="levels of id are absorbed"):
        model.test("`id=1` = `id=2`")


def test_theta_is_a_parameter_in_a_comparison(cells):
    kinds = ("poisson", "negative-binomial")
    models = [sw.fit(cells, "y ~ C(id)", model=kind, exposure="n", folds=0) for kind in kinds]
    assert sw.compare(*models).to_frame()["parameters"].tolist() == [6, 7]
    assert models[0].test("id").to_frame().equals(models[0].test("C(id)").to_frame())


@pytest.mark.parametrize(("model", "part"), KINDS)
def test_so_are_the_dispersion_the_deviance_and_the_influence(cells, model, part):
    counted, weighted = (
        sw.fit(cells, formula, folds=0, **options).summary().to_dict()["statistics"]
        for formula, options in [
            ("y ~ x", {part: "n"}),
            ("ratio ~ x", {"model": model, **DENOMINATORS}),
        ]
    )
    for key in ("dispersion", "deviance"):
        assert weighted[key] == pytest.approx(counted[key])
    assert weighted["influential"][0] == pytest.approx(counted["influential"][0])
