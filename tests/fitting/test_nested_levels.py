"""A row whose level is unknown gets the average of the rows that share its other levels."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw

pytestmark = pytest.mark.filterwarnings("ignore::slopewise.SlopewiseWarning")
PLACES = ["city", "state", "country"]
NEW = pd.DataFrame(
    [
        ("new", "s1", "c0"),
        (None, "new", "c1"),
        ("t5", "new", "new"),
        ("new", "s2", None),
        ("new", "new", "new"),
    ],
    columns=PLACES,
)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    city = random.choice(12, 500, p=random.dirichlet(np.full(12, 9)))
    places = {"city": ("t", city), "state": ("s", city // 3), "country": ("c", city // 6)}
    found = {name: [f"{letter}{at}" for at in codes] for name, (letter, codes) in places.items()}
    return pd.DataFrame(found).assign(y=50 * (city // 6) + city % 5 + random.normal(size=500))


def means_of_new_rows(table):
    known = [table.state == "s1", table.country == "c1", table.city == "t5", table.state == "s2"]
    return [*(table.y[rows].mean() for rows in known), table.y.mean()]


@pytest.mark.parametrize("absorb", [None, "city", "city,state", "country"])
def test_in_any_order_of_the_columns(table, absorb):
    for columns in permutations(PLACES):
        model = sw.fit(table[[*columns, "y"]], "y", absorb=absorb, folds=0)
        assert_allclose(model.predict(NEW), means_of_new_rows(table))


def test_in_a_formula_and_after_saving(table, tmp_path):
    sw.fit(table, "y ~ 0 + country + C(state) + city").save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    assert_allclose(model.predict(NEW), means_of_new_rows(table))
    assert_allclose(model.predict(NEW[:1].to_dict("records")), means_of_new_rows(table)[:1])
    assert_allclose(sum(model.explain(NEW).values()), means_of_new_rows(table))


def test_in_exports(table, engine):
    engine.check(sw.fit(table, "y", folds=0), NEW)


def test_a_missing_city_learns_its_own_effect_within_its_state(table):
    holed = table.assign(
        city=table.city.mask(table.index < 100), y=table.y + 9 * (table.index < 100)
    )
    model = sw.fit(holed, "y", folds=0)
    assert_allclose(
        model.predict(holed[:100]), table.groupby("state").y.transform("mean")[:100] + 9, atol=0.6
    )


def test_the_analyses_and_the_report_read_such_a_model(table, tmp_path):
    model = sw.fit(table.assign(x=np.sin(np.arange(500))), "y")
    new = NEW.assign(x=0.0)
    interval = model.predict_interval(new)
    assert np.isfinite(interval).all() and (np.ptp(interval, axis=1) > 0).all()
    assert len(model.margins(table.assign(x=0.0)).to_frame()) > 1
    model.report(tmp_path / "report.html")
    assert "country" in (tmp_path / "report.html").read_text(encoding="utf-8")
