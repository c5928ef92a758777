"""Of columns that determine each other, the right one is left out."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopewise as sw


def sites(levels, rows=12):
    generator = np.random.default_rng(levels)
    site = np.arange(levels * rows) % levels
    x, noise = generator.normal(size=(2, len(site)))
    frame = pd.DataFrame({"site": [f"s{at}" for at in site], "x": x})
    frame["y"] = x + generator.normal(size=levels)[site] / 2 + 2 * noise
    return frame, site


def by_term(model):
    return {row["term"]: row for row in model.summary().to_dict()["coefficients"]}


def assert_only_left_out(name, model, without):
    rows, expected = by_term(model), by_term(without)
    own = [rows.pop(term) for term in list(rows) if term.startswith(name)]
    assert own and all((row["status"], row["p_value"]) == ("redundant", None) for row in own)
    for key in ("estimate", "std_error"):
        found, right = (np.array([x[t][key] for t in expected], float) for x in (rows, expected))
        assert_allclose(found, right, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("levels", [8, 700])
@pytest.mark.parametrize("model", ["linear", "logistic"])
@pytest.mark.parametrize("kind", ["dummy", "amount", "label"])
def test_a_column_that_a_category_determines_is_left_out(kind, model, levels):
    frame, site = sites(levels, 30)
    frame["y"] = frame.y > 0 if model == "logistic" else frame.y
    options = {"folds": 0, "errors": "classic"}
    without = sw.fit(frame, "y", **options)
    kinds = {
        "dummy": site % 2,
        "amount": 1e4 + np.sqrt(site),
        "label": np.array([*"abc"])[site % 3],
    }
    frame["arm"] = kinds[kind]
    for order in permutations(["arm", "site"]):
        assert_only_left_out("arm", sw.fit(frame[[*order, "x", "y"]], **options), without)
        assert_only_left_out("arm", sw.fit(frame, f"y ~ x + {'+'.join(order)}", **options), without)


def test_it_is_left_out_beside_another_absorbed_column():
    frame, site = sites(8)
    frame = frame.assign(year=np.arange(len(site)) // 8)
    options = {"folds": 0, "errors": "classic", "absorb": "year"}
    model = sw.fit(frame.assign(arm=site % 2), "y ~ arm + x + site", **options)
    assert_only_left_out("arm", model, sw.fit(frame, "y ~ x + site", **options))


@pytest.mark.parametrize("effects", ["absorbed", "written"])
@pytest.mark.parametrize("reference", [0, 2])
@pytest.mark.parametrize("term", ["treated:C(period)", "C(period):treated"])
def test_an_event_study_leaves_out_the_chosen_period(term, reference, effects):
    unit, period = np.divmod(np.arange(100), 5)
    y = np.random.default_rng(0).normal(size=100)
    frame = pd.DataFrame({"unit": unit, "period": period, "treated": unit % 2, "y": y})
    options = {"absorb": "unit,period"} if effects == "absorbed" else {}
    formula = f"y ~ {term}" + ("" if options else " + C(unit) + C(period)")
    rows = by_term(sw.fit(frame, formula, reference={"period": reference}, folds=0, **options))
    found = [rows[term.replace("(period)", f"(period)={at}")]["estimate"] for at in range(5)]
    differences = frame.groupby(["period", "treated"]).y.mean().unstack().diff(axis=1)[1]
    assert_allclose(found, differences - differences[reference], atol=1e-9)
