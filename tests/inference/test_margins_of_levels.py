"""Margins beside many levels, and the work that they take."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw
from slopewise.inference.analyses.outcomes import Outcomes
from slopewise.terms.features import Feature

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
_GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": _GENERATOR.normal(size=1200),
        "shop": [f"s{at % 60}" for at in range(1200)],
        "town": [f"t{at}" for at in _GENERATOR.integers(6, size=1200)],
        "y": _GENERATOR.poisson(3, 1200),
    }
)
TABLE["land"] = np.where(TABLE.town < "t3", "north", "south")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + town", {}),
        ("y ~ x + town + land", {}),
        ("y ~ x * town", {}),
        ("y ~ x + town", {"model": "poisson", "absorb": "shop"}),
    ],
)
def test_a_level_s_margin_is_the_mean_change_of_the_predictions(formula, options):
    model = sw.fit(TABLE, formula, folds=0, **options)
    found = model.margins(TABLE).to_frame().set_index("term").estimate
    at = [model.predict(TABLE.assign(town=town)).mean() for town in ("t0", "t1", "t2")]
    assert_allclose(found[["town=t1", "town=t2"]], np.subtract(at[1:], at[0]), atol=1e-10)


def test_a_linear_model_s_levels_take_one_row_each(monkeypatch):
    model, cells, at = sw.fit(TABLE, "y ~ shop", folds=0), [], Outcomes._at
    monkeypatch.setattr(Outcomes, "_at", lambda own, x: cells.append(x.size) or at(own, x))
    model.margins(TABLE)
    assert sum(cells) < len(TABLE)


def test_absorbed_levels_are_not_looked_up_for_each_group(monkeypatch):
    model = sw.fit(TABLE, "y ~ x", model="poisson", absorb="shop", folds=0)
    names, codes = [], Feature.codes
    monkeypatch.setattr(Feature, "codes", lambda own, x: names.append(own.name) or codes(own, x))
    model.margins(TABLE, by="town")
    assert names.count("shop") <= 3
