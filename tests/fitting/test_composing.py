"""Options that belong to different ways of fitting work together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw

RANDOM, ROWS = np.random.default_rng(0), 400
TABLE = pd.DataFrame(RANDOM.normal(size=(ROWS, 3)), columns=["a", "b", "noise"]).assign(
    g=RANDOM.choice(list("uvw"), ROWS), site=RANDOM.integers(40, size=ROWS).astype(str)
)
TABLE["y"] = TABLE.a**2 + TABLE.b * (1 + (TABLE.g == "v")) + RANDOM.normal(size=ROWS)
TABLE["won"] = TABLE.y > 1
PLAIN = {"features": "a,b,noise,g", "folds": 0}


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0.1},
        {"alpha": 0.05, "l1_ratio": 1, "penalty_factor": {"b": 0}},
        {"alpha": "cv", "l1_ratio": 0.5},
        {"solver": "descent", "epochs": 20, "warn": False},
        {"flexible": True},
    ],
    ids=lambda options: ",".join(options),
)
def test_a_formula_fits_as_the_same_features_do(options):
    written = sw.fit(TABLE, "y ~ a + b * g + noise", folds=0, **options)
    listed = sw.fit(TABLE, "y", terms="b:g", **PLAIN, **options)
    assert_allclose(written.predict(TABLE), listed.predict(TABLE), atol=1e-4)


def test_a_flexible_formula_keeps_its_written_terms_and_bends_its_numbers(tmp_path):
    table = TABLE.assign(y=np.exp(TABLE.y / 4), b=np.exp(TABLE.b))
    model = sw.fit(table, "log(y) ~ a + log(b) * g + spline(noise, 3)", flexible=True)
    model.save(tmp_path / "m.json")
    assert_allclose(sw.load(tmp_path / "m.json").predict(table), model.predict(table))
    assert np.corrcoef(np.log(model.predict(table)), TABLE.y)[0, 1] > 0.88


@pytest.mark.parametrize("target", ["y", "won"])
@pytest.mark.parametrize(("l1_ratio", "momentum"), [(1, 0), (0.5, 0.8)])
def test_descent_reaches_the_lasso_with_its_exact_zeros(target, l1_ratio, momentum):
    penalty = {"alpha": 0.1, "l1_ratio": l1_ratio, **PLAIN}
    exact = sw.fit(TABLE, target, **penalty)
    steps = {"learning_rate": 0.4, "epochs": 400, "momentum": momentum}
    found = sw.fit(TABLE, target, solver="descent", **steps, **penalty)
    assert (exact.coef_ == 0).any() and ((found.coef_ == 0) == (exact.coef_ == 0)).all()
    assert_allclose(found.coef_, exact.coef_, atol=1e-4)
    assert found.result_.history[-1] == pytest.approx(found.cost(TABLE, TABLE[target]))


@pytest.mark.parametrize("options", [{"flexible": True}, {"alpha": "cv"}], ids=str)
def test_without_standard_errors_clusters_are_groups(options):
    common = {"features": "a,b,g", "folds": 3, **options}
    clustered, grouped = (
        sw.fit(TABLE, "y", **common, **{x: "site"}) for x in ("cluster", "groups")
    )
    assert_allclose(clustered.predict(TABLE), grouped.predict(TABLE))
    figures = clustered.summary().to_dict()["held_out"]
    assert figures["r2"] == grouped.summary().to_dict()["held_out"]["r2"]
    assert figures["scope"] == "new clusters"
