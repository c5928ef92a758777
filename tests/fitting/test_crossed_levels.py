"""``absorb="state:year"`` is absorbing a column that has the two pasted together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import column

import slopewise as sw
from slopewise.terms.plain import crossed_category


def panel(firms=120, years=5):
    generator = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(firms * years), years)
    state = firm % 12
    x = generator.standard_normal(len(firm)) + np.sin(state * year)
    score = 0.5 * x + np.sin(state * year) + np.cos(firm)
    rows = pd.DataFrame({"firm": firm, "state": [f"s{one}" for one in state], "year": 2000 + year})
    rows = rows.assign(x=x, y=generator.poisson(np.exp(score)))
    return rows[(state != 3) | (year != 2)]


def pasted(rows):
    return rows.assign(both=rows.state + rows.year.astype(str)).drop(columns=["state", "year"])


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("y ~ x", {"cluster": "firm", "errors": "hc1"}),
        ("y", {"model": "poisson"}),
        ("y ~ . - firm", {"folds": 2}),
    ],
)
def test_it_is_the_fit_of_the_pasted_column(target, options):
    rows, options = panel(), {"folds": 0, "model": "linear"} | options
    ours = sw.fit(rows, target, absorb="firm,state:year", **options)
    theirs = sw.fit(pasted(rows), target, absorb="firm,both", **options)
    first, second = (one.summary().to_dict() for one in (ours, theirs))
    assert column(first, "term") == ["x"] and first["absorbed"] == ["firm", "state:year"]
    for key in ("estimate", "std_error", "p_value"):
        assert_allclose(column(first, key), column(second, key), rtol=1e-7)
    assert_allclose(ours.predict(rows), theirs.predict(pasted(rows)), rtol=1e-6, atol=1e-7)
    assert list(ours.margins(rows).to_frame().term) == ["x"]
    assert "state:year (59 levels)" in str(ours.summary())


@pytest.mark.parametrize("table_cells", [1000, 0])
def test_a_new_combination_gets_the_average_effect(table_cells, engine, monkeypatch):
    monkeypatch.setattr(crossed_category, "_TABLE_CELLS", table_cells)
    rows = panel(24)
    model = sw.fit(rows, "y ~ x", absorb="state:year", folds=0)
    new = pd.DataFrame({"state": ["s3", "new", "s0", "s9"], "year": [2002, 2000, 2000, 2004]})
    with pytest.warns(sw.SlopewiseWarning) as warned:
        predicted = model.predict(new := new.assign(x=rows.x.mean()))
    assert any(
        "level of state:year" in str(one.message) and "'s3:2002'" in str(one.message)
        for one in warned
    )
    assert_allclose(predicted[:2], rows.y.mean())
    engine.check(model, new, [predicted])
