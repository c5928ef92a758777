"""What the data cannot tell gets no number, or a warning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import slopewise as sw

A, B, NOISE = np.random.default_rng(0).normal(size=(3, 120))
SUMS = pd.DataFrame({"a": A + 1e4, "b": B, "total": A + 1e4 + B, "y": A - B + NOISE})


def cells_without(empty):
    cells = pd.DataFrame({"g": np.repeat(list("pq"), 60), "h": np.tile(list("uv"), 60), "y": NOISE})
    return cells[cells.g + cells.h != empty]


@pytest.mark.parametrize("empty", ["pu", "pv", "qu", "qv"])
@pytest.mark.parametrize("as_given", [dict, lambda row: pd.DataFrame([row, row])])
def test_a_combination_that_no_row_had_is_warned_of(empty, as_given, tmp_path):
    sw.fit(cells_without(empty), "y ~ g*h", folds=0).save(tmp_path / "m.json")
    model = sw.load(tmp_path / "m.json")
    for cell in {"pu", "pv", "qu", "qv"} - {empty}:
        model.predict(as_given({"g": cell[0], "h": cell[1]}))
    with pytest.warns(sw.SlopewiseWarning, match="cannot tell the prediction"):
        model.predict(as_given({"g": empty[0], "h": empty[1]}))


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [1, 120])
def test_a_row_that_breaks_a_sum_is_warned_of(form, rows):
    X = pd.DataFrame({"a": A, "b": B, "total": A + B})
    model = sw.LinearRegression().fit(form(X), SUMS.y)
    model.predict(form(X[:rows]))
    with pytest.warns(sw.SlopewiseWarning, match=f"for {rows} row"):
        model.predict(form(X[:rows].assign(total=X.total + 0.1)))


def test_the_training_rows_keep_their_ties_beside_separation():
    rows = SUMS.assign(total=SUMS.a + 3 * (A > 1), b=1.0 * (A > 1), y=(NOISE > 0) | (A > 1))
    model = sw.fit(rows, "y", folds=0)
    assert {"separation", "redundant"} <= {note.kind for note in model.result_.notes}
    assert model.predict(rows)[A > 1].all()


def test_a_penalty_decides_every_prediction():
    model = sw.fit(SUMS, "y", alpha=0.1, folds=0)
    assert np.isfinite(model.predict(SUMS.assign(total=SUMS.total + 1))).all()


@pytest.mark.parametrize("terms", ["a + b + total", "total + a + b", "b + total + a"])
def test_a_hypothesis_is_answered_just_if_it_is_estimable(terms):
    model, plain = (sw.fit(SUMS, f"y ~ {own}", folds=0) for own in (terms, "a + b"))
    for name in ("a", "b", "total"):
        (row,) = model.test(f"{name} = 0").to_dict()
        assert row["estimate"] is None and row["p_value"] is None
    found = model.test("a + total = 0", "a = b").to_frame()
    wanted = plain.test("a = 0", "a = b").to_frame()
    assert_allclose(found[["estimate", "p_value"]], wanted[["estimate", "p_value"]], rtol=1e-6)
    assert "all together" not in str(model.test("a = 0", "a = b"))
